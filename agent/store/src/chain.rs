//! Appending to the trail, and checking it.
//!
//! A record's digest covers its salt, columns and body; the chain covers the digests in order. Erasing a body and
//! its salt therefore leaves the chain whole, and a marker record accounts for each erasure.

use hookward_events::{Record, time};
use hookward_platform::random;
use hookward_redact::Redacted;
use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Result, Store, Writer, all, first, notes, run};

const PINNED_HEAD: &str = "head";

/// The last record's number, and the chain's value there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Head {
    pub sequence: i64,
    #[serde(with = "hex")]
    pub chain: [u8; 32],
}

/// The first record at which the trail is not as it was written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Break {
    pub sequence: i64,
    pub cause: String,
}

/// The body of a record that accounts for content which is gone.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Marker {
    /// `retention`, `limit` or `forget`.
    pub reason: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub session_id: String,
    /// The records up to this one were deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deleted_through: Option<Head>,
    /// The bodies of these ranges of records were erased.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub erased: Vec<[i64; 2]>,
}

struct Entry<'a> {
    stored: i64,
    time: i64,
    kind: &'a str,
    id: &'a str,
    user: &'a str,
    agent: &'a str,
    session_id: &'a str,
    body: &'a str,
}

impl Entry<'_> {
    fn digest(&self, salt: &[u8]) -> [u8; 32] {
        let mut hash = Sha256::new_with_prefix(salt);
        hash.update(self.stored.to_le_bytes());
        hash.update(self.time.to_le_bytes());
        for text in [self.kind, self.id, self.user, self.agent, self.session_id, self.body] {
            hash.update((text.len() as u64).to_le_bytes());
            hash.update(text);
        }
        hash.finalize().into()
    }
}

impl Head {
    fn next(&self, digest: &[u8]) -> Self {
        let chain = Sha256::new_with_prefix(self.chain).chain_update(digest).finalize().into();
        Self { sequence: self.sequence + 1, chain }
    }

    pub(crate) fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self { sequence: row.get(0)?, chain: row.get(1)? })
    }
}

pub(crate) fn head(db: &Connection) -> Result<Head> {
    Ok(first(db, "SELECT seq, chain FROM records ORDER BY seq DESC LIMIT 1", [], Head::from_row)?
        .unwrap_or_default())
}

impl Writer<'_> {
    pub fn holds(&self, user: &str, id: &str) -> Result<bool> {
        Ok(first(&self.db, "SELECT 1 FROM records WHERE id = ? AND user = ?", [id, user], |_| Ok(()))?
            .is_some())
    }

    /// Adds a record, unless its user already has one with that id. Says whether it did.
    pub fn append(&mut self, record: &Redacted<Record>, repeat: bool) -> Result<bool> {
        let (timestamp, agent, session_id) = match &**record {
            Record::Event(event) => (&event.timestamp, &*event.source_agent, &*event.session_id),
            Record::Finding(finding) => (&finding.timestamp, &*finding.source_agent, &*finding.session_id),
            Record::Answer(answer) => (&answer.timestamp, "", ""),
        };
        let entry = Entry {
            stored: self.now,
            time: time::parse(timestamp).unwrap_or(self.now),
            kind: record.kind(),
            id: record.id(),
            user: record.user(),
            agent,
            session_id,
            body: &record.compact().to_string(),
        };
        self.insert(&entry, repeat)
    }

    pub(crate) fn mark(&mut self, user: &str, marker: &Marker) -> Result<()> {
        let id = &random::hex(12);
        let body = &serde_json::to_string(marker)?;
        let entry = Entry {
            stored: self.now,
            time: self.now,
            kind: "marker",
            id,
            user,
            agent: "",
            session_id: "",
            body,
        };
        self.insert(&entry, false)?;
        self.note_erasure()
    }

    fn insert(&mut self, entry: &Entry, repeat: bool) -> Result<bool> {
        let salt = random::bytes::<16>();
        let digest = entry.digest(&salt);
        let head = self.head.next(&digest);
        let Entry { stored, time, kind, id, user, agent, session_id, body } = entry;
        let added = run(
            &self.db,
            "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id, user) DO NOTHING",
            params![
                head.sequence,
                stored,
                time,
                kind,
                id,
                user,
                agent,
                session_id,
                repeat,
                body,
                salt,
                digest,
                head.chain
            ],
        )? == 1;
        if added {
            self.head = head;
        }
        Ok(added)
    }

    /// Notes how far the trail goes, so that records cut from its end are missed. The note never moves back.
    pub fn pin_head(&self) -> Result<()> {
        match notes::get::<Head>(&self.db, PINNED_HEAD)? {
            Some(pinned) if pinned.sequence >= self.head.sequence || !on_chain(&self.db, &pinned)? => Ok(()),
            _ => notes::set(&self.db, PINNED_HEAD, &self.head),
        }
    }
}

