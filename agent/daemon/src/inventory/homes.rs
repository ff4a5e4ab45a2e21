//! The two children that read a user's settings with that user's rights, and the limits on what they say.

use std::time::Duration;

use anyhow::{Result, ensure};
use hookward_adapters::loads::Inquiry;
use hookward_adapters::setup::Home;
use hookward_adapters::sources;
use hookward_events::inventory::{Account, Item};
use hookward_events::json_size::has_too_many_parts;
use hookward_events::{Os, scrub, text};
use hookward_inputs::inventory::{self, Found, MOST_ITEMS, Scan, Scanned};
use hookward_platform::user_child::{AnswerLimits, child};
use hookward_platform::users::User;
use hookward_protocol::layout::Layout;
use serde_json::value::RawValue;

use crate::users::children::child_for;

pub const CHILD: &str = "scan-inventory";
const LIMITS: AnswerLimits = AnswerLimits { time: Duration::from_secs(30), bytes: 8 << 20 };
const TEXT_BYTES: usize = 1000;
/// Accounts and problems, and the words of one command line.
const MOST_OTHERS: usize = 64;
const MOST_NAMES: usize = 8;

fn in_own_home<T>(work: impl FnOnce(Home) -> T) -> T {
    let (home, env) = child::surroundings();
    work(Home { os: Os::HOST, path: &home.to_string_lossy(), env: &env })
}

/// `hookward scan-inventory`.
pub fn serve_child() -> Result<()> {
    let scan: Scan = child::question()?;
    child::answer(&in_own_home(|home| scan.run(home)))
}

/// `hookward identify-call`. A call waits for it, so it gives up after `time` whatever it is stuck on.
pub fn serve_identify(time: Duration) -> Result<()> {
    std::thread::spawn(move || {
        std::thread::sleep(time);
        std::process::exit(1)
    });
    let inquiry: Inquiry = child::question()?;
    let machine = Layout::find().machine;
    child::answer(&in_own_home(|home| inventory::identify(&inquiry, home, machine)))
}

/// What comes back is that user's word.
pub(super) fn scan(layout: &Layout, user: &User, scan: &Scan) -> Result<Scanned> {
    let answer: Box<RawValue> = child_for(layout, user, CHILD)?.ask(scan, LIMITS)?;
    ensure!(!has_too_many_parts(answer.get().as_bytes()), "the scan has more parts than the limit");
    let mut scanned: Scanned = serde_json::from_str(answer.get())?;
    scanned.found.truncate(MOST_ITEMS);
    scanned.found.retain(|found| sources::is_known(&found.item.agent));
    for found in &mut scanned.found {
        bound(found);
        found.item.user.clone_from(&user.name);
    }
    scanned.accounts.truncate(MOST_OTHERS);
    scanned.accounts.retain(|account| sources::is_known(&account.agent));
    for Account { user: owner, kind, organisation, organisation_id, .. } in &mut scanned.accounts {
        owner.clone_from(&user.name);
        clean([kind, organisation, organisation_id]);
    }
    scanned.problems.truncate(MOST_OTHERS);
    clean(&mut scanned.problems);
    Ok(scanned)
}

fn clean<'a>(texts: impl IntoIterator<Item = &'a mut String>) {
    for said in texts {
        *said = scrub(text::cut(said, TEXT_BYTES)).into_owned();
    }
}

fn bound(found: &mut Found) {
    let Item { name, target, version, digest, source, plugin, .. } = &mut found.item;
    clean([name, target, version, source, plugin, &mut found.path]);
    let is_digest = digest
        .strip_prefix("sha256:")
        .is_some_and(|digits| digits.len() == 64 && hex::decode(digits).is_ok());
    if !is_digest {
        digest.clear();
    }
    for names in [&mut found.identity.server, &mut found.identity.extension] {
        names.truncate(MOST_NAMES);
        names.retain(|name| name.len() <= 4 * TEXT_BYTES);
    }
    if let Some(command) = &mut found.command {
        if command.words.len() > MOST_OTHERS {
            command.words = vec![None];
        }
        for word in &mut command.words {
            word.take_if(|word| word.len() > TEXT_BYTES);
        }
    }
}
