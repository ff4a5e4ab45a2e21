//! Walks the scripts and recipes that look-ups find, as more commands under the one that runs them.
//!
//! They have limits of their own. Whatever goes wrong in them leaves the call's own text judged in full.

use std::cell::Cell;
use std::rc::Rc;

use hookward_events::secrets;

use super::budget::{WalkBudget, list_weight};
use super::call::ExpandedCommand;
use super::flow::{Flow, Value};
use super::{Scope, Walker};
use crate::paths::base_name;
use crate::recipes::{RecipeStep, SourceFile};
use crate::syntax::{ParseLimits, UNKNOWN};
use crate::text::Text;
use crate::{Command, Dialect, Found, Wrapper};

/// Every rule is tried on every command, so this bounds what scripts add to a call's time.
const MOST_COMMANDS: usize = 1000;
const MOST_DEPTH: usize = 8;
/// For all the files that one call reads, counted each time that one is used.
const MOST_FILE_BYTES: usize = 1 << 20;
/// For all the text that is walked. A longer script is most often generated, as `configure` is.
const MOST_SCRIPT_BYTES: usize = 64 << 10;
const LONGEST_QUOTED_COMMAND: usize = 200;

pub(super) struct Scripts {
    /// The scripts being walked, outermost first.
    stack: Vec<Rc<ScriptOrigin>>,
    /// The scripts' limits while the line is walked, and the line's while a script is.
    waiting: WalkLimits,
    commands_left: usize,
    script_bytes_left: usize,
    pub file_bytes_left: Cell<usize>,
}

struct WalkLimits {
    budget: WalkBudget,
    allowance: ParseLimits,
    too_deep: bool,
    syntax_error: Option<String>,
    past_limit: Option<String>,
}

/// A script that is being walked, or that has defined a function.
pub(super) struct ScriptOrigin {
    file: Rc<SourceFile>,
    text: String,
    /// The words that it was given.
    pub arguments: Vec<Value>,
}

impl Default for Scripts {
    fn default() -> Self {
        let waiting = WalkLimits {
            budget: WalkBudget::for_line(0),
            allowance: ParseLimits::default(),
            too_deep: false,
            syntax_error: None,
            past_limit: None,
        };
        Self {
            stack: Vec::new(),
            waiting,
            commands_left: MOST_COMMANDS,
            script_bytes_left: MOST_SCRIPT_BYTES,
            file_bytes_left: Cell::new(MOST_FILE_BYTES),
        }
    }
}

impl Scripts {
    /// The script being walked. `None` in the call's own text.
    pub fn current(&self) -> Option<&Rc<ScriptOrigin>> {
        self.stack.last()
    }

    pub fn file(&self) -> Option<Rc<SourceFile>> {
        self.current().map(|origin| origin.file.clone())
    }

    pub fn is_too_deep(&self) -> bool {
        self.waiting.too_deep
    }

    /// Whether there is room for one more command.
    pub fn admits_command(&mut self) -> bool {
        let is_admitted = self.stack.is_empty() || self.commands_left > 0;
        if !self.stack.is_empty() {
            self.commands_left = self.commands_left.saturating_sub(1);
        }
        is_admitted
    }
}

