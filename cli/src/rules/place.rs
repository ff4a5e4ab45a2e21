//! The system and the home folder that an event is judged in, when it comes from a file or a flag.

use std::path::Path;

use clap::Args;
use hookward_events::{Event, Os};
use hookward_platform::users;
use hookward_policies::Context;

const HOMES: [(&str, Os); 4] =
    [("/home/", Os::Linux), ("/var/home/", Os::Linux), ("/Users/", Os::Macos), ("C:/Users/", Os::Windows)];

#[derive(Debug, Args)]
pub struct PlaceArgs {
    /// The system: linux, macos or windows [default: as the event's paths suggest, else this one]
    #[arg(long)]
    os: Option<Os>,
    /// The folder that `~` stands for [default: as the event's paths suggest, else yours]
    #[arg(long, value_name = "DIR")]
    home: Option<String>,
}

/// A home, and the other name that a link on this machine gives it.
#[derive(Default)]
struct Home {
    path: String,
    other_name: String,
}

impl Home {
    fn here(path: &str) -> Self {
        let path = path.replace('\\', "/");
        let other_name = users::other_name_of_home(Path::new(&path)).unwrap_or_default();
        Self { path, other_name: other_name.to_string_lossy().into_owned() }
    }

    fn holds(&self, path: &str) -> bool {
        [&self.path, &self.other_name].iter().any(|name| name.len() > 1 && Path::new(path).starts_with(name))
    }
}

pub struct Place {
    given: PlaceArgs,
    own_home: Home,
    /// That of the last event, which is nearly always that of the next.
    last_home: Home,
}

impl PlaceArgs {
    pub fn resolve(mut self) -> Place {
        self.home = self.home.map(|home| home.replace('\\', "/"));
        let own_home = Home::here(&std::env::home_dir().unwrap_or_default().to_string_lossy());
        Place { given: self, own_home, last_home: Home::default() }
    }
}

impl Place {
    /// Whether the event would be judged for this system and for your own home.
    pub fn is_this_machine(&mut self, event: &Event) -> bool {
        let own_names = [self.own_home.path.clone(), self.own_home.other_name.clone()];
        let context = self.context(event);
        let is_own = |name: &String| !name.is_empty() && Path::new(name) == Path::new(context.home);
        context.os == Os::HOST && own_names.iter().any(is_own)
    }

    pub fn own_context(&self) -> Context<'_> {
        Context {
            home: &self.own_home.path,
            real_home: &self.own_home.other_name,
            ..Context::sample(Os::HOST)
        }
    }

    pub fn context(&mut self, event: &Event) -> Context<'_> {
        let paths = [&event.cwd, &event.project_path, &event.file_path];
        let is_own = paths.iter().any(|path| self.own_home.holds(path));
        let suggested = if is_own { None } else { paths.into_iter().find_map(|path| home_in(path)) };
        let os = self.given.os.or(suggested.map(|(_, os)| os)).unwrap_or(Os::HOST);
        let sample = Context::sample(os);
        let otherwise = if os == Os::HOST { &self.own_home.path } else { sample.home };
        let home = self.given.home.as_deref().or(suggested.map(|(home, _)| home)).unwrap_or(otherwise);
        if home != self.last_home.path {
            self.last_home = Home::here(home);
        }
        let real_home = if os == Os::HOST { &self.last_home.other_name } else { "" };
        Context { home: &self.last_home.path, real_home, ..sample }
    }
}

fn home_in(path: &str) -> Option<(&str, Os)> {
    HOMES.into_iter().find_map(|(homes, os)| {
        let (_, rest) =
            path.split_at_checked(homes.len()).filter(|(start, _)| start.eq_ignore_ascii_case(homes))?;
        let name = rest.split('/').next().filter(|name| !name.is_empty())?;
        Some((path.get(..homes.len() + name.len())?, os))
    })
}
