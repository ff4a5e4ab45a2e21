//! The console at scale, on loopback and for a bounded time. It reads Linux's `/proc`.
//!
//!     cargo bench --profile dist -p hookward-server --bench scale -- fleet --devices 100000 --postgres
//!     cargo bench --profile dist -p hookward-server --bench scale -- fleet --devices 100000 --items 50
//!     cargo bench --profile dist -p hookward-server --bench scale -- pages --devices 100000 --findings 2000000
//!     cargo bench --profile dist -p hookward-server --bench scale -- push --devices 5000
//!     cargo bench --profile dist -p hookward-server --bench scale -- hunt --devices 5000
//!     cargo bench --profile dist -p hookward-server --bench scale -- webhook
//!     cargo bench --profile dist -p hookward-server --bench scale -- load
//!
//! It exits 1 if a target is missed.

#![allow(clippy::unwrap_used)]

mod fleet;
mod load;
mod pages;
#[path = "../../tests/support/postgres.rs"]
mod postgres;
mod rig;
mod waiting;
mod webhook;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
enum Benchmark {
    /// Simulates a fleet, and sets a heartbeat's cost beside that of /healthz
    Fleet(fleet::Options),
    /// Measures the console's memory under unfinished requests, idle connections and one device flat out
    Load(load::Options),
    /// Times every page with a simulated fleet, and with a tenth of it
    Pages(pages::Options),
    /// Times a push to devices that wait for one
    Push(waiting::Options),
    /// Times a hunt over devices that wait for news
    Hunt(waiting::Options),
    /// Measures the rate at which a slow webhook gets records
    Webhook(webhook::Options),
}

fn main() -> ExitCode {
    if std::env::var_os(rig::AS_CONSOLE).is_some() {
        return hookward_server::main();
    }
    // `cargo bench` adds `--bench`.
    let mut arguments: Vec<_> = std::env::args().filter(|argument| argument != "--bench").collect();
    if arguments.len() == 1 {
        arguments.push("fleet".to_owned());
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let met = match Benchmark::parse_from(arguments) {
        Benchmark::Fleet(options) => runtime.block_on(fleet::run(options)),
        Benchmark::Load(options) => runtime.block_on(load::run(options)),
        Benchmark::Push(options) => runtime.block_on(waiting::push(options)),
        Benchmark::Hunt(options) => runtime.block_on(waiting::hunt(options)),
        Benchmark::Webhook(options) => runtime.block_on(webhook::run(options)),
        Benchmark::Pages(options) => runtime.block_on(pages::run(options)),
    };
    println!("{}", if met { "Every target is met." } else { "A target is missed." });
    if met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
