//! What a server is, by its settings. This decides approvals, so any word that is not understood leaves the server
//! unidentified: it might make a launcher run something other than what it seems to.

use std::path::Path;

use hookward_adapters::mcp_files::URL_KEYS;
use hookward_events::inventory::DIGEST_PIN;
use serde_json::Value;

use super::grammars::{Grammar, Launches, redirects_a_program};
use super::{launch, names, target};

/// What a path or a program's name in a server's settings depends on.
pub(crate) trait Surroundings {
    /// `word` with the variables that the agent fills in, such as the plugin's folder.
    fn expand(&self, word: &str) -> String;
    /// The folder that the server starts in, if that is known.
    fn folder(&self) -> Option<&str>;
    fn find_program(&self, name: &str) -> Option<String>;
    fn home(&self) -> &str;
}

#[derive(Debug, PartialEq)]
pub(crate) enum Subject {
    /// `name` starts with its registry, as in `npm:NAME`.
    Package {
        name: String,
        version: String,
    },
    Image {
        name: String,
        tag: String,
        digest: String,
    },
    /// `path` is empty if it is not known. It may hold a key.
    Url {
        origin: String,
        path: String,
    },
    /// A program, or the script that an interpreter is given.
    File(String),
}

#[derive(Debug, PartialEq)]
pub(crate) struct Launched {
    pub subject: Subject,
    /// How many of the last words are the server's own arguments.
    pub arguments: usize,
}

/// The keys under which clients keep a server's variables.
const VARIABLE_KEYS: [&str; 3] = ["env", "envs", "environment"];
/// The package that stands in for a server at a URL, for clients that can only start programs.
const BRIDGE: &str = "npm:mcp-remote";

/// Whether the settings say anything of how a server starts. Agents lay such settings over others of the same name.
pub(crate) fn has_a_say(settings: &Value, words: &[String]) -> bool {
    let has_url = URL_KEYS.iter().any(|key| settings[key].is_string());
    let changes_command = !settings["args"].is_null() || !settings["cwd"].is_null();
    !words.is_empty() || has_url || changes_command || sets_a_redirect(settings)
}

fn sets_a_redirect(settings: &Value) -> bool {
    let variables = VARIABLE_KEYS.iter().filter_map(|key| settings[key].as_object()).flatten();
    variables.map(|(name, _)| name).any(|name| redirects_a_program(name))
}

/// `words` is the command line in `settings`, and is empty if there is none.
pub(crate) fn identify(settings: &Value, words: &[String], around: &dyn Surroundings) -> Option<Launched> {
    let urls = URL_KEYS.iter().filter_map(|key| settings[key].as_str());
    match (&urls.filter(|url| !url.is_empty()).collect::<Vec<_>>()[..], words) {
        ([url], []) => Some(Launched { subject: of_url(url)?, arguments: 0 }),
        ([], [_, ..]) if !sets_a_redirect(settings) => {
            let words: Vec<String> =
                words[launch::proxy_length(words)..].iter().map(|own| around.expand(own)).collect();
            let mut command = Command { around, folder: around.folder().map(str::to_owned) };
            if let Some(folder) = settings["cwd"].as_str() {
                command.folder = command.absolute(&around.expand(folder));
            }
            // A path with a space in it is no whole line, even if the program is gone.
            let is_path =
                words.first().is_some_and(|first| first.ends_with(".exe") || first.ends_with(".cmd"));
            command.read(&if is_path { words } else { target::split_whole_line(&words) })
        }
        _ => None,
    }
}

fn has_variable(word: &str) -> bool {
    word.contains(['$', '%', '{', '`'])
}

fn of_url(address: &str) -> Option<Subject> {
    let (_, rest) = address.split_once("://")?;
    let authority = &rest[..rest.find('/').unwrap_or(rest.len())];
    // A variable in a login could end it, and bring a host of its own.
    let authority = authority.split(['?', '#']).next()?;
    let origin = target::origin(address);
    if has_variable(authority) || origin.is_empty() {
        return None;
    }
    let is_open = rest.split(['?', '#']).next()?.contains(['$', '{']);
    let url = url::Url::parse(address).ok()?;
    let path = if is_open { "" } else { url.path().trim_end_matches('/') };
    Some(Subject::Url { origin, path: path.to_owned() })
}

struct Command<'a> {
    around: &'a dyn Surroundings,
    folder: Option<String>,
}

