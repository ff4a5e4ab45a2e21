//! The framing of every message on the daemon's socket and to the fallback: a version byte, then named fields,
//! each as a one-byte length and a name, a four-byte little-endian length and a value, and last a zero byte.
//! Readers pass over the fields that they do not know, so programs one release apart always meet.

use std::borrow::Cow;
use std::io::{self, ErrorKind, Read, Write};

const VERSION: u8 = 1;
const MOST_FIELDS: usize = 1024;
const LONGEST_COPIED: usize = 32 * 1024;

/// Builds a frame's bytes.
pub struct Writer(Vec<u8>);

impl Default for Writer {
    fn default() -> Self {
        Self(vec![VERSION])
    }
}

impl Writer {
    pub fn field(mut self, name: &'static str, value: impl AsRef<[u8]>) -> Self {
        let value = value.as_ref();
        self.0.reserve(name.len() + value.len() + 6);
        self.start_field(name, value.len());
        self.0.extend(value);
        self
    }

    fn start_field(&mut self, name: &'static str, value_length: usize) {
        self.0.push(name.len() as u8);
        self.0.extend(name.as_bytes());
        self.0.extend((value_length as u32).to_le_bytes());
    }

    /// Adds a last field and writes the frame. A long value is not copied, and a short frame takes one write.
    pub fn finish_into(mut self, out: &mut impl Write, name: &'static str, value: &[u8]) -> io::Result<()> {
        if value.len() <= LONGEST_COPIED {
            return out.write_all(&self.field(name, value).finish());
        }
        self.start_field(name, value.len());
        out.write_all(&self.0)?;
        out.write_all(value)?;
        out.write_all(&[0])
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.0.push(0);
        self.0
    }
}

#[derive(Debug, Default)]
pub struct Frame(Vec<(Vec<u8>, Vec<u8>)>);

impl Frame {
    /// Reads one frame. `admit` is asked for each value's size before any of it is read, and may refuse it.
    pub fn read(from: &mut impl Read, mut admit: impl FnMut(usize) -> io::Result<()>) -> io::Result<Self> {
        let invalid = |why| Err(io::Error::new(ErrorKind::InvalidData, why));
        if read_array(from)? != [VERSION] {
            return invalid("the message is in a format that this version of Hookward does not know");
        }
        let mut fields = Vec::new();
        while fields.len() <= MOST_FIELDS {
            let name = match read_array(from)? {
                [0] => return Ok(Self(fields)),
                [length] => read_vec(from, length.into())?,
            };
            let length = u32::from_le_bytes(read_array(from)?) as usize;
            admit(length)?;
            fields.push((name, read_vec(from, length)?));
        }
        invalid("the message has too many fields")
    }

    /// Reads one frame from a peer that is trusted not to send too much.
    pub fn read_trusted(from: &mut impl Read) -> io::Result<Self> {
        Self::read(from, |_| Ok(()))
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a [u8]> {
        self.0.iter().filter(move |(own, _)| own == name.as_bytes()).map(|(_, value)| value.as_slice())
    }

    /// The bytes of all its values.
    pub fn size(&self) -> usize {
        self.0.iter().map(|(_, value)| value.len()).sum()
    }

    pub fn has(&self, name: &str) -> bool {
        self.all(name).next().is_some()
    }

    /// Empty if the field is absent.
    pub fn bytes(&self, name: &'static str) -> &[u8] {
        self.all(name).next().unwrap_or_default()
    }

    pub fn text(&self, name: &'static str) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(name))
    }
}

fn read_array<const N: usize>(from: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    from.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn read_vec(from: &mut impl Read, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    from.read_exact(&mut bytes)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_released_form_reads_with_a_field_from_the_future() {
        let bytes = b"\x01\x02op\x04\0\0\0hook\x05later\x01\0\0\0x\0";
        assert_eq!(Writer::default().field("op", "hook").field("later", "x").finish(), bytes);
        let frame = Frame::read_trusted(&mut &bytes[..]).unwrap();
        assert_eq!((frame.text("op").as_ref(), frame.bytes("absent")), ("hook", &[][..]));
    }

    #[test]
    fn a_newer_or_cut_frame_is_an_error() {
        assert_eq!(Frame::read_trusted(&mut &b"\x02\0"[..]).unwrap_err().kind(), ErrorKind::InvalidData);
        assert_eq!(
            Frame::read_trusted(&mut &b"\x01\x02op\x04"[..]).unwrap_err().kind(),
            ErrorKind::UnexpectedEof
        );
    }
}
