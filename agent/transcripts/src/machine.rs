//! The system and the home that a session ran with. A transcript may have been brought from any machine.

use std::collections::HashMap;

use hookward_adapters::transcript::{fingerprint, is_windows_path};
use hookward_events::{Event, Os};

/// A home that no path is in, for a session of another system that names none. Its `~` still counts.
const UNKNOWN_HOME: (&str, &str) = ("/home/~", "C:/Users/~");

pub struct Machines {
    own_home: String,
    /// For sessions whose project lies outside any home: the home that their events last named.
    named: HashMap<u64, (Os, String)>,
}

impl Machines {
    pub fn new(own_home: String) -> Self {
        Self { own_home, named: HashMap::new() }
    }

    pub fn of(&mut self, event: &Event) -> (Os, String) {
        let folder = if event.project_path.is_empty() { &event.cwd } else { &event.project_path };
        if is_below(folder, &self.own_home) {
            return (Os::HOST, self.own_home.clone());
        }
        if let Some((os, home)) = home_of(folder) {
            return (os, home.to_owned());
        }
        let is_windows = if folder.is_empty() { Os::HOST == Os::Windows } else { is_windows_path(folder) };
        let session = fingerprint(&[event.source_agent.as_bytes(), event.session_id.as_bytes()]);
        let is_foreign = is_windows != (Os::HOST == Os::Windows);
        let named = [&event.cwd, &event.file_path, &event.command]
            .into_iter()
            .find_map(|text| home_named_in(text).filter(|(os, _)| (*os == Os::Windows) == is_windows));
        match named {
            Some(named) => self.named.entry(session).insert_entry(named).get().clone(),
            None => match self.named.get(&session) {
                Some(earlier) => earlier.clone(),
                None if !is_foreign => (Os::HOST, self.own_home.clone()),
                None if is_windows => (Os::Windows, UNKNOWN_HOME.1.to_owned()),
                None => (Os::Linux, UNKNOWN_HOME.0.to_owned()),
            },
        }
    }
}

fn is_below(path: &str, home: &str) -> bool {
    home.len() > 1 && path.strip_prefix(home).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The home that a path lies in.
fn home_of(path: &str) -> Option<(Os, &str)> {
    let starts = [("/home/", Os::Linux), ("/var/home/", Os::Linux), ("/Users/", Os::Macos)];
    let (os, start) = match starts.iter().find(|(start, _)| path.starts_with(start)) {
        Some((start, os)) => (*os, start.len()),
        None if is_below(path, "/root") => return Some((Os::Linux, "/root")),
        None if path.get(1..9)?.eq_ignore_ascii_case(":/Users/") => (Os::Windows, "C:/Users/".len()),
        None => return None,
    };
    let name = path.get(start..)?.split('/').next()?;
    let is_nobodys = ["", "Shared", "Public", "linuxbrew"].contains(&name);
    if is_nobodys { None } else { Some((os, path.get(..start + name.len())?)) }
}

/// The first home that a command or a path names.
fn home_named_in(text: &str) -> Option<(Os, String)> {
    if !["sers", "/home/", "/root"].iter().any(|part| text.contains(part)) {
        return None;
    }
    let text = text.replace('\\', "/");
    // A name with a space in it is whole only between quotes.
    let quoted =
        text.split(['"', '\'']).filter(|part| part.get(1..2) == Some(":") && text.contains(['"', '\'']));
    let words = text.split(|c: char| c.is_whitespace() || "\"'`=;|&<>(),".contains(c));
    quoted.chain(words).find_map(home_of).map(|(os, home)| (os, home.to_owned()))
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    fn machine(machines: &mut Machines, project: &str, command: &str) -> (Os, String) {
        machines.of(&Event { project_path: project.into(), command: command.into(), ..Event::default() })
    }

    #[test]
    fn a_project_tells_its_home_and_system() {
        let mut machines = Machines::new("/srv/me".into());
        for (project, os, home) in [
            ("/home/ana/app", Os::Linux, "/home/ana"),
            ("/Users/ana", Os::Macos, "/Users/ana"),
            ("d:/users/ana/app", Os::Windows, "d:/users/ana"),
            ("/root/app", Os::Linux, "/root"),
            ("/srv/Users/app", Os::HOST, "/srv/me"),
            ("D:/work", Os::Windows, "C:/Users/~"),
            ("//server/share/app", Os::Windows, "C:/Users/~"),
        ] {
            assert_eq!(machine(&mut machines, project, "ls"), (os, home.into()), "{project}");
        }
    }

    #[test]
    fn a_project_outside_any_home_goes_by_the_home_that_its_session_names() {
        let mut machines = Machines::new("/srv/me".into());
        let home = (Os::Windows, "C:/Users/Ana B".to_owned());
        assert_eq!(machine(&mut machines, "D:/work", r#"type "C:\Users\Ana B\.npmrc""#), home);
        assert_eq!(machine(&mut machines, "D:/work", "ssh host ls /home/other"), home);
    }
}
