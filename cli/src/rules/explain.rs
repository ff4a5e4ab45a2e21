//! `rules explain`: the parse, the effects, what matched, and why.

use std::io::{self, Write};

use anyhow::{Result, anyhow, bail};
use clap::{ArgGroup, Args};
use hookward_daemon::lookups::look_here;
use hookward_events::text::{first_chars, printable};
use hookward_events::{Event, Finding, Outcome, Verdict};
use hookward_policies::{Explanation, Mode, Trace, Workings, written};
use hookward_shell::{Analysis, Command, Effects, Machine, Needs, Preview};
use serde_json::json;

use super::PolicyArgs;
use super::eval::EventReader;
use super::place::PlaceArgs;

const COMMANDS_SHOWN: usize = 40;
const LINE_CHARS: usize = 160;

#[derive(Debug, Args)]
#[command(group(ArgGroup::new("action").required(true)))]
pub struct ExplainArgs {
    /// A command line, in quotes
    #[arg(group = "action")]
    command: Option<String>,
    /// Explain a read of this file instead
    #[arg(long, value_name = "PATH", group = "action")]
    read: Option<String>,
    /// Explain a write to this file instead
    #[arg(long, value_name = "PATH", group = "action")]
    write: Option<String>,
    /// Explain any event, as `hookward events --json` prints it
    #[arg(long, value_name = "JSON", group = "action")]
    event: Option<String>,
    /// Also show why this rule does not match; `*` is a wildcard
    #[arg(long = "rule", value_name = "ID")]
    rules: Vec<String>,
    /// The tool's name, which sets the dialect: Bash, PowerShell or cmd
    #[arg(long, value_name = "NAME", conflicts_with = "event")]
    tool: Option<String>,
    /// The folder that it would run in, which is also the project [default: the current one]
    #[arg(long, value_name = "DIR", conflicts_with = "event")]
    cwd: Option<String>,
    /// Judge the text alone, and look at no file, script or repository of this machine
    #[arg(long)]
    text_only: bool,
    #[command(flatten)]
    policy: PolicyArgs,
    #[command(flatten)]
    place: PlaceArgs,
    /// Print it all as one JSON object, with every field that rules can read
    #[arg(long)]
    json: bool,
}

impl ExplainArgs {
    pub(super) fn run(self, out: &mut impl Write) -> Result<bool> {
        let mut event = self.event().map_err(|why| anyhow!("--event: {}", printable(&why)))?;
        let policy = self.policy.load()?;
        let mut place = self.place.resolve();
        if let Some((unknown, help)) = policy.unmatched(&self.rules) {
            bail!("--rule: `{}` matches no rule that runs here. {help}", printable(unknown));
        }
        let looks = !self.text_only && place.is_this_machine(&event);
        if looks && event.cwd.is_empty() {
            event.cwd = full_path(".").replace('\\', "/");
            event.project_path.clone_from(&event.cwd);
        }
        let explanation = if looks {
            let mut machine = Machine::new(Needs::ALL);
            policy.explain_on_machine(&event, &place.own_context(), &self.rules, &mut machine, look_here)
        } else {
            policy.explain(&event, &place.context(&event), &self.rules)
        };
        if self.json {
            writeln!(out, "{}", serde_json::to_string(&explanation)?)?;
            return Ok(true);
        }
        let analysis = &explanation.analysis;
        if !event.command.is_empty() {
            print_commands(out, &analysis.commands)?;
        }
        print_effects(out, &analysis.effects)?;
        print_repository(out, analysis)?;
        print_rules(out, &explanation)?;
        let note = match (explanation.verdict, policy.settings().mode) {
            (Verdict::Pass, _) if explanation.findings.is_empty() => "",
            (Verdict::Pass, _) => " (the findings are recorded, and the call goes ahead)",
            (_, Mode::Monitor) => " (only recorded, as the mode is \"monitor\")",
            (_, Mode::Enforce) => "",
        };
        writeln!(out, "Verdict: {}{note}", explanation.verdict)?;
        Ok(true)
    }

