//! A value of JavaScript, as far as it can be known without a run.

use serde_json::Value as Json;
use tree_sitter::Node;

/// Stands for text that only a run would give. Shells read it as a variable whose value is not known.
const PLACEHOLDER: &str = "$UNKNOWN";

#[derive(Clone, Debug, Default)]
pub(super) enum Value<'t> {
    #[default]
    Unknown,
    /// `undefined` or `null`.
    Nothing,
    Bool(bool),
    Number(i64),
    Text(String),
    /// It may be this, or something like it: a text with a placeholder, or one side of a branch.
    Perhaps(Box<Self>),
    List(Vec<Self>),
    Fields(Vec<(String, Self)>),
    Function(Node<'t>),
    /// The object `tools`, and one of its functions. One whose name is not known has none.
    Tools,
    Tool(Option<String>),
}

impl<'t> Value<'t> {
    pub(super) fn perhaps(self) -> Self {
        match self {
            Self::Unknown | Self::Perhaps(_) => self,
            certain => Self::Perhaps(Box::new(certain)),
        }
    }

    /// Roughly the memory that it takes.
    pub(super) fn size(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Text(text) => text.len(),
                Self::Perhaps(inner) => inner.size(),
                Self::List(items) => items.iter().map(Self::size).sum(),
                Self::Fields(fields) => fields.iter().map(|(key, value)| key.len() + value.size()).sum(),
                _ => 0,
            }
    }

    pub(super) fn depth(&self) -> usize {
        1 + match self {
            Self::Perhaps(inner) => inner.depth(),
            Self::List(items) => items.iter().map(Self::depth).max().unwrap_or(0),
            Self::Fields(fields) => fields.iter().map(|(_, value)| value.depth()).max().unwrap_or(0),
            _ => 0,
        }
    }

    /// The texts of `parts`, one after the other.
    pub(super) fn joined(parts: &[Self], separator: &str) -> Self {
        let texts: Vec<String> = parts.iter().map(Self::text).collect();
        let joined = Self::Text(texts.join(separator));
        let is_plain = |part: &Self| matches!(part, Self::Text(_) | Self::Number(_) | Self::Bool(_));
        if parts.iter().all(is_plain) { joined } else { joined.perhaps() }
    }

    pub(super) fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Number(number) => number.to_string(),
            Self::Bool(truth) => truth.to_string(),
            Self::Perhaps(inner) => inner.text(),
            _ => PLACEHOLDER.to_owned(),
        }
    }

    /// What a loop goes through. Of a list that is not known, that is one item that is not known.
    pub(super) fn items(self) -> Vec<Self> {
        match self {
            Self::List(items) => items,
            Self::Perhaps(inner) => inner.items().into_iter().chain([Self::Unknown]).collect(),
            _ => vec![Self::Unknown],
        }
    }

    pub(super) fn member(&self, key: &Self) -> Self {
        match (self, key) {
            (Self::Tools, Self::Text(name)) => Self::Tool(Some(name.clone())),
            (Self::Tools | Self::Tool(_), _) => Self::Tool(None),
            (Self::Perhaps(inner), _) => inner.member(key).perhaps(),
            (Self::List(items), Self::Text(name)) if name == "length" => Self::Number(items.len() as i64),
            (Self::List(items), Self::Number(index)) => usize::try_from(*index)
                .ok()
                .and_then(|index| items.get(index))
                .cloned()
                .unwrap_or(Self::Nothing),
            (Self::Fields(fields), Self::Text(name)) => {
                fields.iter().rfind(|(own, _)| own == name).map_or(Self::Nothing, |(_, value)| value.clone())
            }
            _ => Self::Unknown,
        }
    }

    pub(super) fn is_exact(&self) -> bool {
        match self {
            Self::Nothing | Self::Bool(_) | Self::Number(_) | Self::Text(_) => true,
            Self::List(items) => items.iter().all(Self::is_exact),
            Self::Fields(fields) => fields.iter().all(|(_, value)| value.is_exact()),
            _ => false,
        }
    }

    /// A field that is not known is left out.
    pub(super) fn json(&self) -> Json {
        match self {
            Self::Bool(truth) => (*truth).into(),
            Self::Number(number) => (*number).into(),
            Self::Text(text) => text.as_str().into(),
            Self::Perhaps(inner) => inner.json(),
            Self::List(items) => {
                let item = |item: &Self| {
                    if matches!(item, Self::Unknown) { PLACEHOLDER.into() } else { item.json() }
                };
                items.iter().map(item).collect()
            }
            Self::Fields(fields) => {
                let fields = fields.iter().map(|(key, value)| (key.clone(), value.json()));
                Json::Object(fields.filter(|(_, value)| !value.is_null()).collect())
            }
            _ => Json::Null,
        }
    }
}

/// The text that stands between the quotes of a string or a template.
pub(super) fn unescape(written: &str) -> String {
    if !written.contains('\\') {
        return written.to_owned();
    }
    // An escape may be half of a pair, so the text is put together as JavaScript holds it.
    let mut units: Vec<u16> = Vec::new();
    let mut rest = written;
    while let Some((plain, escape)) = rest.split_once('\\') {
        units.extend(plain.encode_utf16());
        let mut letters = escape.chars();
        let letter = letters.next().unwrap_or('\\');
        rest = letters.as_str();
        let (digits, after) = match letter {
            'u' if rest.starts_with('{') => rest[1..].split_once('}').unwrap_or_default(),
            'u' => rest.split_at_checked(4).unwrap_or_default(),
            'x' => rest.split_at_checked(2).unwrap_or_default(),
            _ => Default::default(),
        };
        let code = match (letter, u32::from_str_radix(digits, 16)) {
            (_, Ok(code)) => {
                rest = after;
                code
            }
            ('\n' | '\r', _) => {
                rest = if letter == '\r' { rest.strip_prefix('\n').unwrap_or(rest) } else { rest };
                continue;
            }
            ('n', _) => 0x0a,
            ('r', _) => 0x0d,
            ('t', _) => 0x09,
            ('b', _) => 0x08,
            ('f', _) => 0x0c,
            ('v', _) => 0x0b,
            ('0', _) => 0,
            (itself, _) => itself.into(),
        };
        match char::from_u32(code) {
            Some(whole) => units.extend(whole.encode_utf16(&mut [0; 2]).iter()),
            None => units.push(code as u16),
        }
    }
    units.extend(rest.encode_utf16());
    String::from_utf16_lossy(&units)
}
