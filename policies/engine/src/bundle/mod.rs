//! Bundles: a policy folder with the catalog copied in, signed. `docs/bundles.md` has the format.

mod catalog;
mod diff;
mod envelope;
mod hunt;
mod keys;
mod rule_book;
mod trial;
mod weakening;

use std::collections::BTreeMap;
use std::fmt::Display;

pub use catalog::CatalogReport;
pub(crate) use diff::scopes;
pub use diff::{Diff, FileDiff, diff};
pub use envelope::{Envelope, PayloadType};
use hookward_events::{text, time};
pub use hunt::SignedHunt;
pub use keys::{KeyError, PublicKey, SecretKey};
pub use rule_book::RuleBook;
use semver::Version;
use serde::{Deserialize, Serialize};
pub use trial::Trial;

use crate::ruleset::{Language, Scrutiny};
use crate::{Problems, RuleSummary, Ruleset, Source, testing};

pub const MAX_BYTES: usize = 16 * 1024 * 1024;
const FORMAT: u32 = 1;
const OWN_VERSION: &str = env!("CARGO_PKG_VERSION");
/// A serial further ahead than this would lock every later bundle out until that time.
const MAX_SERIAL_LEAD: i64 = time::DAY;

/// Why a bundle cannot be made or taken.
#[derive(Debug, thiserror::Error)]
pub enum Refused {
    #[error("the bundle is larger than 16 MB")]
    TooLarge,
    #[error("this is not a bundle as `hookward bundle build` writes it: {0}")]
    Malformed(String),
    #[error("the file holds `{found}`, not `{wanted}`")]
    WrongType { found: String, wanted: PayloadType },
    #[error("the bundle is not signed")]
    Unsigned,
    #[error("the bundle's signature does not match its contents: it was changed after it was signed")]
    Tampered,
    #[error("the bundle is signed by no key in `trusted_keys`, but by {0}")]
    UnknownSigner(String),
    #[error("the bundle has format {0}, which is newer than this program reads: upgrade Hookward")]
    NewerFormat(u32),
    #[error("the bundle needs Hookward {needs} or later, and this is {has}: upgrade Hookward")]
    NeedsNewerAgent { needs: String, has: String },
    #[error("the bundle's serial {serial} is below `min_serial`, {least}: build it again")]
    BelowMinSerial { serial: u64, least: u64 },
    #[error(
        "the bundle's serial {serial} is not above {in_force}, the one in force: to go back, use `bundle rollback`"
    )]
    NotNewer { serial: u64, in_force: u64 },
    #[error(
        "the serial must be from 1 to a day past the time now in Unix milliseconds, and is {0}: check the clock or `--serial`"
    )]
    BadSerial(u64),
    #[error("it has expired")]
    Expired,
    #[error("the policy does not load:\n{0}")]
    Invalid(#[from] Problems),
    #[error("the policy's tests fail:\n{0}")]
    FailingTests(Problems),
}

impl Refused {
    fn malformed(why: impl Display) -> Self {
        Self::Malformed(quoted(&why.to_string()))
    }
}

/// Text from an unverified file, fit for a message.
fn quoted(others: &str) -> String {
    text::printable(text::cut(others, 200))
}

/// Whom a device trusts, from its own settings.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trust {
    pub keys: Vec<PublicKey>,
    pub min_serial: u64,
}

/// What is signed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Contents {
    format: u32,
    pub serial: u64,
    pub min_agent_version: String,
    /// The release whose catalog was copied in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    built_by: Option<String>,
    #[serde(flatten)]
    pub source: Source,
    /// Filled in by [`inspect`] alone. Anyone can sign, so this says nothing of trust.
    #[serde(skip)]
    pub signers: Vec<PublicKey>,
}

/// The only thing that a device loads a signed policy from.
#[derive(Clone, Debug)]
pub struct VerifiedBundle {
    bytes: Vec<u8>,
    envelope: Envelope,
    contents: Contents,
}

impl VerifiedBundle {
    pub fn serial(&self) -> u64 {
        self.contents.serial
    }

