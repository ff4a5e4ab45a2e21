//! The recipes that make would run for its goals. Every prerequisite counts, however new its file is.

mod expand;
mod read;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use expand::{Locals, MakeVariables};

use super::{MOST_DEPTH, MOST_STEPS, RecipeSources, RecipeStep, Request, SourceFile};
use crate::arguments::Arguments;

const WITH_VALUES: &str =
    "-C --directory -f --file --makefile -I --include-dir -o --old-file -W --what-if --eval -E";
const NAMES: &[&str] = &["GNUmakefile", "makefile", "Makefile"];
/// How many targets are visited for one command.
const MOST_TARGETS: usize = 2000;

struct Rule {
    prerequisites: Vec<String>,
    /// As written, since make expands a recipe only when it runs it.
    recipe: Vec<String>,
    file: Rc<SourceFile>,
}

struct Makefile<'m> {
    sources: &'m RecipeSources<'m>,
    folder: &'m str,
    variables: MakeVariables<'m>,
    rules: Vec<Rule>,
    /// The places in `rules` of each target's rules.
    targets: HashMap<String, Vec<usize>>,
    /// The same for the targets with a `%`.
    patterns: Vec<(String, usize)>,
    /// The assignments that hold only for one target and its prerequisites.
    target_variables: HashMap<String, Vec<(String, String)>>,
    first_target: Option<String>,
    visited: HashSet<String>,
    steps: Vec<RecipeStep>,
}

pub(super) fn steps(request: &Request, sources: &RecipeSources) -> Option<Vec<RecipeStep>> {
    let arguments = Arguments::read(request.words.get(1..)?, WITH_VALUES);
    if arguments.has("-v --version -h --help") {
        return None;
    }
    let mut makefile = Makefile {
        sources,
        folder: request.folder,
        variables: MakeVariables::new(request),
        rules: Vec::new(),
        targets: HashMap::new(),
        patterns: Vec::new(),
        target_variables: HashMap::new(),
        first_target: None,
        visited: HashSet::new(),
        steps: Vec::new(),
    };
    let mut goals = Vec::new();
    for &word in arguments.operands.iter().chain(arguments.rest) {
        match word.split_once('=') {
            Some((name, value)) => makefile.variables.fix(name.trim_end_matches(':'), value),
            // The number after `-j` or `-l`.
            None if word.parse::<f32>().is_ok() => {}
            None => goals.push(word.to_owned()),
        }
    }
    makefile.variables.fix("MAKECMDGOALS", &goals.join(" "));
    let named: Vec<&str> = arguments.values("-f --file --makefile").collect();
    if named.is_empty() {
        makefile.read(&sources.first_in(request.folder, NAMES)?, 0);
    }
    for file in named.iter().filter_map(|name| sources.read(&sources.absolute(name, request.folder))) {
        makefile.read(&file, 0);
    }
    if goals.is_empty() {
        goals.extend(makefile.variables.value(".DEFAULT_GOAL").or(makefile.first_target.clone()));
    }
    // A dry run still runs each `$(shell …)` that it reads.
    if !arguments.has("-n --dry-run --just-print --recon -q --question -t --touch") {
        for goal in goals {
            makefile.make(&goal, &Locals::new(), 0);
        }
    }
    if makefile.variables.is_exhausted() {
        sources.mark_incomplete();
    }
    Some(makefile.steps)
}

/// What `%` stands for, if `pattern` matches `word`.
fn stem<'w>(pattern: &str, word: &'w str) -> Option<&'w str> {
    let (prefix, suffix) = pattern.split_once('%')?;
    word.strip_prefix(prefix)?.strip_suffix(suffix)
}

impl Makefile<'_> {
    fn make(&mut self, target: &str, inherited: &Locals, depth: usize) {
        let is_past_limit =
            depth > MOST_DEPTH || self.visited.len() > MOST_TARGETS || self.steps.len() > MOST_STEPS;
        if is_past_limit || target.contains('$') {
            return self.sources.mark_incomplete();
        }
        if !self.visited.insert(target.to_owned()) {
            return;
        }
        let mut locals = inherited.clone();
        for (name, value) in self.target_variables.get(target).into_iter().flatten().take(MOST_DEPTH) {
            locals.insert(name.clone(), self.variables.expand(value, &locals));
        }
        let mut rules = self.targets.get(target).cloned().unwrap_or_default();
        let mut own_stem = "";
        if rules.iter().all(|&rule| self.rules[rule].recipe.is_empty())
            && let Some((found, rule)) = self.pattern_rule(target, depth)
        {
            own_stem = found;
            rules.insert(0, rule);
        }
        let prerequisites = rules.iter().flat_map(|&rule| &self.rules[rule].prerequisites);
        let prerequisites: Vec<String> = prerequisites.map(|name| name.replacen('%', own_stem, 1)).collect();
        for prerequisite in &prerequisites {
            self.make(prerequisite, &locals, depth + 1);
        }
        locals.insert("@".to_owned(), target.to_owned());
        locals.insert("*".to_owned(), own_stem.to_owned());
        locals.insert("<".to_owned(), prerequisites.first().cloned().unwrap_or_default());
        locals.insert("^".to_owned(), prerequisites.join(" "));
        for rule in rules {
            self.run(rule, &locals);
        }
    }

    /// The rule with the shortest stem. One that matches anything is only for a goal, or it would match every source.
    fn pattern_rule<'t>(&self, target: &'t str, depth: usize) -> Option<(&'t str, usize)> {
        let usable =
            self.patterns.iter().take(MOST_STEPS).filter(|(pattern, _)| depth == 0 || pattern != "%");
        let matching = usable.filter_map(|(pattern, rule)| Some((stem(pattern, target)?, *rule)));
        matching.filter(|(_, rule)| !self.rules[*rule].recipe.is_empty()).min_by_key(|(stem, _)| stem.len())
    }

    fn run(&mut self, rule: usize, locals: &Locals) {
        let file = self.rules[rule].file.clone();
        let mut lines = Vec::new();
        for written in &self.rules[rule].recipe {
            // A variable may hold several lines, each with its own `@` or `-`.
            let expanded = self.variables.expand_command(written, locals).replace("\\\n", "");
            lines.extend(
                expanded.lines().map(|line| line.trim_start_matches(['@', '-', '+', ' ', '\t']).to_owned()),
            );
        }
        self.add_shell_calls(&file);
        if self.targets.contains_key(".ONESHELL") {
            lines = vec![lines.join("\n")];
        }
        lines.retain(|line| !line.is_empty());
        let variables = if lines.is_empty() { Vec::new() } else { self.variables.exported(locals) };
        for line in lines.into_iter().take(MOST_STEPS + 1) {
            let mut step = RecipeStep::new(line, self.folder, &file);
            step.variables.clone_from(&variables);
            step.hides_variables = !self.variables.are_all_seen();
            self.steps.push(step);
        }
    }

    /// Adds a step for each `$(shell …)` that has been expanded since the last call.
    fn add_shell_calls(&mut self, file: &Rc<SourceFile>) {
        for text in self.variables.take_shell_calls() {
            self.steps.push(RecipeStep { hides_variables: true, ..RecipeStep::new(text, self.folder, file) });
        }
    }
}