    fn event(&self) -> Result<Event, String> {
        let event_type = match (&self.event, &self.read, &self.write) {
            (Some(json), ..) => return EventReader::new().read(json.as_bytes(), "--event"),
            (_, Some(_), _) => "file.read",
            (.., Some(_)) => "file.write",
            _ => "command.exec",
        };
        written::event(json!({
            "event_type": event_type, "source_type": "hook", "actor": "assistant", "tool_name": self.tool,
            "cwd": self.cwd.as_deref().map(full_path), "command": self.command, "file_path": self.read.as_ref().or(self.write.as_ref()),
        }))
    }
}

/// A folder of any system, as it is. One that is relative is taken from where the command runs.
fn full_path(folder: &str) -> String {
    let is_full = folder.starts_with(['/', '\\', '~']) || folder.get(1..2) == Some(":");
    match std::path::absolute(folder) {
        Ok(path) if !is_full => path.to_string_lossy().into_owned(),
        _ => folder.to_owned(),
    }
}

/// Others' text, on one line of bounded length.
fn shown(text: &str) -> String {
    let start = first_chars(text, LINE_CHARS);
    printable(start) + if start.len() < text.len() { "…" } else { "" }
}

/// Each field is named and spelt as a rule would have it.
fn print_commands(out: &mut impl Write, commands: &[Command]) -> io::Result<()> {
    writeln!(out, "shell_commands")?;
    let first_folder = commands.first().map_or("", |first| first.folder.as_str());
    for (number, command) in (1..).zip(commands.iter().take(COMMANDS_SHOWN)) {
        let words: Vec<_> = command.arguments.iter().map(|argument| argument.source.as_str()).collect();
        writeln!(out, "{number:>3}. {}", shown(&words.join(" ")))?;
        let text = |text: &str| if text.is_empty() { String::new() } else { format!("{text:?}") };
        let list = |items: &[String]| if items.is_empty() { String::new() } else { format!("{items:?}") };
        let id = |id: i64| if id == 0 { String::new() } else { id.to_string() };
        let joined = |items: Vec<String>| items.join(", ");
        let fields = [
            ("name", text(&command.name)),
            ("program", if command.program == command.name { String::new() } else { text(&command.program) }),
            ("subcommand", text(&command.subcommand)),
            ("flags", list(&command.flags)),
            ("options", list(&command.options)),
            ("operands", list(&command.operands)),
            (
                "assignments",
                joined(
                    command.assignments.iter().map(|set| format!("{}={:?}", set.name, set.value)).collect(),
                ),
            ),
            (
                "redirects",
                joined(
                    command
                        .redirects
                        .iter()
                        .map(|to| format!("{} {} {:?}", to.fd, to.op, to.target))
                        .collect(),
                ),
            ),
            ("wrappers", joined(command.wrappers.iter().map(|wrapper| wrapper.argv.join(" ")).collect())),
            ("folder", if command.folder == first_folder { String::new() } else { text(&command.folder) }),
            (
                "found",
                command
                    .found
                    .as_ref()
                    .map(|found| format!("by `{}`, in {}", found.by, found.file))
                    .unwrap_or_default(),
            ),
            ("traits", list(&command.traits)),
            ("fed_by", list(&command.fed_by)),
            ("receives", list(&command.receives)),
            ("runs", list(&command.runs)),
            ("code", text(&command.code)),
            ("pipeline_id", id(command.pipeline_id)),
            (
                "dialect",
                if command.dialect == Default::default() {
                    String::new()
                } else {
                    text(command.dialect.as_str())
                },
            ),
            (
                "preview",
                if command.preview == Preview::Normal {
                    String::new()
                } else {
                    text(command.preview.as_str())
                },
            ),
        ];
        for (name, value) in fields.iter().filter(|(_, value)| !value.is_empty()) {
            writeln!(out, "       {name:12}{}", shown(value))?;
        }
    }
    match commands.len() {
        0 => writeln!(out, "  none\n"),
        1..=COMMANDS_SHOWN => writeln!(out),
        all => writeln!(out, "  … and {} more, which --json shows\n", all - COMMANDS_SHOWN),
    }
}

