//! Writing over a file that cannot be swapped for another: one that is mounted by itself, as containers and
//! Kubernetes provide settings.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::Path;

/// Whether a swap of the file at `path` failed in a way that leaves writing over it. A mount point cannot be
/// renamed over, and the folder that a container runtime makes for one is often closed to the user.
pub fn can_help(path: &Path, error: &io::Error) -> bool {
    use ErrorKind::{CrossesDevices, PermissionDenied, ReadOnlyFilesystem, ResourceBusy};
    cfg!(unix)
        && matches!(error.kind(), ResourceBusy | CrossesDevices | PermissionDenied | ReadOnlyFilesystem)
        && fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_file())
}

/// Makes the file hold `new`. False if it does not hold `old`: it is then left as it is.
///
/// The file is never empty on the way. Every format that we write allows line breaks at the end, so they fill the
/// difference in length, and a full disk shows before any setting is touched.
pub fn overwrite(path: &Path, old: &[u8], new: &[u8]) -> io::Result<bool> {
    let mut file = File::options().read(true).write(true).open(path)?;
    let mut current = Vec::new();
    (&file).take(old.len() as u64 + 1).read_to_end(&mut current)?;
    if current != old {
        return Ok(false);
    }
    let length = old.len().max(new.len());
    if let Err(error) = file.write_all(&vec![b'\n'; length - old.len()]) {
        file.set_len(old.len() as u64)?;
        return Err(error);
    }
    let mut padded = new.to_vec();
    padded.resize(length, b'\n');
    file.rewind()?;
    file.write_all(&padded)?;
    file.set_len(new.len() as u64)?;
    file.sync_all()?;
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_grows_and_shrinks_unless_it_has_changed() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("settings.json");
        fs::write(&path, "{}").unwrap();
        for (old, new) in [("{}", r#"{"a": 1}"#), (r#"{"a": 1}"#, "{ }")] {
            assert!(overwrite(&path, old.as_bytes(), new.as_bytes()).unwrap());
            assert_eq!(fs::read_to_string(&path).unwrap(), new);
        }
        assert!(!overwrite(&path, b"{ ", b"other").unwrap());
        assert_eq!(fs::read_to_string(&path).unwrap(), "{ }");
    }
}
