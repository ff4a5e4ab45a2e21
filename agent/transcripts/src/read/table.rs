//! An agent's own SQLite database, which the agent may be using.
//!
//! Rows are copied out a page at a time, so that no read transaction is open while they are judged: a long one
//! would keep the agent's log from being reused.

use std::io::Read;

use anyhow::Context;
use hookward_adapters::transcript::{Object, Reader, fingerprint};
use rusqlite::Statement;
use rusqlite::types::ValueRef;

use super::database::Database;
use super::{RECORD_BYTES, Reading, lines};

const PAGE_ROWS: usize = 256;
/// A row that stays unfinished, as after a crash, makes room for newer ones.
const OPEN_ROWS: usize = 128;

struct Row {
    position: i64,
    mark: u64,
    context: String,
    /// Cut one byte past the limit.
    record: Vec<u8>,
}

fn page(select: &mut Statement, first: i64, last: i64) -> rusqlite::Result<Vec<Row>> {
    let mut rows = select.query([first, last])?;
    let mut page = Vec::new();
    let mut bytes = 0;
    while page.len() < PAGE_ROWS && bytes < RECORD_BYTES {
        let Some(row) = rows.next()? else { break };
        let text = |column| row.get_ref(column).map(|value| value.as_bytes().unwrap_or_default());
        let mut record = Vec::new();
        let source = match row.get_ref(3)? {
            ValueRef::Blob(packed) => lines::unpack(packed),
            _ => Ok(Box::new(text(3)?) as Box<dyn Read>),
        };
        if source.and_then(|source| source.take(RECORD_BYTES + 1).read_to_end(&mut record)).is_err() {
            record.clear();
        }
        bytes += record.len() as u64;
        let context = encoding_rs::UTF_8.decode(text(2)?).0.into_owned();
        page.push(Row { position: row.get(0)?, mark: fingerprint(&[text(1)?]), context, record });
    }
    Ok(page)
}

pub(super) fn read(
    reading: &mut Reading,
    query: &str,
    context: fn(&Object, &mut Reader),
) -> anyhow::Result<()> {
    let database = Database::open(&reading.found.path)?;
    let agent = reading.kind.vendor.name;
    let mut select = database
        .connection
        .prepare(query)
        .with_context(|| format!("cannot be read as a database of {agent}"))?;
    let mut rows_between = |first, last| database.read(|| page(&mut select, first, last));
    let read_row = |reading: &mut Reading, row: &Row| {
        context(&Object::parse(&row.context).unwrap_or_default(), &mut reading.reader);
        reading.reader.unfinished = false;
        if row.record.len() as u64 > RECORD_BYTES {
            reading.skip_long();
        } else if !reading.parse(&row.record) {
            reading.skip();
        }
        reading.count_input(row.record.len() as u64);
        let open_rows = &mut reading.batch.cursor.open_rows;
        open_rows.retain(|open| *open != row.position);
        if reading.reader.unfinished {
            open_rows.push(row.position);
            open_rows.drain(..open_rows.len().saturating_sub(OPEN_ROWS));
        }
    };

    // After a rewind or a vacuum, new rows take positions that were read before.
    let mut last = i64::try_from(reading.batch.cursor.position)?;
    if last > 0 && rows_between(last, last)?.first().is_none_or(|row| row.mark != reading.batch.cursor.mark) {
        reading.restart();
        last = 0;
    }
    for position in reading.batch.cursor.open_rows.clone() {
        rows_between(position, position)?.iter().for_each(|row| read_row(reading, row));
    }
    loop {
        let rows = rows_between(last.saturating_add(1), i64::MAX)?;
        for row in &rows {
            read_row(reading, row);
            last = row.position;
            reading.batch.cursor.position = last.unsigned_abs();
            reading.batch.cursor.mark = row.mark;
            if reading.batch.more {
                return Ok(());
            }
        }
        if rows.is_empty() || last == i64::MAX {
            reading.batch.more = false;
            return Ok(());
        }
    }
}
