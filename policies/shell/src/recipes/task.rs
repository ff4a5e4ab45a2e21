//! The commands that `task` would run from a Taskfile.

use std::rc::Rc;

use serde_json::Value;

use super::{
    MOST_DEPTH, MOST_STEPS, RecipeSources, RecipeStep, Request, SourceFile, Values, fill_template,
    quoted_words, unless_secret,
};
use crate::arguments::Arguments;
use crate::syntax::UNKNOWN;

const NAMES: &[&str] = &[
    "Taskfile.yml",
    "taskfile.yml",
    "Taskfile.yaml",
    "taskfile.yaml",
    "Taskfile.dist.yml",
    "Taskfile.dist.yaml",
];
const WITH_VALUES: &str = "-d --dir -t --taskfile -o --output -C --concurrency -I --interval --sort";
const RUNS_NOTHING: &str = "-l --list -a --list-all -n --dry --summary -i --init --version -h --help";
/// No more of one table's variables are read.
const MOST_VARIABLES: usize = 200;

struct Taskfile {
    file: Rc<SourceFile>,
    yaml: Value,
    /// Where its tasks run.
    folder: String,
}

struct TaskRun<'r> {
    sources: &'r RecipeSources<'r>,
    /// The variables from the command line, which go before a Taskfile's own.
    given: Values,
    tasks_left: usize,
    steps: Vec<RecipeStep>,
}

pub(super) fn parse_yaml(text: &str, sources: &RecipeSources) -> Option<Value> {
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    serde_saphyr::from_str_with_options(text, options).inspect_err(|_| sources.mark_incomplete()).ok()
}

pub(super) fn steps(request: &Request, sources: &RecipeSources) -> Option<Vec<RecipeStep>> {
    let arguments = Arguments::read(request.words.get(1..)?, WITH_VALUES);
    if arguments.has(RUNS_NOTHING) {
        return None;
    }
    let start = if arguments.has("-g --global") { "~/" } else { arguments.value("-d --dir").unwrap_or(".") };
    let start = sources.absolute(start, request.folder);
    let file = match arguments.value("-t --taskfile") {
        Some(path) => file_at(&sources.absolute(path, &start), sources)?,
        None => sources.nearest(&start, NAMES)?,
    };
    let taskfile =
        Taskfile { yaml: parse_yaml(&file.text, sources)?, folder: file.folder().to_owned(), file };
    let mut given = Values::from([
        ("CLI_ARGS".to_owned(), quoted_words(arguments.rest).trim_start().to_owned()),
        ("ROOT_DIR".to_owned(), taskfile.folder.clone()),
        ("USER_WORKING_DIR".to_owned(), request.folder.to_owned()),
    ]);
    let mut names = Vec::new();
    for &word in &arguments.operands {
        match word.split_once('=') {
            Some((name, value)) => _ = given.insert(name.to_owned(), value.to_owned()),
            None => names.push(word),
        }
    }
    if names.is_empty() {
        names.push("default");
    }
    let mut run = TaskRun { sources, given, tasks_left: MOST_STEPS, steps: Vec::new() };
    let globals = run.globals(&taskfile, &Values::new());
    for name in names {
        run.task(&taskfile, name, &globals, 0);
    }
    Some(run.steps)
}

/// A path names a Taskfile, or the folder that holds one.
fn file_at(path: &str, sources: &RecipeSources) -> Option<Rc<SourceFile>> {
    if path.ends_with(".yml") || path.ends_with(".yaml") {
        sources.read(path)
    } else {
        sources.first_in(path, NAMES)
    }
}

/// A list's items, or the one value that stands in its place.
fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

/// Fills in `{{.NAME}}` and `{{.NAME | default "text"}}`.
fn filled(text: &str, values: &Values) -> String {
    fill_template(text, |expression| {
        let (name, default) = expression.split_once('|').unwrap_or((expression, ""));
        let value = values.get(name.trim().strip_prefix('.')?).cloned();
        if default.is_empty() {
            return value;
        }
        let default = default.trim().strip_prefix("default \"")?.strip_suffix('"')?;
        value.or(Some(default.to_owned()))
    })
}

