//! The system and the home folder that an event is judged in, when it comes from a file or a flag.

use clap::Args;
use hookward_events::{Event, Os};
use hookward_policies::Context;

const HOMES: [(&str, Os); 3] = [("/home/", Os::Linux), ("/Users/", Os::Macos), ("C:/Users/", Os::Windows)];

#[derive(Debug, Args)]
pub struct PlaceArgs {
    /// The system: linux, macos or windows [default: as the event's paths suggest, else this one]
    #[arg(long)]
    os: Option<Os>,
    /// The folder that `~` stands for [default: as the event's paths suggest, else yours]
    #[arg(long, value_name = "DIR")]
    home: Option<String>,
}

pub struct Place {
    given: PlaceArgs,
    own_home: String,
}

impl PlaceArgs {
    pub fn resolve(mut self) -> Place {
        self.home = self.home.map(|home| home.replace('\\', "/"));
        Place {
            given: self,
            own_home: std::env::home_dir().unwrap_or_default().to_string_lossy().replace('\\', "/"),
        }
    }
}

impl Place {
    pub fn context<'a>(&'a self, event: &'a Event) -> Context<'a> {
        let paths = [&event.cwd, &event.project_path, &event.file_path];
        let is_own = self.own_home.len() > 1
            && paths.iter().any(|path| path.starts_with(&format!("{}/", self.own_home)));
        let suggested = paths.into_iter().filter(|_| !is_own).find_map(|path| home_in(path));
        let os = self.given.os.or(suggested.map(|(_, os)| os)).unwrap_or(Os::HOST);
        let sample = Context::sample(os);
        let otherwise = if os == Os::HOST { &self.own_home } else { sample.home };
        Context {
            home: self.given.home.as_deref().or(suggested.map(|(home, _)| home)).unwrap_or(otherwise),
            ..sample
        }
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
