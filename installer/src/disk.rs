//! The file system as an agent sees it, or a folder that stands for it.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use hookward_adapters::setup::{Files, Syntax};
use hookward_platform::{files, registry};
use serde_json::Value;

use crate::document::{Format, spans};
use crate::ledger::Memory;
use crate::plan::as_text;

/// The largest settings file that is read.
const FILE_BYTES: u64 = 4 * 1024 * 1024;

pub struct Disk {
    /// Stands for `/` and `C:\`.
    pub root: Option<PathBuf>,
    /// The files and folders that we made.
    made: BTreeSet<String>,
    documents: RefCell<HashMap<String, Rc<Value>>>,
}

impl Disk {
    pub fn new(root: Option<PathBuf>, memory: &Memory) -> Self {
        let files = memory.files.iter().filter(|(_, record)| record.undo.created).map(|(path, _)| path);
        Self { root, made: files.chain(&memory.folders).cloned().collect(), documents: RefCell::default() }
    }

    /// Where `path` is on this machine.
    pub fn real(&self, path: &str) -> PathBuf {
        let Some(root) = &self.root else { return path.into() };
        let mut inside = Vec::new();
        for part in path.split('/') {
            match part {
                "" | "." => {}
                ".." => drop(inside.pop()),
                drive if inside.is_empty() && drive.len() == 2 && drive.ends_with(':') => {}
                name => inside.push(name),
            }
        }
        root.join(inside.iter().collect::<PathBuf>())
    }

    /// `None` where there is no such file.
    pub fn read(&self, path: &str) -> io::Result<Option<Vec<u8>>> {
        read(&self.real(path))
    }

    /// Whether `path` is there for a reason other than our own install.
    pub fn holds_more_than_ours(&self, path: &str) -> bool {
        if !self.made.contains(path) {
            return self.exists(path);
        }
        self.names(path).iter().any(|name| self.holds_more_than_ours(&format!("{path}/{name}")))
    }
}

pub fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match files::read_bounded(path, FILE_BYTES) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        read => read.map(Some),
    }
}

impl Files for Disk {
    fn exists(&self, path: &str) -> bool {
        self.real(path).exists()
    }

    fn is_theirs(&self, path: &str) -> bool {
        !self.made.contains(path) && self.exists(path)
    }

    fn text(&self, path: &str) -> String {
        files::read_text(self.real(path)).unwrap_or_default()
    }

    fn document(&self, path: &str) -> Rc<Value> {
        let load =
            || self.read(path).ok().flatten().map(|bytes| self.parse(path, &bytes)).unwrap_or_default();
        self.documents.borrow_mut().entry(path.to_owned()).or_insert_with(|| Rc::new(load())).clone()
    }

    fn parse(&self, name: &str, bytes: &[u8]) -> Value {
        let parsed = match name.ends_with(".plist") {
            true => plist::Value::from_reader(io::Cursor::new(bytes))
                .ok()
                .and_then(|list| serde_json::to_value(list).ok()),
            false => Format::of(name).parse(&String::from_utf8_lossy(bytes)).ok(),
        };
        parsed.unwrap_or_default()
    }

    fn flaw(&self, path: &str, syntax: Syntax) -> Option<String> {
        match self.read(path) {
            Ok(bytes) => {
                let checked = as_text(&bytes?).and_then(|text| Format::of(path).check(text, syntax));
                checked.err().map(|flaw| flaw.0)
            }
            Err(error) => Some(format!("it is unreadable ({error})")),
        }
    }

    fn line(&self, path: &str, pointer: &str) -> Option<usize> {
        spans::line(Format::of(path), &self.text(path), pointer)
    }

    fn names(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.real(folder)).into_iter().flatten().flatten();
        let mut names: Vec<String> =
            entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort();
        names
    }

    fn registry(&self, key: &str, name: &str) -> Option<String> {
        if self.root.is_some() {
            return None;
        }
        match registry::read(key).ok()?.into_iter().find(|(own, _)| own.eq_ignore_ascii_case(name))?.1 {
            registry::Value::Text(text) => Some(text),
            registry::Value::Number(number) => Some(number.to_string()),
            registry::Value::Texts(_) | registry::Value::Other => None,
        }
    }
}
