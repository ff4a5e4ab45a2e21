//! Commands that change the shell's own state, and commands whose output can be told from their words.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::Walker;
use super::call::Call;
use super::flow::{Flow, Value};
use super::touch::Touch;
use crate::paths::base_name;
use crate::programs::{Invocation, Role, Trait};
use crate::syntax::{ITEM, split_binding, unescape, unquoted};
use crate::{Assignment, Command, Dialect};

const POWERSHELL_HISTORY: &str =
    "~/AppData/Roaming/Microsoft/Windows/PowerShell/PSReadLine/ConsoleHost_history.txt";

impl Walker<'_> {
    pub(super) fn change_state(&mut self, command: &mut Command, invocation: &Invocation, call: &Call) {
        let dialect = call.scope.dialect;
        match command.program.as_str() {
            "cd" | "chdir" | "pushd" | "set-location" | "push-location" => {
                let folder = match invocation.with_role(Role::List).next().map(|one| one.text) {
                    Some("-") => self.previous_folders.pop().unwrap_or_default(),
                    Some(folder) => Touch::new(self, dialect, call.stdin).absolute(folder),
                    None if dialect == Dialect::Cmd => return,
                    None => self.paths.home.clone(),
                };
                self.spend(folder.len());
                // No system has a longer path, and `cd` to a folder that is not there changes nothing.
                if folder.len() <= 4096 {
                    self.previous_folders.push(std::mem::replace(&mut self.cwd, folder));
                }
            }
            "popd" | "pop-location" => self.cwd = self.previous_folders.pop().unwrap_or_default(),
            "declare" | "export" | "local" | "readonly" | "typeset" => {
                for value in call.values {
                    let Some((name, append, text)) = split_binding(&value.text) else { continue };
                    self.assign(name, append, value.with_text(text), dialect);
                    command.assignments.push(written_assignment(value, call));
                }
            }
            "read" | "mapfile" => {
                let mut value = Value::of_output(call.stdin.clone());
                value.text = value.text.replace('\n', &ITEM.to_string());
                for name in &invocation.operands {
                    self.spend(value.text.len());
                    self.variables.set(name, value.clone());
                }
            }
            "unset" => invocation.operands.iter().for_each(|name| self.variables.set(name, Value::default())),
            "shift" => {
                let rest =
                    (2..10).map_while(|n| self.variables.get(&n.to_string()).cloned()).collect::<Vec<_>>();
                self.spend(rest.iter().map(|value| value.text.len()).sum());
                self.set_parameters(&rest);
            }
            _ => {}
        }
    }

    /// What the command prints, if that is literal text or a list of paths.
    pub(super) fn printed(
        &self,
        program: &str,
        invocation: &Invocation,
        call: &Call,
        content: &Flow,
        folder: &str,
    ) -> Option<String> {
        let input = || {
            if content.files.is_empty() && content.text.is_none() { call.stdin } else { content }
                .text
                .as_deref()
        };
        let words = || call.values.iter().skip(1).map(|value| value.text.as_str());
        match program {
            "echo" if call.scope.dialect == Dialect::Posix => {
                let text = words()
                    .skip_while(|word| ["-n", "-e", "-ne", "-en", "-E"].contains(word))
                    .collect::<Vec<_>>()
                    .join(" ");
                Some(if invocation.has_flag("-e") { unescape(&text) } else { text })
            }
            "printf" => printf(&words().filter(|word| *word != "--").collect::<Vec<_>>()),
            "pwd" | "get-location" => self.variable("PWD", Dialect::Posix).map(|value| value.text),
            "get-psreadlineoption" => Some(POWERSHELL_HISTORY.to_owned()),
            "whoami" => Some(base_name(&self.paths.home).to_owned()),
            "which" => invocation.operands.first().map(|name| (*name).to_owned()),
            "command" if invocation.has_flag("-v") => {
                invocation.operands.first().map(|name| (*name).to_owned())
            }
            "join-path" => {
                let texts: Vec<&str> = invocation.uses.iter().map(|one| one.text).collect();
                let (parents, child) =
                    texts.split_first().map(|(parents, rest)| (parents, rest.join("/")))?;
                let joined = parents.split([ITEM, '\n']).take(64).map(|parent| format!("{parent}/{child}"));
                Some(joined.collect::<Vec<_>>().join("\n"))
            }
            "cd" | "set-location" | "export" | "set" => Some(String::new()),
            "find" => Some(self.found(call).join("\n")),
            ".frombase64string" => decode_base64(invocation.operands.first()?),
            "base64" if invocation.traits.has(Trait::Decoded) => decode_base64(input()?),
            _ if invocation.traits.has(Trait::Prints) => Some(invocation.operands.join(" ")),
            _ if invocation.traits.has(Trait::Passes) => input().map(str::to_owned),
            _ => self.listed(program, invocation, call, folder),
        }
    }

    fn listed(&self, program: &str, invocation: &Invocation, call: &Call, folder: &str) -> Option<String> {
        let mut roots: Vec<&str> =
            invocation.with_role(Role::List).flat_map(|one| one.text.split(ITEM)).collect();
        if invocation.missing.contains(&Role::List) {
            roots.push(".");
        } else if roots.is_empty() {
            return None;
        }
        if program == "ls" {
            // `ls` prints a folder's entries without the folder.
            let names = roots.into_iter().map(|root| if is_likely_folder(root) { "*" } else { root });
            return invocation
                .flags
                .iter()
                .all(|flag| flag != "-l")
                .then(|| names.collect::<Vec<_>>().join("\n"));
        }
        let touch = Touch::new(self, call.scope.dialect, call.stdin).within(folder);
        let filter = invocation.value_of("-filter").or(invocation.value_of("-include"));
        let entries = |root: &str| match (program, filter) {
            ("get-childitem", Some(filter)) => {
                filter.split(ITEM).map(|name| format!("{root}/**/{name}")).collect()
            }

            ("get-childitem", None) if is_likely_folder(root) => vec![format!("{root}/*")],
            _ => vec![root.to_owned()],
        };
        Some(
            roots
                .into_iter()
                .flat_map(entries)
                .map(|path| touch.absolute(&path))
                .collect::<Vec<_>>()
                .join("\n"),
        )
    }

    /// The paths that `find` visits, as patterns: the root itself when nothing narrows the search.
    pub(super) fn found(&self, call: &Call) -> Vec<String> {
        let words: Vec<&str> = call.values.iter().skip(1).map(|value| value.text.as_str()).collect();
        let starts = words.iter().copied().skip_while(|word| ["-H", "-L", "-P", "-E", "-x"].contains(word));
        let mut roots: Vec<&str> =
            starts.take_while(|word| !word.starts_with(['-', '(', '!'])).take(64).collect();
        if roots.is_empty() {
            roots.push(".");
        }
        let (mut names, mut narrowed) = (Vec::new(), false);
        let tests = words.iter().take_while(|word| !word.starts_with("-exec") && !word.starts_with("-ok"));
        for (index, &word) in tests.enumerate() {
            let word_at = |at: Option<usize>| at.and_then(|at| words.get(at)).copied().unwrap_or_default();
            let excluded =
                matches!(word_at(index.checked_sub(1)), "!" | "-not") || word_at(Some(index + 2)) == "-prune";
            match word {
                "-name" | "-iname" | "-path" | "-ipath" if !excluded && names.len() < 64 => {
                    names.push(word_at(Some(index + 1)).trim_start_matches("*/").trim_start_matches("./"));
                }
                "-type" | "-mindepth" | "-maxdepth" | "-depth" | "-xdev" | "-delete" | "-print"
                | "-print0" | "-L" | "-H" | "-P" => {}
                _ => narrowed |= word.starts_with('-') && !excluded && word != "-not",
            }
        }
        names.retain(|name| *name != "*");
        if names.is_empty() && narrowed {
            names.push("?*");
        }
        let touch = Touch::new(self, call.scope.dialect, call.stdin);
        let within = |root: &str| match names.as_slice() {
            [] => vec![touch.absolute(root)],
            names => {
                // A plain name may be right in the root, where rules know it by its whole path.
                let direct = names
                    .iter()
                    .filter(|name| !name.contains(['*', '?']))
                    .map(|name| format!("{root}/{name}"));
                let below = names.iter().map(|name| format!("{root}/**/{name}"));
                direct.chain(below).map(|path| touch.absolute(&path)).collect()
            }
        };
        roots.into_iter().flat_map(within).collect()
    }
}

