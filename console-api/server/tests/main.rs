//! The console as its users meet it: a real server on loopback, over real SQLite and real PostgreSQL.

#![allow(clippy::unwrap_used)]

mod rollout;
mod support;

mod access;
mod alerts;
mod browser;
mod bundles;
mod connections;
mod contract;
mod database_tls;
mod devices;
mod durability;
mod figures;
mod forms;
mod hunts;
mod inventory;
mod lists;
mod migration;
mod operations;
mod outputs;
mod owners;
mod pages;
mod records;
mod releases;
mod requests;
mod shares;
mod single_sign_on;
mod strangers;
mod tls;
mod weakening;
