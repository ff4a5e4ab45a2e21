//! The commands of `gh` and `glab` that push, or that change where a later push goes.

use super::push::Push;
use super::{GitCall, GitState};
use crate::Effects;
use crate::arguments::Arguments;

const WITH_VALUES: &str = "-R --repo -s --source -r --remote -d --description -h --homepage -t --team --title -p \
    --template -g --gitignore -l --license --label -b --branch --target-branch --source-branch -a --assignee";

impl GitState {
    pub(super) fn forge_command(&mut self, call: &GitCall, words: &[&str], effects: &mut Effects) {
        let arguments = Arguments::read(words, WITH_VALUES);
        let url = |name: &str| match name.matches('/').count() {
            _ if name.contains(':') => name.to_owned(),
            0 | 1 => {
                let host = call.command.environment.get("GH_HOST").and_then(|host| host.text());
                format!("https://{}/{name}", host.unwrap_or("github.com"))
            }
            _ => format!("https://{name}"),
        };
        match (call.command.program.as_str(), arguments.operands.as_slice()) {
            ("gh", ["repo", "create" | "new", named @ ..]) if arguments.has("--push") => {
                let folder = call.absolute(arguments.value("-s --source").unwrap_or("."));
                let call = GitCall { folder: &folder, options: Arguments::default(), ..*call };
                let url = url(named.first().unwrap_or(&crate::paths::base_name(&folder)));
                let push = Push { remote: Some(&url), refspecs: vec!["HEAD"], ..Push::default() };
                call.push(&push, &self.open(&call), effects);
            }
            ("gh", ["repo", "sync", name]) => {
                let url = url(name);
                let refspecs = Vec::from_iter(arguments.value("-b --branch"));
                // Without a name it is the remote's default branch, and not the local one.
                let push = Push {
                    remote: Some(&url),
                    has_tags: refspecs.is_empty(),
                    refspecs,
                    is_forced: arguments.has("--force"),
                    ..Push::default()
                };
                call.push(&push, &call.repository(&self.changes, false), effects);
            }
            ("gh", ["repo", "clone", name, folder @ ..]) => {
                self.changes.clone_into(call, &url(name), folder.first().copied(), &Arguments::default());
            }
            ("glab", ["mr", "create" | "new", ..]) if arguments.has("--push -f --fill") => {
                let refspecs = vec![arguments.value("-s --source-branch").unwrap_or("HEAD")];
                call.push(&Push { refspecs, ..Push::default() }, &self.open(call), effects);
            }
            (_, ["pr" | "mr", "checkout", ..]) => {
                let repository = self.open(call);
                self.changes.switch(&repository.location, None);
            }
            _ => {}
        }
    }
}