/// Text alone cannot tell. A pattern, a name with an extension and what lies in a dot folder are taken for files.
fn is_likely_folder(path: &str) -> bool {
    let mut names = path.trim_end_matches(['/', '\\']).rsplit(['/', '\\']);
    let name = names.next().unwrap_or_default();
    let in_dot_folder = names.next().is_some_and(|parent| parent.len() > 2 && parent.starts_with('.'));
    !(name.trim_start_matches('.').contains(['*', '?', '.']) || name == ".env" || in_dot_folder)
}

/// A `NAME=value` word as an assignment, with its value as it was written.
pub(super) fn written_assignment(value: &Value, call: &Call) -> Assignment {
    let written =
        value.word.and_then(|index| call.arguments.get(index)).and_then(|word| split_binding(&word.value));
    let (name, append, text) = written.or(split_binding(&value.text)).unwrap_or_default();
    Assignment { name: name.to_owned(), value: unquoted(text).to_owned(), append }
}

pub(super) fn prints_environment(program: &str, invocation: &Invocation, dialect: Dialect) -> bool {
    let operands = &invocation.operands;
    let is_drive = |path: &str| path.trim_end_matches(['\\', '/', '*']).eq_ignore_ascii_case("env:");
    match program {
        "env" => {
            operands.iter().all(|word| word.contains('=')) && invocation.flags.iter().all(|flag| flag == "-0")
        }
        "printenv" => operands.is_empty(),
        "set" => operands.is_empty() && invocation.flags.is_empty() && dialect != Dialect::Powershell,
        "export" | "declare" | "typeset" => {
            operands.is_empty() && invocation.flags.iter().all(|flag| flag == "-p" || flag == "-x")
        }
        "get-childitem" | "get-item" => invocation.with_role(Role::List).any(|one| is_drive(one.text)),
        _ => false,
    }
}

fn printf(words: &[&str]) -> Option<String> {
    let (format, values) = words.split_first().filter(|(format, _)| format.len() * words.len() < 1 << 24)?;
    let format = unescape(format).replace("%b", "%s");
    let pieces: Vec<&str> = format.split("%s").collect();
    if pieces.len() == 1 || values.is_empty() {
        return Some(pieces.concat());
    }
    let rounds = values.chunks(pieces.len() - 1);
    let filled = rounds.flat_map(|round| {
        pieces.iter().enumerate().flat_map(|(at, piece)| [*piece, round.get(at).copied().unwrap_or_default()])
    });
    Some(filled.collect())
}

/// The text in base64, whether it is UTF-8 or, as PowerShell has it, UTF-16.
pub(super) fn decode_base64(encoded: &str) -> Option<String> {
    let bytes = STANDARD_NO_PAD.decode(encoded.replace(|c: char| c.is_whitespace() || c == '=', "")).ok()?;
    let encoding = if bytes.get(1) == Some(&0) { encoding_rs::UTF_16LE } else { encoding_rs::UTF_8 };
    Some(encoding.decode(&bytes).0.into_owned())
}
