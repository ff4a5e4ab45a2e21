//! Redirects: what they touch, what they feed a command, and where its output goes.

use std::rc::Rc;

use super::budget::list_weight;
use super::flow::{Flow, Value};
use super::touch::Touch;
use super::{Scope, Walker};
use crate::programs::Trait;
use crate::syntax::{Node, Redirection};
use crate::text::Text;
use crate::{Redirect, RedirectOp};

/// A command's surroundings once its redirects are in place.
pub(super) struct Plumbing {
    pub scope: Scope,
    pub stdin: Flow,
    /// The files and sockets that take its standard output.
    sinks: Vec<Value>,
}

impl Walker<'_> {
    pub(super) fn plumb(
        &mut self,
        redirections: &[Redirection],
        scope: &Scope,
        statement: i64,
        stdin: &Flow,
    ) -> Plumbing {
        let mut plumbing = Plumbing { scope: self.copy(scope), stdin: stdin.clone(), sinks: Vec::new() };
        for Redirection { fd, op, target, document } in redirections {
            // A `<<` without a body may be a shift in arithmetic. The supposed delimiter is then expanded, since the
            // shell would run the substitutions in it.
            let parts = document.as_ref().and_then(|document| document.get()).unwrap_or(&target.parts);
            let (value, subcommands) = self.expand_whole(parts, scope, statement, stdin);
            let nothing = Flow::default();
            let mut touch = Touch::new(self, scope.dialect(), &nothing);
            if matches!(op, RedirectOp::Read | RedirectOp::ReadWrite) {
                touch.read(&value.text, &value);
            }
            if matches!(op, RedirectOp::Write | RedirectOp::Append | RedirectOp::ReadWrite) {
                touch.write(&value.text, &value);
            }
            let emptied =
                if *op == RedirectOp::Write { std::mem::take(&mut touch.written) } else { Vec::new() };
            plumbing.scope.effects.add(&touch.effects);
            plumbing.scope.traits = plumbing.scope.traits.with(touch.traits);
            plumbing.scope.bytes += 3 * target.written.source.len() + 128;
            plumbing.scope.bytes += list_weight(&touch.effects.reads) + list_weight(&touch.effects.writes);
            match (fd, op) {
                (0, RedirectOp::HereDoc) => plumbing.stdin = value.into_flow(),
                (0, RedirectOp::Read | RedirectOp::ReadWrite) => plumbing.stdin = touch.content,
                (_, RedirectOp::Read | RedirectOp::ReadWrite) => {
                    let content = touch.content;
                    self.files.insert(format!("/dev/fd/{fd}"), content);
                }
                (1 | -1, RedirectOp::Write | RedirectOp::Append) => plumbing.sinks.push(value),
                (0, RedirectOp::Duplicate) => {
                    plumbing.stdin =
                        self.files.get(&format!("/dev/fd/{}", value.as_str())).cloned().unwrap_or_default();
                    if plumbing.scope.traits.has(Trait::Socket) {
                        plumbing.stdin.kinds.add(Trait::Socket);
                    }
                }
                _ => {}
            }
            self.overwritten.extend(emptied);
            plumbing.scope.redirects.push(Redirect {
                fd: *fd,
                op: *op,
                target: target.written.value.clone(),
                target_source: target.written.source.clone(),
                target_quote: target.written.quote,
                target_expands: target.written.expands,
                subcommands,
            });
        }
        plumbing
    }

    /// Sends `output` where the redirects say, and returns what is left of it for a pipe.
    pub(super) fn drain(&mut self, plumbing: &Plumbing, output: Flow, slot: usize) -> Flow {
        for sink in &plumbing.sinks {
            let mut touch = Touch::new(self, plumbing.scope.dialect(), &output);
            touch.write(&sink.text, sink);
            let Touch { written, traits, .. } = touch;
            self.save(written, &output);
            if traits.has(Trait::Socket) {
                self.mark_body(&output);
            }
            if traits.has(Trait::Socket)
                && let Some(command) = self.commands.get_mut(slot)
            {
                command.effects.uploads.extend(output.files.iter().map(str::to_owned));
            }
        }
        if plumbing.sinks.is_empty() { output } else { Flow::empty() }
    }

    pub(super) fn save(&mut self, files: Vec<String>, content: &Flow) {
        for path in files {
            self.mark_body(content);
            // Whether the file is replaced or added to, what it held before may still be in it.
            let mut held = self.files.remove(&path).unwrap_or_default();
            held.merge(content);
            held.kinds.add(Trait::Saved);
            held.text = match (held.text.take(), &content.text) {
                (Some(old), Some(new)) => Some(self.appended(old, new)),
                (old, new) => new.clone().or(old),
            };
            self.files.insert(path, held);
        }
    }

    /// A file's text is copied only if something else holds it too, so that many appends take linear time.
    fn appended(&mut self, mut old: Rc<Text>, new: &Rc<Text>) -> Rc<Text> {
        let copied = if Rc::strong_count(&old) > 1 { old.len() } else { 0 };
        if !self.afford(copied + new.len()) {
            return new.clone();
        }
        let text = Rc::make_mut(&mut old);
        text.push_str("\n");
        text.push_all(new);
        old
    }

    pub(super) fn redirected(
        &mut self,
        body: &Node,
        redirections: &[Redirection],
        scope: &Scope,
        stdin: &Flow,
    ) -> Flow {
        let plumbing = self.plumb(redirections, scope, 0, stdin);
        let slot = self.commands.len();
        let output = self.node(body, &plumbing.scope, &plumbing.stdin);
        if matches!(body, Node::Value(_)) || self.commands.len() == slot {
            let bare = self.blank_command(&plumbing.scope);
            self.commands.push(bare);
        }
        self.drain(&plumbing, output, slot)
    }
}
