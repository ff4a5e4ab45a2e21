//! Files that are half written, damaged, replaced or not files at all.

use std::fs;

use hookward_transcripts::read;

use super::support::{CAPTURED, Home, SESSION, append, call, commands, ids};

#[test]
fn a_half_written_line_is_read_once_when_it_is_finished() {
    let home = Home::empty();
    let second = call("echo two");
    let (start, end) = second.split_at(40);
    let path = home.write(SESSION, call("ls") + start);
    let first = home.read();
    assert_eq!((commands(&first.sightings), first.skipped, first.more), (vec!["ls"], 0, false));
    append(&path, end);
    let next = home.read_on(&first.cursor);
    assert_eq!((commands(&next.sightings), next.skipped), (vec!["echo two"], 0));
    assert_eq!(home.read_on(&next.cursor).sightings, []);
}

#[test]
fn a_whole_last_line_does_not_wait_for_its_line_end() {
    let home = Home::empty();
    let path = home.write(SESSION, call("ls").trim_end());
    let first = home.read();
    assert_eq!(commands(&first.sightings), ["ls"]);
    append(&path, format!("\n{}", call("pwd")));
    let next = home.read_on(&first.cursor);
    assert_eq!((commands(&next.sightings), next.skipped), (vec!["pwd"], 0));
}

#[test]
fn a_10_mb_line_is_counted_and_later_lines_are_read() {
    let home = Home::empty();
    home.write(SESSION, call("ls") + &call(&"x".repeat(10_000_000)) + &call("pwd"));
    let batch = home.read();
    assert_eq!((commands(&batch.sightings), batch.skipped), (vec!["ls", "pwd"], 1));
    assert!(batch.diagnostics[0].ends_with("skipped a record of more than 8 MiB"), "{:?}", batch.diagnostics);
}

#[test]
fn bad_lines_are_counted_and_bad_characters_repaired() {
    let home = Home::empty();
    let path = home.write(SESSION, "{\"type\": \"user\", \nnull\n\n{\"type\":\"from-the-future\"}\n");
    append(&path, call("echo X").replace('X', "\\ud83d"));
    append(
        &path,
        call("cat X").bytes().map(|byte| if byte == b'X' { 0xff } else { byte }).collect::<Vec<_>>(),
    );
    append(
        &path,
        "{\"type\":\"assistant\",\"message\":{\"content\":[{\"type\":\"tool_use\",\"name\":7}]}}\n",
    );
    let batch = home.read();
    assert_eq!((commands(&batch.sightings), batch.skipped), (vec!["echo \u{fffd}", "cat \u{fffd}"], 2));
    assert_eq!((batch.sightings.len(), batch.diagnostics.len()), (2, 0));
}

#[test]
fn a_file_that_shrank_or_was_replaced_is_read_again_with_the_same_ids() {
    let home = Home::empty();
    home.write(SESSION, call("ls") + &call("pwd"));
    let first = home.read();
    home.write(SESSION, call("pwd"));
    assert_eq!(ids(&home.read_on(&first.cursor).sightings), ids(&first.sightings[1..]));
    home.write(SESSION, call("date") + &call("ls") + &call("pwd"));
    let again = home.read_on(&first.cursor).sightings;
    assert_eq!((commands(&again), ids(&again[1..])), (vec!["date", "ls", "pwd"], ids(&first.sightings)));
}

#[test]
fn a_cursor_of_another_version_starts_again() {
    let home = Home::empty();
    home.write(SESSION, call("ls"));
    let mut saved = serde_json::to_value(home.read().cursor).unwrap();
    saved["version"] = 2.into();
    assert_eq!(commands(&home.read_on(&serde_json::from_value(saved).unwrap()).sightings), ["ls"]);
}

#[cfg(unix)]
#[test]
fn a_fifo_and_a_link_loop_block_nothing() {
    let home = Home::empty();
    let path = home.write(SESSION, call("ls"));
    let fifo = path.with_file_name("x.jsonl");
    nix::unistd::mkfifo(&fifo, nix::sys::stat::Mode::S_IRWXU).unwrap();
    std::os::unix::fs::symlink("..", path.with_file_name("loop")).unwrap();
    assert_eq!(commands(&home.read().sightings), ["ls"]);
    assert!(hookward_transcripts::read_export(&fifo, None, false).is_err());

    let found = home.found().remove(0);
    fs::rename(&fifo, &path).unwrap();
    assert_eq!(read(&found, None, 10).diagnostics.len(), 1);
}

