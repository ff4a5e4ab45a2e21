//! What is kept of a command line: no secret and no body, and every other word as it was written.

#![allow(clippy::unwrap_used)]

use fastrand::Rng;
use hookward_events::{CommandsKept, ContentKept, DigestKey, Event, EventType, Finding};
use hookward_redact::Redactor;

const SECRET: &str = "q7Zp2xKv9LmT4wRb";

fn kept(line: &str) -> String {
    let redactor =
        Redactor { content: ContentKept::None, commands: CommandsKept::Redacted, key: DigestKey([1; 32]) };
    let raw = Event { command: line.into(), ..Event::new(EventType::CommandExec) };
    let finding = redactor.finding(Finding::about(&raw));
    let event = redactor.event(raw).into_inner();
    assert_eq!(finding.subject, event.command);
    assert_eq!(redactor.event(event.clone()).command, event.command, "a second pass changes nothing");
    event.command
}

/// The lines of a file of samples, in which `⏎` stands for a line's end.
fn samples(text: &str) -> Vec<String> {
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with("# "));
    lines.map(|line| line.replace('⏎', "\n")).collect()
}

/// `text` with `BODY` for each body's size and digest.
fn with_plain_bodies(text: &str) -> String {
    let mut pieces = text.split("[body:");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |plain, piece| plain + "BODY" + piece.split_once(']').unwrap().1)
}

fn assert_none(wrong: &[String]) {
    assert!(wrong.is_empty(), "{} are wrong:\n{}", wrong.len(), wrong.join("\n"));
}

#[test]
fn a_secret_is_masked_and_nothing_else() {
    let mut wrong = Vec::new();
    for form in samples(include_str!("secrets.txt")) {
        let actual = kept(&form.replace('§', SECRET));
        if actual != form.replace('§', "[redacted]") {
            wrong.push(actual);
        }
    }
    assert_none(&wrong);
}

#[test]
fn a_password_that_is_a_plain_word_is_masked_only_where_it_is_one() {
    let line = "PGPASSWORD=postgres psql -U postgres; mysql -u root -proot root";
    assert_eq!(kept(line), "PGPASSWORD=[redacted] psql -U postgres; mysql -u root -p[redacted] root");
}

#[test]
fn evidence_is_kept_as_it_was_written() {
    let changed = samples(include_str!("evidence.txt")).into_iter().filter(|line| kept(line) != *line);
    assert_none(&Vec::from_iter(changed.map(|line| kept(&line))));
}

#[test]
fn a_body_is_kept_as_its_size_and_digest() {
    let mut wrong = Vec::new();
    for row in samples(include_str!("bodies.txt")) {
        let (line, expected) = row.split_once(" → ").unwrap();
        let actual = with_plain_bodies(&kept(&line.replace('§', SECRET)));
        if actual != expected {
            wrong.push(actual);
        }
    }
    assert_none(&wrong);
    let digest = DigestKey([1; 32]).digest(&["one\ntwo\n"]);
    assert_eq!(kept("cat > f <<E\none\ntwo\nE"), format!("cat > f <<E\n[body:8:{digest}]\nE"));
}

#[test]
fn a_long_body_does_not_push_out_the_commands_after_it() {
    let line = format!("cat > f <<'E'\n{}E\ngit push --force", "some text\n".repeat(100_000));
    assert_eq!(with_plain_bodies(&kept(&line)), "cat > f <<'E'\nBODY\nE\ngit push --force");
}

fn single_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn double_quoted(text: &str) -> String {
    let escaped =
        ['\\', '"', '$', '`'].iter().fold(text.to_owned(), |text, c| text.replace(*c, &format!("\\{c}")));
    format!("\"{escaped}\"")
}

/// One of the ways to write `secret` in a word.
fn spelled(secret: &str, random: &mut Rng) -> String {
    let (head, tail) = secret.split_at(secret.len() / 2);
    match random.usize(..6) {
        0 => secret.to_owned(),
        1 => single_quoted(secret),
        2 => double_quoted(secret),
        3 => format!("'{head}'\"{tail}\""),
        4 => format!("{head}\\\n{tail}"),
        _ => "\"$given\"".to_owned(),
    }
}

fn laid_out(words: &str, secret: &str, random: &mut Rng) -> String {
    let blanks = [" ", " ", "  ", "\t", " \\\n  "];
    let spaced: Vec<String> =
        words.split(' ').map(|word| format!("{word}{}", blanks[random.usize(..blanks.len())])).collect();
    let mut line = spaced.concat().replace('§', &spelled(secret, random));
    if line.contains("$given") {
        line = format!("given={secret}; {line}");
    }
    for depth in 0..random.usize(..4) {
        line = match random.usize(..11) {
            0 => format!("bash -lc {}", single_quoted(&line)),
            1 => format!("ssh build {}", double_quoted(&line)),
            2 => format!("cd app && {{ {line}\n}} 2>&1 | tail -5"),
            3 => format!("# it's next\n{line}\necho 'done' # \"fine"),
            4 => format!("out=$({line}\n)"),
            5 => format!("sh <<'END{depth}'\n{line}\nEND{depth}"),
            6 => format!("later{depth}() {{ {line}\n}}"),
            7 => format!("if true; then {line}\nfi"),
            8 => format!("echo é; mise exec -- sh -c {}", single_quoted(&line)),
            9 => format!("for n in 1 2; do {line}\ndone"),
            _ => format!("echo {} | bash", single_quoted(&line)),
        };
    }
    match random.usize(..8) {
        0 => line.replace('\n', "\r\n"),
        1 => line + "\nfi 'never closed",
        _ => line,
    }
}

#[test]
fn a_planted_secret_is_masked_however_the_line_is_laid_out() {
    let seed = std::env::var("HOOKWARD_MASKING_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut random = Rng::with_seed(seed);
    let is_plain =
        |form: &&String| !form.contains(['\'', '"', '\n', '$', '\\', '#']) && form.matches('§').count() == 1;
    let forms = samples(include_str!("secrets.txt"));
    // The layouts are those of a POSIX shell.
    let is_powershell = |form: &str| form.contains("-Secure") || form.starts_with("Set-Item");
    let forms: Vec<&String> = forms.iter().filter(is_plain).filter(|form| !is_powershell(form)).collect();
    let mut wrong = Vec::new();
    for _ in 0..3000 {
        let secret: String =
            (0..8).flat_map(|_| [random.uppercase(), random.lowercase(), random.digit(10)]).collect();
        let line = laid_out(forms[random.usize(..forms.len())], &secret, &mut random) + "\ngit push --force";
        let actual = kept(&line);
        let (head, tail) = secret.split_at(secret.len() / 2);
        if actual.contains(head) || actual.contains(tail) || !actual.ends_with("\ngit push --force") {
            wrong.push(format!("{actual:?}"));
        }
    }
    wrong.sort_by_key(String::len);
    assert_none(&wrong[..wrong.len().min(25)]);
}
