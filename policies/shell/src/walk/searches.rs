//! Which files each program reads when it is given a folder.

use super::flow::Value;
use super::touch::Touch;
use crate::programs::{Invocation, Role};
use crate::resolve::{Search, may_be_folder};
use crate::syntax::ITEM;
use crate::wildcards::Matching;

/// The ripgrep types that agents use most. A search for any other type is taken to read every file.
const FILE_TYPES: &[(&str, &str)] = &[
    ("c", "*.{c,h,H,cats,c.in,h.in}"),
    ("css", "*.{css,scss}"),
    ("go", "*.go"),
    ("java", "*.{java,jsp,jspx,properties}"),
    ("js", "*.{js,jsx,cjs,mjs,vue}"),
    ("md", "*.{md,markdown,mdx,mdown,mdwn,mkd,mkdn}"),
    ("py", "*.{py,pyi}"),
    ("rust", "*.rs"),
    ("ts", "*.{ts,tsx,cts,mts}"),
    ("yaml", "*.{yaml,yml}"),
];
/// Filters past this many are not applied, so the search is taken to read every file.
const MOST_FILTERS: usize = 64;

impl Touch<'_> {
    /// Adds the recursive read of `shown`, if the command reads folders or is given what `find` has visited.
    pub(super) fn add_search(&mut self, shown: &str, written: &str) {
        let walker = self.walker;
        let is_found = walker.resolver.notes.borrow().searched.contains(shown);
        if !is_found && self.search.is_none() {
            return;
        }
        let mut found = Search::default();
        let mut search = self.search.as_ref();
        let mut top = shown;
        let mut is_likely_folder = may_be_folder(written) || walker.paths.shown(self.folder.clone()) == shown;
        if is_found && let Some((folder, name)) = shown.split_once("/**/") {
            search = None;
            found.only(&format!("**/{name}"));
            top = if folder.is_empty() { "/" } else { folder };
            is_likely_folder = true;
        }
        if !walker.is_remote {
            walker.resolver.search(
                top,
                is_likely_folder,
                search.unwrap_or(&found),
                Matching::of_shell(self.dialect),
                &mut self.effects,
            );
        } else if is_likely_folder {
            self.effects.searches.push(top.to_owned());
        }
    }

    /// Reads the pattern that picks a search's files. The search itself is that of the command's operands.
    pub(super) fn read_filter(&mut self, pattern: &str, origin: &Value) {
        for shown in self.resolve(&format!("**/{}", pattern.trim_start_matches("**/")), origin) {
            self.walker.resolver.notes.borrow_mut().searched.insert(shown.clone());
            self.content.files.add(shown.as_str().into());
            self.effects.reads.push(shown);
        }
    }
}

pub(super) fn search_of(program: &str, invocation: &Invocation, values: &[Value]) -> Search {
    let has_any = |flags: &[&str]| flags.iter().any(|flag| invocation.has_flag(flag));
    // The table gives `-r` and `-R` as one flag, and counts no repeats.
    let short_flags = values.iter().filter(|word| word.text.starts_with('-') && !word.text.starts_with("--"));
    let count = |letter| short_flags.clone().map(|word| word.text.matches(letter).count()).sum::<usize>();
    let mut search = Search::default();
    match program {
        "rg" => {
            let unrestricted = if invocation.has_flag("-u") { count('u') } else { 0 };
            search.skips_hidden = unrestricted < 2 && !has_any(&["--hidden", "-.", "--unrestricted"]);
            search.obeys_gitignore = !has_any(&["-u", "--unrestricted", "--no-ignore", "--no-ignore-vcs"]);
            search.follows_links = has_any(&["-L", "--follow"]);
            search.ignores_case = values.iter().any(|word| word.text.starts_with("--iglob"));
        }
        "ag" => search.skips_hidden = !has_any(&["--hidden", "-u", "--unrestricted"]),
        "git" => search.obeys_gitignore = !has_any(&["--no-index", "--no-exclude-standard"]),
        "zip" => search.follows_links = !has_any(&["-y", "--symlinks"]),
        "scp" | "diff" => search.follows_links = true,
        "tar" | "gtar" | "bsdtar" => search.follows_links = has_any(&["-h", "--dereference"]),
        _ if program.ends_with("grep") => {
            search.follows_links = count('R') > 0 || invocation.has_flag("--dereference-recursive");
        }
        _ => search.follows_links = has_any(&["-L", "--dereference", "--copy-links"]),
    }
    if invocation.options.len() + invocation.with_role(Role::Module).count() * values.len() <= MOST_FILTERS {
        add_filters(&mut search, program, invocation, values);
    }
    search
}

fn add_filters(search: &mut Search, program: &str, invocation: &Invocation, values: &[Value]) {
    let mut options: Vec<_> = invocation.options.iter().filter_map(|option| option.split_once('=')).collect();
    if program == "rsync" {
        // For rsync the first pattern that matches decides.
        options.reverse();
    }
    if program == "rg" {
        let types = options.iter().filter(|(flag, _)| *flag == "--type");
        let patterns = types.map(|(_, name)| FILE_TYPES.iter().find(|(known, _)| known == name));
        for (_, pattern) in patterns.collect::<Option<Vec<_>>>().unwrap_or_default() {
            search.only(pattern);
        }
    }
    // grep reads a file that no pattern matches, unless its first pattern is one to include.
    let first = options.iter().find(|(flag, _)| matches!(*flag, "--include" | "--exclude"));
    let is_narrowed = program.ends_with("grep") && first.is_some_and(|(flag, _)| *flag == "--include");
    for (flag, patterns) in options {
        for pattern in patterns.split(ITEM) {
            match flag {
                "--include" if is_narrowed && pattern.contains('$') => search.only("*"),
                "--include" if is_narrowed => search.only(pattern),
                "--include" => search.include(pattern),
                "--glob" if program == "rg" && pattern.contains('$') => search.only("*"),
                "--glob" if program == "rg" => search.add_glob(pattern),
                "-filter" => search.only(pattern),
                // The words that zip leaves out are read below.
                "--exclude" if program == "zip" => {}
                "--exclude" | "-exclude" => search.exclude(pattern),
                "--exclude-dir" => search.exclude(&format!("{pattern}/")),
                _ => {}
            }
        }
    }
    if program == "zip"
        && let Some(first) = invocation.with_role(Role::Module).next()
    {
        let later = values.iter().skip(first.index + 1).map(Value::as_str);
        for pattern in [first.text].into_iter().chain(later.take_while(|word| !word.starts_with('-'))) {
            // zip compares a pattern with the whole path, and its `*` matches a `/` too.
            match pattern.strip_prefix('*') {
                Some(_) => search.exclude(&format!("**/{pattern}")),
                None => search.exclude(&format!("/{}", pattern.trim_start_matches("./"))),
            }
        }
    }
}
