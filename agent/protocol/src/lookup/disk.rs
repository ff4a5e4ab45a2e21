//! The look-ups that ask the file system. None opens anything but a regular file or a folder.

use std::collections::VecDeque;
use std::fs::{self, FileType};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use super::question::{Answer, FileKind};
use crate::system;

/// The largest script, manifest or settings file that is read.
const FILE_BYTES: u64 = 256 * 1024;
/// The most entries that are looked at for one question.
const MOST_ENTRIES: usize = 2000;
/// As many links as Linux follows in one path.
const MOST_LINKS: usize = 40;

pub fn failure(error: &io::Error) -> Answer {
    if is_absent(error) { Answer::Missing } else { Answer::Failed }
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

fn kind_of(file_type: FileType) -> FileKind {
    if file_type.is_symlink() {
        FileKind::Link
    } else if file_type.is_dir() {
        FileKind::Folder
    } else if file_type.is_file() {
        FileKind::File
    } else {
        FileKind::Other
    }
}

/// The path is the model's text. On Windows, a mere look at a share would send the user's credentials to its server.
pub fn local(path: &str) -> io::Result<&Path> {
    let is_share = cfg!(windows) && path.starts_with(['/', '\\']);
    if is_share || !Path::new(path).is_absolute() {
        return Err(ErrorKind::InvalidInput.into());
    }
    Ok(Path::new(path))
}

fn slashed(path: &Path) -> String {
    let text = path.to_string_lossy();
    if cfg!(windows) {
        return text.replace(r"\\?\UNC\", r"\\").trim_start_matches(r"\\?\").replace('\\', "/");
    }
    text.into_owned()
}

pub fn resolve(path: &str) -> io::Result<Answer> {
    let real = real_path(local(path)?, MOST_LINKS)?;
    let kind = fs::metadata(&real).ok().map(|metadata| kind_of(metadata.file_type()));
    Ok(Answer::Path { real: slashed(&real), kind })
}

/// Where a file that is not there yet would be made, also by way of a link that leads nowhere.
fn real_path(path: &Path, links_left: usize) -> io::Result<PathBuf> {
    let mut missing = Vec::new();
    for known in path.ancestors() {
        let rest = || missing.iter().rev().collect::<PathBuf>();
        let with_rest = |start: PathBuf| if missing.is_empty() { start } else { start.join(rest()) };
        match fs::canonicalize(known) {
            Ok(real) => return Ok(with_rest(real)),
            Err(error) if !is_absent(&error) => return Err(error),
            Err(_) => {}
        }
        if let (Ok(target), Some(folder)) = (fs::read_link(known), known.parent()) {
            let links_left = links_left.checked_sub(1).ok_or(ErrorKind::InvalidInput)?;
            return real_path(&with_rest(folder.join(target)), links_left);
        }
        missing.push(known.file_name().ok_or(ErrorKind::InvalidInput)?);
    }
    Err(ErrorKind::NotFound.into())
}

pub fn nearest(folder: &str, name: &str) -> io::Result<Answer> {
    for folder in real_path(local(folder)?, MOST_LINKS)?.ancestors() {
        let path = folder.join(name);
        match fs::metadata(&path) {
            Ok(metadata) => {
                return Ok(Answer::Path { real: slashed(&path), kind: Some(kind_of(metadata.file_type())) });
            }
            Err(error) if is_absent(&error) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(Answer::Missing)
}

/// Up to `most` entries of a folder, and whether that is all of them.
fn entries(folder: &Path, most: usize) -> io::Result<(Vec<(String, FileKind)>, bool)> {
    let mut listed = fs::read_dir(folder)?;
    let mut entries = Vec::new();
    for entry in listed.by_ref().take(most) {
        let entry = entry?;
        entries.push((entry.file_name().to_string_lossy().into_owned(), kind_of(entry.file_type()?)));
    }
    entries.sort_by(|(one, _), (other, _)| one.cmp(other));
    Ok((entries, listed.next().is_none()))
}

pub fn list(folder: &Path) -> io::Result<Answer> {
    let (entries, is_whole) = entries(folder, MOST_ENTRIES)?;
    Ok(Answer::Entries { entries, is_whole })
}

/// `locate` gives the path of a folder from its name below the top. It may end the walk with `WouldBlock`.
pub fn walk(locate: impl Fn(&str) -> io::Result<PathBuf>) -> io::Result<Answer> {
    let mut files = Vec::new();
    let mut is_whole = true;
    let mut room = MOST_ENTRIES;
    // Each is empty or ends with a slash.
    let mut waiting = VecDeque::from([String::new()]);
    while let Some(prefix) = waiting.pop_front() {
        let (found, is_all) = match locate(&prefix).and_then(|folder| entries(&folder, room)) {
            Ok(listing) => listing,
            Err(error) if prefix.is_empty() || error.kind() == ErrorKind::WouldBlock => return Err(error),
            // The command could not read it either.
            Err(_) => continue,
        };
        room -= found.len();
        for (name, kind) in found {
            match kind {
                FileKind::Folder if name == ".git" => {}
                FileKind::Folder => waiting.push_back(format!("{prefix}{name}/")),
                _ => files.push((format!("{prefix}{name}"), kind)),
            }
        }
        if !is_all {
            is_whole = false;
            break;
        }
    }
    Ok(Answer::Entries { entries: files, is_whole })
}

pub fn read(path: &Path) -> io::Result<Answer> {
    let is_small_file = |metadata: fs::Metadata| metadata.is_file() && metadata.len() <= FILE_BYTES;
    // Merely opening a FIFO or a device can do something, so it is looked at first. It may be swapped in between.
    if !is_small_file(fs::metadata(path)?) {
        return Ok(Answer::Failed);
    }
    let file = system::open_without_waiting(path)?;
    if !is_small_file(file.metadata()?) {
        return Ok(Answer::Failed);
    }
    // A program shows what it is in its first bytes, and the rest of it need not be read.
    let mut bytes = Vec::new();
    for length in [512, FILE_BYTES] {
        (&file).take(length).read_to_end(&mut bytes)?;
        if is_utf16(&bytes) {
            continue;
        }
        if bytes.contains(&0) {
            return Ok(Answer::Failed);
        }
    }
    Ok(Answer::Text(text_of(&bytes)))
}

/// Windows PowerShell writes its files so.
fn is_utf16(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0xff, 0xfe])
}

fn text_of(bytes: &[u8]) -> String {
    if !is_utf16(bytes) {
        return String::from_utf8_lossy(bytes).into_owned();
    }
    let units: Vec<u16> = bytes.as_chunks().0.iter().map(|pair| u16::from_le_bytes(*pair)).collect();
    String::from_utf16_lossy(&units)
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::lookup::{Question, answer};

    struct Folder(tempfile::TempDir);

    impl Folder {
        fn new() -> Self {
            Self(tempfile::tempdir_in(fs::canonicalize(std::env::temp_dir()).unwrap()).unwrap())
        }

        fn path(&self, name: &str) -> String {
            slashed(&self.0.path().join(name))
        }

        fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
            fs::create_dir_all(Path::new(&self.path(name)).parent().unwrap()).unwrap();
            fs::write(self.path(name), contents).unwrap();
        }

        fn ask(&self, question: fn(String) -> Question, name: &str) -> Answer {
            answer(&[question(self.path(name))]).remove(0)
        }
    }

    #[test]
    fn a_link_leads_to_its_target_whether_or_not_that_is_there_and_a_loop_fails() {
        let folder = Folder::new();
        folder.write("real/file", "");
        for (link, target) in [("to-folder", "real"), ("dangling", "to-folder/new"), ("loop", "loop")] {
            symlink(target, folder.path(link)).unwrap();
        }
        let path = |name, kind| Answer::Path { real: folder.path(name), kind };
        assert_eq!(folder.ask(Question::Resolve, "to-folder/file"), path("real/file", Some(FileKind::File)));
        assert_eq!(folder.ask(Question::Resolve, "to-folder/a/b"), path("real/a/b", None));
        assert_eq!(folder.ask(Question::Resolve, "dangling"), path("real/new", None));
        assert_eq!(folder.ask(Question::Resolve, "loop"), Answer::Failed);
    }

    #[test]
    fn only_a_small_regular_file_of_text_is_read() {
        let folder = Folder::new();
        folder.write("script", b"echo \xff");
        folder.write("wide", b"\xff\xfel\0s\0");
        folder.write("huge", vec![b'x'; FILE_BYTES as usize + 1]);
        folder.write("binary", [vec![b'x'; 600], vec![0]].concat());
        nix::unistd::mkfifo(folder.path("fifo").as_str(), nix::sys::stat::Mode::S_IRWXU).unwrap();
        symlink("/dev/zero", folder.path("device")).unwrap();
        assert_eq!(folder.ask(Question::Read, "script"), Answer::Text("echo \u{fffd}".into()));
        assert_eq!(folder.ask(Question::Read, "wide"), Answer::Text("\u{feff}ls".into()));
        assert_eq!(folder.ask(Question::Read, "absent"), Answer::Missing);
        for name in ["huge", "binary", "fifo", "device", ""] {
            assert_eq!(folder.ask(Question::Read, name), Answer::Failed, "{name}");
        }
    }

    #[test]
    fn a_walk_gives_the_nearest_files_first_follows_no_link_and_says_when_it_stops_short() {
        let folder = Folder::new();
        for name in ["a/deep", "z", ".git/config"] {
            folder.write(name, "");
        }
        symlink(".", folder.path("self")).unwrap();
        let entries = [("self", FileKind::Link), ("z", FileKind::File), ("a/deep", FileKind::File)];
        let entries = entries.map(|(name, kind)| (name.to_owned(), kind)).into();
        assert_eq!(folder.ask(Question::Walk, ""), Answer::Entries { entries, is_whole: true });

        for number in 0..MOST_ENTRIES {
            folder.write(&format!("a/{number}"), "");
        }
        assert!(matches!(folder.ask(Question::Walk, ""), Answer::Entries { is_whole: false, .. }));
    }

    #[test]
    fn answers_past_the_limit_of_a_round_fail() {
        let folder = Folder::new();
        folder.write("large", vec![b'x'; FILE_BYTES as usize]);
        let answers = answer(&vec![Question::Read(folder.path("large")); 6]);
        assert_eq!(answers.iter().filter(|answer| **answer == Answer::Failed).count(), 2);
    }
}
