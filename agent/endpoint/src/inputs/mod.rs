//! How the inputs other than hooks and transcripts join the pipeline.

pub mod asker;
pub mod audit;
pub mod ingest;
mod known_server;
pub mod mcp;
pub mod receiver;
mod server_shares;

use anyhow::Result;
use hookward_inputs::receiver::Counts;

use crate::endpoint::Endpoint;

const COUNTS: &str = "count/";

impl Endpoint {
    /// What these inputs have taken and refused since the store began.
    pub fn input_counts(&self) -> Result<Counts> {
        Ok(self.read(|store| store.notes(COUNTS))?.into_iter().collect())
    }

    fn count_input(&self, name: &str, number: u64) {
        // A store that fails is reported by the next flush.
        let _ = self.write(|writer| writer.add_to_note(&format!("{COUNTS}{name}"), number));
    }
}
