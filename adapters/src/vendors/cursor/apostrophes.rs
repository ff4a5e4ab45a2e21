//! On Windows, Cursor's older way of starting a hook doubles every apostrophe in the payload. That turns a quoted
//! script into loose words, and nothing in the payload says which way was used.

use hookward_events::{Event, Os};

/// The command with each pair of apostrophes as one, if it looks doubled.
pub(super) fn halved(action: &Event, os: Os) -> Option<Event> {
    if os != Os::Windows || !action.command.contains("''") {
        return None;
    }
    let pieces: Vec<&str> = action.command.split("''").collect();
    let has_a_single = pieces.iter().any(|piece| piece.contains('\''));
    // An empty string, as in `-eq '')`, has no word right after it.
    let opens_a_word =
        |piece: &&str| piece.starts_with(|next: char| next.is_alphanumeric() || "/~.$&".contains(next));
    let looks_doubled = !has_a_single && pieces.iter().skip(1).any(opens_a_word);
    looks_doubled.then(|| Event { command: pieces.join("'"), ..action.clone() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn command(given: &str, os: Os) -> Option<String> {
        halved(&Event { command: given.into(), ..Event::default() }, os).map(|action| action.command)
    }

    #[test]
    fn only_a_command_that_looks_doubled_gets_a_second_reading() {
        assert_eq!(command("sh -c ''make all''", Os::Windows).as_deref(), Some("sh -c 'make all'"));
        assert_eq!(command("sh -c ''make all''", Os::Linux), None);
        for plain in ["make", "sh -c 'make all'", "echo 'it''s'", "if ($a -eq '' -or $b -eq '') { make }"] {
            assert_eq!(command(plain, Os::Windows), None, "{plain}");
        }
    }
}
