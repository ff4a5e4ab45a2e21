//! Which shell a command line is meant for. Where that is in doubt, each likely reading is judged.

use hookward_events::{Event, Os};

use crate::syntax::Grammar;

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
    "Join",
    "Measure",
    "Move",
    "New",
    "Out",
    "Pop",
    "Push",
    "Register",
    "Remove",
    "Rename",
    "Resolve",
    "Select",
    "Send",
    "Set",
    "Sort",
    "Start",
    "Stop",
    "Test",
    "Where",
    "Write",
];
const CMD_BUILTINS: &[&str] = &["cd", "copy", "del", "dir", "erase", "if", "move", "rd", "rmdir", "type"];
const CMD_VARIABLES: &[&str] = &["appdata", "homepath", "localappdata", "programdata", "temp", "userprofile"];
const POSIX_SIGNS: &[&str] = &["<<", "/dev/null", "; then", "; do ", "export ", "rm -rf ", "sudo "];
/// How much of a line is searched for signs of a shell.
const SEARCHED_BYTES: usize = 64 << 10;

/// This agent's `Bash` is Git Bash on Windows too.
const RUNS_ONLY_BASH: &str = "claude-code";
/// This agent calls its tool `Bash` whichever shell the user has, which on Windows is PowerShell.
const RUNS_THE_USERS_SHELL: &str = "codex";

pub(crate) struct Readings {
    /// The likeliest first.
    pub grammars: Vec<Grammar>,
    pub confidence: Confidence,
}

/// How sure it is that the first reading is the right one.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Confidence {
    /// A line that is not valid in it is not judged in full, whatever the others make of it.
    Certain,
    /// If the line is valid in it, a reading in which it is not valid does not count.
    Likely,
    Doubtful,
}

impl Readings {
    fn certain(grammar: Grammar) -> Self {
        Self { grammars: vec![grammar], confidence: Confidence::Certain }
    }

    pub fn of(event: &Event, line: &str, os: Os) -> Self {
        let tool = event.tool_name.to_ascii_lowercase();
        let is_named_posix = match tool.trim_end_matches(".exe") {
            "powershell" | "pwsh" => return Self::certain(Grammar::Powershell),
            "cmd" => return Self::certain(Grammar::Cmd),
            // Code in another language arrives as its interpreter's command line, quoted for a POSIX shell.
            "execute_code" => return Self::certain(Grammar::Posix),
            "fish" => return Self::certain(Grammar::Fish),
            "bash" | "sh" | "zsh" => event.source_agent != RUNS_THE_USERS_SHELL,
            _ => false,
        };
        if is_named_posix && os != Os::Windows {
            return Self::certain(Grammar::Posix);
        }
        let signs = Signs::of(line);
        if is_named_posix && event.source_agent == RUNS_ONLY_BASH {
            let mut readings = Self::certain(Grammar::Posix);
            // Git Bash loses the backslashes of such a line, but what the model meant to do still counts.
            if signs.powershell || signs.windows_path {
                readings.grammars.push(Grammar::Powershell);
            }
            return readings;
        }
        if os != Os::Windows {
            return Self { grammars: signs.grammars(), confidence: Confidence::Doubtful };
        }
        let looks_posix = is_named_posix || POSIX_SIGNS.iter().any(|sign| line.contains(sign));
        let mut grammars = match signs.powershell || signs.windows_path || !looks_posix {
            true => vec![Grammar::Powershell, Grammar::Posix],
            false => vec![Grammar::Posix, Grammar::Powershell],
        };
        if signs.cmd {
            grammars.insert(if signs.powershell { 2 } else { 0 }, Grammar::Cmd);
        }
        let is_likely = !is_named_posix && grammars.first() == Some(&Grammar::Powershell);
        Self { grammars, confidence: if is_likely { Confidence::Likely } else { Confidence::Doubtful } }
    }

    /// The readings of a line of which nothing else is known, the likeliest first.
    pub fn of_text(line: &str) -> Vec<Grammar> {
        Signs::of(line).grammars()
    }
}

/// What the text itself says of its shell.
struct Signs {
    powershell: bool,
    cmd: bool,
    fish: bool,
    windows_path: bool,
}

impl Signs {
    fn of(line: &str) -> Self {
        // A here-document may hold any language, so only what precedes the first is evidence.
        let start = hookward_events::text::cut(line.trim_start(), SEARCHED_BYTES);
        let start = start.split("<<").next().unwrap_or_default();
        let code = without_strings(start);
        Self {
            powershell: is_powershell(&code),
            cmd: is_cmd(&code, start),
            fish: is_fish(&code),
            windows_path: code.split([' ', '>', '<']).any(is_windows_path),
        }
    }

