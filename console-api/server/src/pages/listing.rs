//! A list as a table, with its total and the way to its other pages.

use maud::{Markup, html};

use super::ui;
use super::visit::{EARLIER_PAGES, Visit};
use crate::db::Tx;
use crate::list::{List, Page, Total};
use crate::problem::Result;

/// Stands for the first page among the cursors of earlier pages.
const FIRST_PAGE: &str = "first";
/// More would make the address too long.
const PAGES_REMEMBERED: usize = 20;

/// The words of a table.
pub struct Table<'a> {
    /// What one row is, such as "device".
    pub thing: &'a str,
    pub empty: &'a str,
    pub headings: &'a [&'a str],
}

/// "3 findings", or "at least 10,000 findings".
pub fn total(total: Total, thing: &str) -> String {
    match total {
        Total::Exactly(count) => ui::counted(count, thing),
        Total::AtLeast(count) => format!("at least {}", ui::counted(count, thing)),
    }
}

/// Shows a wrong filter as a notice, so that the form above keeps it to be corrected.
pub fn or_notice(shown: Result<Markup>) -> Result<Markup> {
    match shown {
        Err(problem) if problem.status.is_client_error() => {
            Ok(html! { p.notice.bad role="alert" { (ui::text(&problem.message)) } })
        }
        shown => shown,
    }
}

impl Visit {
    pub fn list<L: List>(
        &self,
        tx: &Tx,
        list: &L,
        table: Table,
        row: impl Fn(&L::Item) -> Markup,
    ) -> Result<Markup> {
        or_notice(self.page_and_total(tx, list).map(|(page, total)| self.table(&page, total, table, row)))
    }

    pub fn page_and_total<L: List>(&self, tx: &Tx, list: &L) -> Result<(Page<L::Item>, Total)> {
        let page = list.page(tx, &self.paging)?;
        let is_whole = page.next.is_none() && self.paging.cursor.is_none();
        let total =
            if is_whole { Total::Exactly(crate::db::saturating(page.items.len())) } else { list.total(tx)? };
        Ok((page, total))
    }

    pub fn table<T>(&self, page: &Page<T>, count: Total, table: Table, row: impl Fn(&T) -> Markup) -> Markup {
        // A search that has not filled its page has only looked so far back.
        let is_short = page.items.len() < self.paging.size() && page.next.is_some();
        let empty = if is_short { "No match among the records searched so far." } else { table.empty };
        html! {
            @if !page.items.is_empty() { p.total { (total(count, table.thing)) } }
            (ui::table(table.headings, &page.items, empty, row))
            (self.pager(page.next.as_deref(), if is_short { "Search further back" } else { "Next page" }))
        }
    }

    pub fn pager(&self, next: Option<&str>, next_label: &str) -> Markup {
        let earlier: Vec<_> =
            self.value(EARLIER_PAGES).split('.').filter(|cursor| !cursor.is_empty()).collect();
        let link = |cursor: &str, earlier: &[&str]| {
            let cursor = if cursor == FIRST_PAGE { "" } else { cursor };
            self.link(&self.path, &[("cursor", cursor), (EARLIER_PAGES, &earlier.join("."))])
        };
        let mut up_to_here = earlier.clone();
        up_to_here.push(self.paging.cursor.as_deref().unwrap_or(FIRST_PAGE));
        up_to_here.drain(..up_to_here.len().saturating_sub(PAGES_REMEMBERED));
        html! {
            @if next.is_some() || self.paging.cursor.is_some() {
                nav.pager aria-label="Pages" {
                    @if self.paging.cursor.is_some() { a.button.quiet href=(link(FIRST_PAGE, &[])) { "First page" } }
                    @if let Some((previous, before)) = earlier.split_last() {
                        a.button rel="prev" href=(link(previous, before)) { "Previous page" }
                    }
                    @if let Some(next) = next { a.button rel="next" href=(link(next, &up_to_here)) { (next_label) } }
                }
            }
        }
    }
}