    /// The file to keep.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn is_trusted_by(&self, trust: &Trust) -> bool {
        self.envelope.verify(&trust.keys).is_ok()
    }

    pub fn contents(&self) -> &Contents {
        &self.contents
    }
}

impl Contents {
    /// Checks the folder, runs its tests, and copies the catalog in.
    pub fn new(source: &Source, serial: u64) -> Result<Self, Refused> {
        let ruleset = Ruleset::load_with(source, Scrutiny::All)?;
        Problems(testing::run(source)?.failures().cloned().collect())
            .or(())
            .map_err(Refused::FailingTests)?;
        if !source.has_plain_paths() {
            return Err(Refused::malformed("a rule file's name has `\\` or `:` in it"));
        }
        let catalog = if ruleset.uses_catalog() { source.catalog() } else { Vec::new() };
        let oldest_release = ruleset.oldest_release();
        let mut for_all = BTreeMap::new();
        let mut later = BTreeMap::<_, BTreeMap<_, _>>::new();
        let languages = if catalog.is_empty() { BTreeMap::new() } else { catalog_languages(source)? };
        for (path, text) in catalog {
            let files = match languages.get(&format!("catalog/{path}")) {
                Some(needed) if *needed > oldest_release => later.entry(needed.to_string()).or_default(),
                _ => &mut for_all,
            };
            files.insert(path.to_owned(), as_json(text));
        }
        let mut source = source.clone();
        source.catalog = Some(for_all);
        source.later_catalog = later;
        Ok(Self {
            format: FORMAT,
            serial,
            min_agent_version: oldest_release.to_string(),
            built_by: Some(OWN_VERSION.to_owned()),
            source,
            signers: Vec::new(),
        })
    }

    /// Raises `min_agent_version`. It never goes below what the rules need.
    pub fn require(&mut self, version: &Version) {
        if Version::parse(&self.min_agent_version).is_ok_and(|least| least < *version) {
            self.min_agent_version = version.to_string();
        }
    }

    /// The bundle file's text.
    pub fn sign(&self, keys: &[SecretKey]) -> Result<String, Refused> {
        check_serial(self.serial, time::now())?;
        Envelope::seal(PayloadType::Policy, &serde_json::to_vec(self).map_err(Refused::malformed)?, keys)
    }

