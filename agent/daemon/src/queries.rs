//! What commands ask of the device. The daemon answers if one runs; otherwise the command answers itself, where it
//! has the rights. Either way this code decides what the asker may see.

use anyhow::{Result, bail, ensure};
use hookward_events::{Coverage, time};
use hookward_platform::socket::Peer;
use hookward_platform::users;
use hookward_store::{Filter, PAGE, Store};
use hookward_transcripts::Sighting;
use serde::{Deserialize, Serialize};
use serde_json::{Value, to_value};

use crate::calls::counts;
use crate::mcp::ToolListing;
use crate::proofs::{self, Proved};
use crate::services::Services;
use crate::{forget, requests, selftest, sync};

/// The `op` of a frame whose `body` is a [`Query`] as JSON. The reply has `body` or `error`.
pub(crate) const OP: &str = "request";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Query {
    /// Gives the version of the program that answers.
    Version,
    Coverage,
    /// Adds what was seen to rows from the installer.
    Evidence(Vec<Coverage>),
    Trail,
    Records {
        filter: Filter,
        limit: u32,
    },
    Sync,
    Verify,
    Forget {
        session_id: String,
    },
    Import(Vec<Sighting>),
    Proved(Proved),
    InputCounts,
    McpTools(ToolListing),
    /// Scans the homes that the asker may see.
    Inventory,
    /// Scans the homes, and gives what each vendor's own locks are to say.
    Locks,
    /// Asks to have a blocked call approved: that of this finding, or else the asker's last.
    Request {
        finding_id: Option<String>,
        reason: String,
    },
    /// Gives the requests that the asker may see.
    Requests,
    /// Has the daemon keep a kit for the asker's containers, and gives it.
    ContainerKit,
    /// Has children of the daemon check, as ordinary users, what those can and cannot do.
    Selftest,
}

impl Query {
    fn needs_spools(&self) -> bool {
        use Query::*;
        matches!(
            self,
            Coverage | Evidence(_) | Records { .. } | Sync | Verify | Forget { .. } | Request { .. }
        )
    }
}

pub(crate) fn answer(services: &Services, query: Query, caller: Peer) -> Result<Value> {
    let Services { recorder, coverage, .. } = services;
    let book = &services.sync.requests.book;
    let person = services.users.person(caller.id);
    let sees_all = caller.is_admin || caller.id == Peer::this_process().id;
    let visible = |mut rows: Vec<Coverage>| {
        rows.retain(|row| sees_all || row.user.is_empty() || row.user == person.name);
        to_value(rows)
    };
    if query.needs_spools() {
        services.spools.catch_up((!sees_all).then_some(caller.id));
    }
    let answer = match query {
        Query::Version => to_value(env!("CARGO_PKG_VERSION")),
        Query::Coverage => visible(coverage.rows()),
        // Rows from anyone else could say that a hook was gone, and so wipe the memory of its silence.
        Query::Evidence(asked) if !sees_all => {
            let wanted = |row: &Coverage| asked.iter().any(|own| own.agent == row.agent);
            visible(coverage.rows().into_iter().filter(wanted).collect())
        }
        Query::Evidence(mut rows) => {
            let agents: Vec<_> = rows.iter().map(|row| row.agent.clone()).collect();
            coverage.add_evidence(&mut rows)?;
            visible(rows.into_iter().filter(|row| agents.contains(&row.agent)).collect())
        }
        Query::Trail => to_value(sync::trail(recorder, services.policy.owed())?),
        Query::Records { mut filter, limit } => {
            if !sees_all {
                filter.user = Some(person.name.clone());
            }
            to_value(recorder.read(|store| store.records(&filter, limit.min(PAGE)))?)
        }
        Query::Sync => to_value(services.sync_now()?),
        Query::InputCounts => to_value(counts::read(recorder)?),
        Query::McpTools(listing) => services.mcp.compare_tools(listing, &person).map(to_value)?,
        Query::Inventory if sees_all => {
            services.inventory.scan_everyone();
            to_value(services.inventory.listing(None))
        }
        Query::Inventory => {
            let own = services.users.all().into_iter().filter(|user| user.id == caller.id);
            services.inventory.scan(&own.collect::<Vec<_>>());
            to_value(services.inventory.listing(Some(&person.name)))
        }
        Query::Locks if !sees_all => {
            bail!("only an administrator may ask this, since it is about every user")
        }
        Query::Locks => {
            services.inventory.scan_everyone();
            to_value(services.inventory.locks())
        }
        Query::Verify | Query::Forget { .. } if !sees_all => {
            bail!("only an administrator may do this, since the store holds every user's records")
        }
        Query::Verify => to_value(recorder.read(Store::verify)?),
        Query::Forget { session_id } => {
            ensure!(!session_id.is_empty(), "name the session to forget");
            book.remove(time::now(), |request| request.session_id == session_id)?;
            to_value(forget::session(&services.state, recorder, &services.spools, &session_id)?)
        }
        Query::Request { finding_id, reason } => {
            let in_force = services.policy.in_force();
            let draft =
                requests::draft(recorder, &in_force, &person, finding_id.as_deref(), &reason, time::now())?;
            let added = book.add(draft)?;
            services.sync.requests.deliver_new(&added.request)?;
            to_value(book.all(time::now()).into_iter().find(|own| own.request.id == added.request.id))
        }
        Query::Requests => {
            let mut all = book.all(time::now());
            all.retain(|own| sees_all || own.request.user == person.name);
            to_value(all)
        }
        Query::ContainerKit => to_value(services.containers.kit_for(&users::by_id(caller.id))?),
        Query::Selftest if !sees_all => {
            bail!("only an administrator may do this, since it runs as other users")
        }
        Query::Selftest => to_value(selftest::run_as_users(&services.state.layout, &services.repair.site()?)),
        Query::Import(sightings) => to_value(services.transcripts.import(&person, sightings)?),
        Query::Proved(proved) => {
            let user = if sees_all { proved.user.clone() } else { person.name.clone() };
            proofs::save(recorder, Proved { user, ..proved }).map(to_value)?
        }
    };
    Ok(answer?)
}
