//! What one file should become, given what it is. Pure: a dry run, a repair and a staged install are this
//! same plan, shown, compared or written elsewhere.

use hookward_adapters::setup::{Content, Edit, HOOK_PROGRAM, Owner};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};
use similar::{Algorithm, DiffTag};

use crate::document::{Flaw, Format};
use crate::merge::{Mark, Zones};

/// What it takes to undo our edits of a file that others share. It is no copy of that file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Undo {
    pub created: bool,
    marks: Vec<Mark>,
    layout: Option<Layout>,
}

/// The spacing that taking our part out does not bring back by itself, such as a missing last line break.
/// It applies only to the very text that it was worked out for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Layout {
    digest: String,
    /// Each replaces the characters from one offset to another.
    splices: Vec<(usize, usize, String)>,
}

pub struct Planned {
    /// `None` where the file should not exist.
    pub bytes: Option<Vec<u8>>,
    pub undo: Undo,
}

pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// `undo` is `None` for a file that we have no record of.
pub fn plan(
    path: &str,
    existing: Option<&[u8]>,
    content: &Content,
    owner: &Owner,
    undo: Option<&Undo>,
) -> Result<Planned, Flaw> {
    let created = existing.is_none() || undo.is_some_and(|undo| undo.created);
    let whole = |text: Option<String>| Planned {
        bytes: text.map(String::into_bytes),
        undo: Undo { created, ..Undo::default() },
    };
    let untouched =
        || Planned { bytes: existing.map(<[u8]>::to_vec), undo: undo.cloned().unwrap_or_default() };
    let loosely = String::from_utf8_lossy(existing.unwrap_or_default());
    match content {
        Content::Text { text, script: true }
            if !loosely.trim().is_empty() && !loosely.contains(HOOK_PROGRAM) =>
        {
            match text {
                Some(_) => {
                    Err(Flaw("it is someone else's hook, and the agent takes no other name for ours".into()))
                }
                None => Ok(untouched()),
            }
        }
        Content::Text { text: None, script: true } if undo.is_none() && !loosely.contains(HOOK_PROGRAM) => {
            Ok(untouched())
        }
        Content::Text { text, .. } => Ok(whole(text.clone())),
        Content::Document { zones, edits, ours } => {
            let anywhere = Owner { scope: None, ..owner.clone() };
            let file = Shared {
                format: Format::of(path),
                zones: Zones { pointers: zones, owner },
                all: Zones { pointers: zones, owner: &anywhere },
            };
            if *ours && !file.format.parse(&loosely).is_ok_and(|document| file.all.has_others(&document)) {
                let text = file.edit("", edits, &mut Vec::new())?;
                return Ok(whole((!edits.is_empty()).then_some(text)));
            }
            // A broken file that has nothing of ours, and is to have nothing, is not our concern.
            if edits.is_empty() && (existing.is_none() || (undo.is_none() && !loosely.contains("hookward"))) {
                return Ok(untouched());
            }
            file.plan(existing.map(as_text).transpose()?, edits, undo)
        }
    }
}

pub fn as_text(bytes: &[u8]) -> Result<&str, Flaw> {
    std::str::from_utf8(bytes).map_err(|error| match bytes {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Flaw("it is saved as UTF-16, and must be UTF-8".into()),
        _ => {
            let line = bytes.iter().take(error.valid_up_to()).filter(|&&byte| byte == b'\n').count() + 1;
            Flaw(format!("line {line}: it is not UTF-8"))
        }
    })
}

struct Shared<'a> {
    format: Format,
    zones: Zones<'a>,
    /// The same zones, with our entries of every scope.
    all: Zones<'a>,
}

impl Shared<'_> {
    fn edit(&self, text: &str, edits: &[Edit], marks: &mut Vec<Mark>) -> Result<String, Flaw> {
        self.format.rewrite(text, &self.zones.merge(&self.format.parse(text)?, edits, marks)?)
    }

    /// `text` with nothing of ours in it.
    fn bare(&self, text: &str, marks: &[Mark]) -> Result<String, Flaw> {
        Shared { zones: self.all, ..*self }.edit(text, &[], &mut marks.to_vec())
    }

    fn plan(&self, existing: Option<&str>, edits: &[Edit], undo: Option<&Undo>) -> Result<Planned, Flaw> {
        let before = existing.unwrap_or_default();
        let old = match (existing, undo) {
            (None, _) => Undo { created: true, ..Undo::default() },
            (Some(_), Some(undo)) => undo.clone(),
            (Some(text), None) => {
                let (marks, created) = self.zones.adopt(&self.format.parse(text)?);
                Undo { created, marks, layout: None }
            }
        };
        let mut undo = old.clone();
        let after = self.edit(before, edits, &mut undo.marks)?;
        if after == before && existing.is_some() {
            return Ok(Planned { bytes: Some(after.into_bytes()), undo });
        }
        let document = self.format.parse(&after)?;
        if edits.is_empty() && !self.all.has_ours(&document) {
            let blank = document == json!({}) && !after.contains(['#', '/']);
            let bytes = (!(undo.created && blank)).then(|| restore(after, old.layout.as_ref()).into_bytes());
            return Ok(Planned { bytes, undo });
        }
        // Taking our part out is tried now, so that we never write what we could not undo.
        let original = restore(self.bare(before, &old.marks)?, old.layout.as_ref());
        let undone = self.bare(&after, &undo.marks)?;
        undo.layout = if undo.created { None } else { layout(&undone, &original) };
        Ok(Planned { bytes: Some(after.into_bytes()), undo })
    }
}

fn layout(bare: &str, original: &str) -> Option<Layout> {
    if bare == original {
        return None;
    }
    let from: Vec<char> = bare.chars().collect();
    let to: Vec<char> = original.chars().collect();
    let runs =
        similar::capture_diff_slices(Algorithm::Myers, &from, &to).into_iter().map(|run| run.as_tag_tuple());
    let changed = runs.filter(|(tag, ..)| *tag != DiffTag::Equal);
    let splices = changed.map(|(_, old, new)| Some((old.start, old.end, to.get(new)?.iter().collect())));
    let layout = Layout { digest: digest(bare), splices: splices.collect::<Option<_>>()? };
    (restore(bare.to_owned(), Some(&layout)) == original).then_some(layout)
}

fn restore(text: String, layout: Option<&Layout>) -> String {
    let Some(layout) = layout.filter(|layout| layout.digest == digest(&text)) else { return text };
    let mut letters: Vec<char> = text.chars().collect();
    for (start, end, with) in layout.splices.iter().rev() {
        if letters.get(*start..*end).is_none() {
            return text;
        }
        letters.splice(*start..*end, with.chars());
    }
    letters.into_iter().collect()
}
