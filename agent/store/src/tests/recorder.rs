//! The writer's queue and the journal.

use std::sync::mpsc;
use std::thread;

use hookward_pipeline::sequences::Novelty;

use super::device::{Device, hook_call};
use crate::{Error, LateSource};

/// Runs `meanwhile` while the writer is stuck in a transaction.
fn while_the_writer_is_busy(device: &Device, meanwhile: impl FnOnce()) {
    let (has_begun, begun) = mpsc::channel();
    let (let_go, released) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(|| {
            device.recorder.write(move |_| {
                has_begun.send(()).unwrap();
                Ok(released.recv())
            })
        });
        begun.recv().unwrap();
        meanwhile();
        drop(let_go);
    });
}

// Windows lets nobody else read a file that is locked.
#[cfg(unix)]
#[test]
fn a_call_does_not_wait_for_the_writer_and_is_on_the_disk_until_it_is_stored() {
    let device = Device::new();
    let journal = || std::fs::read_to_string(&device.spool_files()[0]).unwrap();
    while_the_writer_is_busy(&device, || {
        device.recorder.record_live(hook_call("first"));
        device.recorder.record_live(hook_call("second"));
        assert!(journal().contains("first") && journal().contains("second"));
    });
    assert_eq!(device.stored_commands(), ["first", "second"]);
    assert_eq!(journal().trim(), "");
}

#[test]
fn calls_past_what_the_journal_holds_wait_and_none_is_lost() {
    let device = Device::new();
    let call = || hook_call(&"word ".repeat(1600));
    thread::scope(|scope| {
        while_the_writer_is_busy(&device, || {
            for _ in 0..20 {
                device.recorder.record_live(call());
            }
            for _ in 0..20 {
                scope.spawn(|| device.recorder.record_live(call()));
            }
        });
    });
    assert_eq!(device.stored_commands().len(), 40);
    assert!(device.spool_files()[0].metadata().unwrap().len() <= 256 * 1024);
}

#[test]
fn work_that_panics_fails_alone() {
    let device = Device::new();
    let failed = device.recorder.write::<()>(|_| panic!("as a fault of ours would"));
    assert!(matches!(failed, Err(Error::WriterFailed)));
    device.recorder.record_live(hook_call("later"));
    assert_eq!(device.stored_commands(), ["later"]);
}

#[test]
fn asking_what_is_new_stores_nothing() {
    let device = Device::new();
    let stored = hook_call("stored");
    let new = hook_call("new");
    device.recorder.record_live(stored.clone());
    let action_id = new.sightings[0].event.id.clone();
    let novelty = device.recorder.novelty(vec![stored, new], LateSource::Spool).unwrap();
    assert_eq!(novelty, [[Novelty::Known], [Novelty::New { action_id }]]);
    assert_eq!(device.stored_commands(), ["stored"]);
}
