//! Reads a device list as an MDM or a spreadsheet saves it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use csv::StringRecord;
use hookward_events::text;
use schemars::JsonSchema;
use serde::Deserialize;

use super::table::{self, Row};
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
const SEPARATORS: [u8; 4] = *b"|\t;,";
/// The most headings that a refusal lists.
const HEADINGS_SHOWN: usize = 100;

/// Which columns to read, each by its heading. One that is not given is looked for under the usual headings.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Columns {
    /// The heading of the serial numbers, such as `Seriennummer`.
    pub serial_column: String,
    /// The heading of the machines' names.
    pub name_column: String,
    /// The heading of their owners.
    pub owner_column: String,
}

#[derive(Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Parsed {
    /// The name and the owner, by serial number.
    pub machines: BTreeMap<String, (String, String)>,
    pub without_serial: usize,
}

fn refuse(cause: impl std::fmt::Display) -> Problem {
    Problem::invalid(format!("{cause} The roster was not changed."))
}

/// A heading as it is compared: its letters and digits, in lower case.
fn plain(heading: &str) -> String {
    heading.chars().filter(|c| c.is_alphanumeric()).collect::<String>().to_lowercase()
}

/// The place of the column that the user chose, or else of the first with a `usual` heading.
fn column(header: &StringRecord, chosen: &str, usual: &[&str]) -> Option<usize> {
    let headed = |wanted: &str| header.iter().position(|cell| plain(cell) == wanted);
    let chosen = chosen.trim();
    if chosen.is_empty() {
        return usual.iter().find_map(|wanted| headed(wanted));
    }
    match header.iter().position(|cell| cell == chosen) {
        None if !plain(chosen).is_empty() => headed(&plain(chosen)),
        exact => exact,
    }
}

struct Header<'a> {
    row: Row<'a>,
    separator: u8,
    /// How many rows come before it.
    place: usize,
    serial_at: usize,
}

/// The first row with a heading for serial numbers, under the separator that gives it the most cells.
fn find_header<'a>(text: &'a str, columns: &Columns) -> Option<Header<'a>> {
    let with_separator = |separator| {
        table::rows(text, separator).take(HEADER_ROWS).enumerate().find_map(|(place, row)| {
            let serial_at = column(&row.cells, &columns.serial_column, SERIAL)?;
            Some(Header { row, separator, place, serial_at })
        })
    };
    let headers = SEPARATORS.into_iter().filter_map(with_separator);
    headers.max_by_key(|header| (Reverse(header.place), header.row.cells.len()))
}

/// The first rows, under the separator that gives the fullest one, and the place of that row among them.
fn top_rows(text: &str) -> Option<(Vec<Row<'_>>, usize)> {
    let with_separator = |separator| {
        let rows: Vec<_> = table::rows(text, separator).take(HEADER_ROWS).collect();
        let filled = rows.iter().map(|row| row.cells.iter().filter(|cell| !cell.is_empty()).count());
        let (place, most) = filled.enumerate().min_by_key(|(_, filled)| Reverse(*filled))?;
        Some((rows, place, most))
    };
    let (rows, place, _) =
        SEPARATORS.into_iter().filter_map(with_separator).max_by_key(|(.., most)| *most)?;
    Some((rows, place))
}

fn headings_of(row: &Row) -> Vec<String> {
    let filled = row.cells.iter().filter(|cell| !cell.is_empty());
    filled.take(HEADINGS_SHOWN).map(|cell| text::cut(cell, 128).to_owned()).collect()
}

/// The cells of the row that is likeliest to be the header, for the user to choose among.
pub fn headings(file: &[u8]) -> Vec<String> {
    let text = table::decode(file).unwrap_or_default();
    top_rows(&text).map(|(rows, place)| headings_of(&rows[place])).unwrap_or_default()
}

fn no_such_column(heading: &str, parameter: &str, header: &Row) -> Problem {
    refuse(format!(
        "No column is headed \"{}\". Choose one by its heading, in the form or as `{parameter}`. The file has: {}.",
        text::cut(heading, 128),
        headings_of(header).join(", ")
    ))
}

fn no_header(text: &str, columns: &Columns) -> Problem {
    let Some((rows, place)) = top_rows(text) else { return refuse("The file is empty.") };
    // A stray quote in a title can take the header into its cell.
    if let Err(cause) = rows[..=place].iter().try_for_each(|row| row.check_quotes(usize::MAX)) {
        return refuse(cause);
    }
    let wanted =
        if columns.serial_column.trim().is_empty() { "Serial Number" } else { &columns.serial_column };
    no_such_column(wanted, "serial_column", &rows[place])
}

/// The place of a column that a file may lack, unless the user chose it.
fn optional_column(header: &Row, chosen: &str, parameter: &str, usual: &[&str]) -> Result<Option<usize>> {
    match column(&header.cells, chosen, usual) {
        None if !chosen.trim().is_empty() => Err(no_such_column(chosen, parameter, header)),
        found => Ok(found),
    }
}

/// Whether a spreadsheet has taken a long serial number for a number and rounded it, as in `1.23457E+15`.
fn is_rounded(serial: &str) -> bool {
    serial.contains("E+") && serial.replace(',', ".").parse::<f64>().is_ok()
}

/// The serial number in a cell, which is empty if the cell holds none.
fn serial(cell: &str) -> Result<String, String> {
    // Spreadsheets keep digits as text by writing `="0123"` or `'0123`.
    let serial = identity::serial(cell.trim_matches(['=', '"', '\'']));
    if is_rounded(&serial) {
        let remedy = "Format that column as text, or upload the MDM's own export.";
        Err(format!("a spreadsheet has rounded the serial number to {serial}. {remedy}"))
    } else if serial.contains('"') {
        Err("the serial number has a stray quote (\") in it. Remove the quote.".to_owned())
    } else {
        Ok(serial)
    }
}