impl TaskRun<'_> {
    fn globals(&mut self, taskfile: &Taskfile, inherited: &Values) -> Values {
        let mut values = inherited.clone();
        values.extend(self.given.clone());
        values.insert("TASKFILE_DIR".to_owned(), taskfile.file.folder().to_owned());
        self.define(taskfile, &taskfile.yaml["vars"], &mut values);
        values.extend(self.given.clone());
        values
    }

    /// Adds a table of variables to `values`, and a step for each that a command computes.
    fn define(&mut self, taskfile: &Taskfile, table: &Value, values: &mut Values) {
        for (name, definition) in table.as_object().into_iter().flatten().take(MOST_VARIABLES) {
            if let Some(command) = definition["sh"].as_str() {
                self.steps.push(RecipeStep::new(filled(command, values), &taskfile.folder, &taskfile.file));
            }
            let value = match definition {
                Value::String(text) => unless_secret(name, filled(text, values)),
                Value::Number(_) | Value::Bool(_) => definition.to_string(),
                _ => UNKNOWN.to_owned(),
            };
            values.insert(name.clone(), value);
        }
    }

    fn task(&mut self, taskfile: &Taskfile, name: &str, inherited: &Values, depth: usize) {
        if depth > MOST_DEPTH || self.tasks_left == 0 || self.steps.len() > MOST_STEPS {
            return self.sources.mark_incomplete();
        }
        self.tasks_left -= 1;
        let tasks = &taskfile.yaml["tasks"];
        let has_alias = |task: &&Value| items(&task["aliases"]).iter().any(|alias| alias == name);
        let Some(task) = tasks.get(name).or_else(|| tasks.as_object()?.values().find(has_alias)) else {
            if self.included_task(taskfile, name, inherited, depth).is_none() {
                self.sources.mark_incomplete();
            }
            return;
        };
        let mut values = inherited.clone();
        self.define(taskfile, &task["vars"], &mut values);
        let folder =
            self.sources.absolute(&filled(task["dir"].as_str().unwrap_or("."), &values), &taskfile.folder);
        let mut step = RecipeStep::new("", &folder, &taskfile.file);
        // A Taskfile may load variables from files that are never read.
        step.hides_variables = true;
        let environment = [&taskfile.yaml["env"], &task["env"]].into_iter().filter_map(Value::as_object);
        for (name, value) in environment.flatten().take(MOST_DEPTH) {
            step.variables.push((name.clone(), filled(value.as_str().unwrap_or(UNKNOWN), &values)));
        }
        for dependency in items(&task["deps"]) {
            self.call(taskfile, dependency, &values, depth);
        }
        let lists = ["preconditions", "status", "cmds", "cmd"].map(|key| items(&task[key]));
        let commands = if task.is_object() { lists.concat() } else { items(task).to_vec() };
        for command in commands.iter().take(MOST_STEPS + 1) {
            let command = command.get("defer").unwrap_or(command);
            match command.as_str().or(command["cmd"].as_str()).or(command["sh"].as_str()) {
                Some(text) => self.steps.push(RecipeStep { text: filled(text, &values), ..step.clone() }),
                None => self.call(taskfile, command, &values, depth),
            }
        }
    }

    /// Runs the task that a name, or `{task: NAME, vars: …}`, calls.
    fn call(&mut self, taskfile: &Taskfile, call: &Value, values: &Values, depth: usize) {
        if let Some(name) = call.as_str().or(call["task"].as_str())
            && self.tasks_left > 0
        {
            let mut values = values.clone();
            self.define(taskfile, &call["vars"], &mut values);
            self.task(taskfile, &filled(name, &values), &values, depth + 1);
        }
    }

    /// Runs `namespace:name` from the Taskfile that is included under that namespace.
    fn included_task(
        &mut self,
        taskfile: &Taskfile,
        name: &str,
        values: &Values,
        depth: usize,
    ) -> Option<()> {
        let (namespace, name) = name.split_once(':').unwrap_or((name, "default"));
        let include = taskfile.yaml["includes"].get(namespace)?;
        let beside = |path: &str| self.sources.absolute(&filled(path, values), taskfile.file.folder());
        let file = file_at(&beside(include.as_str().or(include["taskfile"].as_str())?), self.sources)?;
        let folder = include["dir"].as_str().map_or(taskfile.folder.clone(), beside);
        let included = Taskfile { yaml: parse_yaml(&file.text, self.sources)?, folder, file };
        let mut values = values.clone();
        self.define(taskfile, &include["vars"], &mut values);
        let values = self.globals(&included, &values);
        self.task(&included, name, &values, depth + 1);
        Some(())
    }
}
