//! Files of one JSON object a line, plain or under zstd.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::ensure;
use encoding_rs_io::DecodeReaderBytesBuilder;
use hookward_adapters::transcript::{Object, fingerprint};
use hookward_platform::files;

use super::{MIB, RECORD_BYTES, Reading};

const BUFFER_BYTES: usize = 64 * 1024;
/// How much of a file's start, and of what lies before the offset, must be unchanged to go on from there.
const MARK_BYTES: u64 = 512;
const UNPACKED_BYTES: u64 = 2048 * MIB;
const LINE_BYTES: u64 = 1024 * MIB;
const EMPTY_BYTES: u64 = 64 * MIB;
/// A window of 32 MiB: four times what zstd's highest usual level needs.
const WINDOW_LOG: u32 = 25;

fn is_packed(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "zst")
}

pub(super) fn unpack<'a>(packed: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut decoder = zstd::Decoder::new(packed)?;
    decoder.window_log_max(WINDOW_LOG)?;
    Ok(Box::new(decoder))
}

/// The file as UTF-8. PowerShell saves what an agent prints as UTF-16.
pub(crate) fn text_of<'a>(file: impl Read + 'a, path: &Path) -> io::Result<Box<dyn Read + 'a>> {
    if is_packed(path) {
        return unpack(file);
    }
    Ok(Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file)))
}

fn mark(mut file: &File, offset: u64) -> io::Result<u64> {
    let mut seen = Vec::new();
    for start in [0, offset.saturating_sub(MARK_BYTES)] {
        file.seek(SeekFrom::Start(start))?;
        file.take(MARK_BYTES.min(offset)).read_to_end(&mut seen)?;
    }
    Ok(fingerprint(&[&seen]))
}

pub(super) fn read(reading: &mut Reading) -> anyhow::Result<()> {
    let path = &reading.found.path;
    let mut file = &files::open_regular(path)?;
    if !reading.manner.is_following() {
        return read_lines(reading, text_of(reading.manner.progress.wrap_read(file), path)?);
    }
    // An offset into an archive counts unpacked bytes, and holds only while the archive stays as it is.
    let packed_size = is_packed(path).then_some(file.metadata()?.len());
    let mark_at = move |offset| mark(file, packed_size.unwrap_or(offset));
    let cursor = &reading.batch.cursor;
    if cursor.position > 0 && mark_at(cursor.position)? != cursor.mark {
        reading.restart();
    }
    let offset = reading.batch.cursor.position;
    let ended = if packed_size.is_some() {
        file.rewind()?;
        let mut unpacked = unpack(file)?;
        io::copy(&mut unpacked.by_ref().take(offset), &mut io::sink())?;
        read_lines(reading, unpacked)
    } else {
        file.seek(SeekFrom::Start(offset))?;
        read_lines(reading, file)
    };
    reading.batch.cursor.mark = mark_at(reading.batch.cursor.position)?;
    ended
}

fn read_lines(reading: &mut Reading, input: impl Read) -> anyhow::Result<()> {
    let mut lines = Lines::new(input, reading);
    while !reading.batch.more {
        let Some(line) = lines.next()? else { break };
        let format = reading.kind.format;
        if line.is_long {
            if !(line.is_ended && format.ignores_start(&lines.start)) {
                reading.skip_long();
            }
        } else {
            let is_idle =
                lines.start.trim_ascii().is_empty() || line.is_ended && format.ignores(&lines.start);
            if !is_idle && !reading.parse(&lines.start) {
                // The agent may be in the middle of writing the last line.
                let may_be_unfinished = !line.is_ended && lines.start.trim_ascii_start().starts_with(b"{");
                if may_be_unfinished && reading.manner.is_following() {
                    break;
                }
                reading.skip();
            }
        }
        reading.batch.cursor.position += line.bytes;
        reading.batch.cursor.empty_bytes = lines.empty_bytes;
        reading.count_input(line.bytes);
    }
    Ok(())
}

/// Finds the session's id under `key`, before anything is given an id that depends on it.
pub(super) fn name_session(reading: &mut Reading, key: &str) -> anyhow::Result<()> {
    let path = &reading.found.path;
    let mut lines = Lines::new(text_of(files::open_regular(path)?, path)?, reading);
    while lines.next()?.is_some() {
        if let Some(record) = Object::parse(&encoding_rs::UTF_8.decode(&lines.start).0) {
            reading.reader.state.session.set(record.text(key));
        }
    }
    Ok(())
}

/// Splits input into lines, holding no more than the start of a long one.
struct Lines<R> {
    input: BufReader<R>,
    start: Vec<u8>,
    /// How much more may be read.
    allowance: u64,
    empty_bytes: u64,
}

struct Line {
    bytes: u64,
    is_long: bool,
    is_ended: bool,
}

impl<R: Read> Lines<R> {
    fn new(input: R, reading: &Reading) -> Self {
        let allowance = if is_packed(&reading.found.path) { UNPACKED_BYTES } else { u64::MAX };
        let allowance = allowance.saturating_sub(reading.batch.cursor.position);
        Self {
            input: BufReader::with_capacity(BUFFER_BYTES, input),
            start: Vec::new(),
            allowance,
            empty_bytes: reading.batch.cursor.empty_bytes,
        }
    }

    fn next(&mut self) -> anyhow::Result<Option<Line>> {
        self.start.clear();
        let mut line = Line { bytes: 0, is_long: false, is_ended: false };
        while !line.is_ended {
            let buffer = self.input.fill_buf()?;
            if buffer.is_empty() {
                break;
            }
            let end = memchr::memchr(b'\n', buffer);
            let piece = end.and_then(|end| buffer.get(..=end)).unwrap_or(buffer);
            let length = piece.len();
            line.bytes += length as u64;
            ensure!(
                line.bytes <= self.allowance,
                "unpacks to more than {} MiB; the rest is not read",
                UNPACKED_BYTES / MIB
            );
            ensure!(
                line.bytes <= LINE_BYTES,
                "has a line of more than {} MiB; the rest is not read",
                LINE_BYTES / MIB
            );
            // JSON has no zero byte. A power cut leaves a few blocks of them, and a sparse file any number.
            if piece.get(length / 2) == Some(&0) {
                self.empty_bytes += length as u64;
                ensure!(
                    self.empty_bytes <= EMPTY_BYTES,
                    "has more than {} MiB of zero bytes; the rest is not read",
                    EMPTY_BYTES / MIB
                );
            }
            line.is_ended = end.is_some();
            line.is_long = line.bytes > RECORD_BYTES;
            if !line.is_long {
                self.start.extend_from_slice(piece);
            }
            self.input.consume(length);
        }
        self.allowance -= line.bytes;
        Ok((line.bytes > 0).then_some(line))
    }
}
