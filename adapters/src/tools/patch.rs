//! The files that an `apply_patch` text touches.

/// One file's part of a patch.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum PatchedFile<'a> {
    Write { path: &'a str, hunks: &'a str },
    Delete { path: &'a str },
}

pub(super) fn changes(patch: &str) -> Vec<PatchedFile<'_>> {
    let mut changes = Vec::new();
    // The file being written, and where its hunks start.
    let mut open: Option<(&str, usize)> = None;
    let mut in_update = false;
    for (start, line) in starred_lines(patch) {
        if changes.len() > super::actions::MOST_ACTIONS {
            break;
        }
        // In an update a leading space marks context. Elsewhere agents trim a line before they read it.
        if in_update && line.starts_with(' ') {
            continue;
        }
        let Some(directive) = line.trim().strip_prefix("***") else { continue };
        let (verb, path) = directive.split_once(':').unwrap_or((directive, ""));
        let verb = verb.split_whitespace().take(3).collect::<Vec<_>>();
        let path = path.trim();
        let hunks_start = start + line.len();
        let next = match verb.as_slice() {
            ["Move", "to"] => {
                changes.extend(open.take().map(|(path, _)| PatchedFile::Delete { path }));
                open = Some((path, hunks_start));
                continue;
            }
            ["Add" | "Update", "File"] => Some((path, hunks_start)),
            ["Delete" | "Move", "File"] | ["End", "Patch"] => None,
            _ => continue,
        };
        changes.extend(written(patch, std::mem::replace(&mut open, next), start));
        in_update = verb.first() == Some(&"Update");
        match (verb.first(), path.split_once("->")) {
            (Some(&"Delete"), _) => changes.push(PatchedFile::Delete { path }),
            (Some(&"Move"), Some((from, to))) => {
                changes.extend([
                    PatchedFile::Delete { path: from.trim() },
                    PatchedFile::Write { path: to.trim(), hunks: "" },
                ]);
            }
            _ => {}
        }
    }
    changes.extend(written(patch, open, patch.len()));
    changes
}

fn written<'a>(patch: &'a str, open: Option<(&'a str, usize)>, end: usize) -> Option<PatchedFile<'a>> {
    open.map(|(path, start)| PatchedFile::Write { path, hunks: patch.get(start..end).unwrap_or("") })
}

/// Each line that holds `***`, with its offset. The rest of a large patch is never looked at line by line.
fn starred_lines(patch: &str) -> impl Iterator<Item = (usize, &str)> {
    let bytes = patch.as_bytes();
    let mut end = 0;
    std::iter::from_fn(move || {
        let stars = end + memchr::memmem::find(bytes.get(end..)?, b"***")?;
        let start = memchr::memrchr(b'\n', bytes.get(..stars)?).map_or(0, |at| at + 1);
        end = memchr::memchr(b'\n', bytes.get(stars..)?).map_or(bytes.len(), |at| stars + at + 1);
        Some((start, patch.get(start..end)?))
    })
}

/// A shell line that does nothing but hand a patch to `apply_patch`.
pub(super) struct Heredoc<'a> {
    /// The line without the patch.
    pub command: String,
    pub folder: &'a str,
    pub patch: &'a str,
}

/// Only a quoted delimiter counts: under a bare one the shell would run what the patch's text holds.
pub(super) fn heredoc(command: &str) -> Option<Heredoc<'_>> {
    let (first, rest) = command.split_once('\n')?;
    let (before, delimiter) = first.split_once("apply_patch <<")?;
    let is_word = |word: &&str| word.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c));
    let folder = match before {
        "" => "",
        _ => Some(before.strip_prefix("cd ")?.strip_suffix(" && ")?).filter(is_word)?,
    };
    let unquoted = |quote| delimiter.trim().strip_prefix(quote)?.strip_suffix(quote);
    let tag = unquoted('\'').or_else(|| unquoted('"')).filter(is_word)?;
    let (patch, last) = rest.trim_end().rsplit_once('\n')?;
    let is_whole =
        last == tag && patch.starts_with("*** Begin Patch") && patch.lines().all(|line| line != tag);
    is_whole.then(|| Heredoc { command: format!("{first}\n{tag}"), folder, patch })
}

#[cfg(test)]
mod tests {
    use super::PatchedFile::*;
    use super::*;

    #[test]
    fn each_file_has_its_own_change() {
        let patch = "*** Begin Patch\n*** Add File: a\n+1\n*** Update File: b\r\n*** Move to: c\r\n@@\n-2\n+3\n\
                     *** End of File\n*** Delete File: d\n*** Move File: e -> f\n*** End Patch";
        assert_eq!(
            changes(patch),
            [
                Write { path: "a", hunks: "+1\n" },
                Delete { path: "b" },
                Write { path: "c", hunks: "@@\n-2\n+3\n*** End of File\n" },
                Delete { path: "d" },
                Delete { path: "e" },
                Write { path: "f", hunks: "" },
            ]
        );
    }

    #[test]
    fn a_directive_quoted_in_a_hunk_is_content() {
        let hunks = "@@\n *** Delete File: x\n+*** Add File: y\n-*** Add File: z\n";
        assert_eq!(changes(&format!("*** Update File: a\n{hunks}")), [Write { path: "a", hunks }]);
    }

    #[test]
    fn an_indented_directive_outside_an_update_counts() {
        assert_eq!(changes("*** Begin Patch\n  *** Delete File: x\n"), [Delete { path: "x" }]);
    }

    #[test]
    fn a_heredoc_that_could_run_anything_stays_a_command() {
        let patch = "*** Begin Patch\n*** Add File: a\n+$(id)\n*** End Patch";
        let found = format!("cd src && apply_patch <<'X'\n{patch}\nX\n");
        let found = heredoc(&found).unwrap();
        assert_eq!(
            (found.command.as_str(), found.folder, found.patch),
            ("cd src && apply_patch <<'X'\nX", "src", patch)
        );
        for command in [
            format!("apply_patch <<X\n{patch}\nX"),
            format!("apply_patch <<'X'; id\n{patch}\nX"),
            format!("cd $(id) && apply_patch <<'X'\n{patch}\nX"),
            format!("apply_patch <<'X'\n{patch}\nX\nid\nX"),
        ] {
            assert!(heredoc(&command).is_none(), "{command}");
        }
    }
}