    fn grammars(&self) -> Vec<Grammar> {
        let signs = [
            (self.powershell, Grammar::Powershell),
            (self.cmd, Grammar::Cmd),
            (true, Grammar::Posix),
            (self.fish, Grammar::Fish),
        ];
        signs.into_iter().filter(|(seen, _)| *seen).map(|(_, grammar)| grammar).collect()
    }
}

/// The text less its comments, and with `''` for each string.
fn without_strings(text: &str) -> String {
    let mut cursor = crate::syntax::TextCursor::new(text);
    let mut code = String::new();
    loop {
        code.push_str(cursor.take_while(|c| !"'\"#".contains(c)));
        match cursor.bump() {
            "" => return code,
            "#" if code.is_empty() || code.ends_with(char::is_whitespace) => cursor.skip_line(),
            "#" => code.push('#'),
            quote => {
                match quote {
                    "\"" => cursor.through_unescaped(quote),
                    _ => cursor.through(quote),
                };
                code.push_str("''");
            }
        }
    }
}

/// Whether a word without quotes is a path with backslashes, which a POSIX shell would drop.
pub(crate) fn is_windows_path(word: &str) -> bool {
    let Some((head, rest)) = word.split_once('\\') else { return false };
    let has_root = matches!(head, "." | ".." | "~") || head.starts_with('$') || head.ends_with([':', '%']);
    !head.contains(['\'', '"']) && has_root && !rest.starts_with(['\n', ' ', '$', '"', '\''])
}

fn is_powershell(code: &str) -> bool {
    let begins_as_powershell = |statement: &str| {
        let mut words = statement.split_whitespace();
        let first = words.next().unwrap_or_default();
        let second = words.next().unwrap_or_default();
        let is_cmdlet = first.split_once('-').is_some_and(|(verb, noun)| {
            VERBS.contains(&verb) && noun.starts_with(|c: char| c.is_ascii_uppercase())
        });
        is_cmdlet
            || ["irm", "iwr", "gci", "gc"].iter().any(|alias| first.eq_ignore_ascii_case(alias))
            || first.starts_with('$') && (second.starts_with('=') || first.contains('='))
            || first.starts_with('[') && first.contains("]::")
    };
    // A string that is piped or redirected is data, where a POSIX shell would take it for a program.
    let begins_with_data = |statement: &str| {
        let after = statement.trim_start().trim_start_matches('@').strip_prefix("''");
        after.is_some_and(|after| after.trim_start_matches(['@', ' ']).starts_with(['|', '>']))
    };
    code.starts_with("@'")
        || code.starts_with("& ")
        || code.contains("$env:")
        || code.split([';', '|', '(', '{', '\n']).any(begins_as_powershell)
        || begins_with_data(code)
}

fn is_cmd(code: &str, start: &str) -> bool {
    let is_variable = |name: &str| {
        let is_constant = name.len() > 3 && name.chars().all(|c| c.is_ascii_uppercase() || c == '_');
        is_constant || CMD_VARIABLES.iter().any(|known| known.eq_ignore_ascii_case(name))
    };
    let up_to_last_mark = start.rsplit_once('%').map_or("", |(head, _)| head);
    let has_variable = up_to_last_mark.split('%').skip(1).any(is_variable);
    let builtin_with_switch = |statement: &str| {
        let mut words = statement.split_whitespace();
        words.next().is_some_and(|first| CMD_BUILTINS.iter().any(|name| name.eq_ignore_ascii_case(first)))
            && words.next().is_some_and(|word| {
                word.len() == 2 && word.starts_with('/') && word != "/*"
                    || word == "exist"
                    || word.contains(":\\") && !code.contains([';', '\n'])
            })
    };
    has_variable && !start.contains('$') || code.split('&').any(builtin_with_switch)
}

fn is_fish(code: &str) -> bool {
    let is_fishs_own = |statement: &str| {
        let mut words = statement.split_whitespace();
        match words.next() {
            Some("and" | "or" | "not" | "end" | "begin") => true,
            Some("set") => words.any(|word| !word.starts_with(['-', '+']) && word != "pipefail"),
            Some("if" | "while" | "until" | "then" | "else" | "do" | "for" | "!") | None => false,
            Some(_) => words.any(|word| word.starts_with('(')),
        }
    };
    code.split([';', '\n', '|', '&']).any(is_fishs_own)
}
