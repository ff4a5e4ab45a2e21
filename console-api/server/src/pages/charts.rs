//! Charts as inline SVG. Sizes are attributes and colours are classes, so no page needs an inline style.

use hookward_events::time::DAY;
use maud::{Markup, html};

use super::tone::{Tone, Toned};
use super::ui;
use crate::fleet::history::Span;
use crate::list::Time;

/// One stretch of a bar.
pub struct BarSegment {
    pub tone: Tone,
    pub size: i64,
    pub title: String,
    pub href: Option<String>,
}

/// A bar of parts side by side, in which `whole` is the full width.
pub fn bar(parts: &[BarSegment], whole: i64) -> Markup {
    // One alarm among 100,000 devices still gets a sliver that can be seen and clicked.
    const LEAST: f64 = 0.8;
    let parts: Vec<_> = parts.iter().filter(|part| part.size > 0).collect();
    let least = if parts.len() > 10 { 0.0 } else { LEAST };
    let widths: Vec<f64> =
        parts.iter().map(|part| (100.0 * part.size as f64 / whole.max(1) as f64).max(least)).collect();
    let scale = (100.0 / widths.iter().sum::<f64>()).min(1.0);
    let mut starts = Vec::new();
    let mut end = 0.0;
    for width in &widths {
        starts.push(end);
        end += width;
    }
    let summary: Vec<_> = parts.iter().take(10).map(|part| part.title.as_str()).collect();
    html! {
        svg.bar role="group" aria-label=(summary.join(", ")) {
            @for ((part, width), start) in parts.iter().zip(&widths).zip(starts) {
                @let stretch = html! {
                    rect class=(part.tone) x=(format!("{:.2}%", start * scale)) width=(format!("{:.2}%", width * scale)) height="100%" {
                        title { (part.title) }
                    }
                };
                @if let Some(href) = &part.href {
                    // The device list has the same filters, so the keyboard need not stop at each part.
                    a href=(href) tabindex="-1" aria-label=(part.title) { (stretch) }
                } @else {
                    (stretch)
                }
            }
        }
    }
}

pub fn legend<T: Toned>(states: impl IntoIterator<Item = T>) -> Markup {
    html! { ul.legend { @for state in states { li class=(state.tone()) { (state.to_string().replace('_', " ")) } } } }
}

/// A device's days, oldest on the left.
pub fn days(spans: &[Span]) -> Markup {
    let part = |Span { from, to, days, standing }: &Span| {
        let title =
            if from == to { format!("{from}: {standing}") } else { format!("{from} to {to}: {standing}") };
        BarSegment { tone: standing.tone(), size: *days, title, href: None }
    };
    bar(&spans.iter().map(part).collect::<Vec<_>>(), spans.iter().map(|span| span.days).sum())
}

/// The protected share by day, from 0 to 100%.
pub fn trend(shares: &[(i64, f64)], first: i64, last: i64) -> Markup {
    let x = |day: i64| 100.0 * (day - first) as f64 / (last - first).max(1) as f64;
    let point = |(day, share): &(i64, f64)| format!("{:.2},{:.2}", x(*day), 100.0 * (1.0 - share));
    let line = shares.iter().map(point).collect::<Vec<_>>().join(" ");
    let [from, to] = [shares.first(), shares.last()].map(|end| end.map_or(0.0, |(day, _)| x(*day)));
    let caption = |(day, share): &(i64, f64)| {
        format!("{}: {}", Time(day * DAY).date(), ui::percent((share * 1e4) as i64, 10_000))
    };
    let ends: Vec<_> = [shares.first(), shares.last()].into_iter().flatten().map(caption).collect();
    let step = x(first + 1);
    html! {
        figure.trend {
            div.axis aria-hidden="true" { span { "100%" } span { "50%" } span { "0%" } }
            svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img"
                aria-label=(ends.join(" to ")) {
                path.grid d="M0 0H100M0 50H100M0 100H100" {}
                polygon points=(format!("{from:.2},100 {line} {to:.2},100")) {}
                polyline points=(line) {}
                @if let Some(today) = shares.last() { path.dot d={ "M" (point(today)) "h0" } {} }
                @for share in shares {
                    rect x=(format!("{:.2}", x(share.0) - step / 2.0)) width=(format!("{step:.2}")) height="100" {
                        title { (caption(share)) }
                    }
                }
            }
            figcaption { span { (Time(first * DAY).date()) } span { "Today" } }
        }
    }
}
