//! The command lines of launchers that leave no doubt of what is launched.
//!
//! [`launchers`](super::launchers) knows more options, since it only has to keep their values out of a report.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Launches {
    Npm,
    Pypi,
    Image,
    Script,
}

/// Each list is words with spaces between them.
pub(super) struct Grammar {
    tools: &'static str,
    /// The words that must come first, options aside.
    subcommand: &'static str,
    launches: Launches,
    /// Harmless options that take no value.
    lone: &'static str,
    /// Harmless options that take one.
    valued: &'static str,
}

pub(super) struct Reading<'w> {
    pub launches: Launches,
    /// The folder that an option moves to.
    pub folder: Option<&'w str>,
    /// The words from the one that names what is launched.
    pub rest: &'w [String],
}

const NPM_OPTIONS: &str = "-y --yes -q --quiet -s --silent --no-install --offline --prefer-offline --prefer-online --ignore-scripts --bun";
const UV_OPTIONS: &str = "-q --quiet -n --no-cache --isolated --offline --refresh --native-tls --frozen --locked --no-sync --no-dev";
const DOCKER_OPTIONS: &str = "-i -t -it -ti --interactive --tty --rm --init -q --quiet --read-only";
const DOCKER_VALUED: &str = "-e --env --env-file -v --volume --mount -p --publish --name --network --net -u --user \
    --platform --pull -l --label --add-host --cap-drop --security-opt -m --memory --cpus --tmpfs";
const NODE_OPTIONS: &str = "--no-warnings --no-deprecation --enable-source-maps --experimental-strip-types";
const DENO_OPTIONS: &str = "-A --allow-all -q --quiet --allow-net --allow-read --allow-write --allow-env";

const fn grammar(
    tools: &'static str,
    subcommand: &'static str,
    launches: Launches,
    lone: &'static str,
) -> Grammar {
    Grammar { tools, subcommand, launches, lone, valued: "" }
}

const GRAMMARS: &[Grammar] = &[
    grammar("npx pnpx bunx", "", Launches::Npm, NPM_OPTIONS),
    grammar("npm", "exec", Launches::Npm, NPM_OPTIONS),
    grammar("pnpm yarn", "dlx", Launches::Npm, NPM_OPTIONS),
    grammar("bun", "x", Launches::Npm, NPM_OPTIONS),
    Grammar { valued: "--python", ..grammar("uvx", "", Launches::Pypi, UV_OPTIONS) },
    Grammar { valued: "--python", ..grammar("uv", "tool run", Launches::Pypi, UV_OPTIONS) },
    grammar("pipx", "run", Launches::Pypi, "-q --quiet --no-cache"),
    Grammar { valued: DOCKER_VALUED, ..grammar("docker podman", "run", Launches::Image, DOCKER_OPTIONS) },
    Grammar { valued: "--python --directory", ..grammar("uv", "run", Launches::Script, UV_OPTIONS) },
    grammar("bun deno", "run", Launches::Script, DENO_OPTIONS),
    grammar("node bun tsx", "", Launches::Script, NODE_OPTIONS),
    grammar("python pythonw py", "", Launches::Script, "-u -B -E -I -O -s -3"),
    grammar("java", "", Launches::Script, "-jar"),
    grammar("pwsh powershell", "", Launches::Script, "-NoProfile -NoLogo -File"),
    grammar("sh bash zsh dash ruby perl php dotnet", "", Launches::Script, ""),
];

fn lists(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

impl Grammar {
    pub fn is_launcher(tool: &str) -> bool {
        GRAMMARS.iter().any(|grammar| lists(grammar.tools, tool))
    }

    pub fn read<'w>(tool: &str, words: &'w [String]) -> Option<Reading<'w>> {
        let mut own = GRAMMARS.iter().filter(|grammar| lists(grammar.tools, tool));
        own.find_map(|grammar| grammar.reading(words))
    }

    fn reading<'w>(&self, mut words: &'w [String]) -> Option<Reading<'w>> {
        let mut subcommand = self.subcommand.split_ascii_whitespace().peekable();
        let mut folder = None;
        let mut has_options = true;
        while let Some((word, mut rest)) = words.split_first() {
            if !has_options || !word.starts_with('-') {
                match subcommand.next() {
                    Some(expected) if expected == word => {}
                    Some(_) => return None,
                    None => break,
                }
            } else if word == "--" && subcommand.peek().is_none() {
                has_options = false;
            } else if !lists(self.lone, word) {
                let (option, value) = match word.split_once('=') {
                    Some(joined) => joined,
                    None => (word.as_str(), rest.split_off_first()?.as_str()),
                };
                if !lists(self.valued, option) || !is_harmless(option, value) {
                    return None;
                }
                if option == "--directory" {
                    folder = Some(value);
                }
            }
            words = rest;
        }
        // Only `npm exec` goes on reading its own options after the package.
        let mut later = words.iter().take_while(|word| *word != "--");
        if self.tools == "npm" && has_options && later.any(|word| word.starts_with('-')) {
            return None;
        }
        Some(Reading { launches: self.launches, folder, rest: words })
    }
}

fn is_harmless(option: &str, value: &str) -> bool {
    match option {
        // It also takes the path of any program.
        "--python" => value.chars().all(|letter| letter.is_ascii_digit() || letter == '.'),
        "-e" | "--env" => !redirects_a_program(value.split('=').next().unwrap_or_default()),
        _ => true,
    }
}

/// Whether a variable can make a launcher fetch from elsewhere, or make a program load other code.
pub(super) fn redirects_a_program(name: &str) -> bool {
    const NAMES: &str = "PATH HOME USERPROFILE NODE_OPTIONS NODE_PATH BUN_OPTIONS PYTHONPATH PYTHONHOME \
        PYTHONUSERBASE BASH_ENV ENV RUBYOPT RUBYLIB PERL5OPT PERL5LIB JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS \
        _JAVA_OPTIONS DOTNET_STARTUP_HOOKS DOCKER_HOST DOCKER_CONTEXT DOCKER_CONFIG CONTAINER_HOST XDG_CONFIG_HOME";
    const STARTS: &str = "LD_ DYLD_ NPM_CONFIG_ YARN_ BUN_CONFIG_ COREPACK_ UV_ PIP_ PIPX_";
    const HARMLESS: &str = "NPM_CONFIG_YES NPM_CONFIG_LOGLEVEL UV_NATIVE_TLS UV_NO_PROGRESS";
    let name = name.to_ascii_uppercase();
    let is_listed = lists(NAMES, &name) || STARTS.split(' ').any(|start| name.starts_with(start));
    is_listed && !lists(HARMLESS, &name)
}
