//! JSON with comments. Edits are splices at the parser's offsets, as its own editor re-flows one-line tables.

use std::ops::Range;

use hookward_adapters::setup::Syntax;
use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::{Token, TokenAndRange};
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions};
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

use super::{Change, Flaw, Operation, Step, line_end};

fn options(syntax: Syntax) -> ParseOptions {
    ParseOptions {
        allow_comments: syntax.comments,
        allow_missing_commas: false,
        allow_trailing_commas: syntax.trailing_commas,
        allow_loose_object_property_names: syntax.loose,
        allow_single_quoted_strings: syntax.loose,
        allow_hexadecimal_numbers: syntax.loose,
        allow_unary_plus_numbers: syntax.loose,
        allow_bare_decimal_point_numbers: syntax.loose,
        allow_non_finite_numbers: syntax.loose,
        allow_extended_string_escapes: syntax.loose,
    }
}

pub fn parse(text: &str, syntax: Syntax) -> Result<Value, Flaw> {
    jsonc_parser::parse_to_serde_value(text, &options(syntax))
        .map_err(|error| Flaw::at(text, error.range().start, error.kind()))
}

pub(super) fn edit(text: &str, operations: &[Operation]) -> Option<String> {
    let mut text = text.to_owned();
    if parse(&text, Syntax::LENIENT).ok()?.is_null() {
        let end = line_end(&text);
        text += &format!("{}{{}}{end}", if text.is_empty() || text.ends_with('\n') { "" } else { end });
    }
    for operation in operations {
        // Later splices first, so that the offsets of earlier ones hold.
        for (range, with) in splices(&text, operation)?.into_iter().rev() {
            text.get(range.clone())?;
            text.replace_range(range, &with);
        }
    }
    Some(text)
}

type Splice = (Range<usize>, String);

fn span(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

/// A member's whole extent, with its key, and its value. Of two equal keys, readers take the last.
fn member<'a>(container: &'a ast::Value<'a>, step: Step) -> Option<(Range<usize>, &'a ast::Value<'a>)> {
    match (container, step) {
        (ast::Value::Object(table), Step::Key(key)) => table
            .properties
            .iter()
            .rfind(|field| field.name.as_str() == key)
            .map(|field| (span(field), &field.value)),
        (ast::Value::Array(list), Step::Index(index)) => {
            list.elements.get(index).map(|item| (span(item), item))
        }
        _ => None,
    }
}

fn splices(text: &str, operation: &Operation) -> Option<Vec<Splice>> {
    let collect = CollectOptions { comments: CommentCollectionStrategy::AsTokens, tokens: true };
    let parsed = jsonc_parser::parse_to_ast(text, &collect, &options(Syntax::LENIENT)).ok()?;
    let root = parsed.value.as_ref()?;
    let tokens = parsed.tokens.as_deref()?;
    let container = operation.parent.iter().try_fold(root, |node, step| Some(member(node, *step)?.1))?;
    let source = Source { text, tokens, root: span(root) };
    match operation.change {
        Change::Add(value) => source.add(container, operation.last, value),
        Change::Replace(value) => Some(vec![(span(member(container, operation.last)?.1), value.to_string())]),
        Change::Remove => source.remove(span(container), member(container, operation.last)?.0),
    }
}

struct Source<'a> {
    text: &'a str,
    tokens: &'a [TokenAndRange<'a>],
    root: Range<usize>,
}

fn is_code(token: &&TokenAndRange) -> bool {
    !matches!(token.token, Token::CommentLine(_) | Token::CommentBlock(_))
}

