//! Settings that switch a hook off, or loosen an agent.

use hookward_events::Scope;
use serde_json::Value;

use super::View;

/// Why an agent will not run our hook, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub cause: String,
    pub remedy: String,
}

impl Fault {
    pub fn new(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { cause: cause.into(), remedy: remedy.into() }
    }

    pub fn switched_off(setting: &str, place: &str) -> Self {
        Self::new(
            format!("The hook is switched off: {setting} in {place}."),
            format!("Change that setting in {place}."),
        )
    }

    /// A setting that stops every hook outside machine policy.
    pub fn managed_only(setting: &str, place: &str) -> Self {
        Self::new(
            format!("The user's hooks are suppressed: {setting} in {place}."),
            "Change that setting, or install the hook in machine policy with `hookward hook install --managed`.",
        )
    }

    /// The fault of a `.env` file, loaded at every start, that turns on a variable which disables hooks.
    pub fn of_env_file(view: &View, template: &str, variable: &str) -> Option<Self> {
        let path = view.path(template);
        let text = view.files.text(&path);
        let mut assignments =
            text.lines().filter_map(|line| line.trim().trim_start_matches("export ").split_once('='));
        let (_, value) = assignments.rfind(|(name, _)| name.trim() == variable)?;
        let on = ["1", "true", "yes", "on"]
            .contains(&value.trim().trim_matches(['"', '\'']).to_ascii_lowercase().as_str());
        on.then(|| {
            Self::new(
                format!("The hook is switched off: {path} sets `{variable}`."),
                format!("Remove it from {path}."),
            )
        })
    }
}

/// A value in a settings file.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    pub file: &'static str,
    pub at: &'static str,
    pub test: Test,
}

#[derive(Clone, Copy, Debug)]
pub enum Test {
    Flag(bool),
    Word(&'static str),
    /// A list with an item that contains this text.
    Lists(&'static str),
    /// A list with items, none of them this one.
    Omits(&'static str),
}

impl Setting {
    pub const fn new(file: &'static str, at: &'static str, test: Test) -> Self {
        Self { file, at, test }
    }

    pub const fn flag(file: &'static str, at: &'static str, value: bool) -> Self {
        Self::new(file, at, Test::Flag(value))
    }

    pub const fn word(file: &'static str, at: &'static str, value: &'static str) -> Self {
        Self::new(file, at, Test::Word(value))
    }

    /// The first file in which the setting holds.
    pub fn found_in(&self, view: &View) -> Option<String> {
        view.paths(self.file).into_iter().find(|path| {
            view.files.document(path).pointer(self.at).is_some_and(|value| self.test.holds(value))
        })
    }

    /// The setting as a person would name it.
    pub fn describe(&self) -> String {
        let key = self.at.trim_start_matches('/').replace('/', ".").replace("~1", "/").replace("~0", "~");
        match self.test {
            Test::Flag(value) => format!("`{key}` is {value}"),
            Test::Word(value) => format!("`{key}` is \"{value}\""),
            Test::Lists(item) => format!("`{key}` names {item}"),
            Test::Omits(item) => format!("`{key}` leaves out {item}"),
        }
    }
}

impl Test {
    fn holds(self, value: &Value) -> bool {
        let items = || value.as_array().into_iter().flatten().filter_map(Value::as_str);
        match self {
            Test::Flag(flag) => value == flag,
            Test::Word(word) => value == word,
            Test::Lists(text) => items().any(|item| item.contains(text)),
            Test::Omits(name) => items().next().is_some() && items().all(|item| item != name),
        }
    }
}

/// A setting under which the agent does not run our hook.
#[derive(Clone, Copy, Debug)]
pub struct Switch {
    pub setting: Setting,
    /// Whether it reaches a hook in machine policy too.
    pub reaches_managed: bool,
    /// A setting that overrules it.
    pub unless: Option<Setting>,
}

impl Switch {
    pub const fn stops_all(setting: Setting) -> Self {
        Self { setting, reaches_managed: true, unless: None }
    }

    pub const fn stops_user_hooks(setting: Setting) -> Self {
        Self { setting, reaches_managed: false, unless: None }
    }

    pub const fn unless(self, setting: Setting) -> Self {
        Self { unless: Some(setting), ..self }
    }

    pub fn fault(&self, view: &View) -> Option<Fault> {
        if view.scope == Scope::Managed && !self.reaches_managed {
            return None;
        }
        let path = self.setting.found_in(view)?;
        if self.unless.is_some_and(|setting| setting.found_in(view).is_some()) {
            return None;
        }
        let setting = self.setting.describe();
        Some(if self.reaches_managed {
            Fault::switched_off(&setting, &path)
        } else {
            Fault::managed_only(&setting, &path)
        })
    }
}