pub fn parse(file: &[u8], columns: &Columns) -> Result<Parsed> {
    if file.starts_with(b"PK\x03\x04") {
        return Err(refuse(
            "This is a zip archive or an Excel workbook. Unpack it or save it as CSV, and upload that.",
        ));
    }
    let text = table::decode(file).map_err(refuse)?;
    let Header { row: header, separator, place, serial_at } =
        find_header(&text, columns).ok_or_else(|| no_header(&text, columns))?;
    let width = header.cells.len();
    header.check_quotes(width).map_err(refuse)?;
    let name_at = optional_column(&header, &columns.name_column, "name_column", NAME)?;
    let owner_at = optional_column(&header, &columns.owner_column, "owner_column", OWNER)?;
    let mut parsed = Parsed::default();
    for row in table::rows(&text, separator).skip(place + 1) {
        row.check_quotes(width).map_err(refuse)?;
        if row.cells.iter().all(str::is_empty) || row.cells == header.cells {
            continue;
        }
        if row.cells.iter().skip(width).any(|cell| !cell.is_empty()) {
            return Err(refuse(format!(
                "Line {} has more cells than the header. Put quotes around a cell that holds the separator.",
                row.line()
            )));
        }
        let cell =
            |at: Option<usize>| text::cut(at.and_then(|at| row.cells.get(at)).unwrap_or_default(), 128);
        match serial(cell(Some(serial_at))) {
            Err(cause) => return Err(refuse(format!("Line {}: {cause}", row.line()))),
            Ok(serial) if serial.is_empty() => parsed.without_serial += 1,
            Ok(serial) => {
                parsed.machines.insert(serial, (cell(name_at).to_owned(), cell(owner_at).to_owned()));
            }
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

    fn parse(file: &[u8]) -> Result<Parsed> {
        super::parse(file, &Columns::default())
    }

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
    fn a_stray_quote_is_refused_with_its_line_whatever_the_line_ends() {
        for (rows, line) in [
            ("a,A1,\n\"b,A2,\nc,A3,\n", 3),
            ("a,A1,\n\nb,A2,\"Jo\nc,A3,\n", 4),
            ("a,A1,\nb,A2,\"", 3),
            ("a,A1,\"two\nlines\"\nb,\"A2,\n\"c\",A3,\n", 4),
            ("\"a,A1,\nb,A2,\nc 27\",A3,\n", 2),
            ("\"a,A1,\"Jo\"\n", 2),
            ("a,A1,\nb,A\"2,\n", 3),
        ] {
            for line_end in ["\n", "\r\n", "\r"] {
                let file = format!("name,serial,owner\n{rows}").replace('\n', line_end);
                let said = parse(file.as_bytes()).unwrap_err().message;
                assert!(
                    said.starts_with(&format!("Line {line}")) && said.contains("quote"),
                    "{file:?}: {said}"
                );
            }
        }
        for file in ["serial,\"name\nA1,a\nA2,b\n", "\"All laptops\nserial,name\nA1,a\n"] {
            assert!(
                parse(file.as_bytes()).unwrap_err().message.starts_with("Line 1 has a stray quote"),
                "{file}"
            );
        }
    }

    #[test]
    fn quotes_and_line_ends_that_belong_to_a_cell_are_kept() {
        let file = "name,serial,notes\niMac 27\",A1,\"lent out,\nback in May\"\n\"Jo's \"\"Mac\"\"\" ,A2,\n";
        let parsed = parse(file.as_bytes()).unwrap();
        assert_eq!([&parsed.machines["A1"].0, &parsed.machines["A2"].0], ["iMac 27\"", "Jo's \"Mac\""]);
    }

    #[test]
    fn text_in_another_encoding_is_refused_with_how_to_save_it() {
        let unmarked: Vec<u8> = "serial\nA1\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for (file, line) in [(&b"serial,owner\r\nA1,jo\r\nA2,zo\xeb\r\n"[..], 3), (&unmarked, 1)] {
            let said = parse(file).unwrap_err().message;
            assert!(
                said.starts_with(&format!("Line {line} is not UTF-8")) && said.contains("CSV UTF-8"),
                "{said}"
            );
        }
    }

    #[test]
    fn a_column_can_be_chosen_by_its_heading_in_any_script() {
        let file = "Inventar;;\n名前;序列号;Gerätename\nx;A1;lap-1\n".as_bytes();
        assert!(parse(file).unwrap_err().message.contains("The file has: 名前, 序列号, Gerätename."));
        let mut columns = Columns {
            serial_column: "序列号".into(),
            name_column: "GERÄTENAME".into(),
            ..Columns::default()
        };
        assert_eq!(super::parse(file, &columns).unwrap().machines["A1"].0, "lap-1");
        columns.owner_column = "Benutzer".into();
        assert!(super::parse(file, &columns).unwrap_err().message.contains("`owner_column`"));
    }

    #[test]
    fn a_list_that_cannot_be_trusted_is_refused_with_its_cause() {
        for (file, cause) in [
            ("name,model\nlap-1,X\n", "No column is headed"),
            ("serial\nA1\n1.23457E+15\n", "Line 3: a spreadsheet has rounded"),
            ("name,serial\nSmith, J,A1\n", "Line 2 has more cells"),
            ("name,serial\r\n\r\na,A1\r\nSmith, J,A2\r\n", "Line 4 has more cells"),
            ("serial\n", "No row below"),
            ("PK\x03\x04", "Excel workbook"),
        ] {
            assert!(parse(file.as_bytes()).unwrap_err().message.contains(cause), "{file}");
        }
    }
}
