//! The dashboard's pages and forms as text, for tests that need no browser.

use super::{Api, Reply};

pub fn unescaped(html: &str) -> String {
    html.replace("&quot;", "\"").replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

/// The text after the first `start`, up to `end`.
#[track_caller]
pub fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    let Some((_, rest)) = text.split_once(start) else { panic!("no {start} in {text}") };
    rest.split_once(end).unwrap().0
}

/// A page's words, with one space in place of each run of tags.
pub fn words(html: &str) -> String {
    let parts = html.split('<').map(|part| part.split_once('>').map_or(part, |(_, text)| text));
    unescaped(&parts.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" "))
}

/// A form with its hidden fields, as a page showed it.
pub struct ShownForm {
    action: String,
    hidden: Vec<(String, String)>,
}

impl ShownForm {
    /// The first form with that button.
    #[track_caller]
    pub fn on(page: &Reply, verb: &str) -> Self {
        let mut forms = page.text.split("<form ").map(|rest| rest.split("</form>").next().unwrap());
        let Some(form) = forms.find(|form| form.contains(&format!("name=\"form_name\" value=\"{verb}\"")))
        else {
            panic!("no form {verb} in {}", words(&page.text))
        };
        let field = |rest: &str| {
            (between(rest, "name=\"", "\"").to_owned(), unescaped(between(rest, "value=\"", "\"")))
        };
        Self {
            action: unescaped(between(form, "action=\"", "\"")),
            hidden: form.split("type=\"hidden\"").skip(1).map(field).collect(),
        }
    }

    /// Gives the page that a browser would end on.
    pub fn send(&self, api: &Api, typed: &[(&str, &str)]) -> Reply {
        let hidden = self.hidden.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let reply = api.submit(&self.action, &hidden.chain(typed.iter().copied()).collect::<Vec<_>>());
        if reply.status == 303 { api.get(reply.header("location")) } else { reply }
    }
}

impl Reply {
    #[track_caller]
    pub fn says(&self, expected: &str) -> &Self {
        let said = words(&self.text);
        assert!(said.contains(expected), "no `{expected}` in: {said}");
        self
    }

    #[track_caller]
    pub fn does_not_say(&self, unexpected: &str) -> &Self {
        let said = words(&self.text);
        assert!(!said.contains(unexpected), "`{unexpected}` in: {said}");
        self
    }
}
