//! A file's text as rows that know their line. The CSV reader takes any quoting, so it is checked here.

use std::borrow::Cow;

use csv::StringRecord;

/// The text of a file in UTF-8, or in UTF-16 with a byte order mark.
pub fn decode(file: &[u8]) -> Result<Cow<'_, str>, String> {
    let (text, _, had_errors) = encoding_rs::UTF_8.decode(file);
    // UTF-16 without a mark is often valid UTF-8, with a NUL beside each letter.
    let fault = if had_errors { text.find(char::REPLACEMENT_CHARACTER) } else { text.find('\0') };
    match fault {
        None => Ok(text),
        Some(offset) => Err(format!(
            "Line {} is not UTF-8 text. Save the file as UTF-8 (in Excel: Save As, \"CSV UTF-8\"), and upload that.",
            line_at(&text, offset)
        )),
    }
}

/// The number of the line that holds the byte at `offset`. A line ends with LF, CRLF or CR.
fn line_at(text: &str, offset: usize) -> usize {
    let before = text.get(..offset).unwrap_or(text);
    1 + before.matches(['\n', '\r']).count() - before.matches("\r\n").count()
}

pub struct Row<'a> {
    pub cells: StringRecord,
    text: &'a str,
    separator: char,
    start: usize,
    /// The row as the file has it, without the line ends around it.
    written: &'a str,
}

pub fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row<'_>> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).trim(csv::Trim::All).delimiter(separator);
    let mut reader = builder.from_reader(text.as_bytes());
    std::iter::from_fn(move || {
        let from = reader.position().byte() as usize;
        let mut cells = StringRecord::new();
        // A flexible reader of valid text has no way to fail.
        if !reader.read_record(&mut cells).ok()? {
            return None;
        }
        let to = reader.position().byte() as usize;
        // The reader's position is before any empty lines, and before the LF of the last row's CRLF.
        let written = text.get(from..to)?.trim_start_matches(['\r', '\n']);
        let start = to - written.len();
        let written = written.trim_end_matches(['\r', '\n']);
        Some(Row { cells, text, separator: separator.into(), start, written })
    })
}

impl Row<'_> {
    /// The line on which the row begins. This reads the text before it, so it is for messages only.
    pub fn line(&self) -> usize {
        line_at(self.text, self.start)
    }

    /// Refuses a row in which a quote opens a cell by mistake, and takes in the cells or rows after it.
    pub fn check_quotes(&self, columns: usize) -> Result<(), String> {
        let line = match self.unclosed_quote() {
            Some(offset) => line_at(self.text, self.start + offset),
            None if self.looks_like_several_rows(columns) => self.line(),
            None => return Ok(()),
        };
        Err(format!(
            "Line {line} has a stray quote (\"), which joins cells or rows. Remove it, or put quotes around \
             the whole cell and write each quote inside it twice."
        ))
    }

    /// The offset of a quote that opens a cell, where no quote closes that cell.
    fn unclosed_quote(&self) -> Option<usize> {
        let mut rest = self.written;
        loop {
            let Some(inside) = rest.strip_prefix('"') else {
                rest = rest.split_once(self.separator)?.1;
                continue;
            };
            let opened_at = self.written.len() - rest.len();
            let Some(after) = after_closing_quote(inside) else { return Some(opened_at) };
            let (padding, next_cells) = after.split_once(self.separator).unwrap_or((after, ""));
            if !padding.trim().is_empty() {
                return Some(opened_at);
            }
            rest = next_cells;
        }
    }

    /// Two stray quotes make a valid cell of the rows between them. Unlike a note of several lines, most of
    /// its lines then have a cell for every column.
    fn looks_like_several_rows(&self, columns: usize) -> bool {
        let lines = || self.written.split(['\r', '\n']).filter(|line| !line.is_empty());
        let whole = lines().filter(|line| line.split(self.separator).count() >= columns).count();
        whole >= 2 && 2 * whole > lines().count()
    }
}

/// What follows the quote that ends a quoted cell. Within the cell, two quotes stand for one.
fn after_closing_quote(mut inside: &str) -> Option<&str> {
    loop {
        let after = inside.split_once('"')?.1;
        match after.strip_prefix('"') {
            Some(more) => inside = more,
            None => return Some(after),
        }
    }
}