impl Walker<'_> {
    /// Walks the steps of the command at `slot`, and gives the origins of their output.
    pub(super) fn run_steps(&mut self, steps: Vec<RecipeStep>, call: &ExpandedCommand, slot: usize) -> Flow {
        let mut output = Flow::default();
        let Some(launcher) = self.commands.get(slot) else { return output };
        let is_sourced = is_sourced(&launcher.program);
        if steps.is_empty() {
            self.unset.is_ruled_out |= is_sourced;
            return output;
        }
        let Command { name, executable, argv, .. } = launcher;
        let wrapper = Wrapper { name: name.clone(), executable: executable.clone(), argv: argv.clone() };
        for step in steps {
            let arguments = match step.first_argument {
                Some(first) => call.values.get(first..).unwrap_or_default().to_vec(),
                None => step.arguments.iter().map(|text| value_of_text(text)).collect(),
            };
            let origin =
                Rc::new(ScriptOrigin { file: step.file.clone(), text: step.text.clone(), arguments });
            if !self.admits_script(&origin) {
                self.complete = false;
                self.unset.is_ruled_out |= is_sourced;
                continue;
            }
            let printed = self.within(origin.clone(), slot, |walker| {
                let mut scope =
                    Scope { grammar: step.grammar, pipeline: 0, partial: true, ..walker.copy(call.scope) };
                scope.guessed = false;
                scope.bytes += list_weight(&wrapper.argv);
                scope.wrappers.push(wrapper.clone());
                let walk = |walker: &mut Self| walker.step(&step, &origin.arguments, &scope, call.stdin);
                if is_sourced { walker.sourced(walk) } else { walker.in_new_shell(walk) }
            });
            output.merge(&printed);
        }
        output
    }

    fn admits_script(&mut self, origin: &ScriptOrigin) -> bool {
        let is_same = |running: &Rc<ScriptOrigin>| {
            let arguments = running.arguments.iter().map(Value::as_str);
            running.file.path == origin.file.path
                && running.text == origin.text
                && arguments.eq(origin.arguments.iter().map(Value::as_str))
        };
        let scripts = &mut self.scripts;
        let is_admitted = scripts.commands_left > 0
            && origin.text.len() <= scripts.script_bytes_left
            && scripts.stack.len() < MOST_DEPTH
            && !scripts.stack.iter().any(is_same);
        if is_admitted {
            scripts.script_bytes_left -= origin.text.len();
        }
        is_admitted
    }

    /// Walks text from `origin`, to which the command at `slot` leads, under the limits for scripts.
    pub(super) fn within(
        &mut self,
        origin: Rc<ScriptOrigin>,
        slot: usize,
        walk: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        let first = self.commands.len();
        let is_outermost = self.scripts.stack.is_empty();
        let file = base_name(&origin.file.path).to_owned();
        if is_outermost {
            self.swap_limits();
        }
        self.scripts.stack.push(origin);
        let output = walk(self);
        self.scripts.stack.pop();
        for command in self.commands.iter_mut().skip(first) {
            command.found.get_or_insert_with(|| Found { by: String::new(), file: file.clone() });
        }
        if is_outermost {
            self.complete &= self.limit_problem().is_none() && self.syntax_error.is_none();
            self.swap_limits();
            let mut by = self.commands.get(slot).map(|launcher| launcher.argv.join(" ")).unwrap_or_default();
            // A secret is masked before the text is cut, since half of one may not be recognised.
            by = secrets::scrub(&by).into_owned();
            by.truncate(by.floor_char_boundary(LONGEST_QUOTED_COMMAND));
            for found in self.commands.iter_mut().skip(first).filter_map(|command| command.found.as_mut()) {
                found.by.clone_from(&by);
            }
        }
        output
    }

    fn swap_limits(&mut self) {
        let waiting = &mut self.scripts.waiting;
        std::mem::swap(&mut self.budget, &mut waiting.budget);
        std::mem::swap(&mut self.allowance, &mut waiting.allowance);
        std::mem::swap(&mut self.too_deep, &mut waiting.too_deep);
        std::mem::swap(&mut self.syntax_error, &mut waiting.syntax_error);
        std::mem::swap(&mut self.past_limit, &mut waiting.past_limit);
    }

    fn step(&mut self, step: &RecipeStep, arguments: &[Value], scope: &Scope, stdin: &Flow) -> Flow {
        self.cwd.clone_from(&step.folder);
        self.unset.is_ruled_out |= step.hides_variables;
        for (name, text) in &step.variables {
            let value = match secrets::in_value(name, text) {
                Some(_) => Value::unknown(UNKNOWN),
                None => value_of_text(&secrets::scrub(text)),
            };
            self.variables.set(name, value);
        }
        let outer = self.parameters();
        // A sourced file without arguments of its own sees its caller's.
        let has_own =
            !arguments.is_empty() || !scope.wrappers.last().is_some_and(|last| is_sourced(&last.name));
        if has_own {
            self.set_parameters(arguments);
        }
        if scope.dialect() == Dialect::Cmd {
            for (index, argument) in arguments.iter().take(9).enumerate() {
                self.variables.set(&format!("%{}", index + 1), argument.clone());
            }
        }
        // A message may quote a command that was found, so the secrets in it go before it is read.
        let text = Text::from(secrets::scrub(&step.text.replace("\r\n", "\n")).into_owned());
        let output = self.script(&text, scope, stdin);
        if has_own {
            self.set_parameters(&outer);
        }
        output
    }

    /// Walks a script that shares only variables with its caller, and changes none of them.
    fn in_new_shell(&mut self, walk: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let functions = std::mem::take(&mut self.functions);
        let calling = std::mem::take(&mut self.calling);
        let previous_folders = std::mem::take(&mut self.previous_folders);
        let is_ruled_out = self.unset.is_ruled_out;
        let output = self.isolated(walk);
        self.functions = functions;
        self.calling = calling;
        self.previous_folders = previous_folders;
        self.unset.is_ruled_out = is_ruled_out;
        output
    }

    /// Walks a script in its caller's shell. Every branch of it is taken, so what it leaves behind is uncertain: it
    /// may add to what the call's own text has defined, but change none of that.
    fn sourced(&mut self, walk: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let mark = self.variables.mark();
        if self.scripts.stack.len() > 1 {
            let own_path = self.variables.get("BASH_SOURCE").cloned();
            let output = walk(self);
            self.variables.set("BASH_SOURCE", own_path.unwrap_or_else(|| Value::unknown(UNKNOWN)));
            return output;
        }
        let functions = self.functions.clone();
        let cwd = self.cwd.clone();
        let previous_folders = std::mem::take(&mut self.previous_folders);
        let output = walk(self);
        let assigned = self.variables.set_since(mark);
        self.variables.restore(mark);
        self.functions.extend(functions);
        self.cwd = cwd;
        self.previous_folders = previous_folders;
        for (name, value) in assigned {
            if name.starts_with(char::is_alphabetic) && self.variable(&name, Dialect::Posix).is_none() {
                self.variables
                    .set(&name, if value.text.is_empty() { Value::unknown(UNKNOWN) } else { value });
            }
        }
        output
    }
}

pub(super) fn is_sourced(program: &str) -> bool {
    matches!(program, "source" | ".")
}

fn value_of_text(text: &str) -> Value {
    Value { unknown: text.contains('$'), ..Value::known(text) }
}
