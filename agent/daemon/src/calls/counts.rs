//! What the inputs other than hooks and transcripts have taken and refused since the store began.

use anyhow::Result;
use hookward_inputs::receiver::Counts;
use hookward_store::Recorder;

const NOTES: &str = "count/";

pub fn read(recorder: &Recorder) -> Result<Counts> {
    Ok(recorder.read(|store| store.notes(NOTES))?.into_iter().collect())
}

pub fn add(recorder: &Recorder, name: &str, number: u64) {
    let note = format!("{NOTES}{name}");
    // A store that fails is reported by the next flush.
    let _ = recorder.write(move |writer| writer.add_to_note(&note, number));
}
