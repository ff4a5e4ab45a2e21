//! TOML, through `toml_edit`.

use serde::Serialize;
use serde_json::Value;
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table};

use super::{Change, Flaw, Operation, Step};

pub fn parse(text: &str) -> Result<Value, Flaw> {
    toml_edit::de::from_str(text)
        .map_err(|error| Flaw::at(text, error.span().map_or(0, |span| span.start), error.message().trim()))
}

pub(super) fn edit(text: &str, operations: &[Operation]) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    for operation in operations {
        let parent =
            operation.parent.iter().try_fold(document.as_item_mut(), |item, step| child(item, *step))?;
        match (operation.change, operation.last, parent) {
            (Change::Replace(value), step, parent) => {
                let (item, mut value) = (child(parent, step)?, inline(value)?);
                if let Some(old) = item.as_value() {
                    *value.decor_mut() = old.decor().clone();
                }
                *item = Item::Value(value);
            }
            (Change::Add(value), Step::Key(key), Item::Table(table)) => {
                drop(table.insert(key, block(value)?))
            }
            (Change::Add(value), Step::Key(key), parent) => {
                drop(parent.as_inline_table_mut()?.insert(key, inline(value)?))
            }
            (Change::Add(value), _, Item::ArrayOfTables(tables)) => tables.push(table(value, false)?),
            (Change::Add(value), _, parent) => parent.as_array_mut()?.push(inline(value)?),
            (Change::Remove, Step::Key(key), parent) => drop(parent.as_table_like_mut()?.remove(key)),
            (Change::Remove, Step::Index(index), Item::ArrayOfTables(tables)) => {
                tables.get(index)?;
                tables.remove(index);
            }
            (Change::Remove, Step::Index(index), parent) => {
                parent.as_array_mut().filter(|list| index < list.len())?.remove(index);
            }
        }
    }
    Some(document.to_string())
}

fn child<'a>(item: &'a mut Item, step: Step) -> Option<&'a mut Item> {
    match step {
        Step::Key(key) => item.get_mut(key),
        Step::Index(index) => item.get_mut(index),
    }
}

fn inline(value: &Value) -> Option<toml_edit::Value> {
    value.serialize(toml_edit::ser::ValueSerializer::new()).ok()
}

/// A value as people write it under a header: a table, a run of tables, or one line.
fn block(value: &Value) -> Option<Item> {
    match value {
        Value::Object(_) => table(value, true).map(Item::Table),
        Value::Array(items) if !items.is_empty() && items.iter().all(Value::is_object) => items
            .iter()
            .map(|item| table(item, false))
            .collect::<Option<ArrayOfTables>>()
            .map(Item::ArrayOfTables),
        _ => inline(value).map(Item::Value),
    }
}

fn table(value: &Value, nested_headers: bool) -> Option<Table> {
    let mut table = Table::new();
    table.set_implicit(nested_headers);
    for (key, value) in value.as_object()? {
        table.insert(key, if nested_headers { block(value)? } else { Item::Value(inline(value)?) });
    }
    Some(table)
}
