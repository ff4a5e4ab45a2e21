//! Brace expansion: `{a,b}`, `{1..3}` and `{a..c}`.

use super::Walker;
use super::budget::ITEM_BYTES;
use super::flow::Value;

/// Stand-ins for an unquoted `{`, `,` and `}`. Unicode keeps these code points for a program's own use.
pub(super) const OPEN: &str = "\u{fdd0}";
pub(super) const COMMA: &str = "\u{fdd1}";
pub(super) const CLOSE: &str = "\u{fdd2}";
/// A longer range of numbers stays as it is written.
const MAX_RANGE: u32 = 64;
/// The most words that one word may become.
const MAX_WORDS: usize = 5000;

#[derive(Clone, Copy, PartialEq)]
enum Numbers {
    Expanded,
    AsWritten,
}

impl Walker<'_> {
    /// The words that `value` stands for. If they are too many, its numeric ranges are left as they are written,
    /// as long ones always are. If that is not enough, the whole word is.
    pub(super) fn expand_braces(&mut self, value: &Value) -> Vec<Value> {
        if let Some(words) = self.brace_words(value, Numbers::Expanded) {
            return words.into_iter().map(|word| value.with_text(word)).collect();
        }
        self.complete = false;
        let words = self.brace_words(value, Numbers::AsWritten).unwrap_or_else(|| {
            self.fail(format!("the braces of one word make more than {MAX_WORDS} words"));
            vec![as_written(&value.text)]
        });
        words.into_iter().map(|word| value.with_text(word)).collect()
    }

    fn brace_words(&mut self, value: &Value, numbers: Numbers) -> Option<Vec<String>> {
        let mut words = Vec::new();
        let mut pending = vec![value.as_str().to_owned()];
        let mut spent = 0;
        while let Some(text) = pending.pop() {
            let Some((head, after)) = text.split_once(CLOSE) else {
                words.push(as_written(&text));
                continue;
            };
            let steps = match head.rsplit_once(OPEN) {
                Some((before, inner)) => match alternatives(inner, numbers) {
                    Some(items) => items.into_iter().map(|item| (before, item)).collect(),
                    None => vec![(before, format!("{{{inner}}}"))],
                },
                None => vec![(head, "}".to_owned())],
            };
            let bytes = steps.len() * (text.len() + ITEM_BYTES);
            spent += bytes;
            if words.len() + pending.len() + steps.len() > MAX_WORDS || !self.budget.allows(spent) {
                // The words made so far are dropped, so only a share is charged, for the time that they took.
                self.budget.spend(spent / 16);
                return None;
            }
            pending.extend(steps.iter().rev().map(|(before, item)| format!("{before}{item}{after}")));
        }
        self.budget.spend(spent);
        // Working from the inside out makes `{a,{b,c}}` yield `a` twice.
        crate::model::drop_repeats(&mut words);
        Some(words)
    }
}

fn as_written(text: &str) -> String {
    text.replace(OPEN, "{").replace(COMMA, ",").replace(CLOSE, "}")
}

/// What `a,b`, `1..3` or `a..c` between braces stands for.
fn alternatives(inner: &str, numbers: Numbers) -> Option<Vec<String>> {
    if inner.contains(COMMA) {
        return Some(inner.splitn(MAX_WORDS + 1, COMMA).map(str::to_owned).collect());
    }
    let (from, to) = inner.split_once("..")?;
    if let (Ok(from), Ok(to)) = (from.parse::<u32>(), to.parse::<u32>()) {
        let is_expanded = numbers == Numbers::Expanded && from.abs_diff(to) < MAX_RANGE;
        return is_expanded.then(|| (from.min(to)..=from.max(to)).map(|n| n.to_string()).collect());
    }
    let from = from.parse::<char>().ok().filter(char::is_ascii_alphabetic)?;
    let to = to.parse::<char>().ok().filter(char::is_ascii_alphabetic)?;
    Some((from.min(to)..=from.max(to)).map(String::from).collect())
}
