//! A quick test that turns away most texts before a glob pattern is even parsed: a text that matches
//! has each pair of adjacent characters that the pattern spells out.

/// One bit for each pair of bytes, by a hash.
pub type Pairs = u128;

pub struct Sieve {
    required: Pairs,
    /// For each outermost `{…}`, what each of its choices requires.
    groups: Vec<Vec<Pairs>>,
}

/// Setting bit 5 makes the two cases of a letter alike.
#[inline]
fn pair(first: u8, second: u8) -> Pairs {
    static BIT: [Pairs; Pairs::BITS as usize] = {
        let mut bits = [0; Pairs::BITS as usize];
        let mut at = 0;
        while at < bits.len() {
            bits[at] = 1 << at;
            at += 1;
        }
        bits
    };
    // A table, because shifting 128 bits is several times slower, and this runs for each byte of each path.
    BIT[(usize::from(first | 0x20) * 37 + usize::from(second | 0x20)) % BIT.len()]
}

pub fn pairs_in(text: &str) -> Pairs {
    text.as_bytes().array_windows().fold(0, |pairs, [first, second]| pairs | pair(*first, *second))
}

impl Sieve {
    pub fn new(pattern: &str) -> Self {
        let mut sieve = Self { required: 0, groups: Vec::new() };
        let mut bytes = pattern.bytes().peekable();
        let mut depth = 0usize;
        let mut previous = b'/';
        while let Some(byte) = bytes.next() {
            let first = std::mem::replace(&mut previous, b'/');
            match byte {
                b'{' => {
                    if depth == 0 {
                        sieve.groups.push(vec![0]);
                    }
                    depth += 1;
                }
                b',' if depth > 0 => {
                    if depth == 1
                        && let Some(group) = sieve.groups.last_mut()
                    {
                        group.push(0);
                    }
                }
                b'}' => depth = depth.saturating_sub(1),
                b'*' | b'?' => {}
                b'\\' => drop(bytes.next()),
                b'[' => {
                    // A class's first member may be `]`.
                    bytes.next_if(|byte| b"!^".contains(byte));
                    bytes.by_ref().skip(1).find(|byte| *byte == b']');
                }
                // A slash beside `**` is optional, so no pair has one.
                _ if first == b'/' || byte == b'/' => previous = byte,
                _ => {
                    previous = byte;
                    match (depth, sieve.groups.last_mut().and_then(|group| group.last_mut())) {
                        (0, _) => sieve.required |= pair(first, byte),
                        (1, Some(choice)) => *choice |= pair(first, byte),
                        _ => {}
                    }
                }
            }
        }
        sieve
    }

    #[inline]
    pub fn passes(&self, pairs: Pairs) -> bool {
        let has = |required: &Pairs| required & !pairs == 0;
        has(&self.required) && self.groups.iter().all(|choices| choices.iter().any(has))
    }
}