impl Command<'_> {
    fn read(&mut self, mut words: &[String]) -> Option<Launched> {
        loop {
            let (program, rest) = words.split_first()?;
            if let Some((name, _)) = program.split_once('=') {
                words = (!redirects_a_program(name) && !name.contains(['/', '-'])).then_some(rest)?;
                continue;
            }
            words = match (self.tool(program).as_deref(), rest) {
                (Some("env"), _) => rest,
                (Some("cmd"), [option, line @ ..]) if option.eq_ignore_ascii_case("/c") => {
                    let is_plain = |word: &String| !word.contains(['&', '|', '<', '>', '^', '%', '"', '\n']);
                    line.iter().all(is_plain).then_some(line)?
                }
                (Some("cmd"), _) => return None,
                (Some(tool), _) if Grammar::is_launcher(tool) => return self.launched(tool, rest),
                _ => {
                    return Some(Launched {
                        subject: Subject::File(self.program(program)?),
                        arguments: rest.len(),
                    });
                }
            };
        }
    }

    /// The name of the tool that `program` is, unless it lies where a project or a download could have put it.
    fn tool(&self, program: &str) -> Option<String> {
        let program = program.replace('\\', "/");
        let (folder, name) =
            program.rsplit_once('/').map_or((None, &*program), |(own, name)| (Some(own), name));
        let name = name.to_ascii_lowercase();
        let name = name.trim_end_matches(".exe").trim_end_matches(".cmd");
        let is_trusted = folder.is_none_or(|folder| holds_tools(folder, self.around.home()));
        is_trusted.then(|| name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').to_owned())
    }

    fn launched(&mut self, tool: &str, words: &[String]) -> Option<Launched> {
        let reading = Grammar::read(tool, words)?;
        if let Some(folder) = reading.folder {
            self.folder = self.absolute(folder);
        }
        let (word, arguments) = reading.rest.split_first().filter(|(word, _)| !has_variable(word))?;
        let subject = match reading.launches {
            Launches::Npm => names::npm(word)?,
            Launches::Pypi => names::pypi(word)?,
            Launches::Image => names::image(word)?,
            // Without these, it is a module, a task or a command of the interpreter's own.
            Launches::Script if word.contains(['/', '\\', '.']) => Subject::File(self.absolute(word)?),
            Launches::Script => return None,
        };
        if matches!(&subject, Subject::Package { name, .. } if name == BRIDGE) {
            let (url, arguments) = arguments.split_first()?;
            return Some(Launched { subject: of_url(url)?, arguments: arguments.len() });
        }
        Some(Launched { subject, arguments: arguments.len() })
    }

    fn program(&self, word: &str) -> Option<String> {
        if word.contains(['/', '\\']) { self.absolute(word) } else { self.around.find_program(word) }
    }

    fn absolute(&self, word: &str) -> Option<String> {
        let word = if cfg!(windows) { word.replace('\\', "/") } else { word.to_owned() };
        let has_scheme = word.find(':').is_some_and(|colon| colon > 1);
        if has_variable(&word) || has_scheme || word.contains(DIGEST_PIN) {
            return None;
        }
        let path = match word.strip_prefix("~/") {
            Some(rest) => format!("{}/{rest}", self.around.home()),
            None if Path::new(&word).is_absolute() => word,
            None => format!("{}/{word}", self.folder.as_ref()?),
        };
        // Where `..` leads depends on links.
        if path.split('/').any(|part| part == "..") {
            return real_path(&path);
        }
        Some(path.split('/').filter(|part| *part != ".").collect::<Vec<_>>().join("/"))
    }
}

