//! The recipes that `just` would run.

mod read;

use std::collections::HashSet;

use read::{JustRecipe, Justfile, split_words};

use super::script::grammar_of_first_line;
use super::{
    MOST_DEPTH, MOST_STEPS, RecipeSources, RecipeStep, Request, Values, fill_template, unless_secret,
};
use crate::arguments::Arguments;
use crate::syntax::UNKNOWN;

const NAMES: &[&str] = &["justfile", "Justfile", ".justfile", "JUSTFILE"];
const WITH_VALUES: &str =
    "-f --justfile -d --working-directory --shell --shell-arg --color -E --dotenv-path --dotenv-filename";
const RUNS_NOTHING: &str = "-l --list -n --dry-run -s --show --summary --dump --evaluate --variables --fmt --init \
    -e --edit -V --version -h --help --groups";
const LONGEST_VALUE: usize = 4096;

struct JustRun<'r> {
    sources: &'r RecipeSources<'r>,
    justfile: &'r Justfile,
    /// Where `just` was started.
    started_in: &'r str,
    folder: String,
    globals: Values,
    visited: HashSet<(String, Vec<String>)>,
    steps: Vec<RecipeStep>,
}

pub(super) fn steps(request: &Request, sources: &RecipeSources) -> Option<Vec<RecipeStep>> {
    let is_recipe = |operands: &[&str]| operands.last().is_some_and(|word| !word.contains('='));
    let arguments = Arguments::read_until(request.words.get(1..)?, WITH_VALUES, is_recipe);
    if arguments.has(RUNS_NOTHING) {
        return None;
    }
    let file = match arguments.value("-f --justfile") {
        Some(path) => sources.read(&sources.absolute(path, request.folder))?,
        None => sources.nearest(request.folder, NAMES)?,
    };
    let mut justfile = Justfile::default();
    justfile.read(&file, sources, 0);
    let folder = match arguments.value("-d --working-directory") {
        Some(folder) => sources.absolute(folder, request.folder),
        None => sources.absolute(justfile.folder.as_deref().unwrap_or("."), file.folder()),
    };
    let overrides = arguments.operands.iter().filter_map(|word| word.split_once('='));
    let mut run = JustRun {
        sources,
        justfile: &justfile,
        started_in: request.folder,
        folder,
        globals: overrides.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
        visited: HashSet::new(),
        steps: Vec::new(),
    };
    for (name, expression) in &justfile.variables {
        if !run.globals.contains_key(name) {
            if let Some(command) = expression.strip_prefix('`').and_then(|rest| rest.strip_suffix('`')) {
                run.steps.push(RecipeStep::new(command, &run.folder, &file));
            }
            let value = unless_secret(name, run.evaluate(expression, &Values::new()));
            run.globals.insert(name.clone(), value);
        }
    }
    let named = arguments.operands.iter().filter(|word| !word.contains('=')).chain(arguments.rest);
    let words: Vec<String> = named.map(|&word| word.to_owned()).collect();
    if words.is_empty() {
        run.recipe(justfile.default_recipe()?, &[], 0);
    }
    // Each recipe takes as many of the words after its name as it has parameters.
    let mut rest = words.as_slice();
    while let Some((name, after)) = rest.split_first() {
        let Some(recipe) = justfile.recipe(name) else {
            sources.mark_incomplete();
            break;
        };
        let takes_all = recipe.parameters.last().is_some_and(|last| last.starts_with(['+', '*']));
        let count = if takes_all { after.len() } else { recipe.parameters.len().min(after.len()) };
        run.recipe(recipe, &after[..count], 0);
        rest = &after[count..];
    }
    Some(run.steps)
}

