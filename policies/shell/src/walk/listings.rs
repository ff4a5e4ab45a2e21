//! The paths that `ls`, `find` and `Get-ChildItem` would print, as patterns.

use super::Walker;
use super::budget::ITEM_BYTES;
use super::call::ExpandedCommand;
use super::flow::Value;
use super::touch::Touch;
use crate::programs::{Invocation, Role};
use crate::syntax::ITEM;

impl Walker<'_> {
    /// Notes absolute patterns that stand for what a search visits.
    pub(super) fn note_searched<'p>(&self, patterns: impl Iterator<Item = &'p str>) {
        let shown = patterns.map(|pattern| self.paths.shown(pattern.to_owned()));
        self.resolver.notes.borrow_mut().searched.extend(shown);
    }

    pub(super) fn listed(
        &mut self,
        program: &str,
        invocation: &Invocation,
        call: &ExpandedCommand,
        folder: &str,
    ) -> Option<String> {
        let mut roots: Vec<&str> =
            invocation.with_role(Role::List).flat_map(|one| one.text.split(ITEM)).collect();
        if invocation.missing.contains(&Role::List) {
            roots.push(".");
        } else if roots.is_empty() {
            return None;
        }
        if program == "ls" {
            // `ls` prints a folder's entries without the folder.
            let names = roots.into_iter().map(|root| if is_likely_folder(root) { "*" } else { root });
            return invocation
                .flags
                .iter()
                .all(|flag| flag != "-l")
                .then(|| names.collect::<Vec<_>>().join("\n"));
        }
        let filter = invocation.value_of("-filter").or(invocation.value_of("-include"));
        let names = filter.unwrap_or_default().split(ITEM);
        if !self.afford(pairs_bytes(roots.iter().copied(), names, folder)) {
            return None;
        }
        let touch = Touch::new(self, call.scope.dialect(), call.stdin).within(folder);
        let entries = |root: &str| match (program, filter) {
            ("get-childitem", Some(filter)) => {
                filter.split(ITEM).map(|name| format!("{root}/**/{name}")).collect()
            }

            ("get-childitem", None) if is_likely_folder(root) => vec![format!("{root}/*")],
            _ => vec![root.to_owned()],
        };
        Some(
            roots
                .into_iter()
                .flat_map(entries)
                .map(|path| touch.absolute(&path))
                .collect::<Vec<_>>()
                .join("\n"),
        )
    }

    /// The paths that `find` visits, as patterns: the root itself when nothing narrows the search.
    pub(super) fn found(&mut self, call: &ExpandedCommand) -> Vec<String> {
        let words: Vec<&str> = call.values.iter().skip(1).map(Value::as_str).collect();
        let starts = words.iter().copied().skip_while(|word| ["-H", "-L", "-P", "-E", "-x"].contains(word));
        let mut roots: Vec<&str> = starts.take_while(|word| !word.starts_with(['-', '(', '!'])).collect();
        if roots.is_empty() {
            roots.push(".");
        }
        let mut names = Vec::new();
        let mut narrowed = false;
        let tests = words.iter().take_while(|word| !word.starts_with("-exec") && !word.starts_with("-ok"));
        for (index, &word) in tests.enumerate() {
            let word_at = |at: Option<usize>| at.and_then(|at| words.get(at)).copied().unwrap_or_default();
            let excluded =
                matches!(word_at(index.checked_sub(1)), "!" | "-not") || word_at(Some(index + 2)) == "-prune";
            match word {
                "-name" | "-iname" | "-path" | "-ipath" if !excluded => {
                    names.push(word_at(Some(index + 1)).trim_start_matches("*/").trim_start_matches("./"));
                }
                "-type" | "-mindepth" | "-maxdepth" | "-depth" | "-xdev" | "-delete" | "-print"
                | "-print0" | "-L" | "-H" | "-P" => {}
                _ => narrowed |= word.starts_with('-') && !excluded && word != "-not",
            }
        }
        names.retain(|name| *name != "*");
        if names.is_empty() && narrowed {
            names.push("?*");
        }
        if !self.afford(2 * pairs_bytes(roots.iter().copied(), names.iter().copied(), &self.cwd)) {
            return vec![crate::syntax::UNKNOWN.to_owned()];
        }
        let touch = Touch::new(self, call.scope.dialect(), call.stdin);
        let within = |root: &str| match names.as_slice() {
            [] => vec![touch.absolute(root)],
            names => {
                // A plain name may be right in the root, where rules know it by its whole path.
                let direct = names
                    .iter()
                    .filter(|name| !name.contains(['*', '?']))
                    .map(|name| format!("{root}/{name}"));
                let below = names.iter().map(|name| format!("{root}/**/{name}"));
                direct.chain(below).map(|path| touch.absolute(&path)).collect()
            }
        };
        let found: Vec<String> = roots.into_iter().flat_map(within).collect();
        self.note_searched(found.iter().map(String::as_str));
        found
    }
}

/// The size of all the paths that join one of `names` to one of `roots`, within `folder`.
fn pairs_bytes<'t>(
    roots: impl Iterator<Item = &'t str>,
    names: impl Iterator<Item = &'t str>,
    folder: &str,
) -> usize {
    let measure = |(count, bytes), text: &str| (count + 1, bytes + text.len());
    let (root_count, root_bytes) = roots.fold((0, 0), measure);
    let (name_count, name_bytes) = names.fold((1, 0), measure);
    name_count * (root_bytes + root_count * (folder.len() + ITEM_BYTES)) + root_count * name_bytes
}

/// Text alone cannot tell. A pattern, a name with an extension and what lies in a dot folder are taken for files.
fn is_likely_folder(path: &str) -> bool {
    let mut names = path.trim_end_matches(['/', '\\']).rsplit(['/', '\\']);
    let name = names.next().unwrap_or_default();
    let in_dot_folder = names.next().is_some_and(|parent| parent.len() > 2 && parent.starts_with('.'));
    !(name.trim_start_matches('.').contains(['*', '?', '.']) || name == ".env" || in_dot_folder)
}
