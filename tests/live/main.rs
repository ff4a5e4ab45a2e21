//! The built programs against real agents. Each test runs on a throwaway endpoint of its own.
//!
//! `docs/testing.md` says what these need, and how to look into a failure.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "the helpers are test code too")]

/// Declares tests. Each starts this program again inside a new sandbox, where its body runs as root.
macro_rules! live {
    ($($name:ident => $body:expr;)+) => {$(
        #[test]
        #[ignore = "needs root and the real agents: run tests/full"]
        fn $name() {
            crate::endpoint::on_a_throwaway(concat!(module_path!(), "::", stringify!($name)), || $body);
        }
    )+};
}

mod agent;
mod bypasses;
mod containers;
mod crowds;
mod editors;
mod endpoint;
mod every_agent;
mod faults;
mod files;
mod fleet;
mod hazards;
mod indirect;
mod inputs;
mod locks;
mod machine;
mod masking;
mod offered_tools;
mod packages;
mod proofs;
mod protect;
mod selftest;
mod tool_call;
mod two_users;
mod unjudged;
mod whole_loop;