fn print_effects(out: &mut impl Write, effects: &Effects) -> io::Result<()> {
    let lists = effects.lists();
    writeln!(out, "effects")?;
    for (name, items) in lists.iter().filter(|(_, items)| !items.is_empty()) {
        writeln!(out, "  {name:8} {}", shown(&format!("{items:?}")))?;
    }
    if !effects.complete {
        writeln!(out, "  complete false: part of it is known only when it runs")?;
    } else if lists.iter().all(|(_, items)| items.is_empty()) {
        writeln!(out, "  none")?;
    }
    writeln!(out)
}

fn print_repository(out: &mut impl Write, analysis: &Analysis) -> io::Result<()> {
    if analysis.repository.is_empty() && analysis.branch.is_empty() {
        return Ok(());
    }
    writeln!(out, "repository {:?}\nbranch     {:?}\n", analysis.repository, analysis.branch)
}

fn print_rules(out: &mut impl Write, explanation: &Explanation) -> io::Result<()> {
    let Explanation { findings, rules, .. } = explanation;
    for finding in findings {
        let rule = rules.iter().find(|rule| rule.id == finding.rule_id);
        writeln!(
            out,
            "{} {} ({}): {}",
            action(finding),
            finding.rule_id,
            finding.severity,
            shown(&finding.title)
        )?;
        if finding.message != finding.title {
            writeln!(out, "  \"{}\"", printable(&finding.message))?;
        }
        rule.map_or(Ok(()), |rule| print_workings(out, rule))?;
        writeln!(out)?;
    }
    for rule in rules.iter().filter(|rule| !findings.iter().any(|finding| finding.rule_id == rule.id)) {
        let steps: Vec<_> = (1..)
            .zip(&rule.traces)
            .filter(|(_, trace)| trace.holds == Some(true))
            .map(|(step, _)| format!("{step}"))
            .collect();
        let standing = match &rule.traces[..] {
            [only] if only.holds.is_none() && !only.needs_look_up => "FAILS".to_owned(),
            all if !steps.is_empty() => format!("STEP {} of {} in", steps.join(" or "), all.len()),
            _ => "NO MATCH".to_owned(),
        };
        writeln!(out, "{standing} {}: {}", rule.id, shown(&rule.title))?;
        // A step of a sequence is only a hint of what might follow.
        if steps.is_empty() || rule.asked {
            print_workings(out, rule)?;
            writeln!(out)?;
        }
    }
    if findings.is_empty() && !rules.iter().any(|rule| rule.asked) {
        writeln!(out, "No rule matches. To see why one does not, add --rule ID.")?;
    }
    Ok(())
}

fn action(finding: &Finding) -> &'static str {
    match (finding.outcome, finding.verdict) {
        (Outcome::Excepted, _) => "EXCEPTED",
        (_, Verdict::Deny) => "DENY",
        (_, Verdict::Ask) => "ASK",
        (_, Verdict::Pass) => "MONITOR",
    }
}

fn print_workings(out: &mut impl Write, rule: &Workings) -> io::Result<()> {
    writeln!(out, "  in {}", printable(&rule.file))?;
    print_traces(out, &rule.traces)
}

/// An expression's trace, or those of a sequence's steps.
pub(super) fn print_traces(out: &mut impl Write, traces: &[Trace]) -> io::Result<()> {
    for (step, trace) in (1..).zip(traces) {
        if traces.len() > 1 {
            writeln!(out, "  step {step}")?;
        }
        print_trace(out, trace, 2)?;
    }
    Ok(())
}

fn print_trace(out: &mut impl Write, trace: &Trace, indent: usize) -> io::Result<()> {
    let mark = match trace.holds {
        Some(true) => '✓',
        Some(false) => '✗',
        None => '!',
    };
    writeln!(out, "{:indent$}{mark} {}", "", shown(&trace.term))?;
    for reason in &trace.because {
        writeln!(out, "{:indent$}  │ {}", "", shown(reason))?;
    }
    trace.parts.iter().try_for_each(|part| print_trace(out, part, indent + 2))
}