/// Whether the trail passes through `head`, or retention has left it behind.
fn on_chain(db: &Connection, head: &Head) -> Result<bool> {
    let sql = "SELECT seq, chain FROM records WHERE seq >= ? ORDER BY seq LIMIT 1";
    let found = first(db, sql, [head.sequence], Head::from_row)?;
    Ok(found.is_some_and(|found| found.sequence > head.sequence || found == *head))
}

impl Store {
    pub fn head(&self) -> Result<Head> {
        head(&self.db)
    }

    /// The chain's value at a record, while retention keeps it.
    pub fn chain_at(&self, sequence: i64) -> Result<Option<[u8; 32]>> {
        first(&self.db, "SELECT chain FROM records WHERE seq = ?", [sequence], |row| row.get(0))
    }

    /// Checks every record. Gives how many there are, or the first break.
    pub fn verify(&self) -> Result<std::result::Result<u64, Break>> {
        let snapshot = self.db.unchecked_transaction()?;
        let sql = "SELECT body FROM records WHERE kind <> 'event' AND kind = 'marker' AND body IS NOT NULL";
        let bodies: Vec<String> = all(&snapshot, sql, [], |row| row.get(0))?;
        // A marker that was edited is found when its own turn comes.
        let markers: Vec<Marker> = bodies.iter().filter_map(|body| serde_json::from_str(body).ok()).collect();
        let mut erased: Vec<[i64; 2]> = markers.iter().flat_map(|marker| marker.erased.clone()).collect();
        erased.sort_unstable();
        let deleted = markers.into_iter().filter_map(|marker| marker.deleted_through);
        let mut head = deleted.max_by_key(|head| head.sequence).unwrap_or_default();
        let start = head.sequence;

        let mut query = snapshot.prepare(
            "SELECT seq, stored, time, kind, id, user, agent, session_id, body, salt, digest, chain
             FROM records ORDER BY seq",
        )?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            match follow(&head, row, &erased).unwrap_or(Err("it was edited")) {
                Ok(next) => head = next,
                Err(cause) => return Ok(Err(Break { sequence: head.sequence + 1, cause: cause.into() })),
            }
        }
        Ok(match notes::get::<Head>(&snapshot, PINNED_HEAD)? {
            Some(pinned) if pinned.sequence > 0 && !on_chain(&snapshot, &pinned)? => Err(Break {
                sequence: pinned.sequence.min(head.sequence + 1),
                cause: "records were removed from the end of the trail".into(),
            }),
            _ => Ok((head.sequence - start).unsigned_abs()),
        })
    }
}

/// The head after `row`, or why the row cannot follow `head`.
fn follow(
    head: &Head,
    row: &Row,
    erased: &[[i64; 2]],
) -> rusqlite::Result<std::result::Result<Head, &'static str>> {
    let sequence: i64 = row.get(0)?;
    if sequence != head.sequence + 1 {
        return Ok(Err("it was removed"));
    }
    let text = |column| Ok::<_, rusqlite::Error>(row.get_ref(column)?.as_str()?);
    let digest: [u8; 32] = row.get(10)?;
    if let Some(body) = row.get_ref(8)?.as_str_or_null()? {
        let kind = text(3)?;
        let id = text(4)?;
        let user = text(5)?;
        let agent = text(6)?;
        let session_id = text(7)?;
        let entry = Entry { stored: row.get(1)?, time: row.get(2)?, kind, id, user, agent, session_id, body };
        if entry.digest(row.get_ref(9)?.as_blob()?) != digest {
            return Ok(Err("it was edited"));
        }
    } else {
        let from = erased.partition_point(|[first, _]| *first <= sequence);
        if erased[..from].last().is_none_or(|[_, last]| sequence > *last) {
            return Ok(Err("it was erased, and no marker accounts for that"));
        }
    }
    let next = head.next(&digest);
    Ok(if next.chain == row.get::<_, [u8; 32]>(11)? { Ok(next) } else { Err("it was moved or replaced") })
}
