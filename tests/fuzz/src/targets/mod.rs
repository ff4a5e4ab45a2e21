//! What each parser must hold to, whatever it is given. Not to panic or hang is the least of it.

pub mod calls;
pub mod console;
pub mod device;
pub mod lookups;
pub mod policy;
pub mod vendor_files;

use hookward_events::{Event, EventType};

fn text(input: &[u8]) -> String {
    String::from_utf8_lossy(input).into_owned()
}

fn command(tool_name: &str, command: &str) -> Event {
    let tool_name = tool_name.into();
    let command = command.into();
    let cwd = "/home/dev/project".into();
    Event { tool_name, command, cwd, ..Event::new(EventType::CommandExec) }
}

/// The first line, which says how to take the rest, and the rest.
fn headed(input: &[u8]) -> (String, &[u8]) {
    let mut parts = input.splitn(2, |byte| *byte == b'\n');
    (text(parts.next().unwrap_or_default()), parts.next().unwrap_or_default())
}
