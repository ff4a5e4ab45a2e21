use std::sync::atomic::{AtomicBool, Ordering};

use hookward_protocol::spool::append;

use super::*;
use crate::LateSource;
use crate::tests::device::{Device, developer, hook_call, no_rules};

struct Pipeline {
    recorder: Arc<Recorder>,
    is_failing: AtomicBool,
}

impl Destination for Pipeline {
    fn store(&self, _: Id, calls: Vec<SpooledCall>) -> Result<()> {
        anyhow::ensure!(!self.is_failing.load(Ordering::Relaxed), "the disk is full");
        let records = calls.into_iter().map(|call| call.revive(&no_rules(), &developer()).into_record());
        self.recorder.record_late(records.collect(), LateSource::Spool)?;
        Ok(())
    }

    fn name_of(&self, _: Id) -> String {
        developer().name
    }
}

fn intake_of(device: &Device) -> (Intake, Arc<Pipeline>) {
    let pipeline = Arc::new(Pipeline { recorder: device.recorder.clone(), is_failing: false.into() });
    (Intake::new(device.layout.clone(), device.recorder.clone(), pipeline.clone()), pipeline)
}

#[test]
fn a_spool_is_stored_in_order_and_removed_and_an_unreadable_line_is_counted() {
    let device = Device::new();
    spool::write(&device.layout, &hook_call("first")).unwrap();
    append(&device.layout, b"{ half a line", false).unwrap();
    spool::write(&device.layout, &hook_call("second")).unwrap();
    intake_of(&device).0.round().unwrap();
    assert_eq!(device.stored_commands(), ["first", "second"]);
    assert_eq!((device.losses(), device.spool_files().len()), (1, 0));
}

#[test]
fn a_spool_stays_while_the_store_fails() {
    let device = Device::new();
    let (intake, pipeline) = intake_of(&device);
    spool::write(&device.layout, &hook_call("waiting")).unwrap();
    pipeline.is_failing.store(true, Ordering::Relaxed);
    assert!(intake.round().is_err());
    assert!(intake.has_calls_waiting(users::current().id));

    pipeline.is_failing.store(false, Ordering::Relaxed);
    intake.round().unwrap();
    assert_eq!(device.stored_commands(), ["waiting"]);
    assert!(!intake.has_backlog());
}

#[test]
fn a_spool_with_a_later_releases_line_is_left_for_that_release() {
    let device = Device::new();
    let (intake, _) = intake_of(&device);
    append(&device.layout, br#"{"version":2,"call_id":[]}"#, false).unwrap();
    spool::write(&device.layout, &hook_call("readable")).unwrap();
    intake.round().unwrap();
    intake.round().unwrap();
    assert_eq!(device.stored_commands(), ["readable"]);
    assert_eq!((device.losses(), device.spool_files().len()), (0, 1));
}

#[test]
fn recovery_takes_a_dead_daemons_journal_and_leaves_other_spools() {
    let device = Device::new();
    let line = hook_call("answered").spool_line().unwrap();
    fs::write(device.layout.spools().join("journal-0.jsonl"), line).unwrap();
    spool::write(&device.layout, &hook_call("spooled")).unwrap();
    intake_of(&device).0.recover_journals().unwrap();
    assert_eq!(device.stored_commands(), ["answered"]);
    assert_eq!(device.spool_files().len(), 1);
}
