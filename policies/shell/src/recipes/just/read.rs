//! Reads a justfile's settings, variables and recipes.

use std::collections::HashMap;
use std::rc::Rc;

use hookward_events::Os;

use super::super::script::grammar_of_shell;
use super::super::{RecipeSources, SourceFile};
use crate::paths::base_name;
use crate::syntax::Grammar;

const MOST_IMPORT_DEPTH: usize = 4;

#[derive(Default)]
pub(super) struct Justfile {
    /// Each variable's name and expression, in their order.
    pub variables: Vec<(String, String)>,
    pub exported: Vec<String>,
    pub exports_all: bool,
    pub folder: Option<String>,
    shell: Option<String>,
    aliases: HashMap<String, String>,
    recipes: HashMap<String, JustRecipe>,
    default: Option<String>,
}

pub(super) struct JustRecipe {
    pub name: String,
    /// As written, such as `+files` or `target='all'`.
    pub parameters: Vec<String>,
    /// As written, with `&&` before those that run afterwards.
    pub dependencies: Vec<String>,
    /// Without its indentation.
    pub body: String,
    pub file: Rc<SourceFile>,
    pub folder: Option<String>,
    pub stays_in_folder: bool,
    pub is_script: bool,
}

/// Splits at each `separator` that is outside quotes and brackets, and leaves out a comment.
pub(super) fn split_words(text: &str, separator: char) -> Vec<&str> {
    let mut words = Vec::new();
    let mut start = 0;
    let mut end = text.len();
    let mut quote = None;
    let mut depth = 0_usize;
    for (at, letter) in text.char_indices() {
        match letter {
            _ if quote == Some(letter) => quote = None,
            _ if quote.is_some() => {}
            '"' | '\'' | '`' => quote = Some(letter),
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            '#' => {
                end = at;
                break;
            }
            _ if letter == separator && depth == 0 => {
                words.push(text[start..at].trim());
                start = at + 1;
            }
            _ => {}
        }
    }
    words.push(text[start..end].trim());
    words.retain(|word| !word.is_empty());
    words
}

fn first_string(text: &str) -> Option<&str> {
    text.split(['"', '\'']).nth(1)
}

/// Whether a recipe with these attributes exists on `os`.
fn is_for(attributes: &[&str], os: Os) -> bool {
    let own: &[&str] = match os {
        Os::Linux => &["linux", "unix"],
        Os::Macos => &["macos", "unix"],
        Os::Windows => &["windows"],
    };
    let has_any = |names: &[&str]| attributes.iter().any(|attribute| names.contains(attribute));
    has_any(own) || !has_any(&["linux", "macos", "unix", "windows"])
}

impl Justfile {
    pub fn recipe(&self, name: &str) -> Option<&JustRecipe> {
        self.recipes.get(self.aliases.get(name).map_or(name, String::as_str))
    }

    pub fn default_recipe(&self) -> Option<&JustRecipe> {
        self.recipes.get(self.default.as_ref()?)
    }

    /// `None` if the recipes are in another language.
    pub fn grammar(&self) -> Option<Grammar> {
        self.shell.as_deref().map_or(Some(Grammar::Posix), |shell| grammar_of_shell(base_name(shell)))
    }

    pub fn read(&mut self, file: &Rc<SourceFile>, sources: &RecipeSources, depth: usize) {
        let mut attributes = Vec::new();
        let mut lines = file.text.lines().peekable();
        while let Some(line) = lines.next() {
            let mut body = Vec::new();
            while let Some(next) = lines.next_if(|next| next.is_empty() || next.starts_with([' ', '\t'])) {
                body.push(next);
            }
            if let Some(list) = line.trim_end().strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
                attributes.extend(split_words(list, ','));
                continue;
            }
            match split_words(line, ' ').as_slice() {
                [] => continue,
                ["import" | "import?", path] if path.starts_with(['"', '\'']) => {
                    let path = sources.absolute(first_string(path).unwrap_or_default(), file.folder());
                    match sources.read(&path) {
                        Some(imported) if depth < MOST_IMPORT_DEPTH => {
                            self.read(&imported, sources, depth + 1)
                        }
                        Some(_) => sources.mark_incomplete(),
                        None => {}
                    }
                }
                ["set", "export"] => self.exports_all = true,
                _ if self.assignment(line, sources.os()).is_some() => {}
                _ if is_for(&attributes, sources.os()) => {
                    _ = self.add_recipe(line, &body, &attributes, file, depth)
                }
                _ => {}
            }
            attributes.clear();
        }
    }

    fn assignment(&mut self, line: &str, os: Os) -> Option<()> {
        let (left, value) = line.split_once(":=")?;
        let value = value.trim();
        match split_words(left, ' ').as_slice() {
            ["set", "shell"] => _ = self.shell.get_or_insert(first_string(value)?.to_owned()),
            ["set", "windows-shell"] if os == Os::Windows => {
                self.shell = first_string(value).map(str::to_owned)
            }
            ["set", "working-directory"] => self.folder = first_string(value).map(str::to_owned),
            ["set", "export"] => self.exports_all = value == "true",
            ["set", _] => {}
            ["alias", name] => _ = self.aliases.insert((*name).to_owned(), value.to_owned()),
            words @ ([name] | ["export", name]) => {
                if words.len() > 1 || self.exports_all {
                    self.exported.push((*name).to_owned());
                }
                self.variables.push(((*name).to_owned(), value.to_owned()));
            }
            _ => return None,
        }
        Some(())
    }

    fn add_recipe(
        &mut self,
        head: &str,
        body: &[&str],
        attributes: &[&str],
        file: &Rc<SourceFile>,
        depth: usize,
    ) -> Option<()> {
        let signature = *split_words(head, ':').first()?;
        let dependencies = head.strip_prefix(signature)?.trim_start().strip_prefix(':')?;
        let words = split_words(signature, ' ');
        let (name, parameters) = words.split_first()?;
        let name = name.trim_start_matches('@').to_owned();
        let first_line = body.iter().find(|line| !line.trim().is_empty()).copied().unwrap_or_default();
        let indentation = &first_line[..first_line.len() - first_line.trim_start().len()];
        let lines: Vec<&str> =
            body.iter().map(|line| line.strip_prefix(indentation).unwrap_or(line)).collect();
        let folder = attributes.iter().find(|attribute| attribute.starts_with("working-directory"));
        let owned = |words: &[&str]| words.iter().map(|&word| word.to_owned()).collect();
        if attributes.contains(&"default") || self.default.is_none() && depth == 0 {
            self.default = Some(name.clone());
        }
        let recipe = JustRecipe {
            name: name.clone(),
            parameters: owned(parameters),
            dependencies: owned(&split_words(dependencies, ' ')),
            body: lines.join("\n").trim().to_owned(),
            file: file.clone(),
            folder: folder.and_then(|attribute| first_string(attribute)).map(str::to_owned),
            stays_in_folder: attributes.contains(&"no-cd"),
            is_script: attributes.contains(&"script"),
        };
        self.recipes.insert(name, recipe);
        Some(())
    }
}
