//! Reads the `[[protect]]` tables.

use toml_edit::Table;

use super::{Entry, Reader, entries};
use crate::protect::{self, Protect, Readers};
use crate::ruleset::Language;

const KEYS: [&str; 2] = ["paths", "readers"];

impl Reader<'_> {
    pub(super) fn protect(&mut self, list: Entry) -> Vec<Protect> {
        self.config.language = self.config.language.max(Language::V0_2);
        let is_empty = list.item.as_array().is_some_and(|items| items.is_empty());
        let tables = list.item.clone().into_array_of_tables().ok().or(is_empty.then(Default::default));
        let tables = self.expect(list, tables, "written as [[protect]], with two brackets");
        tables.iter().map(|table| self.protect_table(table, list.key_offset)).collect()
    }

    fn protect_table(&mut self, table: &Table, list_offset: usize) -> Protect {
        let problems_before = self.problems.0.len();
        let mut read = Protect::default();
        for entry in entries(table) {
            match entry.key {
                "paths" => read.paths = self.checked_items(entry, protect::normalize_path),
                "readers" => {
                    let check = |item: &str| protect::check_reader(item).map(|()| item.to_owned());
                    read.readers = Readers::of(self.checked_items(entry, check));
                }
                _ => self.unknown(entry, &KEYS),
            }
        }
        if read.paths.is_empty() && self.problems.0.len() == problems_before {
            let offset = table.span().map_or(list_offset, |span| span.start);
            self.problems.0.push(self.file.problem(offset, "the [[protect]] table has no `paths`"));
        }
        read
    }

    fn checked_items(&mut self, entry: Entry, check: impl Fn(&str) -> Result<String, String>) -> Vec<String> {
        let mut items = Vec::new();
        for (item, offset) in self.mentions(entry) {
            match check(&item) {
                Ok(normal) => items.push(normal),
                Err(why) => self.problems.0.push(self.file.problem(offset, why)),
            }
        }
        items
    }
}
