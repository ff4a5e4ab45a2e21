//! From a request to a reply and records. Nothing here reads or writes a file or a socket.
//!
//! Every input takes the same steps:
//!
//! 1. Decode it into events: [`hook`] for a vendor's payload, [`ingest`] for a normalized event, [`spooled`] for a call
//!    that waited in a spool.
//! 2. Judge each event by the [`PolicyInForce`]. That gives a [`Call`]. What judging asks about the machine is
//!    answered by the caller, through a [`Looker`]. A tool's output is then searched for [`Secrets`].
//! 3. Run the [`sequences`] over it. The verdict is then final.
//! 4. Redact it into a [`CallRecord`], which is all that the store and the spool accept.
//!
//! # Layers
//!
//! A module uses only modules in the rows above its own.
//!
//! | Modules | Job |
//! |---|---|
//! | `person`, `channel`, `notice`, `pauses`, `call_digest` | Whose call it is and how it came; our own findings; paused rules; what an approval is bound to |
//! | `policy` | The policy in force |
//! | `identify` | What a call's MCP server, skills and agent really are |
//! | `call` | Judging |
//! | `masking`, `written_masks`, `grants` | Secrets in a tool's output; writes that would put a mask in a file; approved requests |
//! | `hook`, `ingest`, `sequences`, `record` | Decoding; sequence rules; redacting |
//! | `spooled`, `ready_replies` | What is left on the disk for when no daemon answers |
//!
//! Internal to Hookward: no stable API.

mod call;
mod call_digest;
mod channel;
pub mod grants;
pub mod hook;
mod identify;
pub mod ingest;
mod masking;
mod notice;
pub mod pauses;
mod person;
mod policy;
pub mod ready_replies;
mod record;
pub mod sequences;
pub mod spooled;
mod written_masks;

pub use call::{Call, Looker, SavedProgress, Sighting};
pub use channel::{Channel, Witness};
pub use masking::Secrets;
pub use notice::{Notice, finding_id};
pub use person::{Home, Person};
pub use policy::{Origin, PolicyInForce};
pub use record::{CallRecord, SightingRecord};
