//! Reads a device list as an MDM or a spreadsheet saves it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use csv::StringRecord;
use hookward_events::text;

use crate::fleet::identity;
use crate::problem::{Problem, Result};

/// Headings in lower case, without spaces or punctuation; the first that a file has wins.
const SERIAL: &[&str] = &[
    "serialnumber",
    "hardwareserial",
    "hardwareserialnumber",
    "deviceserialnumber",
    "serialno",
    "serial",
    "servicetag",
    "sn",
];
const NAME: &[&str] =
    &["computername", "devicename", "hostname", "displayname", "name", "computer", "device"];
const OWNER: &[&str] = &[
    "primaryuserupn",
    "userprincipalname",
    "primaryuseremailaddress",
    "username",
    "useremail",
    "emailaddress",
    "email",
    "primaryuser",
    "assigneduser",
    "user",
    "owner",
    "fullname",
];
/// How far down the header may stand, below titles and notes.
const HEADER_ROWS: usize = 30;

#[derive(Debug, Default, PartialEq)]
pub struct Parsed {
    /// The name and the owner, by serial number.
    pub machines: BTreeMap<String, (String, String)>,
    pub without_serial: usize,
}

fn refuse(cause: impl std::fmt::Display) -> Problem {
    Problem::invalid(format!("{cause} The roster was not changed."))
}

fn rows(text: &str, separator: u8) -> impl Iterator<Item = StringRecord> {
    let mut reader = csv::ReaderBuilder::new();
    reader.has_headers(false).flexible(true).trim(csv::Trim::All).delimiter(separator);
    // A flexible reader of valid text has no way to fail.
    reader.from_reader(text.as_bytes()).into_records().flatten()
}

fn column(header: &StringRecord, names: &[&str]) -> Option<usize> {
    let plain =
        |cell: &str| cell.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase();
    names.iter().find_map(|name| header.iter().position(|cell| plain(cell) == *name))
}

/// Whether a spreadsheet has taken a long serial number for a number and rounded it, as in `1.23457E+15`.
fn is_rounded(serial: &str) -> bool {
    serial.contains("E+") && serial.replace(',', ".").parse::<f64>().is_ok()
}

pub fn parse(file: &[u8]) -> Result<Parsed> {
    if file.starts_with(b"PK\x03\x04") {
        return Err(refuse(
            "This is a zip archive or an Excel workbook. Unpack it or save it as CSV, and upload that.",
        ));
    }
    let (text, _, _) = encoding_rs::UTF_8.decode(file);
    let header_with = |separator: &u8| {
        let (place, header, serial) =
            rows(&text, *separator).take(HEADER_ROWS).enumerate().find_map(|(place, row)| {
                let serial = column(&row, SERIAL)?;
                Some((place, row, serial))
            })?;
        Some((*separator, place, header, serial))
    };
    let headers = b"|\t;,".iter().filter_map(header_with);
    let found = headers.max_by_key(|(_, place, header, _)| (Reverse(*place), header.len()));
    let (separator, place, header, serial_at) = found.ok_or_else(|| {
        refuse("No column is headed \"Serial Number\". Add that field to the export, or rename its heading.")
    })?;
    let (name_at, owner_at) = (column(&header, NAME), column(&header, OWNER));
    let mut parsed = Parsed::default();
    let is_data = |row: &StringRecord| row.iter().any(|cell| !cell.is_empty()) && *row != header;
    for row in rows(&text, separator).skip(place + 1).filter(is_data) {
        let line = row.position().map_or(0, csv::Position::line);
        if row.iter().skip(header.len()).any(|cell| !cell.is_empty()) {
            return Err(refuse(format!(
                "Line {line} has more cells than the header. Put quotes around a cell that holds the separator."
            )));
        }
        let cell =
            |at: Option<usize>| text::cut(at.and_then(|at| row.get(at)).unwrap_or_default(), 128).to_owned();
        // Spreadsheets keep digits as text by writing `="0123"` or `'0123`.
        let serial = identity::serial(cell(Some(serial_at)).trim_matches(['=', '"', '\'']));
        if is_rounded(&serial) {
            let remedy = "Format that column as text, or upload the MDM's own export.";
            return Err(refuse(format!(
                "Line {line}: a spreadsheet has rounded the serial number to {serial}. {remedy}"
            )));
        } else if serial.is_empty() || serial.contains('\0') {
            parsed.without_serial += 1;
        } else {
            parsed.machines.insert(serial, (cell(name_at), cell(owner_at)));
        }
    }
    if parsed.machines.is_empty() {
        return Err(refuse("No row below the header has a serial number."));
    }
    Ok(parsed)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "Computer Name,Serial Number,Username\nlap-1,C02AB,zoë\nlap-2,0042X,\n";

    #[test]
    fn a_list_reads_the_same_however_it_was_saved() {
        let expected = parse(CLEAN.as_bytes()).unwrap();
        assert_eq!(expected.machines["C02AB"], ("lap-1".to_owned(), "zoë".to_owned()));
        assert_eq!(expected.machines.len(), 2);
        let utf16: Vec<u8> = format!("\u{feff}{}", CLEAN.replace(',', "\t"))
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        for saved in [
            format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")).as_bytes(),
            &utf16,
            format!("sep=;\nAll laptops;;\n;;\n{}\n;;\n", CLEAN.replace(',', ";")).as_bytes(),
            "\"Device ID\",\"Serial number\",\"Device name\",\"Primary user UPN\"\n1, c02ab ,lap-1,zoë\n2,=\"0042X\",lap-2"
                .as_bytes(),
        ] {
            assert_eq!(parse(saved).unwrap(), expected, "{}", String::from_utf8_lossy(saved));
        }
    }

    #[test]
    fn a_cell_that_looks_like_a_header_of_another_separator_is_data() {
        let parsed = parse(b"serial,name\nA1,lab|SN|4\n").unwrap();
        assert_eq!(parsed.machines["A1"].0, "lab|SN|4");
    }

    #[test]
    fn placeholder_serials_are_counted_and_left_out() {
        let parsed = parse(b"serial,name\nA1,a\n,b\nTo Be Filled By O.E.M.,c\n0,d\n").unwrap();
        assert_eq!((parsed.machines.len(), parsed.without_serial), (1, 3));
    }

    #[test]
    fn a_list_that_cannot_be_trusted_is_refused_with_its_cause() {
        for (file, cause) in [
            ("name,model\nlap-1,X\n", "No column is headed"),
            ("serial\nA1\n1.23457E+15\n", "Line 3: a spreadsheet has rounded"),
            ("name,serial\nSmith, J,A1\n", "Line 2 has more cells"),
            ("serial\n", "No row below"),
            ("PK\x03\x04", "Excel workbook"),
        ] {
            assert!(parse(file.as_bytes()).unwrap_err().message.contains(cause), "{file}");
        }
    }
}
