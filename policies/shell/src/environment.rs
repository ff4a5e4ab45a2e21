//! The environment variables that a line has set by the time that one of its commands runs.

use std::fmt;
use std::sync::Arc;

/// A search gives up after this many assignments, so that a line full of them takes linear time.
const MOST_SEARCHED: usize = 1000;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Setting {
    /// It is empty after `unset`.
    Text(String),
    /// The value is known only at run time.
    Unknown,
}

impl Setting {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Unknown => None,
        }
    }
}

/// The assignments, latest first. Commands share the earlier ones, so a copy costs nothing.
#[derive(Clone, Default)]
pub struct Environment(Option<Arc<Link>>);

struct Link {
    name: String,
    setting: Setting,
    earlier: Environment,
}

impl Environment {
    /// Whether programs may read a shell variable of this name. One that the line does not export counts too, since
    /// the agent's shell may have exported it before.
    pub(crate) fn may_hold(name: &str) -> bool {
        let is_capitals = name.starts_with(char::is_uppercase) && !name.contains(char::is_lowercase);
        is_capitals || name.starts_with("env:") || name.starts_with("npm_config_")
    }

    pub(crate) fn push(&mut self, name: &str, setting: Setting) {
        let earlier = std::mem::take(self);
        self.0 = Some(Arc::new(Link { name: name.to_owned(), setting, earlier }));
    }

    /// Takes back the latest assignment.
    pub(crate) fn pop(&mut self) {
        *self = self.0.as_ref().map(|link| link.earlier.clone()).unwrap_or_default();
    }

    /// `None` if the line has not set the variable. PowerShell's and cmd's names match in any letter case.
    pub(crate) fn get(&self, name: &str) -> Option<&Setting> {
        for (index, link) in self.links().enumerate() {
            let on_windows = link.name.strip_prefix("env:");
            if link.name == name || on_windows.is_some_and(|own| own.eq_ignore_ascii_case(name)) {
                return Some(&link.setting);
            }
            if index == MOST_SEARCHED {
                return Some(&Setting::Unknown);
            }
        }
        None
    }

    fn links(&self) -> impl Iterator<Item = &Link> {
        std::iter::successors(self.0.as_deref(), |link| link.earlier.0.as_deref())
    }
}

/// The derived drop would recurse once for each assignment.
impl Drop for Environment {
    fn drop(&mut self) {
        let mut next = self.0.take();
        while let Some(mut link) = next.and_then(Arc::into_inner) {
            next = link.earlier.0.take();
        }
    }
}

impl PartialEq for Environment {
    fn eq(&self, other: &Self) -> bool {
        let own = self.links().map(|link| (&link.name, &link.setting));
        own.eq(other.links().map(|link| (&link.name, &link.setting)))
    }
}

/// The values are left out, since they may be secrets.
impl fmt::Debug for Environment {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_list().entries(self.links().map(|link| &link.name)).finish()
    }
}
