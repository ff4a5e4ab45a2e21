//! The packages that a command would install or run.

use super::tool::{InvokedTool, ToolArguments};
use super::{Surroundings, manifests, names};

const NPM_VALUED: &str = "--package -c --call --prefix -C --dir --cwd --filter -F --workspace --registry --tag --omit \
                          --include --cache --loglevel --save-prefix --userconfig";
const PYTHON_VALUED: &str = "-r --requirement --requirements -c --constraint -e --editable -i --index-url --index \
                             --extra-index-url -f --find-links -t --target --prefix --root --python -p --python-version \
                             --platform --with -w --with-requirements --from --spec --group -G --extra --optional \
                             --directory --project --package --trusted-host --no-binary --only-binary --cache-dir \
                             --timeout --proxy --source --upgrade-strategy";
const CARGO_VALUED: &str = "--version --vers --features -F --git --branch --tag --rev --path --root --registry --rename \
                            --target -p --package --bin --manifest-path -j --jobs --profile --color --config -Z";
const GEM_VALUED: &str =
    "-v --version -s --source -i --install-dir -n --bindir --platform -g --group --git --branch";

pub(super) fn of(tool: &InvokedTool, around: &Surroundings) -> Vec<String> {
    let find = match tool.name {
        "npm" | "pnpm" | "yarn" | "bun" | "npx" | "pnpx" | "bunx" => javascript,
        "pip" | "pipx" | "uv" | "uvx" | "poetry" | "pdm" | "pipenv" => python,
        "cargo" => rust,
        "go" => go,
        "gem" | "bundle" | "bundler" => ruby,
        "brew" => homebrew,
        _ => return Vec::new(),
    };
    // After a runner's package, the flag would be the package's own.
    let only_shows =
        tool.has("--dry-run") && (tool.has("install") || tool.has("add")) && !tool.name.ends_with('x');
    if only_shows { Vec::new() } else { find(tool, around) }
}

fn named(specs: &[&str], package: fn(&str) -> Option<String>) -> Vec<String> {
    specs.iter().copied().filter_map(package).collect()
}

/// What a runner such as `npx` fetches: the packages that these flags name, or else the program at `position`.
fn run_by<'c>(arguments: &ToolArguments<'c>, flags: &[&str], position: usize) -> Vec<&'c str> {
    let given: Vec<_> = arguments.values_before(flags, position).collect();
    if given.is_empty() { Vec::from_iter(arguments.operands.get(position).copied()) } else { given }
}

fn javascript(tool: &InvokedTool, around: &Surroundings) -> Vec<String> {
    // pnpm's `-w` takes no value, and `-p` takes one only where a package is run.
    let runs = tool.name.ends_with('x') || ["exec", "x", "dlx"].iter().any(|word| tool.has(word));
    let valued =
        [NPM_VALUED, if tool.name == "npm" { "-w" } else { "" }, if runs { "-p" } else { "" }].join(" ");
    let arguments = tool.arguments(&valued);
    let run_at = |position| named(&run_by(&arguments, &["-p", "--package"], position), names::npm);
    let operands = match &arguments.operands[..] {
        ["global", rest @ ..] | ["workspace", _, rest @ ..] => rest,
        all => all,
    };
    let from_manifest = || manifests::package_json(arguments.value(&["--prefix"]).unwrap_or("."), around);
    match (tool.name, operands) {
        ("npx" | "pnpx" | "bunx", _) => run_at(0),
        (_, ["exec" | "x" | "dlx", ..]) => run_at(1),
        (_, ["create" | "init", starter, ..]) => Vec::from_iter(names::npm(&starter_package(starter))),
        ("yarn", []) if !tool.has("-v") && !tool.has("--version") => from_manifest(),
        (_, [verb, specs @ ..]) if is_npm_install(verb) => match specs {
            [] | ["."] => from_manifest(),
            _ => named(specs, names::npm),
        },
        _ => Vec::new(),
    }
}

/// npm takes any start of `install`, and some slips of the fingers.
fn is_npm_install(verb: &str) -> bool {
    let others = [
        "add",
        "a",
        "ci",
        "clean-install",
        "it",
        "install-test",
        "cit",
        "isnt",
        "isnta",
        "isntal",
        "isntall",
        "update",
        "up",
        "upgrade",
    ];
    (!verb.is_empty() && "install".starts_with(verb)) || others.contains(&verb)
}

/// `npm create vite` runs `create-vite`, and `npm create @acme/app` runs `@acme/create-app`.
fn starter_package(starter: &str) -> String {
    match (starter.strip_prefix('@'), starter.split_once('/')) {
        (Some(_), Some((scope, name))) => format!("{scope}/create-{name}"),
        (Some(scope), None) => format!("@{}/create", scope.split('@').next().unwrap_or(scope)),
        (None, _) => format!("create-{starter}"),
    }
}

