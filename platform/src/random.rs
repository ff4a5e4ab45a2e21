//! Secrets and ids from the system's random source.

/// # Panics
/// If the system has no random source, as nothing safe can stand in for one.
pub fn bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    fill(&mut bytes);
    bytes
}

/// `count` random bytes in hexadecimal.
pub fn hex(count: usize) -> String {
    let mut bytes = vec![0; count];
    fill(&mut bytes);
    hex::encode(bytes)
}

fn fill(bytes: &mut [u8]) {
    getrandom::fill(bytes).expect("the system's random source failed");
}
