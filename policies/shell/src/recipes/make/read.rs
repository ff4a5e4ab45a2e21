//! Reads a makefile's lines: assignments, rules, conditions and includes.

use std::rc::Rc;

use super::expand::{Locals, find_outside_brackets};
use super::{MOST_DEPTH, Makefile, Rule, SourceFile};
use crate::syntax::UNKNOWN;

/// Whether the lines in a branch of a condition count.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Taken {
    No,
    /// The condition depends on something unknown, so every branch is read.
    Perhaps,
    Yes,
}

struct Condition {
    /// For the present branch, with the conditions around it.
    taken: Taken,
    /// The most that holds of any branch so far.
    earlier: Taken,
}

/// The lines, with those that a backslash continues as one.
fn logical_lines(text: &str) -> impl Iterator<Item = &str> {
    let mut previous = ' ';
    text.split(move |c| std::mem::replace(&mut previous, c) != '\\' && c == '\n')
}

fn first_word(line: &str) -> (&str, &str) {
    let (word, rest) = line.split_at(line.find([' ', '\t', '(']).unwrap_or(line.len()));
    (word, rest.trim())
}

/// Splits `NAME := value` into the name, the operator without its `=`, and the value.
fn assignment(line: &str) -> Option<(&str, &str, &str)> {
    let (left, value) = line.split_at(find_outside_brackets(line, '=')?);
    let name = left.trim_end_matches([':', '?', '+', '!']);
    find_outside_brackets(name, ':').is_none().then(|| (name.trim(), &left[name.len()..], value[1..].trim()))
}

