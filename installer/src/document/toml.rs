//! TOML, through `toml_edit`.

use serde::Serialize;
use serde::de::{DeserializeOwned, Error as _};
use serde_json::Value;
use toml_edit::de::Error;
use toml_edit::visit::{self, Visit};
use toml_edit::{ArrayOfTables, Document, DocumentMut, Item, Table, TableLike};

use super::{Change, Flaw, Operation, Step};

const MOST_LEVELS: usize = 128;

/// `toml_edit` limits brackets and dotted keys each by itself. Together they nest deep enough to overflow the stack.
pub fn from_toml<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    let document = Document::parse(text.to_owned())?;
    let mut depth = Depth::default();
    depth.visit_table(document.as_table());
    if depth.most > MOST_LEVELS {
        return Err(Error::custom(format!("it is nested more than {MOST_LEVELS} levels deep")));
    }
    toml_edit::de::from_document(document)
}

#[derive(Default)]
struct Depth {
    now: usize,
    most: usize,
}

impl Depth {
    fn enter(&mut self, visit: impl FnOnce(&mut Self)) {
        self.now += 1;
        self.most = self.most.max(self.now);
        if self.most <= MOST_LEVELS {
            visit(self);
        }
        self.now -= 1;
    }
}

impl<'a> Visit<'a> for Depth {
    fn visit_table_like(&mut self, table: &'a dyn TableLike) {
        self.enter(|depth| visit::visit_table_like(depth, table));
    }

    fn visit_array(&mut self, array: &'a toml_edit::Array) {
        self.enter(|depth| visit::visit_array(depth, array));
    }
}

pub fn parse(text: &str) -> Result<Value, Flaw> {
    from_toml(text)
        .map_err(|error| Flaw::at(text, error.span().map_or(0, |span| span.start), error.message().trim()))
}

pub(super) fn edit(text: &str, operations: &[Operation]) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    for operation in operations {
        let parent =
            operation.parent.iter().try_fold(document.as_item_mut(), |item, step| child(item, *step))?;
        match (operation.change, operation.last, parent) {
            (Change::Replace(value), step, parent) => {
                let item = child(parent, step)?;
                let mut value = inline(value)?;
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
