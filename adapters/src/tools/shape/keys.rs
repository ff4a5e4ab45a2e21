//! What an argument holds, going by its name and by how its value looks.

use hookward_events::tool_name::Words;

/// Names of the object or list in which a call keeps its arguments, written together and in lower case.
pub(crate) const ARGUMENTS: &[&str] =
    &["toolinput", "toolargs", "toolarguments", "arguments", "args", "input", "params", "parameters"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum KeyMeaning {
    Command,
    Code,
    /// Code only for a tool that says that it runs something. A calculator or a scheduler has an `expression` too.
    CodeIfRun,
    /// What is typed into a terminal or given to an interpreter, if the tool is one.
    Input,
    Patch,
    Url,
    /// A path, a program, or a word such as `cloud`. The tool's name decides.
    Source,
    Path,
    /// A path that is written, whatever the tool does to its others.
    Destination,
    /// A path, or as often something else, as `target` is.
    MaybePath,
    /// The folder that the call works in.
    Folder,
    /// A pattern that narrows a search.
    Filter,
    /// Words for people, a file's text or a secret. Nothing is taken from it, so nothing of it is stored.
    Text,
    Unknown,
}

/// Whole names.
const NAMES: &[(KeyMeaning, &[&str])] = &[
    (
        KeyMeaning::Command,
        &["commandline", "cmdline", "argv", "commandtorun", "commandstring", "commandtext"],
    ),
    (KeyMeaning::Command, &["bash", "sh", "shell", "exec", "run", "program", "executable"]),
    (KeyMeaning::Code, &["code", "sourcecode", "codetorun", "python", "javascript", "js"]),
    (KeyMeaning::Code, &["pythoncode", "jscode", "javascriptcode", "shellcode", "bashcode", "scriptcontent"]),
    (
        KeyMeaning::Input,
        &["input", "stdin", "chars", "keys", "keystrokes", "data", "text", "line", "inputtext"],
    ),
    (KeyMeaning::Input, &["textinput", "args", "arguments"]),
    (KeyMeaning::Patch, &["patch", "patchtext", "diff"]),
    (KeyMeaning::Folder, &["cwd", "workdir", "workingdir", "workingdirectory", "workspacefolder"]),
    (KeyMeaning::Filter, &["glob", "include", "includepattern", "globpattern", "filepattern"]),
    (KeyMeaning::Destination, &["destination", "dest", "dst", "moveto", "newpath", "outfile", "saveas"]),
    (KeyMeaning::MaybePath, &["target", "targets", "location", "from", "to", "output", "out"]),
    (KeyMeaning::Source, &["source", "src"]),
    (KeyMeaning::CodeIfRun, &["expression", "snippet"]),
];

/// Last words of names, as in `setup_command` and `notebookPath`.
const ENDINGS: &[(KeyMeaning, &[&str])] = &[
    (KeyMeaning::Command, &["command", "commands", "cmd", "cmds"]),
    (KeyMeaning::Code, &["script"]),
    (KeyMeaning::Url, &["url", "urls", "uri", "endpoint"]),
    (KeyMeaning::Path, &["path", "paths", "file", "files", "filename", "filenames", "filepath", "filepaths"]),
    (
        KeyMeaning::Path,
        &["dir", "dirs", "directory", "directories", "folder", "folders", "attachment", "attachments"],
    ),
    (
        KeyMeaning::Text,
        &["content", "contents", "text", "string", "str", "body", "message", "description", "title"],
    ),
    (
        KeyMeaning::Text,
        &["summary", "prompt", "query", "question", "reason", "explanation", "note", "notes", "plan"],
    ),
    (KeyMeaning::Text, &["pattern", "regex", "comment", "label", "example", "examples", "schema", "todos"]),
    (KeyMeaning::Text, &["password", "secret", "token", "key", "credentials", "headers", "cookies", "env"]),
];

/// With one of these words, a name is not about something that the call touches.
const NOT_TOUCHED: &[&str] =
    &["exclude", "excluded", "ignore", "ignored", "deny", "denied", "blocked", "slash"];
/// With one of these words, a path leads through something other than folders.
const NOT_FILES: &[&str] = &["json", "x", "key", "api", "url", "field", "query", "menu", "import"];
const WRITTEN: &[&str] = &["output", "out", "dest", "destination", "save", "download", "export"];

pub(super) fn holds(key: &Words) -> KeyMeaning {
    if key.has_any(NOT_TOUCHED) {
        return KeyMeaning::Text;
    }
    let by_name = NAMES.iter().find(|(_, names)| key.is_any(names));
    let found = by_name.or_else(|| ENDINGS.iter().find(|(_, endings)| key.ends_with_any(endings)));
    match found.map_or(KeyMeaning::Unknown, |(holds, _)| *holds) {
        KeyMeaning::Path if key.has_any(NOT_FILES) => KeyMeaning::Unknown,
        KeyMeaning::Path if key.has_any(WRITTEN) => KeyMeaning::Destination,
        holds => holds,
    }
}

pub(super) fn is_url(text: &str) -> bool {
    let Some((scheme, _)) = text.split_once("://") else { return false };
    let is_scheme = |letter: char| letter.is_ascii_alphanumeric() || "+-.".contains(letter);
    !scheme.is_empty() && scheme.chars().all(is_scheme) && !text.contains('\n')
}

/// Whether `text` is a path whatever argument holds it. A slash alone does not say so: routes have one too.
pub(super) fn is_surely_a_path(text: &str) -> bool {
    const STARTS: &[&str] = &["~/", "~\\", "./", "../", "$HOME/"];
    const ROOTS: &[&str] = &[
        "etc", "home", "Users", "root", "var", "tmp", "usr", "opt", "proc", "private", "Library", "mnt",
        "run",
    ];
    let root = text.strip_prefix('/').and_then(|rest| rest.split('/').next());
    let starts_as_one = STARTS.iter().any(|start| text.starts_with(start))
        || root.is_some_and(|root| ROOTS.contains(&root))
        || crate::tools::paths::has_drive(text);
    // With an option after it, it is a command line, which is not masked as one if it is kept as a path.
    starts_as_one && !text.contains('\n') && !text.contains(" -")
}