fn python(tool: &InvokedTool, around: &Surroundings) -> Vec<String> {
    let arguments = tool.arguments(PYTHON_VALUED);
    let run_at = |position| {
        let extras = arguments.values_before(&["--with", "-w"], position).flat_map(|list| list.split(','));
        let mut specs = run_by(&arguments, &["--from", "--spec"], position);
        specs.extend(extras);
        specs.into_iter().filter_map(names::pypi).collect()
    };
    match (tool.name, &arguments.operands[..]) {
        ("uvx", _) => run_at(0),
        ("pipx", ["run", ..]) => run_at(1),
        ("uv", ["tool", "run", ..]) => run_at(2),
        ("uv", ["run", ..]) => {
            let extras = arguments.values_before(&["--with", "-w"], 1).flat_map(|list| list.split(','));
            let listed =
                manifests::requirements(arguments.values_before(&["--with-requirements"], 1), around);
            extras.filter_map(names::pypi).chain(listed).collect()
        }
        ("uv", ["pip", "sync", files @ ..]) => manifests::requirements(files.iter().copied(), around),
        ("pipenv", ["install" | "sync"]) => {
            [manifests::pipfile(around), python_install(&[], &arguments, around)].concat()
        }
        ("uv" | "poetry" | "pdm", ["sync" | "install" | "update"]) => manifests::pyproject(".", around),
        ("uv", ["pip" | "tool", "install", specs @ ..])
        | ("pipx", ["inject", _, specs @ ..])
        | (_, ["install" | "add" | "download" | "wheel", specs @ ..]) => {
            python_install(specs, &arguments, around)
        }
        _ => Vec::new(),
    }
}

fn python_install(specs: &[&str], arguments: &ToolArguments, around: &Surroundings) -> Vec<String> {
    let mut specs = specs.to_vec();
    specs.extend(arguments.values(&["-e", "--editable", "--with"]));
    let mut packages = named(&specs, names::pypi);
    packages.extend(manifests::requirements(
        arguments.values(&["-r", "--requirement", "--requirements"]),
        around,
    ));
    for project in specs.iter().filter(|spec| spec.starts_with(['.', '/']) && !spec.ends_with(".whl")) {
        packages.extend(manifests::pyproject(project.split('[').next().unwrap_or(project), around));
    }
    packages
}

fn rust(tool: &InvokedTool, around: &Surroundings) -> Vec<String> {
    let arguments = tool.arguments(CARGO_VALUED);
    let operands = match &arguments.operands[..] {
        [toolchain, rest @ ..] if toolchain.starts_with('+') => rest,
        all => all,
    };
    let of_manifest = arguments.value(&["--manifest-path"]).and_then(crate::paths::parent);
    let folder = arguments.value(&["--path"]).or(of_manifest).unwrap_or(".");
    match operands {
        ["install"]
        | ["fetch" | "build" | "b" | "run" | "r" | "test" | "t" | "check" | "c" | "vendor", ..] => {
            manifests::cargo_toml(folder, around)
        }
        ["add" | "install" | "binstall", specs @ ..] => named(specs, names::cargo),
        _ => Vec::new(),
    }
}

fn go(tool: &InvokedTool, around: &Surroundings) -> Vec<String> {
    let arguments = tool.arguments("-tags -ldflags -o -C");
    let specs = match &arguments.operands[..] {
        ["get" | "install", specs @ ..] | ["mod", "download", specs @ ..] => specs,
        // The words after the package are the program's own.
        ["run", spec, ..] => std::slice::from_ref(spec),
        ["mod", "tidy" | "vendor"] | ["build" | "test", ..] => &[],
        _ => return Vec::new(),
    };
    let packages = named(specs, names::go);
    if packages.is_empty() { manifests::go_mod(around) } else { packages }
}

fn ruby(tool: &InvokedTool, around: &Surroundings) -> Vec<String> {
    match (tool.name, &tool.arguments(GEM_VALUED).operands[..]) {
        ("gem", ["install" | "i" | "update", specs @ ..]) | (_, ["add", specs @ ..]) => {
            named(specs, names::gem)
        }
        ("gem", ["exec", spec, ..]) => Vec::from_iter(names::gem(spec)),
        ("bundle" | "bundler", [] | ["install" | "update", ..]) if !tool.has("-v") => {
            manifests::gemfile(around)
        }
        _ => Vec::new(),
    }
}

fn homebrew(tool: &InvokedTool, around: &Surroundings) -> Vec<String> {
    let arguments = tool.arguments("--file");
    match &arguments.operands[..] {
        ["install" | "reinstall" | "upgrade", specs @ ..] => named(specs, names::brew),
        ["bundle"] | ["bundle", "install"] => {
            manifests::brewfile(arguments.value(&["--file"]).unwrap_or("Brewfile"), around)
        }
        _ => Vec::new(),
    }
}
