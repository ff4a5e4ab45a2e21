//! What the handlers in `api` and `pages` are written with.
//!
//! # Writing a handler
//!
//! 1. Handlers live only in `api` (JSON) and `pages` (HTML). Each file there has one topic. It opens with
//!    `pub fn routes()`, which says who may call each route, and its handlers are private.
//! 2. The guard in `router` has checked the caller before a handler runs, so a handler does not.
//! 3. A handler only translates. It takes its input from extractors, calls a function of a lower layer and shapes
//!    the reply. It holds no SQL and never calls another handler.
//! 4. A person's change goes through [`SignedIn::change`], which runs it in one transaction and names the actor for
//!    the audit log. A page does the same through `Visit`, which holds a [`SignedIn`].
//! 5. A handler fails by returning a `Problem`. The guard turns that into JSON or an error page.
//! 6. A page makes each form with `Visit::form`. Sending such a form twice changes nothing more, and if it is refused,
//!    the router shows its page again with the reason and what was typed.

pub mod cookie;
mod extract;
mod form;
pub mod identify;
pub mod openapi;
mod route;

pub use self::extract::{Filters, Params, Scheme, SignedIn, header_text, read_fields};
pub use self::form::{RefusedForm, SentForm};
pub use self::route::{Route, RouteKind};

/// Marks a refusal whose handler has made its own page for it.
#[derive(Clone)]
pub struct Explained;
