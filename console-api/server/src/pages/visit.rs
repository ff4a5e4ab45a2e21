//! One request for a page: who asks, with which filters, and the links and fields that follow from them.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::response::Redirect;
use hookward_events::time;
use maud::{Markup, html};

use super::{layout, ui};
use crate::access::Role;
use crate::app::App;
use crate::db::Tx;
use crate::demo;
use crate::http::{Params, Scheme, SignedIn};
use crate::list::{Page, Paging};
use crate::problem::{Problem, Result};

const ROWS: usize = 50;

pub struct Visit {
    pub signed_in: SignedIn,
    pub paging: Paging,
    pub now: i64,
    /// The console's address, as a device should be given it.
    pub origin: String,
    path: String,
    query: Vec<(String, String)>,
}

impl FromRequestParts<App> for Visit {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let Params(Paging { cursor, limit }) = Params::from_request_parts(parts, app).await?;
        let Params(query) = Params::from_request_parts(parts, app).await?;
        let signed_in = SignedIn::from_request_parts(parts, app).await?;
        let scheme = Scheme::from_request_parts(parts, app).await?;
        let host = parts.headers.get("host").and_then(|host| host.to_str().ok()).unwrap_or("localhost");
        let public = app.options.public_url.as_ref().map(|url| hookward_wire::route_url(url, ""));
        Ok(Self {
            signed_in,
            paging: Paging { cursor, limit: limit.or(Some(ROWS)) }.checked()?,
            now: time::now(),
            origin: public.unwrap_or_else(|| format!("{scheme}://{host}")),
            path: parts.uri.path().to_owned(),
            query,
        })
    }
}

impl Visit {
    /// Makes a page from the database. `body` starts with a [`ui::heading`]; `title` is the browser tab's.
    pub async fn page(
        self,
        title: &'static str,
        body: impl FnOnce(&Tx, &Self) -> Result<Markup> + Send + 'static,
    ) -> Result<Markup> {
        let db = self.signed_in.app.db.clone();
        db.read(move |tx| {
            let content = html! {
                @if demo::is_present(tx)? { (layout::demo_banner()) }
                (body(tx, &self)?)
            };
            Ok(layout::framed(title, &self.signed_in.caller, &self.path, &content))
        })
        .await
    }

    /// Makes a form's change in the caller's name, and sends the browser on.
    pub async fn change<T: Send + 'static>(
        self,
        then: &str,
        change: impl FnOnce(&Tx, &str) -> Result<T> + Send + 'static,
    ) -> Result<Redirect> {
        self.signed_in.change(change).await?;
        Ok(Redirect::to(then))
    }

    pub fn may(&self, needed: Role) -> bool {
        self.signed_in.caller.may(needed)
    }

    pub fn value(&self, name: &str) -> &str {
        self.query.iter().find(|(own, _)| own == name).map_or("", |(_, value)| value)
    }

    pub fn is_filtered(&self) -> bool {
        !self.query.is_empty()
    }

    /// `path` with this visit's filters, from the first page. An empty value takes a filter away.
    pub fn link(&self, path: &str, changes: &[(&str, &str)]) -> String {
        let kept = self.query.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let kept =
            kept.filter(|(name, _)| *name != "cursor" && changes.iter().all(|(changed, _)| changed != name));
        ui::url(path, &kept.chain(changes.iter().copied()).collect::<Vec<_>>())
    }

    /// The link to the whole of the API's list `name`, with these filters.
    pub fn csv(&self, name: &str) -> Markup {
        ui::csv(&self.link(&format!("/api/v1/{name}.csv"), &[("limit", "")]))
    }

    /// A form of filters. `kept` names those that only links set, with what to show for each.
    pub fn filters(&self, fields: Markup, kept: &[(&str, String)]) -> Markup {
        let kept = || kept.iter().filter(|(name, _)| !self.value(name).is_empty());
        html! {
            form.filters method="get" action=(self.path) role="search" {
                (fields)
                @for (name, _) in kept() { input type="hidden" name=(name) value=(self.value(name)); }
                button { "Filter" }
                @if self.is_filtered() { a.button.quiet href=(self.path) { "Clear" } }
            }
            @if kept().next().is_some() {
                p.chips { @for (name, shown) in kept() {
                    a.chip href=(self.link(&self.path, &[(name, "")])) title="Remove this filter" {
                        (ui::text(shown)) " ×"
                    }
                } }
            }
        }
    }

    pub fn search(&self, name: &str, label: &str, hint: &str) -> Markup {
        html! { label.grow { (label) input type="search" name=(name) value=(self.value(name)) placeholder=(hint); } }
    }

    pub fn date(&self, name: &str, label: &str) -> Markup {
        let value = self.value(name);
        html! {
            label {
                (label) input type=(if value.contains('T') { "text" } else { "date" }) name=(name) value=(value);
            }
        }
    }

    pub fn select(
        &self,
        name: &str,
        label: &str,
        choices: impl IntoIterator<Item = impl ToString>,
    ) -> Markup {
        let chosen = self.value(name);
        let mut choices: Vec<_> = choices.into_iter().map(|choice| choice.to_string()).collect();
        if !choices.iter().any(|choice| choice == chosen) {
            choices.push(chosen.to_owned());
        }
        html! {
            label { (label) select name=(name) {
                option value="" { "Any" }
                @for choice in choices.iter().filter(|choice| !choice.is_empty()) {
                    option value=(choice) selected[choice == chosen] { (ui::text(&choice.replace('_', " "))) }
                }
            } }
        }
    }

    /// A page of a list as a table, with the way to the next.
    pub fn table<T>(
        &self,
        page: &Page<T>,
        empty: &str,
        headings: &[&str],
        row: impl Fn(&T) -> Markup,
    ) -> Markup {
        // A search that has not filled its page has only looked so far back.
        let is_short = page.items.len() < self.paging.limit.unwrap_or(ROWS) && page.next.is_some();
        let empty = if is_short { "No match among the records searched so far." } else { empty };
        html! {
            (ui::table(headings, &page.items, empty, row))
            @if page.next.is_some() || self.paging.cursor.is_some() {
                nav.pager aria-label="Pages" {
                    @if self.paging.cursor.is_some() {
                        a.button.quiet href=(self.link(&self.path, &[])) { "First page" }
                    }
                    @if let Some(next) = &page.next {
                        a.button rel="next" href=(self.link(&self.path, &[("cursor", next)])) {
                            @if is_short { "Search further back" } @else { "Next page" }
                        }
                    }
                }
            }
        }
    }

    /// Links between the pages of one section.
    pub fn tabs(&self, tabs: &[(&str, &str)]) -> Markup {
        ui::tabs(tabs.iter().map(|(href, label)| ((*href).to_owned(), *label, *href == self.path)))
    }
}
