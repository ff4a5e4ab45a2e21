//! Any list, whole, as CSV. It is read and sent a page at a time, so its size does not matter.

use axum::body::Body;
use axum::extract::State;
use axum::http::{Uri, header};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde_json::Value;

use crate::app::App;
use crate::db::Db;
use crate::http::Filters;
use crate::list::{List, MOST_ITEMS, Paging};
use crate::problem::{Problem, Result};

pub async fn export<L: List>(
    State(app): State<App>,
    uri: Uri,
    Filters(list): Filters<L>,
) -> Result<Response> {
    // The first page is read before the reply starts, so that a wrong filter gets a status of its own.
    let (first, next) = chunk(&app.db, &list, None).await?;
    let rest = stream::try_unfold((app, list, next), async |(app, list, cursor)| {
        if cursor.is_none() {
            return Ok(None);
        }
        let (bytes, next) = chunk(&app.db, &list, cursor).await?;
        Ok::<_, Problem>(Some((bytes, (app, list, next))))
    });
    let name = uri.path().rsplit('/').next().unwrap_or_default();
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8".to_owned()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"hookward-{name}\"")),
    ];
    Ok((headers, Body::from_stream(stream::iter([Ok(first)]).chain(rest))).into_response())
}

async fn chunk<L: List>(db: &Db, list: &L, cursor: Option<String>) -> Result<(Vec<u8>, Option<String>)> {
    let list = list.clone();
    let paging = Paging { cursor, limit: Some(MOST_ITEMS) };
    db.read(move |tx| {
        let page = list.page(tx, &paging)?;
        let bytes = write::<L>(&page.items, &paging).map_err(Problem::unavailable)?;
        Ok((bytes, page.next))
    })
    .await
}

fn write<L: List>(items: &[L::Item], paging: &Paging) -> anyhow::Result<Vec<u8>> {
    let is_first = paging.cursor.is_none();
    // Without the byte order mark, Excel reads UTF-8 as a legacy code page.
    let mut writer = csv::Writer::from_writer(Vec::from(if is_first { "\u{feff}" } else { "" }));
    if is_first {
        writer.write_record(L::COLUMNS)?;
    }
    for item in items {
        let fields = serde_json::to_value(item)?;
        writer.write_record(L::COLUMNS.iter().map(|column| defuse_formulas(cell_text(&fields[*column]))))?;
    }
    Ok(writer.into_inner()?)
}

fn cell_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(cell_text).collect::<Vec<_>>().join(" | "),
        Value::Object(fields) => fields.values().map(cell_text).collect::<Vec<_>>().join(" "),
        Value::Bool(_) | Value::Number(_) => value.to_string(),
    }
}

/// A spreadsheet runs a cell that starts like a formula. Where it splits rows at `;` or a tab, a cell also
/// starts after each of those and after each line end.
fn defuse_formulas(cell: String) -> String {
    let mut safe = String::with_capacity(cell.len());
    let mut at_start = true;
    for c in cell.chars() {
        if at_start && matches!(c, '=' | '+' | '-' | '@' | '＝' | '＋' | '－' | '＠') {
            safe.push('\'');
        }
        at_start = matches!(c, ';' | '\t' | '\n' | '\r') || (at_start && matches!(c, ' ' | '"'));
        safe.push(c);
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_become_text_and_commands_keep_their_flags() {
        assert_eq!(defuse_formulas("=1+1".into()), "'=1+1");
        assert_eq!(defuse_formulas(" \t@SUM(A1);-2".into()), " \t'@SUM(A1);'-2");
        assert_eq!(defuse_formulas("ls -la a=b; pwd".into()), "ls -la a=b; pwd");
    }
}
