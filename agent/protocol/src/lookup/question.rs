//! What can be asked about the machine, and what is answered.
//!
//! Paths in questions and answers are absolute and have `/` on every system. They never start with `~`.

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Question {
    /// Where links lead from this path, which need not exist. Answered with [`Answer::Path`].
    Resolve(String),
    /// The nearest file or folder called `name`, in `folder` or one above it. Answered with [`Answer::Path`], whose
    /// last part is `name` even if that is a link.
    Nearest { folder: String, name: String },
    /// The entries of a folder. Answered with [`Answer::Entries`].
    List(String),
    /// The files below a folder, nearest first, by their paths from it. No link is followed, and `.git` is not entered.
    /// Answered with [`Answer::Entries`].
    Walk(String),
    /// A small regular file that holds text. Answered with [`Answer::Text`].
    Read(String),
    /// A variable of the agent's environment. Answered with [`Answer::Text`].
    Variable(String),
    /// What work a command would lose. The text is a request for `hookward unsaved-work`. Answered with [`Answer::Text`].
    Unsaved(String),
    /// What a call's MCP server, skill or agent really is. The text is a request for `hookward identify-call`. Answered
    /// with [`Answer::Text`].
    Identify(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// There is no such file, folder or variable.
    Missing,
    /// It could not be found out: a limit was reached, or the file is of another kind, or cannot be read.
    Failed,
    /// `kind` is that of what the path leads to, or `None` if nothing is there yet.
    Path {
        real: String,
        kind: Option<FileKind>,
    },
    /// `is_whole` is false if there are more.
    Entries {
        entries: Vec<(String, FileKind)>,
        is_whole: bool,
    },
    Text(String),
}

impl Answer {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    File,
    Folder,
    /// Only among a folder's entries, where links are not followed.
    Link,
    /// A FIFO, a socket or a device.
    Other,
}