impl Makefile<'_> {
    pub(super) fn read(&mut self, file: &Rc<SourceFile>, depth: usize) {
        let mut conditions: Vec<Condition> = Vec::new();
        let mut open_rule: Option<usize> = None;
        let mut lines = logical_lines(&file.text);
        while let Some(line) = lines.next() {
            let taken = conditions.last().map_or(Taken::Yes, |condition| condition.taken);
            if let (Some(command), Some(rule)) = (line.strip_prefix('\t'), open_rule) {
                if taken != Taken::No {
                    self.rules[rule].recipe.push(command.replace("\\\n\t", "\\\n"));
                }
                continue;
            }
            let joined = line.replace("\\\n", " ");
            let line = joined[..find_outside_brackets(&joined, '#').unwrap_or(joined.len())].trim();
            let (word, rest) = first_word(line);
            match word {
                "" if rest.is_empty() => {}
                "ifeq" | "ifneq" | "ifdef" | "ifndef" => {
                    let own = if taken == Taken::No { Taken::No } else { self.holds(line) };
                    let taken = if own < taken { own } else { taken };
                    conditions.push(Condition { taken, earlier: own });
                }
                "else" => self.next_branch(&mut conditions, rest),
                "endif" => _ = conditions.pop(),
                "define" => {
                    let body: Vec<&str> = lines.by_ref().take_while(|line| line.trim() != "endef").collect();
                    if taken != Taken::No {
                        self.variables.assign(rest.trim_end_matches([' ', ':', '=']), "", &body.join("\n"));
                    }
                }
                _ if taken == Taken::No => {}
                "include" | "-include" | "sinclude" => self.include(rest, depth),
                _ => open_rule = self.statement(line, taken, file),
            }
            self.add_shell_calls(file);
        }
    }

    fn next_branch(&mut self, conditions: &mut Vec<Condition>, test: &str) {
        let Some(Condition { earlier, .. }) = conditions.pop() else { return };
        let outer = conditions.last().map_or(Taken::Yes, |condition| condition.taken);
        let own = if test.is_empty() { Taken::Yes } else { self.holds(test) };
        let taken = match (earlier, own, outer) {
            (Taken::Yes, _, _) | (_, Taken::No, _) | (_, _, Taken::No) => Taken::No,
            (Taken::No, Taken::Yes, Taken::Yes) => Taken::Yes,
            _ => Taken::Perhaps,
        };
        conditions.push(Condition { taken, earlier: if own > earlier { own } else { earlier } });
    }

    fn holds(&mut self, test: &str) -> Taken {
        let (word, rest) = first_word(test);
        self.variables.note_test(rest);
        let known = |text: &str| {
            let value = self.variables.expand(text.trim(), &Locals::new());
            (!value.contains('$') && !text.contains("wildcard")).then_some(value)
        };
        let is_true = if word.ends_with("def") {
            known(&format!("$({rest})")).map(|value| !value.is_empty())
        } else {
            let pair = rest.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
            pair.and_then(|pair| {
                let (left, right) = pair.split_at(find_outside_brackets(pair, ',')?);
                Some(known(left)? == known(&right[1..])?)
            })
        };
        match is_true {
            None => Taken::Perhaps,
            Some(is_true) if is_true != word.starts_with("ifn") => Taken::Yes,
            Some(_) => Taken::No,
        }
    }

    fn include(&mut self, names: &str, depth: usize) {
        for name in self.variables.expand(names, &Locals::new()).split_whitespace().take(MOST_DEPTH) {
            let path = self.sources.absolute(name, self.folder);
            // A compiler's lists of headers are many, and hold no recipes.
            if name.ends_with(".d") || name.ends_with(".Po") {
                continue;
            }
            let included = match name.contains('*') {
                true => self.sources.resolver.matches(&path, crate::wildcards::Matching::PLAIN),
                false => Vec::new(),
            };
            let mut paths: Vec<String> = included.into_iter().map(|one| one.path).take(MOST_DEPTH).collect();
            if !name.contains('*') {
                paths.push(path);
            }
            for path in paths {
                match self.sources.read(&path) {
                    Some(file) if depth < MOST_DEPTH / 4 => self.read(&file, depth + 1),
                    Some(_) => self.sources.mark_incomplete(),
                    None => self.variables.note_unseen(),
                }
            }
        }
    }

    /// Reads an assignment or a rule, and gives the place of the rule.
    fn statement(&mut self, mut line: &str, taken: Taken, file: &Rc<SourceFile>) -> Option<usize> {
        let mut is_exported = false;
        while let (word @ ("export" | "override" | "private"), rest) = first_word(line)
            && !rest.starts_with([':', '='])
        {
            is_exported |= word == "export";
            line = rest;
        }
        if let Some((name, operator, value)) = assignment(line) {
            let name = self.variables.expand(name, &Locals::new());
            // Where it is not known which branch holds, an empty value must not pass for the only one.
            if taken == Taken::Yes || !value.is_empty() {
                self.variables.assign(&name, operator, value);
            } else if self.variables.value(&name).is_none() {
                self.variables.note_test(&name);
            }
            if is_exported {
                self.variables.export(&name);
            }
            return None;
        }
        let Some(colon) = find_outside_brackets(line, ':') else {
            for name in self.variables.expand(line, &Locals::new()).split_whitespace() {
                if is_exported {
                    self.variables.export(name);
                }
            }
            return None;
        };
        self.rule(&line[..colon], line[colon..].trim_start_matches(':'), file)
    }

    fn rule(&mut self, targets: &str, rest: &str, file: &Rc<SourceFile>) -> Option<usize> {
        let targets = self.variables.expand(targets, &Locals::new());
        let (prerequisites, command) = rest.split_at(find_outside_brackets(rest, ';').unwrap_or(rest.len()));
        if let Some((name, _, value)) = assignment(prerequisites) {
            let (modifier, name) = name.rsplit_once(' ').unwrap_or(("", name));
            if modifier == "export" {
                self.variables.export(name);
            }
            for target in targets.split_whitespace().take(MOST_DEPTH) {
                let assignments = self.target_variables.entry(target.to_owned()).or_default();
                assignments.push((name.to_owned(), value.to_owned()));
            }
            return None;
        }
        let prerequisites = self.variables.expand(prerequisites, &Locals::new());
        // In `targets: pattern: prerequisites`, each target has prerequisites of its own.
        let prerequisites = if prerequisites.contains("%.") && prerequisites.contains(": ") {
            UNKNOWN
        } else {
            &prerequisites
        };
        let place = self.rules.len();
        self.rules.push(Rule {
            prerequisites: prerequisites
                .split_whitespace()
                .filter(|name| *name != "|")
                .map(str::to_owned)
                .collect(),
            recipe: command.strip_prefix(';').map(str::to_owned).into_iter().collect(),
            file: file.clone(),
        });
        for target in targets.split_whitespace() {
            if target.contains('%') {
                self.patterns.push((target.to_owned(), place));
                continue;
            }
            self.targets.entry(target.to_owned()).or_default().push(place);
            if !target.starts_with('.') || target.contains('/') {
                self.first_target.get_or_insert_with(|| target.to_owned());
            }
        }
        Some(place)
    }
}
