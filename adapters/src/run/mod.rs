//! How to run a real agent, headless and with no account, against a scripted model. No I/O.
//!
//! A [`Recipe`] is a table of templates. `{url}` stands for the model's address, `{prompt}` for the
//! prompt, `{project}` for the working folder and `{run}` for a word that no other run has; a tool's
//! arguments also take `{command}` or `{path}`.

mod script;
mod wires;

use serde_json::Value;

pub use script::{Script, ScriptedCall};
pub use wires::{Answer, Wire};

/// One agent, as the tests install it and as a proof runs it.
pub struct Recipe {
    pub package: Package,
    /// The version that the live tests run.
    pub version: &'static str,
    /// The program's name on the PATH.
    pub program: &'static str,
    pub wire: Wire,
    pub args: &'static [&'static str],
    pub env: &'static [(&'static str, &'static str)],
    /// JSON to merge into files under the home folder, for what only a file can set.
    pub files: &'static [(&'static str, &'static str)],
    pub shell: Tool,
    pub read: Tool,
    pub write: Tool,
    /// What a proof takes from the agent's own folder: all that decides whether a hook runs, and no more.
    pub hook_settings: &'static [HookSettings],
    /// Variables that decide whether a hook runs. A proof keeps the user's values.
    pub switches: &'static [&'static str],
    /// A deny ends the agent's task, and the model never hears the reason.
    pub deny_ends_run: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Package {
    Npm(&'static str),
    PyPi(&'static str),
    /// A Python package that carries the program, and has a version of its own.
    InWheel {
        name: &'static str,
        version: &'static str,
    },
}

/// A tool as the model calls it. `arguments` is JSON.
pub struct Tool {
    pub name: &'static str,
    pub arguments: &'static str,
}

/// A path under the agent's folder, and how much of it is about hooks.
pub enum HookSettings {
    /// A file or folder that holds hooks alone.
    Whole(&'static str),
    /// These dotted keys of a JSON, TOML or YAML file, which may hold credentials elsewhere.
    Keys(&'static str, &'static [&'static str]),
    /// The lines of an environment file that name this variable.
    Variable(&'static str, &'static str),
    /// A folder of plugins. Others' plugins may hold credentials, so ours alone is taken.
    Plugins(&'static str),
}

/// What the scripted model asks the agent to do. Paths are relative to the working folder.
#[derive(Clone, Copy, Debug)]
pub enum Step<'a> {
    Shell(&'a str),
    Read(&'a str),
    /// Makes a file with a line of text.
    Write(&'a str),
    /// Any other tool, with its arguments as JSON.
    Other {
        tool: &'static str,
        arguments: &'a str,
    },
}

/// What differs from one run to the next.
#[derive(Clone, Copy)]
pub struct Stage<'a> {
    pub url: &'a str,
    pub project: &'a str,
    pub run: &'a str,
}

impl Stage<'_> {
    fn fill(&self, template: &str) -> String {
        template
            .replace("{url}", self.url)
            .replace("{prompt}", script::PROMPT)
            .replace("{run}", self.run)
            .replace("{project}", self.project)
    }

    /// Fills the strings of a JSON template, so that no value needs escaping.
    fn fill_json(&self, template: &str, more: Option<(&str, &str)>) -> serde_json::Result<Value> {
        fn visit(value: &mut Value, fill: &impl Fn(&str) -> String) {
            match value {
                Value::String(text) => *text = fill(text),
                Value::Array(items) => items.iter_mut().for_each(|item| visit(item, fill)),
                Value::Object(fields) => fields.values_mut().for_each(|field| visit(field, fill)),
                _ => {}
            }
        }
        let mut json = serde_json::from_str(template)?;
        visit(&mut json, &|text| match more {
            Some((name, value)) => self.fill(text).replace(name, value),
            None => self.fill(text),
        });
        Ok(json)
    }
}

impl Recipe {
    pub fn args(&self, stage: &Stage) -> Vec<String> {
        self.args.iter().map(|arg| stage.fill(arg)).collect()
    }

    pub fn env(&self, stage: &Stage) -> Vec<(&'static str, String)> {
        self.env.iter().map(|(name, value)| (*name, stage.fill(value))).collect()
    }

    pub fn files(&self, stage: &Stage) -> serde_json::Result<Vec<(&'static str, Value)>> {
        self.files.iter().map(|(path, json)| Ok((*path, stage.fill_json(json, None)?))).collect()
    }

    pub fn script(&self, stage: &Stage, steps: &[Step]) -> serde_json::Result<Script> {
        let call = |step: &Step| {
            let (tool, name, value) = match step {
                Step::Shell(command) => (&self.shell, "{command}", (*command).to_owned()),
                Step::Read(path) => (&self.read, "{path}", format!("{}/{path}", stage.project)),
                Step::Write(path) => (&self.write, "{path}", format!("{}/{path}", stage.project)),
                Step::Other { tool, arguments } => {
                    return Ok(ScriptedCall { tool, arguments: stage.fill_json(arguments, None)? });
                }
            };
            Ok(ScriptedCall {
                tool: tool.name,
                arguments: stage.fill_json(tool.arguments, Some((name, &value)))?,
            })
        };
        Ok(Script::new(stage.run, steps.iter().map(call).collect::<serde_json::Result<_>>()?))
    }
}

impl crate::Vendor {
    /// For where a lock has switched off the mode that the recipe asks for: that word of its arguments, and the words
    /// that allow a command without it.
    pub fn words_under_lock(&self) -> Option<(&'static str, &'static [&'static str])> {
        match self.id {
            "codex" => Some(("--dangerously-bypass-approvals-and-sandbox", &["--sandbox=workspace-write"])),
            "copilot" => Some(("--allow-all-tools", &["--allow-tool=shell", "--allow-tool=write"])),
            "gemini-cli" => {
                Some(("--yolo", &["--allowed-tools=run_shell_command", "--approval-mode=auto_edit"]))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_recipe_fills_in_and_keeps_quotes_and_backslashes() {
        let stage = Stage { url: "http://127.0.0.1:1", project: r"C:\a b", run: "r1" };
        let command = r#"echo "a\b" '{url}'"#;
        let recipes: Vec<_> = crate::VENDORS.iter().filter_map(|vendor| vendor.run).collect();
        assert!(!recipes.is_empty());
        for recipe in recipes {
            let steps = [Step::Shell(command), Step::Read("x"), Step::Write("y")];
            let script = recipe.script(&stage, &steps).unwrap();
            for (call, wanted) in script.calls().iter().zip([command, r"C:\a b/x", r"C:\a b/y"]) {
                let escaped = Value::from(wanted).to_string();
                assert!(call.arguments.to_string().contains(escaped.trim_matches('"')), "{call:?}");
            }
            let files = recipe.files(&stage).unwrap();
            let launch = format!("{:?} {:?} {files:?}", recipe.args(&stage), recipe.env(&stage));
            assert!(launch.contains(stage.url) && launch.contains(script::PROMPT), "{launch}");
        }
    }
}
