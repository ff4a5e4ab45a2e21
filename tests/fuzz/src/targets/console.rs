//! What the console is sent.

use axum::http::{HeaderMap, HeaderValue, header};
use hookward_server::parsers::{self, Columns, Credential, ParsedUpload};
use hookward_wire::rollout::Wave;

use super::text;

/// An MDM's list of machines. What is read is the same once a spreadsheet has saved it again.
pub fn roster(input: &[u8]) {
    let mut machines = match parsers::roster(input, &Columns::default()) {
        Ok(parsed) => parsed.machines,
        Err(problem) => return assert!(problem.message.ends_with("The roster was not changed.")),
    };
    assert!(!machines.is_empty() && !machines.contains_key(""));
    // A cell that was cut, or is itself in a spreadsheet's quotes, would lose more the second time.
    machines.retain(|serial, (name, owner)| {
        // Lines that each hold separators would be taken for rows that a stray quote has joined.
        let is_one_line = !name.contains(['\r', '\n']) && !owner.contains(['\r', '\n']);
        is_one_line && serial.len() + name.len() + owner.len() < 120 && !serial.contains(['=', '"', '\''])
    });
    machines.entry("A1".into()).or_default();
    let mut saved = csv::WriterBuilder::new().delimiter(b';').from_writer("\u{feff}".as_bytes().to_vec());
    saved.write_record(["Serial Number", "Name", "Owner"]).unwrap();
    for (serial, (name, owner)) in &machines {
        saved.write_record([serial, name, owner]).unwrap();
    }
    let again = parsers::roster(&saved.into_inner().unwrap(), &Columns::default());
    assert_eq!(again.unwrap().machines, machines);
}

/// As an upload, a credential, a line of cookies and a wave.
pub fn request(input: &[u8]) {
    drop((ParsedUpload::read(input), Credential::parse(&text(input)), text(input).parse::<Wave>()));
    let headers = HeaderMap::from_iter(HeaderValue::from_bytes(input).map(|line| (header::COOKIE, line)));
    assert!(parsers::cookie_named(&headers, "name").is_none_or(|value| !value.contains(';')));
}
