//! One request for a page: who asks, with which filters, and the links that follow from them.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::response::Redirect;
use hookward_events::time;
use maud::{Markup, html};

use super::{layout, ui};
use crate::access::Role;
use crate::app::App;
use crate::db::Tx;
use crate::http::{Params, RefusedForm, Scheme, SentForm, SignedIn};
use crate::list::Paging;
use crate::problem::{Problem, Result};
use crate::{demo, secret, sent_forms};

const ROWS: usize = 50;
/// The parameter that names the form whose confirmation a page shows.
const DONE: &str = "done";
/// The parameter with the cursors of the pages before this one.
pub const EARLIER_PAGES: &str = "back";

pub struct Visit {
    pub signed_in: SignedIn,
    pub paging: Paging,
    pub now: i64,
    /// The console's address, as a device should be given it.
    pub origin: String,
    pub path: String,
    /// The form of this page that was just refused.
    pub refused: Option<RefusedForm>,
    /// Goes into each form of this page, so that sending one twice can be told from filling it in twice.
    pub nonce: String,
    query: Vec<(String, String)>,
    done: Option<String>,
    sent: Option<SentForm>,
}

impl FromRequestParts<App> for Visit {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let Params(Paging { cursor, limit }) = Params::from_request_parts(parts, app).await?;
        let pairs = url::form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
        let mut query: Vec<_> = pairs.into_owned().filter(|(_, value)| !value.is_empty()).collect();
        let done = query.extract_if(.., |(name, _)| name == DONE).last().map(|(_, id)| id);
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
            refused: parts.extensions.remove(),
            nonce: secret::random::<16>()?,
            query,
            done,
            sent: parts.extensions.remove(),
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
            let body = body(tx, &self)?;
            let content = html! {
                @if demo::is_present(tx)? { (layout::demo_banner()) }
                @if let Some(id) = &self.done {
                    @if let Some(said) = sent_forms::confirmation(tx, &self.signed_in.caller.name, id)? {
                        p.notice.good role="status" { (ui::text(&said)) }
                    }
                }
                // The form may be gone from the page, for the same reason that it was refused.
                @if let Some(refused) = &self.refused {
                    @if !ui::has_refusal(&body) { (ui::refusal(&refused.reason)) }
                }
                (body)
            };
            Ok(layout::framed(title, &self.signed_in.caller, &self.path, &content))
        })
        .await
    }

    /// The same for each sending of one filled-in form.
    pub fn form_id(&self) -> String {
        match &self.sent {
            Some(form) if form.value(SentForm::NONCE).is_some() => {
                secret::short_hash(&(&self.signed_in.caller.name, &form.action, &form.fields), 24)
            }
            _ => self.nonce.clone(),
        }
    }

    /// Makes a form's change in the caller's name, unless that form has been sent before, and sends the browser on.
    /// `change` gives the sentence that confirms it there.
    pub async fn change(
        self,
        then: &str,
        change: impl FnOnce(&Tx, &str) -> Result<String> + Send + 'static,
    ) -> Result<Redirect> {
        let id = self.form_id();
        let address = format!("{then}{}{DONE}={id}", if then.contains('?') { '&' } else { '?' });
        let once = move |tx: &Tx, actor: &str| {
            if sent_forms::claim(tx, actor, &id)? {
                sent_forms::confirm(tx, &id, &change(tx, actor)?)?;
            }
            Ok(())
        };
        self.signed_in.change(once).await?;
        Ok(Redirect::to(&address))
    }

    pub fn may(&self, needed: Role) -> bool {
        self.signed_in.caller.may(needed)
    }

    pub fn values(&self, name: &str) -> Vec<&str> {
        self.query.iter().filter(|(own, _)| own == name).map(|(_, value)| value.as_str()).collect()
    }

    pub fn value(&self, name: &str) -> &str {
        self.values(name).first().copied().unwrap_or_default()
    }

    pub fn is_filtered(&self) -> bool {
        !self.query.is_empty()
    }

    /// This page's own address.
    pub fn here(&self) -> String {
        self.link(&self.path, &[("cursor", self.value("cursor")), (EARLIER_PAGES, self.value(EARLIER_PAGES))])
    }

    /// `path` with this visit's filters, from the first page. An empty value takes a filter away.
    pub fn link(&self, path: &str, changes: &[(&str, &str)]) -> String {
        let is_kept = |name: &str| {
            name != "cursor" && name != EARLIER_PAGES && changes.iter().all(|(changed, _)| *changed != name)
        };
        let kept = self.query.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        ui::url(
            path,
            &kept.filter(|(name, _)| is_kept(name)).chain(changes.iter().copied()).collect::<Vec<_>>(),
        )
    }

    /// The link to the whole of the API's list `name`, with these filters.
    pub fn csv(&self, name: &str) -> Markup {
        ui::csv(&self.link(&format!("/api/v1/{name}.csv"), &[("limit", ""), ("edit", ""), ("draft", "")]))
    }

    /// Links between the pages of one section.
    pub fn tabs(&self, tabs: &[(&str, &str)]) -> Markup {
        ui::tabs(tabs.iter().map(|(href, label)| ((*href).to_owned(), *label, *href == self.path)))
    }
}
