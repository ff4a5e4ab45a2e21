//! `/metrics`, in Prometheus's text format. Counters are this replica's; gauges are the whole fleet's.

use std::fmt::Write;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::http::{Method, StatusCode};
use hookward_events::CoverageState;
use hookward_events::time::{self, SECOND};
use hookward_wire::device::Uploaded;

use crate::bundles;
use crate::db::Tx;
use crate::devices::Standing;
use crate::outputs::health::{self, Output};
use crate::problem::Result;
use crate::tallies::{self, Facet, FacetKind, Standings};

const BUCKET_SECONDS: [f64; 7] = [0.005, 0.025, 0.1, 0.25, 1.0, 5.0, f64::INFINITY];

#[derive(Default)]
struct RouteCounts {
    labels: String,
    /// By the status's first digit.
    statuses: [AtomicU64; 6],
    buckets: [AtomicU64; BUCKET_SECONDS.len()],
    micros: AtomicU64,
}

pub struct Metrics {
    routes: Vec<RouteCounts>,
    records: [(&'static str, AtomicU64); 3],
}

hookward_events::named_enum! {
    /// Prometheus's `# TYPE`.
    pub enum MetricType {
        Counter = "counter",
        Gauge = "gauge",
        Histogram = "histogram",
    }
}

/// The text of a reply, a family of samples at a time.
#[derive(Default)]
struct Exposition(String);

impl Exposition {
    /// Each sample is what follows the name (a suffix, labels in braces, or nothing) and a value.
    fn family<V: std::fmt::Display>(
        &mut self,
        name: &str,
        kind: MetricType,
        help: &str,
        samples: impl IntoIterator<Item = (String, V)>,
    ) {
        // Writing to a string cannot fail.
        let _ = writeln!(self.0, "# HELP hookward_{name} {help}\n# TYPE hookward_{name} {kind}");
        for (labels, value) in samples {
            let _ = writeln!(self.0, "hookward_{name}{labels} {value}");
        }
    }
}

impl Metrics {
    /// `routes` are the methods and paths of all routes.
    pub fn new<'a>(routes: impl Iterator<Item = (&'a Method, &'a str)>) -> Self {
        let counts = |(method, path)| RouteCounts {
            labels: format!(r#"method="{method}",route="{path}""#),
            ..RouteCounts::default()
        };
        let records = ["stored", "repeated", "rejected"].map(|result| (result, AtomicU64::new(0)));
        Self { routes: routes.map(counts).collect(), records }
    }

    /// `route` is a place in the list that [`Self::new`] was given.
    pub fn request(&self, route: usize, status: StatusCode, took: Duration) {
        let Some(counts) = self.routes.get(route) else { return };
        if let Some(counter) = counts.statuses.get(usize::from(status.as_u16() / 100)) {
            counter.fetch_add(1, Relaxed);
        }
        if let Some(bucket) = BUCKET_SECONDS.iter().position(|bound| took.as_secs_f64() <= *bound) {
            counts.buckets[bucket].fetch_add(1, Relaxed);
        }
        counts.micros.fetch_add(u64::try_from(took.as_micros()).unwrap_or(0), Relaxed);
    }

    pub fn upload(&self, Uploaded { stored, repeated, rejected, .. }: &Uploaded) {
        for ((_, counter), count) in self.records.iter().zip([stored, repeated, rejected]) {
            counter.fetch_add(*count as u64, Relaxed);
        }
    }

    pub fn render(&self, tx: &Tx) -> Result<String> {
        let mut text = Exposition::default();
        let standings = Standings::load(tx)?;
        text.family(
            "devices",
            MetricType::Gauge,
            "Devices by standing.",
            Standing::ALL
                .iter()
                .map(|standing| (format!(r#"{{standing="{standing}"}}"#), standings.of(*standing))),
        );
        let with_state = |state: &CoverageState| {
            Ok((
                format!(r#"{{state="{state}"}}"#),
                tallies::count(tx, Facet::new(FacetKind::State, state).id())?,
            ))
        };
        text.family(
            "devices_with_agent",
            MetricType::Gauge,
            "Devices that have an agent in that coverage state.",
            CoverageState::ALL.iter().map(with_state).collect::<Result<Vec<_>>>()?,
        );
        let serial = bundles::published_serial(tx)?;
        text.family(
            "published_bundle_serial",
            MetricType::Gauge,
            "The published bundle; 0 if none.",
            [(String::new(), serial)],
        );
        text.family(
            "devices_on_published_bundle",
            MetricType::Gauge,
            "Devices on which the published bundle is in force.",
            [(String::new(), tallies::count(tx, Facet::new(FacetKind::Bundle, serial).id())?)],
        );
        text.family(
            "records_total",
            MetricType::Counter,
            "Records that devices uploaded.",
            self.records
                .iter()
                .map(|(result, count)| (format!(r#"{{result="{result}"}}"#), count.load(Relaxed))),
        );
        let used =
            || self.routes.iter().filter(|route| route.statuses.iter().any(|count| count.load(Relaxed) > 0));
        text.family(
            "http_requests_total",
            MetricType::Counter,
            "Requests answered.",
            used().flat_map(RouteCounts::totals),
        );
        text.family(
            "http_request_duration_seconds",
            MetricType::Histogram,
            "Time until a reply's first byte.",
            used().flat_map(RouteCounts::histogram),
        );
        expose_outputs(tx, &mut text)?;
        Ok(text.0)
    }
}

impl RouteCounts {
    fn totals(&self) -> impl Iterator<Item = (String, u64)> {
        let classes = self.statuses.iter().enumerate().skip(2);
        classes
            .map(|(class, count)| (format!(r#"{{{},status="{class}xx"}}"#, self.labels), count.load(Relaxed)))
    }

    fn histogram(&self) -> Vec<(String, f64)> {
        let labels = &self.labels;
        let mut total = 0.0;
        let mut samples = Vec::new();
        for (count, bound) in self.buckets.iter().zip(BUCKET_SECONDS) {
            total += count.load(Relaxed) as f64;
            let bound = if bound.is_finite() { bound.to_string() } else { "+Inf".to_owned() };
            samples.push((format!(r#"_bucket{{{labels},le="{bound}"}}"#), total));
        }
        samples.push((format!("_sum{{{labels}}}"), self.micros.load(Relaxed) as f64 / 1e6));
        samples.push((format!("_count{{{labels}}}"), total));
        samples
    }
}

/// An output's name has only letters, digits, `-` and `_`, so it needs no escaping in a label.
fn expose_outputs(tx: &Tx, text: &mut Exposition) -> Result<()> {
    let outputs = health::all(tx)?;
    let each = |value: fn(&Output) -> i64| {
        outputs.iter().map(move |output| (format!(r#"{{output="{}"}}"#, output.name), value(output)))
    };
    text.family(
        "output_queued",
        MetricType::Gauge,
        "Records that wait for an output.",
        each(|output| output.queued),
    );
    text.family(
        "output_oldest_seconds",
        MetricType::Gauge,
        "How long the first of them has waited.",
        each(|output| output.oldest_queued_at.map_or(0, |at| (time::now() - at.0) / SECOND)),
    );
    text.family(
        "output_failures",
        MetricType::Gauge,
        "Failed attempts since the last delivery.",
        each(|output| output.failures),
    );
    text.family(
        "output_delivered_total",
        MetricType::Counter,
        "Records delivered, by all replicas.",
        each(|output| output.delivered),
    );
    let drops = outputs.iter().flat_map(|output| {
        output
            .drops()
            .map(|(reason, count)| (format!(r#"{{output="{}",reason="{reason}"}}"#, output.name), count))
    });
    text.family("output_dropped_total", MetricType::Counter, "Records dropped, by all replicas.", drops);
    Ok(())
}