impl Source<'_> {
    /// The tokens that end at or before `offset`, nearest first.
    fn before(&self, offset: usize) -> impl Iterator<Item = &TokenAndRange<'_>> {
        self.tokens.iter().rev().filter(move |token| token.range.end <= offset)
    }

    /// The white space that starts the line at `offset`.
    fn indent(&self, offset: usize) -> &str {
        let line = self.text.get(..offset).and_then(|before| before.rsplit('\n').next()).unwrap_or_default();
        line.strip_suffix(line.trim_start_matches([' ', '\t'])).unwrap_or_default()
    }

    fn is_multiline(&self, range: Range<usize>) -> bool {
        self.text.get(range).is_some_and(|text| text.contains('\n'))
    }

    fn add(&self, container: &ast::Value, step: Step, value: &Value) -> Option<Vec<Splice>> {
        let whole = span(container);
        let last = match container {
            ast::Value::Object(table) => table.properties.last().map(span),
            ast::Value::Array(list) => list.elements.last().map(span),
            _ => return None,
        };
        // Ours goes after any closing comments, so that they stay with what they describe.
        let place = self.before(whole.end - 1).next()?.range.end;
        let trailing_comma = self.before(whole.end - 1).find(is_code)?.token == Token::Comma;
        let key = match step {
            Step::Key(key) => format!("{}: ", Value::from(key)),
            Step::Index(_) => String::new(),
        };
        let comma = if trailing_comma { "," } else { "" };
        let opens_up = last.is_none() && (whole == self.root || self.is_multiline(self.root.clone()));
        let added = if self.is_multiline(whole.clone()) || opens_up {
            let end = line_end(self.text);
            let outer = self.indent(whole.start);
            let first = self.tokens.iter().filter(is_code).nth(1).map(|token| self.indent(token.range.start));
            let unit = first.filter(|unit| !unit.is_empty()).unwrap_or("  ");
            let own_line = last.as_ref().filter(|last| self.is_multiline(whole.start..last.start));
            let inner =
                own_line.map_or_else(|| format!("{outer}{unit}"), |last| self.indent(last.start).to_owned());
            let body =
                format!("\n{key}{}{comma}", pretty(value, unit)?).replace('\n', &format!("{end}{inner}"));
            if self.is_multiline(whole.clone()) { body } else { format!("{body}{end}{outer}") }
        } else {
            format!("{}{key}{value}{comma}", if last.is_some() { " " } else { "" })
        };
        let separator =
            if trailing_comma { None } else { last.map(|last| (last.end..last.end, ",".to_owned())) };
        Some(separator.into_iter().chain([(place..place, added)]).collect())
    }

    fn remove(&self, container: Range<usize>, member: Range<usize>) -> Option<Vec<Splice>> {
        let previous = self.before(member.start).next()?;
        let next = self.tokens.iter().filter(is_code).find(|token| token.range.start >= member.end)?;
        let comma_after = Some(next).filter(|token| token.token == Token::Comma);
        let comma_before =
            self.before(member.start).find(is_code).filter(|token| token.token == Token::Comma);
        let rest = self.text.get(member.end..container.end - 1)?.trim_start_matches([',', ' ', '\t']);
        if previous.range.start == container.start && rest.trim().is_empty() {
            return Some(vec![(container.start + 1..container.end - 1, String::new())]);
        }
        // A line comment before ours needs the line break that ends it.
        let ends_comment = matches!(previous.token, Token::CommentLine(_)) && !rest.starts_with(['\r', '\n']);
        let start = if ends_comment { member.start } else { previous.range.end };
        let comma = comma_after.or(comma_before).map(|token| token.range.start..token.range.end);
        let mut cuts: Vec<_> = comma.into_iter().chain(Some(start..member.end)).collect();
        cuts.sort_by_key(|cut| cut.start);
        Some(cuts.into_iter().map(|cut| (cut, String::new())).collect())
    }
}

fn pretty(value: &Value, unit: &str) -> Option<String> {
    let mut text = Vec::new();
    value
        .serialize(&mut Serializer::with_formatter(&mut text, PrettyFormatter::with_indent(unit.as_bytes())))
        .ok()?;
    String::from_utf8(text).ok()
}
