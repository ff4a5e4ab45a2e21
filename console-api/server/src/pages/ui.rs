//! The small parts that pages are made of. `maud` escapes HTML; [`text`] also makes control characters visible.

use hookward_events::text::{first_chars, printable};
use hookward_events::time;
use maud::{Markup, html};

use super::tone::{Tone, Toned};
use crate::list::Time;

/// Others' text on one line, with control and text-direction characters made visible.
pub fn text(others: &str) -> String {
    printable(others)
}

/// Others' text with its line ends kept.
pub fn lines(others: &str) -> String {
    others.lines().map(|line| printable(&line.replace('\t', "    "))).collect::<Vec<_>>().join("\n")
}

/// The start of a command or a path, for a table's cell.
pub fn code(others: &str) -> Markup {
    html! { @if !others.is_empty() { code.clip { (start_of(others, 160)) } } }
}

/// `path` with a query, without the empty values.
pub fn url(path: &str, query: &[(&str, &str)]) -> String {
    let given = query.iter().filter(|(_, value)| !value.is_empty());
    match url::form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish() {
        query if query.is_empty() => path.to_owned(),
        query => format!("{path}?{query}"),
    }
}

/// The address of one thing in a section. Its id may be anyone's text.
pub fn path(section: &str, id: &str) -> String {
    format!("{section}/{}", url::form_urlencoded::byte_serialize(id.as_bytes()).collect::<String>())
}

/// A user, and the device's owner if it has one.
pub fn user_and_owner(user: &str, owner: &str) -> String {
    let is_another_name = !owner.is_empty() && owner != user;
    let user = start_of(user, 100);
    if is_another_name { format!("{user} · {}", start_of(owner, 100)) } else { user }
}

/// With its thousands set apart.
pub fn number(count: impl ToString) -> String {
    let digits: Vec<char> = count.to_string().chars().collect();
    digits.rchunks(3).rev().map(String::from_iter).collect::<Vec<_>>().join(",")
}

/// "1 device", "2 devices".
pub fn counted(count: i64, thing: &str) -> String {
    format!("{} {thing}{}", number(count), if count == 1 { "" } else { "s" })
}

/// Rounded down, so that only the whole is 100%.
pub fn percent(part: i64, whole: i64) -> String {
    match part * 1000 / whole.max(1) {
        tenths if tenths % 10 == 0 => format!("{}%", tenths / 10),
        tenths => format!("{}.{}%", tenths / 10, tenths % 10),
    }
}

/// A count in a table, which links to what it counts.
pub fn count_cell(count: i64, href: &str) -> Markup {
    html! { td.number { @if count == 0 { span.muted { "0" } } @else { a href=(href) { (number(count)) } } } }
}

pub fn ago(at: Time, now: i64) -> Markup {
    html! { time datetime=(time::format(at.0)) title=(utc(at)) { (time::ago(at.0, now)) } }
}

pub fn utc(at: Time) -> String {
    format!("{} UTC", first_chars(&time::format(at.0), "2026-01-01T00:00:00".len()).replace('T', " "))
}

pub fn device_link(id: &str, hostname: &str) -> Markup {
    html! { a.name href={ "/devices/" (id) } { (text(if hostname.is_empty() { id } else { hostname })) } }
}

pub fn badge(state: impl Toned) -> Markup {
    label(state.tone(), &state.to_string().replace('_', " "))
}

pub fn label(tone: Tone, words: &str) -> Markup {
    html! { span class={ "badge " (tone) } { (text(words)) } }
}

pub fn heading(title: &str, actions: Markup) -> Markup {
    html! { div.heading { h1 { (text(title)) } div.actions { (actions) } } }
}

pub fn card(title: &str, actions: Markup, body: Markup) -> Markup {
    html! { section.card { div.heading { h2 { (title) } div.actions { (actions) } } (body) } }
}

pub fn csv(href: &str) -> Markup {
    html! { a.button href=(href) download { "Export CSV" } }
}

/// A heading that starts with `#` is that of a column of numbers.
pub fn table<T>(headings: &[&str], items: &[T], empty: &str, row: impl Fn(&T) -> Markup) -> Markup {
    html! {
        @if items.is_empty() {
            p.empty { (empty) }
        } @else {
            div.table { table {
                thead { tr { @for heading in headings {
                    th.number[heading.starts_with('#')] scope="col" { (heading.trim_start_matches('#')) }
                } } }
                tbody { @for item in items { tr { (row(item)) } } }
            } }
        }
    }
}

/// Names and values. Those without a value are left out.
pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, Markup)>) -> Markup {
    html! { dl.facts { @for (name, value) in facts { @if !value.0.is_empty() { dt { (name) } dd { (value) } } } } }
}

/// Others' text as a value of [`facts`].
pub fn plain(others: &str) -> Markup {
    html! { (text(others)) }
}

/// Each tab is an address, a label and whether it is the open one.
pub fn tabs<'a>(tabs: impl IntoIterator<Item = (String, &'a str, bool)>) -> Markup {
    html! {
        nav.tabs aria-label="Views" {
            @for (href, label, is_open) in tabs { a href=(href) aria-current=[is_open.then_some("page")] { (label) } }
        }
    }
}

/// Why a form was refused. It takes the focus, which also scrolls the page to it.
pub fn refusal(reason: &str) -> Markup {
    html! { p #refusal .notice.bad role="alert" tabindex="-1" autofocus { (text(reason)) } }
}

/// Others' text cannot pass for a [`refusal`], since its quotes are escaped.
pub fn has_refusal(markup: &Markup) -> bool {
    markup.0.contains(r#"id="refusal""#)
}

/// Others' text as a block. A long one shows its start, and opens to the rest.
pub fn block(others: &str) -> Markup {
    let start = first_chars(others, 2000);
    html! {
        pre { (lines(start)) @if start.len() < others.len() { "…" } }
        @if start.len() < others.len() {
            details { summary { "Show all " (number(others.chars().count())) " characters" } pre { (lines(others)) } }
        }
    }
}

/// The start of a name, with a mark if there is more.
pub fn start_of(others: &str, chars: usize) -> String {
    let start = first_chars(others, chars);
    if start.len() < others.len() { format!("{}…", text(start)) } else { text(start) }
}

pub fn rule_url(rule_id: &str) -> String {
    url("/policy/rule", &[("id", rule_id)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_unprotected_device_in_a_large_fleet_is_not_rounded_away() {
        assert_eq!([percent(99_999, 100_000), percent(3, 3), percent(0, 0)], ["99.9%", "100%", "0%"]);
        assert_eq!(counted(1_234_567, "device"), "1,234,567 devices");
    }
}
