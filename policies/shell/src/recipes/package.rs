//! The scripts in `package.json`, as npm, pnpm, yarn and bun run them.

use std::rc::Rc;

use hookward_events::Os;
use serde_json::Value;

use super::{RecipeSources, RecipeStep, Request, SourceFile, quoted_words, workspaces};
use crate::arguments::Arguments;
use crate::syntax::Grammar;
use crate::wildcards::Matching;

const WITH_VALUES: &str = "--prefix -C --dir --cwd --filter -F --workspace --registry --loglevel --reporter --tag \
    --omit --include --cache --userconfig --script-shell --workspace-concurrency --access --otp";
const RUN: &[&str] = &["run", "run-script", "rum", "urn"];
const INSTALL: &[&str] = &["install", "i", "in", "ci", "clean-install", "add"];
const INSTALL_SCRIPTS: &[&str] =
    &["preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare", "postprepare"];
const PACK_SCRIPTS: &[&str] = &["prepack", "prepare", "postpack"];
const PUBLISH_SCRIPTS: &[&str] =
    &["prepublishOnly", "prepack", "prepare", "postpack", "publish", "postpublish"];
/// pnpm, yarn and bun take any other word for the name of a script.
const OWN_COMMANDS: &[&str] = &[
    "audit",
    "bin",
    "cache",
    "config",
    "create",
    "dlx",
    "exec",
    "help",
    "info",
    "init",
    "link",
    "list",
    "login",
    "ls",
    "outdated",
    "pm",
    "remove",
    "rm",
    "store",
    "uninstall",
    "unlink",
    "up",
    "update",
    "upgrade",
    "why",
    "x",
];

pub(super) struct PackageJson {
    pub file: Rc<SourceFile>,
    pub json: Value,
}

impl PackageJson {
    pub fn parse(file: Rc<SourceFile>, sources: &RecipeSources) -> Option<Self> {
        let json = serde_json::from_str(&file.text).inspect_err(|_| sources.mark_incomplete()).ok()?;
        Some(Self { file, json })
    }
}

/// The scripts that a command asks for.
enum Wanted<'w> {
    /// A script with its `pre` and `post`, and the words that it is given.
    Named(&'w str, Vec<&'w str>),
    /// The scripts that belong to installing or publishing.
    Lifecycle(&'static [&'static str]),
    /// The scripts that match any of these patterns.
    Matching(Vec<&'w str>),
}

pub(super) fn steps(request: &Request, sources: &RecipeSources) -> Option<Vec<RecipeStep>> {
    // npm has one flag of two letters that matters here.
    let words: Vec<&str> =
        request.words.iter().skip(1).map(|&word| if word == "-ws" { "--workspaces" } else { word }).collect();
    let words = words.as_slice();
    let mut selectors = Vec::new();
    let arguments = match request.program {
        // npm reads its own flags wherever they stand. The others hand on what follows the script's name.
        "npm" => Arguments::read(words, &format!("{WITH_VALUES} -w")),
        "pnpm" | "yarn" | "bun" => Arguments::read_until(words, WITH_VALUES, |operands| {
            let own = without_workspace(operands).1;
            own.last().is_some_and(|last| own.len() > 1 || !RUN.contains(last) && !INSTALL.contains(last))
        }),
        _ => Arguments::read(words, "--max-parallel --npm-path"),
    };
    let (workspace, operands) = without_workspace(&arguments.operands);
    selectors.extend(workspace);
    selectors.extend(arguments.values("--filter -F --workspace -w"));
    if arguments.has("--workspaces")
        || request.program == "pnpm" && arguments.has("-r --recursive") && selectors.is_empty()
    {
        selectors.push("*");
    }
    let wanted = wanted(request.program, operands, &arguments)?;
    // The table has already applied the others' flags to the folder.
    let moved = if request.program == "bun" { arguments.value("--cwd") } else { None };
    let folder = sources.absolute(moved.unwrap_or("."), request.folder);
    let nearest = PackageJson::parse(sources.nearest(&folder, &["package.json"])?, sources)?;
    let is_for_root = request.program == "pnpm" && arguments.has("-w --workspace-root");
    let manifests = match selectors.is_empty() {
        true if is_for_root => vec![workspaces::pnpm_root(&nearest, sources)?],
        true => vec![nearest],
        false => workspaces::members(&nearest, request.program, &selectors, sources)?,
    };
    let has_hooks = !arguments.has("--ignore-scripts");
    let mut steps = Vec::new();
    for manifest in &manifests {
        for text in scripts(&manifest.json["scripts"], &wanted, has_hooks) {
            let step = RecipeStep::new(text, manifest.file.folder(), &manifest.file);
            // Which shell runs a script on Windows depends on the package manager and on its settings.
            if sources.os() == Os::Windows {
                steps.push(RecipeStep { grammar: Grammar::Cmd, ..step.clone() });
            }
            steps.push(step);
        }
    }
    Some(steps)
}

