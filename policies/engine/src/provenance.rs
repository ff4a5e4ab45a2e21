//! Says where the look-ups found an action that the call's own text does not show.

use hookward_events::text;
use hookward_shell::{Analysis, Command, Effects};

use crate::budget::Budget;
use crate::expr::{Condition, Facts};

const MOST_COMMAND_CHARS: usize = 120;
const MOST_SENTENCE_CHARS: usize = 400;

/// One sentence on the script, link or wildcard that makes `condition` true.
pub(crate) fn describe(condition: &Condition, facts: &Facts, text_alone: &Analysis) -> Option<String> {
    let commands = &facts.analysis.commands;
    let witnesses = condition.witnesses(facts, Budget::new(facts).each);
    let is_news = |text: &&String| has(&facts.analysis.effects, text) && !has(&text_alone.effects, text);
    let effect = witnesses.texts.iter().find(is_news);
    let matched = witnesses.commands.iter().filter_map(|position| commands.get(*position));
    let causes = commands.iter().filter(|command| effect.is_some_and(|effect| has(&command.effects, effect)));
    let command = matched.chain(causes).find(|command| command.found.is_some());
    if let Some(command) = command
        && let Some(found) = &command.found
    {
        return Some(format!("`{}` runs `{}` ({}).", shown(&found.by), shown(&line_of(command)), found.file));
    }
    let path = effect?;
    let Effects { reads, writes, deletes, searched_files, .. } = &facts.analysis.effects;
    if [reads, writes, deletes].iter().any(|paths| paths.contains(path)) {
        return Some(format!("A link or wildcard in the call leads to {path}."));
    }
    searched_files.contains(path).then(|| format!("The search would read {path}."))
}

/// Adds a sentence that holds others' text to a message.
pub(crate) fn append(message: &mut String, sentence: &str) {
    if !message.ends_with(['.', '!', '?']) {
        message.push('.');
    }
    message.push(' ');
    message.push_str(&text::printable(&shortened(sentence, MOST_SENTENCE_CHARS)));
}

fn has(effects: &Effects, text: &String) -> bool {
    effects.lists().iter().any(|(_, list)| list.contains(text))
}

fn line_of(command: &Command) -> String {
    let mut words: Vec<_> = command.arguments.iter().map(|argument| argument.source.clone()).collect();
    for redirect in &command.redirects {
        let sign = match redirect.op {
            hookward_shell::RedirectOp::Read => "<",
            hookward_shell::RedirectOp::Write => ">",
            hookward_shell::RedirectOp::Append => ">>",
            _ => continue,
        };
        words.push(format!("{sign} {}", redirect.target_source));
    }
    words.join(" ")
}

/// A script may hold a password, and the message goes to the model. So it is masked before it is cut short.
fn shown(line: &str) -> String {
    let Some(parts) = hookward_shell::sensitive_parts(line) else { return "…".to_owned() };
    let mut masked = String::new();
    let mut done = 0;
    for range in parts.iter().map(hookward_shell::Sensitive::range) {
        if range.start >= done {
            masked.push_str(line.get(done..range.start).unwrap_or_default());
            masked.push_str(hookward_events::secrets::MASK);
        }
        done = done.max(range.end);
    }
    masked.push_str(line.get(done..).unwrap_or_default());
    shortened(&masked, MOST_COMMAND_CHARS)
}

fn shortened(whole: &str, most_chars: usize) -> String {
    let start = text::first_chars(whole, most_chars);
    if start.len() < whole.len() { format!("{start}…") } else { whole.to_owned() }
}
