//! `bundle keygen`, `build` and `show`, which need no console.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anstream::println;
use anyhow::{Context, Result, ensure};
use clap::Args;
use encoding_rs_io::DecodeReaderBytesBuilder;
use hookward_events::text::{count, printable};
use hookward_events::time;
use hookward_platform::files;
use hookward_policies::bundle::{self, CatalogReport, Contents, SecretKey};

use super::publish::print_list;
use crate::policy_folder::{load_folder, print_warnings};

const MAX_KEY_BYTES: u64 = 4096;

#[derive(Debug, Args)]
pub struct KeygenArgs {
    /// Where to write the private key
    file: PathBuf,
}

impl KeygenArgs {
    pub(super) fn run(self) -> Result<()> {
        let name = self.file.display();
        ensure!(
            self.file.symlink_metadata().is_err(),
            "{name} already exists, and a key is never overwritten. Name another file."
        );
        let key = SecretKey::generate()?;
        files::write_atomic(&self.file, key.to_file_text(), 0o600)
            .with_context(|| format!("cannot write {name}"))?;
        println!("{}", key.public());
        Ok(())
    }
}

#[derive(Debug, Args)]
pub struct KeyArgs {
    /// A private key from `bundle keygen`. Give the old and the new while rotating
    #[arg(long = "key", value_name = "FILE", required = true, num_args = 1..)]
    keys: Vec<PathBuf>,
}

impl KeyArgs {
    pub fn read(&self) -> Result<Vec<SecretKey>> {
        read_keys(&self.keys)
    }
}

pub fn read_keys(paths: &[PathBuf]) -> Result<Vec<SecretKey>> {
    paths
        .iter()
        .map(|path| read_key(path).with_context(|| format!("cannot use the key {}", path.display())))
        .collect()
}

/// It may be a pipe, so that a key from a secret store never touches a disk.
fn read_key(path: &Path) -> Result<SecretKey> {
    let mut bytes = Vec::new();
    DecodeReaderBytesBuilder::new()
        .strip_bom(true)
        .build(File::open(path)?.take(MAX_KEY_BYTES))
        .read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).parse()?)
}

#[derive(Debug, Args)]
pub struct BuildArgs {
    /// The policy folder
    dir: PathBuf,
    #[command(flatten)]
    keys: KeyArgs,
    /// Where to write the bundle
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Devices take only a serial above the one in force [default: the time in Unix milliseconds]
    #[arg(long)]
    serial: Option<u64>,
    /// Older devices keep the bundle that they have [default: the oldest release that can run this one]
    #[arg(long, value_name = "VERSION")]
    min_agent_version: Option<semver::Version>,
}

impl BuildArgs {
    pub(super) fn run(self) -> Result<()> {
        let keys = self.keys.read()?;
        let out = self.out.display();
        let holds_key = self.out.is_file() && read_key(&self.out).is_ok();
        ensure!(
            !holds_key,
            "{out} holds a private key, which is never overwritten. Give --out another file."
        );
        let (source, ruleset) = load_folder(&self.dir)?;
        print_warnings(&ruleset);
        let mut contents = Contents::new(&source, self.serial.unwrap_or(time::now().unsigned_abs()))?;
        if let Some(version) = self.min_agent_version {
            contents.require(&version);
        }
        crate::policy_folder::write_file(&self.out, &contents.sign(&keys)?)?;
        let rules = count(contents.rules()?.len(), "rule");
        let keys = count(keys.len(), "key");
        println!("Wrote {out}: serial {}, {rules}, signed by {keys}.", contents.serial);
        Ok(())
    }
}

/// A bundle file's text and contents, if it is intact.
pub(super) fn read_bundle(path: &Path) -> Result<(String, Contents)> {
    let read = || {
        ensure!(!path.is_dir(), "it is a folder. Make a bundle of it with `hookward bundle build`.");
        let text = files::read_text(path)?;
        let contents = bundle::inspect(text.as_bytes())?;
        Ok((text, contents))
    };
    read().with_context(|| format!("cannot use {}", path.display()))
}

#[derive(Debug, Args)]
pub struct ShowArgs {
    /// A bundle file
    file: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl ShowArgs {
    pub(super) fn run(self) -> Result<()> {
        let contents = read_bundle(&self.file)?.1;
        // A bundle for a later release may have rules that this one cannot load, and is still shown.
        let catalog = contents.catalog_report().unwrap_or_default();
        let Contents { serial, min_agent_version, source, signers, .. } = contents;
        let signers: Vec<_> = signers.iter().map(ToString::to_string).collect();
        let files: Vec<_> = source.files.keys().collect();
        if self.json {
            let object = serde_json::json!({"serial": serial, "min_agent_version": min_agent_version, "signers": signers, "files": files, "catalog": catalog});
            println!("{object}");
            return Ok(());
        }
        println!("serial     {serial}\nneeds      Hookward {min_agent_version} or later");
        signers.iter().for_each(|signer| println!("signed by  {signer}"));
        files.iter().for_each(|file| println!("file       {}", printable(file)));
        if let Some(catalog) = &catalog {
            println!("catalog    {}, {}", printable(&catalog.version), count(catalog.rules, "rule"));
            print_catalog_changes(catalog);
        }
        Ok(())
    }
}

pub(super) fn print_catalog_changes(catalog: &CatalogReport) {
    let heading =
        format!("Building it again with this program's catalog, {}, would bring", catalog.own_version);
    print_list(&heading, &catalog.changes);
}
