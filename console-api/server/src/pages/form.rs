//! A form that changes something. If it was just refused, it shows the reason and what was typed.

use maud::{Markup, html};

use super::ui;
use super::visit::Visit;
use crate::http::{RefusedForm, SentForm};

pub struct PostForm<'a> {
    visit: &'a Visit,
    action: String,
    /// The words on its button, which also tell it from other forms with the same action.
    verb: &'a str,
    refused: Option<&'a RefusedForm>,
}

impl Visit {
    pub fn form<'a>(&'a self, verb: &'a str, action: &str) -> PostForm<'a> {
        let path = action.split('?').next().unwrap_or(action);
        let is_this = |refused: &&RefusedForm| {
            refused.form.action == path && refused.form.value(SentForm::NAME) == Some(verb)
        };
        PostForm {
            visit: self,
            action: action.to_owned(),
            verb,
            refused: self.refused.as_ref().filter(is_this),
        }
    }
}

pub fn hidden(name: &str, value: impl ToString) -> Markup {
    html! { input type="hidden" name=(name) value=(value.to_string()); }
}

impl PostForm<'_> {
    /// What was typed into a field, or else `usual`.
    pub fn value(&self, name: &str, usual: impl ToString) -> String {
        let typed = self.refused.and_then(|refused| refused.form.value(name));
        typed.map_or_else(|| usual.to_string(), str::to_owned)
    }

    /// The values that were sent under a name, if the form was just refused.
    pub fn sent_values(&self, name: &str) -> Option<Vec<&str>> {
        let fields = self.refused?.form.fields.iter();
        Some(fields.filter(|(own, _)| own == name).map(|(_, value)| value.as_str()).collect())
    }

    pub fn checkbox(&self, name: &str, label: &str, usually_ticked: bool) -> Markup {
        let is_ticked = self.sent_values(name).map_or(usually_ticked, |values| !values.is_empty());
        html! { label { (label) input type="checkbox" name=(name) checked[is_ticked]; } }
    }

    pub fn select<T: ToString>(&self, name: &str, label: &str, choices: &[T], usual: T) -> Markup {
        let chosen = self.value(name, usual);
        html! {
            label { (label) select name=(name) { @for choice in choices.iter().map(T::to_string) {
                option value=(choice) selected[choice == chosen] { (choice.replace('_', " ")) }
            } } }
        }
    }

    /// The whole form. `body` has its fields and its [`Self::button`].
    pub fn around(&self, body: Markup) -> Markup {
        html! {
            form method="post" action=(self.action) autocomplete="off" {
                @if let Some(refused) = self.refused { (ui::refusal(&refused.reason)) }
                (hidden(SentForm::PAGE, self.visit.here()))
                (hidden(SentForm::NAME, self.verb))
                (hidden(SentForm::NONCE, &self.visit.nonce))
                (body)
            }
        }
    }

    pub fn button(&self) -> Markup {
        html! { button.primary { (self.verb) } }
    }

    /// A form that is only its button.
    pub fn alone(&self) -> Markup {
        self.around(html! { button { (self.verb) } })
    }

    /// A button that asks a question, in the middle of the window, before it sends `fields`.
    pub fn confirm(&self, question: &str, fields: Markup) -> Markup {
        // The question is a new one now. Left open, it would be answered by the next click, with the page unread.
        if self.refused.is_some_and(|refused| refused.is_stale) {
            return Self { action: self.action.clone(), refused: None, ..*self }.confirm(question, fields);
        }
        let body = html! {
            p { (ui::text(question)) }
            (fields)
            div.actions { button.danger { (self.verb) } a.button.quiet href=(self.visit.here()) { "Cancel" } }
        };
        html! { details.confirm open[self.refused.is_some()] { summary.button { (self.verb) "…" } (self.around(body)) } }
    }
}