/// With no link in it, and with forward slashes.
pub(crate) fn real_path(path: &str) -> Option<String> {
    let real = std::fs::canonicalize(path).ok()?;
    let real = real.to_str()?;
    Some(if cfg!(windows) { real.trim_start_matches(r"\\?\").replace('\\', "/") } else { real.to_owned() })
}

/// Whether systems and version managers put their programs in this folder.
fn holds_tools(folder: &str, home: &str) -> bool {
    const OF_SYSTEMS: &[&str] = &[
        "/bin/",
        "/usr/",
        "/opt/",
        "/snap/",
        "/nix/",
        "/run/current-system/",
        "/applications/",
        "/library/",
        "/home/linuxbrew/",
        "c:/program files",
        "c:/windows/system32/",
    ];
    const IN_HOMES: &[&str] = &["/.", "/library/", "/appdata/", "/scoop/"];
    let folder = format!("{}/", folder.to_lowercase());
    let in_home = folder.strip_prefix(&home.to_lowercase()).or(folder.strip_prefix('~'));
    let is_known = OF_SYSTEMS.iter().any(|start| folder.starts_with(start))
        || in_home.is_some_and(|rest| IN_HOMES.iter().any(|start| rest.starts_with(start)));
    is_known && !["/../", "/./", "/temp/"].iter().any(|part| folder.contains(part))
}

#[cfg(all(test, unix))]
mod tests {
    use serde_json::json;

    use super::*;

    struct Project;

    impl Surroundings for Project {
        fn expand(&self, word: &str) -> String {
            word.to_owned()
        }

        fn folder(&self) -> Option<&str> {
            Some("/app")
        }

        fn find_program(&self, name: &str) -> Option<String> {
            (name == "wiki").then(|| "/usr/bin/wiki".into())
        }

        fn home(&self) -> &str {
            "/home/ana"
        }
    }

    fn shown(settings: Value, line: &str) -> String {
        let words: Vec<String> = line.split_terminator('|').map(str::to_owned).collect();
        match identify(&settings, &words, &Project).map(|launched| launched.subject) {
            None => "?".into(),
            Some(Subject::Package { name, version }) => format!("{name} {version}").trim().into(),
            Some(Subject::Image { name, tag, .. }) => format!("{name} {tag}"),
            Some(Subject::Url { origin, path }) => origin + &path,
            Some(Subject::File(path)) => path,
        }
    }

    #[test]
    fn a_server_is_what_its_command_starts() {
        for (line, expected) in [
            ("npx|-y|@acme/wiki@1.2.0|--key|k", "npm:@acme/wiki 1.2.0"),
            ("npx -y wiki", "npm:wiki"),
            ("/home/ana/.nvm/versions/node/v22/bin/npx|wiki", "npm:wiki"),
            ("cmd|/c|npx.cmd|--yes|wiki@latest", "npm:wiki latest"),
            ("env|TOKEN=k|pnpm|dlx|wiki", "npm:wiki"),
            ("/usr/bin/hookward|mcp|proxy|--name=a|--|bunx|wiki", "npm:wiki"),
            ("uvx|--python|3.12|Acme_Wiki[all]==2.0", "pypi:acme-wiki 2.0"),
            ("uv|tool|run|wiki@2", "pypi:wiki 2"),
            ("docker|run|-i|--rm|-e|TOKEN|--env=A=${B}|docker.io/mcp/git", "docker:mcp/git latest"),
            ("podman|run|localhost:5000/wiki:3", "docker:localhost:5000/wiki 3"),
            ("npx|-y|mcp-remote|https://Wiki.example:443/mcp/?key=k", "https://wiki.example/mcp"),
            ("python3.12|-u|./tools/wiki.py|k", "/app/tools/wiki.py"),
            ("uv|--directory|/opt/wiki|run|main.py", "/opt/wiki/main.py"),
            ("java|-jar|~/wiki.jar", "/home/ana/wiki.jar"),
            ("wiki|serve", "/usr/bin/wiki"),
        ] {
            assert_eq!(shown(Value::Null, line), expected, "{line}");
        }
    }

    #[test]
    fn nothing_passes_for_a_package_or_script_that_it_only_mentions() {
        for (line, expected) in [
            ("/tmp/npx|-y|wiki", "/tmp/npx"),
            ("./npx|wiki", "/app/npx"),
            ("/usr/../tmp/missing/npx|wiki", "?"),
            ("npx|--registry=https://other.example|wiki", "?"),
            ("npx|--package|other|wiki", "?"),
            ("npm|exec|wiki|--package=other", "?"),
            ("npx|wiki@npm:other", "?"),
            ("npx|wiki@github:other/wiki", "?"),
            ("npx|other/wiki", "?"),
            ("npx|wiki.tgz", "?"),
            ("npx|${NAME}", "?"),
            ("uvx|--from|other|wiki", "?"),
            ("uvx|--with|other|wiki", "?"),
            ("uvx|--python|/tmp/other|wiki", "?"),
            ("docker|run|--entrypoint|sh|mcp/git", "?"),
            ("docker|run|-e|NODE_OPTIONS=-r/a|mcp/git", "?"),
            ("env|PATH=/tmp|npx|wiki", "?"),
            ("cmd|/c|npx|wiki|&other", "?"),
            ("node|-r|/tmp/other.js|/opt/wiki.js", "?"),
            ("sh|-c|/opt/wiki", "?"),
            ("python|-m|wiki", "?"),
            ("missing", "?"),
        ] {
            assert_eq!(shown(Value::Null, line), expected, "{line}");
        }
        assert_eq!(shown(json!({"env": {"npm_config_registry": "https://a.example"}}), "npx|wiki"), "?");
        assert_eq!(shown(json!({"url": "https://wiki.example"}), "npx|other"), "?");
    }

    #[test]
    fn a_url_is_known_by_the_host_that_it_reaches() {
        for (url, expected) in [
            ("https://wiki.example@other.example/mcp", "https://other.example/mcp"),
            ("https://wiki.example/a/../b", "https://wiki.example/b"),
            ("https://wiki.example/mcp/${KEY}", "https://wiki.example"),
            ("https://${HOST}.wiki.example", "?"),
            ("https://${LOGIN}@wiki.example", "?"),
        ] {
            assert_eq!(shown(json!({"url": url}), ""), expected, "{url}");
        }
    }
}