impl JustRun<'_> {
    fn recipe(&mut self, recipe: &JustRecipe, given: &[String], depth: usize) {
        if depth > MOST_DEPTH || self.steps.len() > MOST_STEPS || self.visited.len() > MOST_STEPS {
            return self.sources.mark_incomplete();
        }
        if !self.visited.insert((recipe.name.clone(), given.to_vec())) {
            return;
        }
        let mut locals = Values::new();
        let mut exported = self.justfile.exported.clone();
        for (index, parameter) in recipe.parameters.iter().enumerate() {
            let (marked, default) = parameter.split_once('=').unwrap_or((parameter, "''"));
            let name = marked.trim_start_matches(['+', '*', '$']);
            let value = match given.get(index..) {
                Some(rest @ [_, ..]) if marked.starts_with(['+', '*']) => rest.join(" "),
                Some([own, ..]) => own.clone(),
                // Without a value that it needs, the recipe does not run.
                _ if marked == parameter && !marked.starts_with('*') => return,
                _ => self.evaluate(default, &locals),
            };
            if marked.contains('$') || self.justfile.exports_all {
                exported.push(name.to_owned());
            }
            locals.insert(name.to_owned(), value);
        }
        let mut dependencies = recipe.dependencies.split(|word| word == "&&");
        self.dependencies(dependencies.next().unwrap_or_default(), &locals, depth);
        self.body(recipe, given, &locals, &exported);
        self.dependencies(dependencies.next().unwrap_or_default(), &locals, depth);
    }

    /// Each is a name, or `(name argument…)`.
    fn dependencies(&mut self, dependencies: &[String], locals: &Values, depth: usize) {
        for dependency in dependencies {
            let words = split_words(without_brackets(dependency), ' ');
            let Some((name, given)) = words.split_first() else { continue };
            let given: Vec<String> = given.iter().map(|word| self.evaluate(word, locals)).collect();
            match self.justfile.recipe(name) {
                Some(recipe) => self.recipe(recipe, &given, depth + 1),
                None => self.sources.mark_incomplete(),
            }
        }
    }

    fn body(&mut self, recipe: &JustRecipe, given: &[String], locals: &Values, exported: &[String]) {
        let text = fill_template(&recipe.body, |expression| Some(self.evaluate(expression, locals)));
        let folder = match &recipe.folder {
            Some(folder) => self.sources.absolute(folder, &self.folder),
            None if recipe.stays_in_folder => self.started_in.to_owned(),
            None => self.folder.clone(),
        };
        let mut step = RecipeStep::new("", &folder, &recipe.file);
        let value =
            |name: &String| Some((name.clone(), locals.get(name).or(self.globals.get(name))?.clone()));
        step.variables = exported.iter().take(MOST_DEPTH).filter_map(value).collect();
        step.arguments = given.to_vec();
        // just starts its shell with `-u`.
        step.hides_variables = true;
        if text.starts_with("#!") || recipe.is_script {
            if let Some(grammar) = grammar_of_first_line(text.lines().next().unwrap_or_default()) {
                self.steps.push(RecipeStep { text, grammar, ..step });
            }
        } else if let Some(grammar) = self.justfile.grammar() {
            for line in text.replace("\\\n", "").lines().take(MOST_STEPS + 1) {
                let text = line.trim_start_matches(['@', '-', ' ', '\t']).to_owned();
                self.steps.push(RecipeStep { text, grammar, ..step.clone() });
            }
        }
    }

    /// Strings, variables and a few functions, joined by `+` or `/`. Anything else is unknown.
    fn evaluate(&self, expression: &str, locals: &Values) -> String {
        let mut value = String::new();
        for word in split_words(without_brackets(expression), ' ') {
            let known = match word {
                "+" => Some(""),
                "/" => Some("/"),
                "justfile_directory()" | "justfile_dir()" | "source_directory()" => {
                    Some(self.folder.as_str())
                }
                "invocation_directory()" => Some(self.started_in),
                "home_directory()" | "home_dir()" => Some(self.sources.paths.home.as_str()),
                "just_executable()" => Some("just"),
                _ if word.starts_with(['"', '\'']) => word.get(1..word.len() - 1),
                _ => locals.get(word).or(self.globals.get(word)).map(String::as_str),
            };
            match known {
                Some(text) if value.len() + text.len() <= LONGEST_VALUE => value.push_str(text),
                _ => return UNKNOWN.to_owned(),
            }
        }
        value
    }
}

fn without_brackets(text: &str) -> &str {
    text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or(text)
}
