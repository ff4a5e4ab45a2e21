//! Tokens of well-known forms. The forms are those of [`hookward_events::secrets`]; here are their prefixes and names.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use hookward_events::secrets::{self, TextKind};

use crate::{Secret, Source, follows_escape, private_keys};

/// No more than 64 prefixes of three bytes or more, or the search could not use vector instructions.
const KINDS: &[(&str, &[&str])] = &[
    (private_keys::DESCRIPTION, &[private_keys::HEADER_END]),
    ("an AWS access key", &["AKIA", "ASIA"]),
    ("a Google API key", &["AIza"]),
    ("a Google OAuth secret", &["ya29.", "GOCSPX-"]),
    ("a JSON web token", &["eyJ"]),
    ("a GitHub token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"]),
    ("a GitLab token", &["glpat-", "glrt-"]),
    ("a Slack token", &["xox", "xapp-"]),
    ("a model provider's API key", &["sk-", "xai-", "gsk_", "pplx-", "r8_", "hf_"]),
    ("a Stripe secret", &["sk_live_", "rk_live_", "sk_test_", "rk_test_", "whsec_"]),
    ("a package registry's token", &["npm_", "pypi-Ag", "dckr_pat_"]),
    ("a secret store's token", &["hvs.", "dp.st."]),
    ("an age secret key", &["AGE-SECRET-KEY-"]),
    ("a Hookward token", &["hwt_", "hwd_"]),
    ("a cloud service's token", &["dop_v1_", "sbp_", "nfp_", "dapi", "pul-", "tskey-"]),
    ("an API token", &["SG.", "shpat_", "lin_api_", "sntrys_", "glsa_", "ATATT", "ntn_", "figd_"]),
];
const SHORTEST_TOKEN: usize = 20;
/// Manuals and tests put these in tokens that open nothing.
const SIGNS_OF_A_SAMPLE: [&str; 4] = ["example", "xxxxxx", "placeholder", "redacted"];

fn prefixes() -> impl Iterator<Item = (&'static str, &'static str)> {
    KINDS.iter().flat_map(|(description, prefixes)| prefixes.iter().map(|prefix| (*prefix, *description)))
}

/// The vector search does nearly all the work, so the automaton is the kind that is quickest to build.
static PREFIXES: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    let mut builder = AhoCorasick::builder();
    builder.match_kind(MatchKind::LeftmostFirst).kind(Some(AhoCorasickKind::NoncontiguousNFA));
    builder.build(prefixes().map(|(prefix, _)| prefix)).ok()
});

pub(crate) fn find(text: &str) -> Vec<Secret<'static>> {
    let mut found = Vec::new();
    if text.len() < SHORTEST_TOKEN {
        return found;
    }
    // Each stretch of text gets one close look at most, which keeps the search linear.
    let mut examined_until = 0;
    for hit in PREFIXES.iter().flat_map(|searcher| searcher.find_iter(text)) {
        if hit.start() < examined_until {
            continue;
        }
        if text.get(hit.range()) == Some(private_keys::HEADER_END) {
            if let Some(range) = private_keys::body(text, hit.end()) {
                examined_until = range.end;
                found.push(Secret {
                    range,
                    source: Source::TokenForm,
                    description: private_keys::DESCRIPTION,
                });
            }
        } else if starts_a_word(text.as_bytes(), hit.start()) {
            let word = word_at(text, hit.start());
            examined_until = hit.start() + word.len();
            found.extend(tokens_in(word, hit.start()));
        }
    }
    found
}

fn starts_a_word(text: &[u8], at: usize) -> bool {
    match text.get(..at).unwrap_or_default() {
        // A byte of a URL, and the end of a terminal's colour code.
        [.., b'%', _, _] | [.., b'[' | b'0'..=b'9', b'm'] | [.., 0x1b, b'[', b'K'] => true,
        [.., before] => !before.is_ascii_alphanumeric() || follows_escape(text, at),
        [] => true,
    }
}

fn word_at(text: &str, start: usize) -> &str {
    let rest = text.get(start..).unwrap_or_default();
    let length =
        rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(byte)).count();
    rest.get(..length).unwrap_or_default()
}

fn tokens_in(word: &str, offset: usize) -> Vec<Secret<'static>> {
    if word.len() < SHORTEST_TOKEN {
        return Vec::new();
    }
    let as_secret = |range: std::ops::Range<usize>| {
        let token = word.get(range.clone())?;
        let (prefix, description) = prefixes().find(|(prefix, _)| token.starts_with(prefix))?;
        let range = offset + range.start..offset + range.end;
        is_plausible(token, prefix).then_some(Secret { range, source: Source::TokenForm, description })
    };
    secrets::find(word, TextKind::Name).into_iter().filter_map(as_secret).collect()
}

/// Whether a generator could have made the token, and not a person who named a variable or wrote a sample.
fn is_plausible(token: &str, prefix: &str) -> bool {
    let lower = token.to_ascii_lowercase();
    if SIGNS_OF_A_SAMPLE.iter().any(|sign| lower.contains(sign)) {
        return false;
    }
    let body = token.get(prefix.len()..).unwrap_or_default();
    let is_one_letter_repeated = |run: &str| run.bytes().all(|byte| run.as_bytes().first() == Some(&byte));
    let mut runs = body.split(['_', '-', '.']);
    match prefix {
        // Base64 data has this prefix by chance, and then seldom this length.
        "AIza" => token.len() == 39,
        // One with no signature proves nothing.
        "eyJ" => body.rsplit('.').next().is_some_and(|signature| signature.len() >= 16),
        // Ordinary names start with these too.
        "dapi" => runs.next().is_some_and(|run| hex_digits(run) == 32),
        "sk-" | "xai-" | "pul-" | "SG."
            if !token.starts_with("sk-ant-") && !token.starts_with("sk-proj-") =>
        {
            runs.any(|run| run.len() >= 16 && secrets::looks_random(run))
        }
        _ => runs.any(|run| {
            let could_be_a_word = run.len() < 16 && !secrets::looks_random(run);
            run.len() >= 10 && !could_be_a_word && !is_one_letter_repeated(run)
        }),
    }
}

fn hex_digits(run: &str) -> usize {
    run.bytes().take_while(u8::is_ascii_hexdigit).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_prefix_leads_to_a_form_and_fits_the_vector_search() {
        assert!(prefixes().count() <= 64 && prefixes().all(|(prefix, _)| prefix.len() >= 3));
        let random = "q7Zk2Vw9Lm4Xc8Rt1Bn6Hy3Jd5Fs0GpQ2uE";
        for (prefix, description) in prefixes().skip(1) {
            let token = match prefix {
                "AKIA" | "ASIA" => format!("{prefix}Q7ZK2VW5LM4XC3RT"),
                "eyJ" | "SG." => format!(
                    "{prefix}{random}.{random}{}",
                    if prefix == "eyJ" { format!(".{random}") } else { String::new() }
                ),
                "xox" => format!("xoxb-{random}"),
                "dapi" => format!("dapi{}", "3fa9".repeat(8)),
                _ => format!("{prefix}{random}"),
            };
            let found = find(&format!("a {token} b"));
            let first = found.first().map(|secret| (secret.range.clone(), secret.description));
            assert_eq!(first, Some((2..2 + token.len(), description)), "{token}");
        }
    }
}