#[test]
fn an_unknown_format_is_reported_once_and_gives_no_event() {
    let home = Home::empty();
    let path = home.write(SESSION, "{\"kind\":\"step\",\"run\":\"ls\"}\n");
    let first = home.read();
    assert_eq!(first.sightings, []);
    assert!(first.diagnostics[0].contains("unknown format"), "{:?}", first.diagnostics);
    append(&path, "{\"kind\":\"step\"}\n");
    assert!(home.read_on(&first.cursor).diagnostics.is_empty());
}

#[test]
fn a_document_gives_only_what_is_new_and_survives_being_half_written() {
    let home = Home::of("cline", "captured");
    let path = home.found().remove(0).path;
    let all = home.sightings();
    let whole = fs::read_to_string(&path).unwrap();
    let mut shorter: serde_json::Value = serde_json::from_str(&whole).unwrap();
    shorter["messages"].as_array_mut().unwrap().truncate(4);
    fs::write(&path, shorter.to_string()).unwrap();
    let first = home.read();
    fs::write(&path, &whole[..100]).unwrap();
    let torn = home.read_on(&first.cursor);
    assert_eq!((torn.sightings.len(), torn.skipped, torn.diagnostics.len()), (0, 1, 1));
    fs::write(&path, &whole).unwrap();
    assert_eq!([first.sightings, home.read_on(&torn.cursor).sightings].concat(), all);
}

#[test]
fn a_broken_archive_keeps_what_came_before_the_break() {
    let home = Home::empty();
    let plain = fs::read(&Home::of("codex", "awkward").found()[0].path).unwrap();
    home.write(
        ".codex/sessions/a.jsonl.zst",
        [zstd::encode_all(&plain[..], 3).unwrap(), b"rubbish".into()].concat(),
    );
    let batch = home.read();
    assert_eq!((commands(&batch.sightings).last(), batch.diagnostics.len()), (Some(&"touch forbidden"), 1));
}

#[test]
fn damaged_captures_neither_panic_nor_stall() {
    let mut random = fastrand::Rng::with_seed(5);
    for agent in CAPTURED {
        let home = Home::of(agent, "awkward");
        for found in home.found().iter().filter(|found| home.databases.is_empty() && found.size > 0) {
            let whole = fs::read(&found.path).unwrap();
            for _ in 0..20 {
                let mut damaged = whole.clone();
                for _ in 0..random.usize(1..40) {
                    damaged[random.usize(..whole.len())] = *random.choice(b"\"\\{}[]:,0-\n\xff\0").unwrap();
                }
                fs::write(&found.path, damaged).unwrap();
                let batch = read(found, None, usize::MAX);
                assert!(!batch.more && batch.sightings.iter().all(|seen| seen.event.source_agent == agent));
            }
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_not_utf_8_is_read_and_survives_the_way_between_processes() {
    use std::os::unix::ffi::OsStrExt;
    let home = Home::empty();
    let folder = home.path().join(".claude/projects").join(std::ffi::OsStr::from_bytes(b"caf\xe9"));
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join(std::ffi::OsStr::from_bytes(b"\xff.jsonl")), call("ls")).unwrap();
    let sent = serde_json::to_string(&home.found()[0]).unwrap();
    assert_eq!(commands(&read(&serde_json::from_str(&sent).unwrap(), None, 9).sightings), ["ls"]);
}

#[cfg(unix)]
#[test]
fn a_huge_sparse_file_gives_what_it_has_and_a_fault() {
    let home = Home::empty();
    let path = home.write(SESSION, call("ls"));
    fs::File::options().write(true).open(path).unwrap().set_len(1 << 40).unwrap();
    let batch = home.read();
    let fault = batch.fault.unwrap();
    assert_eq!((commands(&batch.sightings), batch.more, fault.may_pass), (vec!["ls"], false, false));
    assert!(fault.cause.contains("zero bytes"), "{fault:?}");
}
