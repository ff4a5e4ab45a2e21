//! The projects that each user's agents work in, which is where `**/` looks. Hook calls tell of them.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Mutex;

use hookward_events::Event;

use crate::lock;

/// For each user. The one that has gone unused for longest makes room.
const MOST_PROJECTS: usize = 32;
const PATH_BYTES: usize = 1024;

/// By user name, the most recently used first. They are kept in memory only: a policy may forbid storing paths.
#[derive(Default)]
pub struct Projects(Mutex<HashMap<String, Vec<String>>>);

impl Projects {
    /// Gives whether the event showed a project that was not known. Its folders are the user's word, so only a child
    /// that runs as the user may open them.
    pub fn learn(&self, user: &str, event: &Event) -> bool {
        let mut by_user = lock(&self.0);
        let known = by_user.entry(user.to_owned()).or_default();
        let mut has_new = false;
        for folder in [&event.project_path, &event.cwd] {
            let folder = folder.replace('\\', "/");
            if folder.len() > PATH_BYTES || !Path::new(&folder).is_absolute() {
                continue;
            }
            // A folder in the event's own project is searched with it.
            if folder != event.project_path.replace('\\', "/") && is_in(&folder, &event.project_path) {
                continue;
            }
            match known.iter().position(|project| *project == folder) {
                Some(position) => known[..=position].rotate_right(1),
                None => {
                    known.insert(0, folder);
                    known.truncate(MOST_PROJECTS);
                    has_new = true;
                }
            }
        }
        has_new
    }

    pub fn of(&self, user: &str) -> Vec<String> {
        lock(&self.0).get(user).cloned().unwrap_or_default()
    }
}

fn is_in(folder: &str, project: &str) -> bool {
    !project.is_empty() && Path::new(folder).starts_with(project)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn call(project_path: &str, cwd: &str) -> Event {
        Event { project_path: project_path.into(), cwd: cwd.into(), ..Event::default() }
    }

    #[test]
    fn projects_are_kept_apart_for_each_user_and_bounded() {
        let projects = Projects::default();
        assert!(projects.learn("ana", &call("/app", "/app/web")));
        assert!(!projects.learn("ana", &call("", "/app")));
        assert!(!projects.learn("ana", &call("relative", "")));
        assert_eq!(projects.of("ana"), ["/app"]);
        assert!(projects.of("bo").is_empty());

        for number in 0..2 * MOST_PROJECTS {
            projects.learn("ana", &call(&format!("/other{number}"), ""));
            projects.learn("ana", &call("/app", ""));
        }
        assert_eq!(projects.of("ana").len(), MOST_PROJECTS);
        assert_eq!(projects.of("ana")[0], "/app");
    }
}
