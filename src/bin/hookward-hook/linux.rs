//! The way in under glibc, which gives the standard library its arguments by itself. Rust's own start-up reads
//! `/proc` and maps a second stack, only to name a stack overflow, which makes a call some 6% slower.

// SAFETY: with `no_main`, nothing else in the program has this name.
#[allow(unsafe_code, reason = "the C library calls it by name")]
#[unsafe(no_mangle)]
extern "C" fn main() -> std::ffi::c_int {
    hookward_relay::start_without_runtime();
    hookward_relay::main().into()
}
