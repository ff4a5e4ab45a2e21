//! The target that `HOOKWARD_FUZZ` names, under libFuzzer. Without that variable it lists them.
#![no_main]
#![allow(clippy::unwrap_used, reason = "test code")]

use std::sync::LazyLock;
use std::{env, fs};

use hookward_fuzz::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("HOOKWARD_FUZZ").unwrap_or_default();
    TARGETS.iter().find(|target| target.name == name).unwrap_or_else(|| {
        TARGETS.iter().for_each(|target| println!("{}", target.name));
        std::process::exit(i32::from(!name.is_empty()))
    })
});

libfuzzer_sys::fuzz_target!(
    init: {
        for (number, input) in TARGET.inputs(usize::MAX).iter().enumerate() {
            fs::write(format!("corpus/seed-{number}"), input).unwrap();
        }
    },
    |input: &[u8]| (TARGET.run)(input)
);
