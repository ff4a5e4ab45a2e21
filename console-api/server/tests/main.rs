//! The console as its users meet it: a real server on loopback, over real SQLite and real PostgreSQL.

#![allow(clippy::unwrap_used)]

mod rollout;
mod support;

mod access;
mod browser;
mod bundles;
mod contract;
mod devices;
mod durability;
mod lists;
mod operations;
mod outputs;
mod pages;
mod records;
mod releases;
mod single_sign_on;
mod tls;
