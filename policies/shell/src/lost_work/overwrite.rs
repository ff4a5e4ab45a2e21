//! Which commands replace the contents of a file that may be the only copy.

use super::is_temporary;
use crate::paths::base_name;
use crate::{Command, RedirectOp};

/// With these, `cp`, `mv` and `tee` keep what is there.
const KEEPING_FLAGS: &[&str] = &["-n", "--no-clobber", "-i", "--interactive", "-b", "--backup", "--append"];

/// The paths that `command` replaces by accident often enough to ask about.
///
/// Writing over a source file is ordinary work, so only two cases count: local settings or data, and a file that is put
/// back from a commit or from another copy of the project. A file that an `earlier` command names has probably been tested for, read or copied.
pub fn replaced_files<'c>(command: &'c Command, earlier: &[Command]) -> Vec<&'c String> {
    let is_from_commit =
        command.program == "git" && ["show", "cat-file"].contains(&command.subcommand.as_str());
    let is_named_earlier = |name: &str| {
        let is_change = |command: &&Command| !["echo", "printf", "git"].contains(&command.program.as_str());
        earlier
            .iter()
            .filter(is_change)
            .flat_map(|command| &command.words)
            .any(|word| base_name(word) == name)
    };
    let is_at_risk = |path: &&String| {
        let name = base_name(path);
        let is_put_back = is_from_commit && command.operands.iter().any(|operand| operand.ends_with(name));
        (is_put_back || is_from_other_copy(command, path) || is_local_state(name))
            && replaces(command, name)
            && !is_named_earlier(name)
    };
    command.effects.writes.iter().filter(is_at_risk).collect()
}

/// Whether the command reads the file at the same place in another folder, as `cp ../worktree/src/a.js src/` does.
fn is_from_other_copy(command: &Command, path: &str) -> bool {
    let Some(place) = path.strip_prefix(&command.folder).filter(|place| place.matches('/').count() > 1)
    else {
        return false;
    };
    // A copy in a temporary folder is usually the agent's own backup, which it now puts back.
    command
        .effects
        .reads
        .iter()
        .any(|source| source != path && source.ends_with(place) && !is_temporary(source))
}

fn is_local_state(name: &str) -> bool {
    let is_template =
        [".example", ".sample", ".template", ".test"].iter().any(|ending| name.ends_with(ending));
    (name == ".env" || name.starts_with(".env.")) && !is_template
        || [".db", ".sqlite", ".sqlite3", ".tfstate"].iter().any(|ending| name.ends_with(ending))
}

fn replaces(command: &Command, name: &str) -> bool {
    let has_flag = |flags: &[&str]| command.flags.iter().any(|flag| flags.contains(&flag.as_str()));
    let is_redirected = command
        .redirects
        .iter()
        .any(|redirect| redirect.op == RedirectOp::Write && base_name(&redirect.target) == name);
    is_redirected
        || match command.program.as_str() {
            "cp" | "mv" | "copy-item" | "set-content" | "truncate" => !has_flag(KEEPING_FLAGS),
            "tee" => !has_flag(KEEPING_FLAGS) && !has_flag(&["-a"]),
            _ => false,
        }
}
