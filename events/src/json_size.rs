//! A bound on JSON that comes from a user, checked before it is parsed.

/// The three bytes of `{},` become an event of a kilobyte. No real call comes near these limits.
pub fn has_too_many_parts(json: &[u8]) -> bool {
    const MOST_CONTAINERS: usize = 20_000;
    const MOST_VALUES: usize = 200_000;
    if json.len() < MOST_CONTAINERS {
        return false;
    }
    let mut containers = 0;
    let mut values = 0;
    let mut in_string = false;
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => _ = bytes.next(),
            b'{' | b'[' if !in_string => containers += 1,
            b',' if !in_string => values += 1,
            _ => {}
        }
    }
    containers > MOST_CONTAINERS || values > MOST_VALUES
}
