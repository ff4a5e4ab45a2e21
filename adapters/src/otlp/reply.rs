//! The bodies with which a receiver answers.

use serde_json::json;

use super::Encoding;

fn varint(number: usize) -> Vec<u8> {
    if number < 0x80 { vec![number as u8] } else { [vec![number as u8 | 0x80], varint(number >> 7)].concat() }
}

fn field(key: u8, bytes: &[u8]) -> Vec<u8> {
    [&[key], &varint(bytes.len())[..], bytes].concat()
}

/// An `ExportLogsServiceResponse`. With nothing rejected, it suits traces and metrics too.
pub fn success(encoding: Encoding, rejected: usize) -> Vec<u8> {
    match (encoding, rejected) {
        (Encoding::Json, 0) => b"{}".into(),
        (Encoding::Json, _) => {
            json!({"partialSuccess": {"rejectedLogRecords": rejected.to_string()}}).to_string().into()
        }
        (Encoding::Protobuf, 0) => Vec::new(),
        (Encoding::Protobuf, _) => field(0x0a, &[vec![0x08], varint(rejected)].concat()),
    }
}

/// A `google.rpc.Status`.
pub fn failure(encoding: Encoding, message: &str) -> Vec<u8> {
    match encoding {
        Encoding::Json => json!({"message": message}).to_string().into(),
        Encoding::Protobuf => field(0x12, message.as_bytes()),
    }
}