    fn read(envelope: &Envelope) -> Result<Self, Refused> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        // The format alone first, since a newer one may differ in everything else.
        match serde_json::from_slice(&envelope.payload).map_err(Refused::malformed)? {
            Header { format } if format > FORMAT => return Err(Refused::NewerFormat(format)),
            Header { .. } => {}
        }
        let mut contents: Self = serde_json::from_slice(&envelope.payload).map_err(Refused::malformed)?;
        // A bundle is whole: it never borrows the catalog of the program that opens it.
        contents.source.catalog.get_or_insert_default();
        if !contents.source.has_plain_paths() {
            return Err(Refused::malformed("it names a file outside a policy folder"));
        }
        Version::parse(&contents.min_agent_version).map_err(Refused::malformed)?;
        Ok(contents)
    }

    /// Whether a device would take it, signatures apart. `in_force` is the serial of its bundle, if a key that
    /// it still pins signed that one.
    pub fn suits(&self, agent_version: &str, min_serial: u64, in_force: Option<u64>) -> Result<(), Refused> {
        let serial = self.serial;
        let release =
            |text| Version::parse(text).ok().map(|version| (version.major, version.minor, version.patch));
        match in_force {
            _ if serial < min_serial => Err(Refused::BelowMinSerial { serial, least: min_serial }),
            Some(in_force) if serial <= in_force => Err(Refused::NotNewer { serial, in_force }),
            _ if release(agent_version).is_some_and(|has| Some(has) < release(&self.min_agent_version)) => {
                Err(Refused::NeedsNewerAgent {
                    needs: self.min_agent_version.clone(),
                    has: quoted(agent_version),
                })
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn ruleset(&self) -> Result<Ruleset, Problems> {
        Ruleset::load_with(&self.source, Scrutiny::None)
    }

    /// Each rule that runs anywhere, as it stands outside any group, or else in the first group that runs it.
    pub fn rules(&self) -> Result<Vec<RuleSummary>, Problems> {
        Ok(summaries(&self.ruleset()?))
    }
}

fn summaries(ruleset: &Ruleset) -> Vec<RuleSummary> {
    let scopes = diff::scopes(&[ruleset]);
    let settings: Vec<_> = scopes.iter().map(|groups| (ruleset.settings(groups), groups)).collect();
    let summary = |rule| {
        let mut scopes = settings.iter();
        scopes.find_map(|(settings, groups)| {
            Some(RuleSummary::new(rule, settings.standing(rule, groups)?, settings.mode))
        })
    };
    ruleset.rules().filter_map(summary).collect()
}

/// The release that each file of the catalog needs, even one whose rule the folder replaces.
fn catalog_languages(source: &Source) -> Result<BTreeMap<String, Language>, Problems> {
    let catalog = Ruleset::load_with(&source.catalog_alone(), Scrutiny::None)?;
    Ok(catalog.rules().map(|rule| (rule.file.clone(), rule.usage.language)).collect())
}

/// The same YAML in its JSON form. Reading the catalog's YAML would be most of a cold start's time.
fn as_json(yaml: &str) -> String {
    serde_saphyr::from_str::<serde_json::Value>(yaml)
        .map_or_else(|_| yaml.to_owned(), |json| format!("{json:#}\n"))
}

/// For the tools and the console. A device does not check, since its own clock may be wrong.
pub fn check_serial(serial: u64, now: i64) -> Result<(), Refused> {
    let is_sane =
        i64::try_from(serial).is_ok_and(|serial| (1..=now.saturating_add(MAX_SERIAL_LEAD)).contains(&serial));
    if is_sane { Ok(()) } else { Err(Refused::BadSerial(serial)) }
}

/// Checks, tests and signs a policy folder, and gives the bundle file's text.
pub fn build(source: &Source, keys: &[SecretKey], serial: u64) -> Result<String, Refused> {
    Contents::new(source, serial)?.sign(keys)
}

/// A bundle's contents, if it is intact. It is not checked against any trusted key.
pub fn inspect(bytes: &[u8]) -> Result<Contents, Refused> {
    let envelope = Envelope::open(bytes, PayloadType::Policy)?;
    let signers = envelope.signers()?;
    Ok(Contents { signers, ..Contents::read(&envelope)? })
}

/// Decides whether a device takes a bundle. Nothing of the payload is read before a signature is verified.
pub fn accept(
    bytes: &[u8],
    trust: &Trust,
    in_force: Option<&VerifiedBundle>,
) -> Result<VerifiedBundle, Refused> {
    let envelope = Envelope::open(bytes, PayloadType::Policy)?;
    envelope.verify(&trust.keys)?;
    let contents = Contents::read(&envelope)?;
    // Ignore the serial of a bundle that no pinned key signed: a leaked key could have set it to the maximum.
    let floor = in_force.filter(|bundle| bundle.is_trusted_by(trust)).map(VerifiedBundle::serial);
    contents.suits(OWN_VERSION, trust.min_serial, floor)?;
    Ruleset::load_with(&contents.source, Scrutiny::All)?;
    let bytes = envelope.in_standard_base64()?.map_or_else(|| bytes.to_vec(), String::into_bytes);
    Ok(VerifiedBundle { bytes, envelope, contents })
}

/// Opens the device's own copy of a bundle that it accepted, which only root can write. That bundle stays in
/// force even when its key is no longer pinned, so no signature is checked.
pub fn reopen(bytes: &[u8]) -> Result<VerifiedBundle, Refused> {
    let envelope = Envelope::open(bytes, PayloadType::Policy)?;
    Ok(VerifiedBundle { bytes: bytes.to_vec(), contents: Contents::read(&envelope)?, envelope })
}
