//! Programs that print a path which can be told from their words.

use crate::paths::{self, has_drive};
use crate::programs::Invocation;

/// `serial` tells the temporary files of one line apart.
pub(super) fn printed_path(program: &str, invocation: &Invocation, serial: i64) -> Option<String> {
    let operand = invocation.operands.last().copied();
    match program {
        "mktemp" => Some(temporary_path(invocation, serial)),
        "new-temporaryfile" => Some(format!("~/AppData/Local/Temp/tmp{serial}.tmp")),
        "dirname" => {
            let path = operand.filter(|path| !paths::has_unknown_part(path) && !path.contains('\n'))?;
            let parent = paths::parent(path.trim_end_matches('/'));
            Some(parent.unwrap_or(if path.starts_with('/') { "/" } else { "." }).to_owned())
        }
        "cygpath" if invocation.has_flag("-H") || invocation.has_flag("--homeroot") => {
            Some("C:/Users".to_owned())
        }
        // The analysis takes either spelling of a path for the same, so nothing needs converting.
        "cygpath" => Some(operand?.replace('\\', "/")),
        "wslpath" => {
            let path = operand?.replace('\\', "/");
            Some(if has_drive(&path) {
                format!("/mnt/{}{}", path[..1].to_lowercase(), &path[2..])
            } else {
                path
            })
        }
        _ => None,
    }
}

fn temporary_path(invocation: &Invocation, serial: i64) -> String {
    let template = invocation.operands.last().copied();
    let name = template.map_or(format!("tmp.{serial}"), |template| format!("{template}{serial}"));
    let is_in_temp = template.is_none() || invocation.has_flag("-t") || invocation.has_flag("--tmpdir");
    match invocation.value_of("-p").or(invocation.value_of("--tmpdir")) {
        Some(folder) => paths::join(folder, &name),
        None if is_in_temp => format!("/tmp/{name}"),
        None => name,
    }
}