/// Splits off yarn's `workspace NAME`.
fn without_workspace<'o, 'w>(operands: &'o [&'w str]) -> (Option<&'w str>, &'o [&'w str]) {
    match operands {
        ["workspace", name, rest @ ..] => (Some(name), rest),
        ["workspace"] => (None, &[]),
        _ => (None, operands),
    }
}

fn wanted<'w>(program: &str, operands: &[&'w str], arguments: &Arguments<'w>) -> Option<Wanted<'w>> {
    let named = |name, given: &[&'w str]| {
        let rest = arguments.rest.strip_prefix(&["--"]).unwrap_or(arguments.rest);
        Some(Wanted::Named(name, [given, rest].concat()))
    };
    match (program, operands) {
        _ if arguments.has("-v --version -h --help") => None,
        ("npm-run-all" | "run-s" | "run-p", _) => Some(Wanted::Matching(operands.to_vec())),
        (_, [run, name, given @ ..]) if RUN.contains(run) => named(name, given),
        (_, [run]) if RUN.contains(run) => None,
        ("yarn", []) => Some(Wanted::Lifecycle(INSTALL_SCRIPTS)),
        (_, [install, ..]) if INSTALL.contains(install) => {
            // npm runs the project's own scripts only when it is given no package.
            let is_for_project = !arguments.has("-g --global") && (operands.len() == 1 || program != "npm");
            is_for_project.then_some(Wanted::Lifecycle(INSTALL_SCRIPTS))
        }
        (_, ["publish", ..]) => Some(Wanted::Lifecycle(PUBLISH_SCRIPTS)),
        (_, ["pack", ..]) => Some(Wanted::Lifecycle(PACK_SCRIPTS)),
        ("npm", ["version"]) | ("bun", ["test" | "build", ..]) => None,
        (_, ["version", ..]) => Some(Wanted::Lifecycle(&["preversion", "version", "postversion"])),
        (_, ["test" | "t" | "tst", given @ ..]) => named("test", given),
        (_, [name @ ("start" | "stop" | "restart"), given @ ..]) => named(name, given),
        ("npm", _) | (_, []) => None,
        (_, [name, ..]) if OWN_COMMANDS.contains(name) || name.contains('/') => None,
        (_, [name, given @ ..]) => named(name, given),
    }
}

fn scripts(all: &Value, wanted: &Wanted, has_hooks: bool) -> Vec<String> {
    let script = |name: &str| all.get(name).and_then(Value::as_str).map(str::to_owned);
    let with_hooks = |name: &str, given: &[&str]| {
        let Some(own) = script(name) else { return Vec::new() };
        let own = own + &quoted_words(given);
        if !has_hooks {
            return vec![own];
        }
        [script(&format!("pre{name}")), Some(own), script(&format!("post{name}"))]
            .into_iter()
            .flatten()
            .collect()
    };
    match wanted {
        Wanted::Named(name, given) => with_hooks(name, given),
        Wanted::Lifecycle(_) if !has_hooks => Vec::new(),
        Wanted::Lifecycle(names) => names.iter().filter_map(|name| script(name)).collect(),
        Wanted::Matching(patterns) => {
            let is_wanted = |name: &&String| {
                let mut patterns = patterns.iter().take(super::MOST_DEPTH);
                patterns
                    .any(|pattern| Matching::PLAIN.path(&pattern.replace(':', "/"), &name.replace(':', "/")))
            };
            let names = all.as_object().into_iter().flat_map(|scripts| scripts.keys());
            names.filter(is_wanted).flat_map(|name| with_hooks(name, &[])).collect()
        }
    }
}
