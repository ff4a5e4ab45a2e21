//! The form of filters above a list, and its fields.

use maud::{Markup, html};

use super::form::hidden;
use super::ui;
use super::visit::Visit;

impl Visit {
    /// A form of filters. `kept` names those that only links set, with what to show for each.
    pub fn filters(&self, fields: Markup, kept: &[(&str, String)]) -> Markup {
        let kept = || kept.iter().filter(|(name, _)| !self.value(name).is_empty());
        html! {
            form.filters method="get" action=(self.path) role="search" {
                (fields)
                @for (name, _) in kept() { @for value in self.values(name) { (hidden(name, value)) } }
                button { "Filter" }
                @if self.is_filtered() { a.button.quiet href=(self.path) { "Clear" } }
            }
            @if kept().next().is_some() {
                p.chips { @for (name, shown) in kept() {
                    a.chip href=(self.link(&self.path, &[(name, "")])) title="Remove this filter" { (ui::text(shown)) " ×" }
                } }
            }
        }
    }

    /// A text field, or one for each value where the address has several.
    pub fn search(&self, name: &str, label: &str, hint: &str) -> Markup {
        let mut values = self.values(name);
        if values.is_empty() {
            values.push("");
        }
        html! { @for value in values { label.grow { (label) input type="search" name=(name) value=(value) placeholder=(hint); } } }
    }

    pub fn date(&self, name: &str, label: &str) -> Markup {
        let value = self.value(name);
        let kind = if value.contains('T') { "text" } else { "date" };
        html! { label { (label) input type=(kind) name=(name) value=(value); } }
    }

    /// A menu in which any number of choices can be ticked.
    pub fn any_of(
        &self,
        name: &str,
        label: &str,
        choices: impl IntoIterator<Item = impl ToString>,
    ) -> Markup {
        let chosen = self.values(name);
        let mut choices: Vec<_> = choices.into_iter().map(|choice| choice.to_string()).collect();
        for value in &chosen {
            if !choices.iter().any(|choice| choice == value) {
                choices.push((*value).to_owned());
            }
        }
        let words = |value: &str| ui::text(&value.replace('_', " "));
        html! {
            details.menu.chosen[!chosen.is_empty()] name="filter" {
                summary.button { span.short { (label) @if !chosen.is_empty() { ": " (words(&chosen.join(", "))) } } }
                div role="group" aria-label=(label) { @for choice in choices.iter().filter(|choice| !choice.is_empty()) {
                    label { input type="checkbox" name=(name) value=(choice) checked[chosen.contains(&choice.as_str())]; (words(choice)) }
                } }
            }
        }
    }
}
