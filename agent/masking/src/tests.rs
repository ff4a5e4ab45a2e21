use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};

use super::*;

const RANDOM: &str = "q7Zk2Vw9Lm4Xc8Rt1Bn6Hy3Jd5Fs0GpQ2uEa";

fn mask(description: &str) -> String {
    format!("[masked by Hookward: {description}. Policy keeps secrets from the model]")
}

fn in_environment(value: &str) -> KnownValues {
    KnownValues::new(Source::Environment, &values::of_environment([("DB_PASSWORD", value)].into_iter()))
}

fn screened(text: &str, known: &[&KnownValues]) -> String {
    masked(text, find(text, known))
}

fn secrets_of(file: &str, contents: &str) -> Vec<String> {
    values::of_file(file, contents).into_iter().map(|value| value.text).collect()
}

#[test]
fn a_token_is_masked_and_every_other_byte_stays() {
    for form in
        ["{}", "é\r\n\ttoken={}\r\n", r#"{"out":"a\n{}\n"}"#, "\x1b[1;31m{}\x1b[0m", "?t%3D{}&", "{}."]
    {
        let text = form.replace("{}", &format!("ghp_{RANDOM}"));
        assert_eq!(screened(&text, &[]), form.replace("{}", &mask("a GitHub token")));
    }
}

#[test]
fn names_and_samples_are_no_tokens() {
    for text in [
        concat!("AKIA", "IOSFODNN7EXAMPLE"),
        "ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx",
        "github_pat_token_from_the_environment",
        "npm_config_user_agent_of_this_process",
        "sk-learn-is-a-library-for-python3",
        "task-q7Zk2Vw9Lm4Xc8Rt1Bn6Hy3Jd5Fs0GpQ2uEa",
        "if (pem.startsWith('-----BEGIN RSA PRIVATE KEY-----')) { return parsePrivateKey(pem) }",
    ] {
        assert_eq!(find(text, &[]), [], "{text}");
    }
}

#[test]
fn a_private_key_is_masked_however_its_lines_are_shown() {
    let line = RANDOM.repeat(2);
    for gap in ["\n", "\r\n", "\\n", "\n    12\t"] {
        let key = |body: &str| {
            format!("-----BEGIN EC PRIVATE KEY-----{gap}{body}\n-----END EC PRIVATE KEY-----\nmore")
        };
        let body = [&line, &line, "Zm9v=="].join(gap);
        assert_eq!(screened(&key(&body), &[]), key(&mask("a private key")), "{gap:?}");
    }
    let cut_short = format!("-----BEGIN PRIVATE KEY-----\n{line}\n(cut)");
    assert_eq!(screened(&cut_short, &[]), cut_short.replace(&line, &mask("a private key")));
}

#[test]
fn a_known_value_is_found_in_base64_at_every_alignment_and_line_break() {
    for value in ["s3cr>t?~", "correct horse/battery+staple??>>", &RANDOM.repeat(5)] {
        let known = in_environment(value);
        for padding in 0..120 {
            let plain = format!("{}{value}\nafter", ".".repeat(padding));
            for (encoded, line_end) in
                [(STANDARD.encode(&plain), "\n"), (URL_SAFE.encode(&plain), "\\r\\n  ")]
            {
                let lines: Vec<_> = encoded.as_bytes().chunks(76).map(String::from_utf8_lossy).collect();
                let shown = screened(&lines.join(line_end), &[&known]).replace(line_end, "");
                let (before, after) =
                    shown.split_once(&mask("the value of DB_PASSWORD in the environment")).unwrap();
                // At a line break, one character with a few of the value's bits may stay.
                let expected = [padding * 8 / 6, encoded.len() - ((padding + value.len()) * 8).div_ceil(6)];
                assert!(
                    before.len().abs_diff(expected[0]) <= 1 && after.len().abs_diff(expected[1]) <= 1,
                    "{shown}"
                );
            }
        }
    }
}

#[test]
fn a_known_value_is_found_plain_escaped_and_in_a_url_at_every_position() {
    let known = in_environment("p@ss \"w/örd!7");
    for spelling in [
        "p@ss \"w/örd!7",
        "p@ss \\\"w/örd!7",
        "p%40ss%20%22w%2F%C3%B6rd%217",
        "p%40ss%20%22w/%C3%B6rd%217",
        "p%40ss%20%22w%2F%C3%B6rd!7",
        "p%40ss+%22w%2F%C3%B6rd%217",
        "p%40ss%20%22w%2f%c3%b6rd%217",
        "704073732022772fc3b672\n642137",
    ] {
        for before in (0..20).map(|length| "é".repeat(length / 2) + &"-".repeat(length % 2)) {
            let expected = format!("{before}{}", mask("the value of DB_PASSWORD in the environment"));
            assert_eq!(screened(&format!("{before}{spelling}"), &[&known]), expected);
        }
    }
}

#[test]
fn short_common_and_ordinary_values_are_no_secrets() {
    let settings = "PORT=3000\nDB_PASSWORD=postgres\nADMIN_PASSWORD=Password123!\nNODE_ENV=development\n\
        API_KEY=your-api-key-here\nTOKEN=${OTHER_TOKEN}\nKEY_FILE=/etc/app/key.pem\nREGION=eu-central-1\n\
        MODEL=claude-3-5-sonnet-20241022\nAPI_URL=https://api.example.invalid/v1\nBUCKET=app-assets2024\n";
    assert_eq!(secrets_of(".env", settings), [""; 0]);
    assert!(values::of_environment(settings.lines().filter_map(|line| line.split_once('='))).is_empty());
}

#[test]
fn the_secrets_of_each_kind_of_file_are_found() {
    for (file, form, secret) in [
        (".env", "export DB_PASSWORD=\"{}\" # ours\r\nPORT=3000\r\n", "correct horse battery"),
        (".env", "# OLD_TOKEN={}\n", "hunter2-of-old"),
        (".env", "WIDGET={}\n", "9f8a7b6c5d4e3f21"),
        (".env", "DATABASE_URL=postgres://app:{}@db:5432/app\n", "Tr0ub4dor&3"),
        (
            "credentials",
            "[default]\naws_secret_access_key = {}\nregion = eu-west-1\n",
            "wJq/K7x9Qp2+Lm4Xc8Rt1Bn6",
        ),
        ("hosts.yml", "host:\n  user: somebody\n  oauth_token: {}\n", "opaque-value-1"),
        ("a.json", "{\n  \"client_secret\": \"{}\",\n  \"type\": \"service_account\"\n}", "opaque-value-1"),
        ("a.json", "{\"user\":\"somebody\",\"password\":\"{}\"}", "opaque-value-1"),
        (".netrc", "machine host.invalid login somebody password {}\n", "opaque-value-1"),
        (".pgpass", "db.invalid:5432:app:somebody:{}\n", "opaque:value-1"),
        ("token", "{}\n", "opaque-value-1"),
        (
            "id_ed25519",
            "-----BEGIN OPENSSH PRIVATE KEY-----\n{}=\n-----END OPENSSH PRIVATE KEY-----\n",
            RANDOM,
        ),
    ] {
        assert_eq!(secrets_of(file, &form.replace("{}", secret)), [secret], "{form}");
    }
    assert_eq!(secrets_of("id_ed25519.pub", &format!("ssh-ed25519 {RANDOM} me")), [""; 0]);
}

#[test]
fn values_and_text_made_to_resemble_each_other_are_masked_whole() {
    let contents: String = (0..900).map(|number| format!("TOKEN={}x{number}y\n", "ab".repeat(20))).collect();
    let known = KnownValues::new(Source::ProtectedFile, &values::of_file(".env", &contents));
    assert!(
        screened(&"ab".repeat(5000), &[&known])
            .starts_with("[masked by Hookward: output that is too much like")
    );
}

#[test]
fn a_mask_is_recognised_and_a_mention_is_not() {
    assert!(
        holds_mask(&format!("A={}\n", mask("a private key"))) && holds_mask("[masked by Hookward: a key]")
    );
    assert!(!holds_mask("grep -F \"[masked by Hookward: \" log [a]") && !holds_mask("masked by Hookward"));
}

#[test]
fn json_keeps_every_byte_outside_an_edited_string() {
    let line = r#"{ "id": 12345678901234567890123, "a\\": "\u00e9", "b": ["x\"\u0079", "\ud800y"] }"#;
    let edited = json::edit_text(line, &mut |text| text.contains('y').then(|| text.replace('y', "z")));
    assert_eq!(edited.unwrap(), line.replace(r"\u0079", "z").replace('y', "z"));
    assert_eq!(json::edit_text(line, &mut |_| None), None);
}
