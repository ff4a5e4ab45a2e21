//! `bundle pull` and `bundle rollback`: getting published contents back.

use std::fs;
use std::path::PathBuf;

use anstream::println;
use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use hookward_events::text::count;
use hookward_events::time;
use hookward_policies::bundle::{self, Contents, PublicKey, SecretKey};
use hookward_wire::operator::Push;

use super::operator::{ConsoleArgs, Operator};
use super::publish::ReviewArgs;
use super::signing::KeyArgs;

#[derive(Debug, Args)]
pub struct PullArgs {
    /// Where to write the folder. It must be empty or not exist
    #[arg(default_value = "policy")]
    dir: PathBuf,
    #[command(flatten)]
    console: ConsoleArgs,
    /// Which bundle [default: the published one]
    #[arg(long)]
    serial: Option<u64>,
    /// Refuse it unless this public key signed it
    #[arg(long = "trusted-key", value_name = "KEY")]
    trusted_keys: Vec<PublicKey>,
}

impl PullArgs {
    pub(super) fn run(self) -> Result<()> {
        let dir = self.dir.display();
        let is_empty = fs::read_dir(&self.dir).map_or(true, |mut entries| entries.next().is_none());
        ensure!(is_empty, "{dir} is not empty, so nothing was written. Name a new folder.");
        let operator = self.console.connect()?;
        let serial = self.serial.map_or_else(|| operator.fleet().map(|fleet| fleet.serial), Ok)?;
        ensure!(serial != 0, "no bundle is published yet");
        let contents = operator.bundle(serial)?;
        if !self.trusted_keys.is_empty() {
            ensure_signed(&contents, &self.trusted_keys)?;
        }
        fs::create_dir_all(&self.dir).with_context(|| format!("cannot make {dir}"))?;
        for (name, text) in &contents.source.files {
            crate::policy_folder::write_file(&self.dir.join(name), text)?;
        }
        let files = count(contents.source.files.len(), "file");
        println!("Wrote {files} to {dir} from bundle {serial}, signed by {}.", signers(&contents));
        if self.trusted_keys.is_empty() {
            println!("Check that this is your key before you sign these files, or give --trusted-key.");
        }
        Ok(())
    }
}

#[derive(Debug, Args)]
pub struct RollbackArgs {
    #[command(flatten)]
    console: ConsoleArgs,
    #[command(flatten)]
    keys: KeyArgs,
    /// The serial to go back to [default: the one before the published one]
    #[arg(long, value_name = "SERIAL")]
    to: Option<u64>,
    /// The public key that signed that bundle, if it is none of --key
    #[arg(long = "trusted-key", value_name = "KEY")]
    trusted_keys: Vec<PublicKey>,
    #[command(flatten)]
    review: ReviewArgs,
}

impl RollbackArgs {
    pub(super) fn run(self) -> Result<()> {
        let keys = self.keys.read()?;
        let operator = self.console.connect()?;
        let fleet = operator.fleet()?;
        let serial = self.to.unwrap_or(fleet.previous_serial);
        ensure!(serial != 0, "there is no earlier bundle to go back to");
        let next = Some(fleet.serial.saturating_add(1))
            .filter(|next| bundle::check_serial(*next, time::now()).is_ok());
        let new_serial = time::now().unsigned_abs().max(next.unwrap_or(0));
        let text = sign_again(&operator, serial, new_serial, &keys, self.trusted_keys)?;
        println!("Going back to the contents of bundle {serial}.");
        let signed = bundle::inspect(text.as_bytes())?;
        let push = Push { bundle: text, replaces: Some(fleet.serial), ..Push::default() };
        self.review.publish(&operator, &fleet, &push, &signed)
    }
}

/// The contents of the console's bundle `serial`, under `new_serial`.
pub fn sign_again(
    operator: &Operator,
    serial: u64,
    new_serial: u64,
    keys: &[SecretKey],
    mut trusted: Vec<PublicKey>,
) -> Result<String> {
    let mut contents = operator.bundle(serial)?;
    // Otherwise the console could have anything signed, by offering it as an earlier bundle.
    trusted.extend(keys.iter().map(SecretKey::public));
    ensure_signed(&contents, &trusted)?;
    contents.serial = new_serial;
    Ok(contents.sign(keys)?)
}

fn signers(contents: &Contents) -> String {
    contents.signers.iter().map(ToString::to_string).collect::<Vec<_>>().join(" and ")
}

fn ensure_signed(contents: &Contents, trusted: &[PublicKey]) -> Result<()> {
    if !contents.signers.iter().any(|signer| trusted.contains(signer)) {
        let serial = contents.serial;
        let signers = signers(contents);
        bail!(
            "bundle {serial} is signed by {signers}, which you did not name. If that key is yours and never leaked, give it as --trusted-key."
        );
    }
    Ok(())
}
