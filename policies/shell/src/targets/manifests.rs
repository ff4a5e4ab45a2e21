//! The packages that a project's files ask for. Lock files are not read, so a dependency's own dependencies are missed.

use serde_json::Value;
use toml_edit::{DocumentMut, Item};

use super::{Surroundings, names};
use crate::paths;

/// The most requirements files that one command can bring in, with those that they include.
const MOST_REQUIREMENTS_FILES: usize = 16;

pub(super) fn package_json(folder: &str, around: &Surroundings) -> Vec<String> {
    let text = around.read_nearest(folder, "package.json").unwrap_or_default();
    let manifest: Value = serde_json::from_str(text).unwrap_or_default();
    let tables = ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"];
    let package = |(name, version): (&String, &Value)| {
        let version = version.as_str().unwrap_or_default();
        let is_elsewhere = version.starts_with("npm:") || version.contains("/-/");
        names::npm(if is_elsewhere { version } else { name })
    };
    tables.iter().filter_map(|table| manifest[table].as_object()).flatten().filter_map(package).collect()
}

pub(super) fn requirements<'p>(files: impl Iterator<Item = &'p str>, around: &Surroundings) -> Vec<String> {
    let mut files: Vec<_> = files.map(|path| around.absolute(path)).collect();
    let mut packages = Vec::new();
    for position in 0..MOST_REQUIREMENTS_FILES {
        let Some(file) = files.get(position).cloned() else { break };
        for line in around.read_list(&file).unwrap_or_default().lines() {
            let line = line.split(" #").next().unwrap_or_default().trim();
            let Some(included) = line.strip_prefix("--requirement").or(line.strip_prefix("-r")) else {
                packages.extend(names::pypi(line));
                continue;
            };
            let folder = paths::parent(&file).unwrap_or_default();
            let included =
                around.paths.absolute(included.trim_start_matches(['=', ' ', '\t']), folder, false);
            if !files.contains(&included) {
                files.push(included);
            }
        }
    }
    packages
}

fn toml(folder: &str, name: &str, around: &Surroundings) -> Item {
    let document = around.read_nearest(folder, name).and_then(|text| text.parse::<DocumentMut>().ok());
    document.map(DocumentMut::into_item).unwrap_or_default()
}

/// The items at a path of keys, in which `*` stands for every key.
fn select<'t>(root: &'t Item, path: &str) -> Vec<&'t Item> {
    path.split('.').fold(vec![root], |items, key| {
        let entries = items.into_iter().filter_map(Item::as_table_like).flat_map(|table| table.iter());
        entries.filter(|(own, _)| key == "*" || *own == key).map(|(_, item)| item).collect()
    })
}

/// The keys and values of the tables at these paths.
fn entries<'t>(root: &'t Item, paths: &[&str]) -> Vec<(&'t str, &'t Item)> {
    let tables = paths.iter().flat_map(|path| select(root, path)).filter_map(Item::as_table_like);
    tables.flat_map(|table| table.iter()).collect()
}

pub(super) fn pyproject(folder: &str, around: &Surroundings) -> Vec<String> {
    let root = toml(folder, "pyproject.toml", around);
    let lists = [
        "project.dependencies",
        "project.optional-dependencies.*",
        "dependency-groups.*",
        "tool.uv.dev-dependencies",
    ];
    let listed = lists.iter().flat_map(|path| select(&root, path)).filter_map(Item::as_array).flatten();
    let tables =
        ["tool.poetry.dependencies", "tool.poetry.dev-dependencies", "tool.poetry.group.*.dependencies"];
    let keyed = entries(&root, &tables).into_iter().map(|(name, _)| name).filter(|name| *name != "python");
    listed.filter_map(|requirement| requirement.as_str()).chain(keyed).filter_map(names::pypi).collect()
}

pub(super) fn pipfile(around: &Surroundings) -> Vec<String> {
    let root = toml(".", "Pipfile", around);
    entries(&root, &["packages", "dev-packages"])
        .into_iter()
        .filter_map(|(name, _)| names::pypi(name))
        .collect()
}

pub(super) fn cargo_toml(folder: &str, around: &Surroundings) -> Vec<String> {
    let root = toml(folder, "Cargo.toml", around);
    let tables = [
        "dependencies",
        "dev-dependencies",
        "build-dependencies",
        "workspace.dependencies",
        "target.*.dependencies",
        "target.*.dev-dependencies",
        "target.*.build-dependencies",
    ];
    let package = |(name, item): (&str, &Item)| {
        names::cargo(item.get("package").and_then(Item::as_str).unwrap_or(name))
    };
    entries(&root, &tables).into_iter().filter_map(package).collect()
}

pub(super) fn go_mod(around: &Surroundings) -> Vec<String> {
    let mut packages = Vec::new();
    let mut block = "";
    for line in around.read_nearest(".", "go.mod").unwrap_or_default().lines() {
        let words: Vec<_> = line.split("//").next().unwrap_or_default().split_whitespace().collect();
        match words[..] {
            [directive, "("] => block = directive,
            [")"] => block = "",
            ["require", module, _] | [.., "=>", module, _] => packages.extend(names::go(module)),
            [module, _] if block == "require" => packages.extend(names::go(module)),
            _ => {}
        }
    }
    packages
}

pub(super) fn gemfile(around: &Surroundings) -> Vec<String> {
    let text = around.read_nearest(".", "Gemfile").unwrap_or_default();
    first_arguments(text, &["gem"]).filter_map(names::gem).collect()
}

pub(super) fn brewfile(path: &str, around: &Surroundings) -> Vec<String> {
    first_arguments(around.read_list(path).unwrap_or_default(), &["brew", "cask"])
        .filter_map(names::brew)
        .collect()
}

/// The quoted first argument of each line of Ruby that calls one of `methods`.
fn first_arguments<'t>(ruby: &'t str, methods: &[&str]) -> impl Iterator<Item = &'t str> {
    ruby.lines().filter_map(|line| {
        let mut pieces = line.split(['"', '\'']);
        let method = pieces.next()?.trim().trim_end_matches('(');
        if methods.contains(&method) { pieces.next() } else { None }
    })
}
