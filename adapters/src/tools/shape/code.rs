//! Turns the code that a tool is given into the command line that would run it, so that rules see it as they see
//! `python3 -c '…'` in a shell.

use hookward_events::tool_name::Words;

use crate::tools::quoted;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Language {
    Shell,
    /// The words after which an interpreter takes its program.
    Inline(&'static str),
}

const PYTHON: Language = Language::Inline("python3 -c");
const JAVASCRIPT: Language = Language::Inline("node -e");

const LANGUAGES: &[(Language, &[&str])] = &[
    (PYTHON, &["python", "python3", "py", "ipython", "jupyter"]),
    (JAVASCRIPT, &["javascript", "js", "node", "nodejs", "typescript", "ts", "deno", "bun"]),
    (Language::Inline("ruby -e"), &["ruby"]),
    (Language::Inline("perl -e"), &["perl"]),
    (Language::Inline("php -r"), &["php"]),
    (Language::Inline("lua -e"), &["lua"]),
    (Language::Inline("osascript -e"), &["applescript", "osascript"]),
    (Language::Inline("pwsh -Command"), &["powershell", "pwsh"]),
    (Language::Shell, &["bash", "sh", "zsh", "shell", "terminal"]),
];

impl Language {
    pub fn named_in(words: &Words) -> Option<Self> {
        LANGUAGES.iter().find(|(_, names)| words.has_any(names)).map(|(language, _)| *language)
    }

    /// By the `#!` line, or else the first statement. A later line may be inside a string or a here-document.
    pub fn guess(code: &str) -> Self {
        const PYTHON_STARTS: &[&str] = &["import ", "from ", "def ", "class ", "with ", "try:", "\"\"\""];
        const JAVASCRIPT_STARTS: &[&str] =
            &["const ", "let ", "var ", "await ", "async ", "return ", "//", "() =>"];
        const JAVASCRIPT_SIGNS: &[&str] =
            &["require(", "console.", "=>", "document.", "process.env", "Sync("];

        let mut lines = code.lines().map(str::trim).filter(|line| !line.is_empty());
        if let Some(interpreter) = lines.clone().next().and_then(|line| line.strip_prefix("#!"))
            && let Some(language) = Self::named_in(&Words::new(interpreter))
        {
            return language;
        }
        let first = lines.find(|line| !line.starts_with('#')).unwrap_or_default();
        let starts = |starts: &[&str]| starts.iter().any(|start| first.starts_with(start));
        if starts(JAVASCRIPT_STARTS) {
            JAVASCRIPT
        } else if !starts(PYTHON_STARTS) && !is_a_statement(first) {
            Self::Shell
        } else if JAVASCRIPT_SIGNS.iter().any(|sign| code.contains(sign)) {
            JAVASCRIPT
        } else {
            PYTHON
        }
    }

    pub fn command_line(self, code: &str) -> String {
        match self {
            Self::Shell => code.to_owned(),
            Self::Inline(interpreter) => format!("{interpreter} {}", quoted([code])),
        }
    }
}

/// Whether `line` is a call, an assignment or the head of a block, in a form that no shell has.
fn is_a_statement(line: &str) -> bool {
    let rest = line.trim_start_matches(|letter: char| letter.is_alphanumeric() || "_.".contains(letter));
    let defines_a_function = rest.strip_prefix("()").is_some_and(|body| body.trim_start().starts_with('{'));
    let is_a_call = rest.starts_with('(') && !defines_a_function;
    let opens_a_block =
        line.ends_with(':') && ["for ", "if ", "while "].iter().any(|word| line.starts_with(word));
    rest.len() < line.len() && (is_a_call || rest.starts_with(" = ")) || opens_a_block
}
