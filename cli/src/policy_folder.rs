//! A policy folder, for the commands that check, sign or write one.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use hookward_adapters::hook_fields::{LATER_FIELDS, SESSION_FIELDS};
use hookward_policies::{Problems, Ruleset, Source, SparseField};

/// A policy folder with every check made, those that need to know the agents included.
pub fn load_folder(folder: &Path) -> Result<(Source, Ruleset), Problems> {
    let source = Source::read(folder)?;
    let mut ruleset = Ruleset::load(&source)?;
    let agents: BTreeMap<_, _> =
        hookward_adapters::VENDORS.iter().map(|vendor| (vendor.id, vendor.setup.choices())).collect();
    ruleset.check_agents(&source, &agents)?;
    ruleset.warn_of_sparse_fields(&source, &sparse_fields());
    Ok((source, ruleset))
}

fn sparse_fields() -> Vec<SparseField<'static>> {
    let hooked = hookward_adapters::VENDORS.iter().filter(|vendor| vendor.has_hooks());
    let sent: Vec<_> = hooked.map(|vendor| (vendor.id, vendor.hook_fields().with_a_call)).collect();
    let field = |name, comes_later| {
        let mut field = SparseField { name, filled_for: Vec::new(), empty_for: Vec::new(), comes_later };
        for (agent, fields) in &sent {
            let list = if fields.contains(&name) { &mut field.filled_for } else { &mut field.empty_for };
            list.push(agent);
        }
        field
    };
    let of_session = SESSION_FIELDS.iter().map(|name| field(name, false));
    let later = LATER_FIELDS.iter().map(|name| field(name, true));
    of_session.chain(later).collect()
}

pub fn write_file(path: &Path, text: &str) -> Result<()> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
    written.with_context(|| format!("cannot write {}", path.display()))
}

pub fn print_warnings(ruleset: &Ruleset) {
    ruleset.warnings.iter().for_each(|warning| eprintln!("warning: {warning}\n"));
}
