//! What an expression reads beyond the text of a call. That decides the look-ups, and the oldest release that loads it.

use std::collections::BTreeSet;

use hookward_shell::Needs;

use super::node::{Const, ExprNode, Op, RootVariable};
use super::schema::Shape;
use super::types::Base;
use crate::ruleset::Language;

#[derive(Clone, Default)]
pub struct Usage {
    pub needs: Needs,
    pub language: Language,
    /// The lists of `[params]` that it reads or tests with `has`.
    pub params: BTreeSet<String>,
    /// Those that it tests with `has`, and so can do without.
    optional_params: BTreeSet<String>,
}

impl Usage {
    pub fn needing(needs: Needs) -> Self {
        Self { needs, ..Self::default() }
    }

    pub(super) fn of(root: &ExprNode) -> Self {
        let mut usage = Self::default();
        usage.visit(root);
        usage
    }

    /// The lists without which the expression does not run.
    pub fn required_params(&self) -> impl Iterator<Item = &String> {
        self.params.difference(&self.optional_params)
    }

    pub fn add(&mut self, other: &Self) {
        self.needs = Needs {
            paths: self.needs.paths || other.needs.paths,
            searched_files: self.needs.searched_files || other.needs.searched_files,
            scripts: self.needs.scripts || other.needs.scripts,
            git: self.needs.git || other.needs.git,
            repository: self.needs.repository || other.needs.repository,
            contexts: self.needs.contexts || other.needs.contexts,
            packages: self.needs.packages || other.needs.packages,
            lost_work: self.needs.lost_work || other.needs.lost_work,
            servers: self.needs.servers || other.needs.servers,
            extensions: self.needs.extensions || other.needs.extensions,
        };
        self.language = self.language.max(other.language);
        self.params.extend(other.params.iter().cloned());
        self.optional_params.extend(other.optional_params.iter().cloned());
    }

    fn visit(&mut self, node: &ExprNode) {
        let owner = node.args.first().map(|owner| owner.ty.base);
        match (&node.op, owner) {
            (Op::Root(RootVariable::Commands | RootVariable::Effects), _) => self.needs.scripts = true,
            (Op::Root(RootVariable::Repository | RootVariable::Branch), _) => {
                self.needs.git = true;
                self.needs.repository = true;
                self.language = Language::V0_2;
            }
            (Op::Param(name) | Op::GlobParam(name), _) => self.add_param(name),
            (Op::HasParam(name), _) => {
                self.add_param(name);
                self.optional_params.insert(name.clone());
            }
            (Op::Field(field), Some(Base::Record(shape))) => self.add_field(shape, field.name),
            (Op::Has(name), Some(Base::Record(shape))) => self.add_field(shape, name),
            (Op::Call(function), _) if function.name == "isOlderThan" => self.language = Language::V0_2,
            // An older release loads a test of this trait, but never gives it to a command.
            (Op::Const(Const::Str(text)), _) if text == "resets_database" => self.language = Language::V0_2,
            _ => {}
        }
        for arg in &node.args {
            self.visit(arg);
        }
    }

    fn add_param(&mut self, name: &str) {
        self.params.insert(name.to_owned());
        self.language = Language::V0_2;
    }

    fn add_field(&mut self, shape: Shape, name: &str) {
        let need = match (shape, name) {
            (Shape::Effects, "reads" | "writes" | "deletes" | "uploads") => {
                self.needs.paths = true;
                return;
            }
            // The host of a remote is in the repository's settings.
            (Shape::Effects, "hosts") => {
                self.needs.git = true;
                return;
            }
            (Shape::Effects, "searches") => &mut self.needs.paths,
            (Shape::Effects, "searched_files") => &mut self.needs.searched_files,
            (Shape::Effects, "push_remotes" | "push_branches" | "forced_branches") => &mut self.needs.git,
            (Shape::Effects, "contexts") => &mut self.needs.contexts,
            (Shape::Effects, "packages") => &mut self.needs.packages,
            (Shape::Effects, "lost_work") => {
                // What `rm -r *` would lose depends on what the wildcard matches.
                self.needs.paths = true;
                &mut self.needs.lost_work
            }
            (Shape::Event, "mcp_identity") => &mut self.needs.servers,
            (Shape::Event, "extension_identity") => &mut self.needs.extensions,
            (Shape::Command, "found" | "folder") => &mut self.needs.scripts,
            _ => return,
        };
        *need = true;
        self.language = Language::V0_2;
    }
}
