//! Parsing, and finding the place in the text that an error is about.

use cel::IdedExpr;
use cel::parser::{Parser, PrattParser};

use super::lower::{Entry, Lowering, Note};
use super::{DEEP, Options, Remark};
use crate::problem::offset_of;

pub fn parse(source: &str, depth: u16) -> Result<IdedExpr, Remark> {
    PrattParser::new().max_recursion_depth(depth).parse(source).map_err(|errors| {
        let Some(error) = errors.errors.iter().find(|error| error.pos.0 > 0).or(errors.errors.first()) else {
            return Remark::new("syntax error");
        };
        // The parser counts columns in bytes.
        let offset = offset_of(source, error.pos.0.max(1) as usize, 1) + error.pos.1.max(1) as usize - 1;
        let offset = source.floor_char_boundary(offset.min(source.trim_end().len()));
        let (message, help) = plain_words(&error.msg, source.get(offset..).unwrap_or_default());
        Remark { offset, ..Remark::new(format!("syntax error: {message}")).help(help) }
    })
}

/// The parser's message for people, with the likely remedy. `rest` is the text from the error on.
fn plain_words(message: &str, rest: &str) -> (String, &'static str) {
    let word = rest.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default().to_lowercase();
    let help = match (word.as_str(), rest.chars().next()) {
        (_, None) => {
            return (
                "the expression ends too early".into(),
                "A bracket is left open, or an operand is missing.",
            );
        }
        ("and", _) | (_, Some('&')) => "Join conditions with `&&`.",
        ("or", _) | (_, Some('|')) => "Join alternatives with `||`.",
        ("not", _) => "Negate with `!`, as in `!(x in list)`.",
        (_, Some('=')) => "Compare with `==`.",
        (_, Some('#')) => "A comment inside an expression starts with `//`.",
        (_, Some('“' | '”' | '‘' | '’')) => "Use straight quotes.",
        (_, Some('"' | '\'')) if rest.contains('\\') => {
            "In a string, write a backslash twice, or use a raw string such as r\"\\.env$\"."
        }
        _ => "",
    };
    let message = message.trim_start_matches("Syntax error: ").replace("mismatched input", "unexpected");
    (message.replace(" expecting <EOF>", "").replace(" expecting", ", expected"), help)
}

/// Gives each note its offset. The fast parser keeps no positions, so the slow one parses the text again,
/// and the same checks are run on its tree.
pub fn place(source: &str, options: Options, lower: Entry, notes: Vec<Note>) -> Vec<Remark> {
    let again = Parser::new().parse_with_source_info(source).ok().map(|(tree, info)| {
        let mut lowering = Lowering::new(options, DEEP);
        let error = lower(&mut lowering, &tree).err();
        (error.map_or(lowering.warnings, |error| vec![error]), info)
    });
    let placed = notes.into_iter().enumerate().map(|(index, (_, mut remark))| {
        let near = again.as_ref().and_then(|(notes, info)| info.offset_for(notes.get(index)?.0));
        let near = near.map_or(0, |(start, _)| source.floor_char_boundary(start as usize));
        let words = source.match_indices(&remark.word).filter(|(_, word)| !word.is_empty());
        let distance = |at: &usize| near.abs_diff(*at).min(near.abs_diff(at + remark.word.len()));
        remark.offset = words.map(|(at, _)| at).min_by_key(distance).unwrap_or(near);
        remark
    });
    placed.collect()
}
