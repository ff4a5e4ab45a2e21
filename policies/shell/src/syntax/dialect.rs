//! Which shell a command line is meant for: by the tool's name, else by its syntax and the system.

use hookward_events::Os;

use crate::Dialect;

const VERBS: &[&str] = &[
    "Add",
    "Clear",
    "Compress",
    "ConvertFrom",
    "ConvertTo",
    "Copy",
    "Disable",
    "Enable",
    "Expand",
    "Export",
    "ForEach",
    "Format",
    "Get",
    "Import",
    "Invoke",
    "Move",
    "New",
    "Out",
    "Push",
    "Register",
    "Remove",
    "Rename",
    "Select",
    "Send",
    "Set",
    "Start",
    "Stop",
    "Test",
    "Where",
    "Write",
];
const CMD_BUILTINS: &[&str] = &["cd", "copy", "del", "dir", "erase", "if", "move", "rd", "rmdir", "type"];
const POSIX_SIGNS: &[&str] = &["<<", "/dev/null", "; then", "; do ", "export ", "rm -rf ", "sudo "];

pub(crate) fn dialect_of(tool: &str, command: &str, os: Os) -> Dialect {
    let is = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(tool));
    if is(&["powershell", "pwsh", "powershell.exe", "pwsh.exe"]) {
        return Dialect::Powershell;
    }
    if is(&["cmd", "cmd.exe"]) {
        return Dialect::Cmd;
    }
    let named_posix = is(&["bash", "sh", "zsh"]);
    if named_posix && os != Os::Windows {
        return Dialect::Posix;
    }
    // Here-documents and comments may hold any language, so only the start of the line is evidence.
    let start = hookward_events::text::first_chars(command.trim_start(), 400);
    let start = start.split("<<").next().unwrap_or_default().split('#').next().unwrap_or_default();
    let code = start.split(['\'', '"']).step_by(2).collect::<Vec<_>>().join("''");
    // On Windows some agents call their tool `Bash` whichever shell runs it.
    if is_powershell(&code) {
        Dialect::Powershell
    } else if named_posix {
        Dialect::Posix
    } else if is_cmd(&code, start) {
        Dialect::Cmd
    } else if os == Os::Windows && !POSIX_SIGNS.iter().any(|sign| command.contains(sign)) {
        Dialect::Powershell
    } else {
        Dialect::Posix
    }
}

fn is_powershell(code: &str) -> bool {
    let begins_as_powershell = |statement: &str| {
        let mut words = statement.split_whitespace();
        let first = words.next().unwrap_or_default();
        let cmdlet = first.split_once('-').is_some_and(|(verb, noun)| {
            VERBS.contains(&verb) && noun.starts_with(|c: char| c.is_ascii_uppercase())
        });
        cmdlet
            || ["irm", "iwr", "gci", "gc"].iter().any(|alias| first.eq_ignore_ascii_case(alias))
            || first.starts_with('$') && words.next() == Some("=")
            || first.starts_with('[') && first.contains("]::")
    };
    code.starts_with("@'")
        || code.starts_with("& ")
        || code.contains("$env:")
        || code.split([';', '|', '(', '{', '\n']).any(begins_as_powershell)
}

fn is_cmd(code: &str, start: &str) -> bool {
    let variable = start.split('%').skip(1).step_by(2).any(|name| {
        let named = name.len() > 3 && name.chars().all(|c| c.is_ascii_uppercase() || c == '_');
        named && start.contains(&format!("%{name}%"))
    });
    let builtin_with_switch = |statement: &str| {
        let mut words = statement.split_whitespace();
        words.next().is_some_and(|first| CMD_BUILTINS.iter().any(|name| name.eq_ignore_ascii_case(first)))
            && words.next().is_some_and(|word| {
                word.len() == 2 && word.starts_with('/') && word != "/*"
                    || word == "exist"
                    || word.contains(":\\")
            })
    };
    variable && !start.contains('$') || code.split('&').any(builtin_with_switch)
}
