//! A FUSE mount that takes requests and never answers them. A process that waits on it cannot even be killed.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, SystemTime};

use nix::libc;

use crate::endpoint::run;

const GETATTR: u32 = 3;
const INIT: u32 = 26;
const STATX: u32 = 52;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Not even `stat` returns.
    Folder,
    /// `stat` returns, and `open` does not.
    File,
}

pub struct DeadMount {
    path: String,
    is_over: Arc<AtomicBool>,
    server: Option<JoinHandle<()>>,
}

impl DeadMount {
    pub fn over(path: &str, kind: Kind) -> Self {
        let device =
            File::options().read(true).write(true).custom_flags(libc::O_NONBLOCK).open("/dev/fuse").unwrap();
        let mode = if kind == Kind::File { "100000" } else { "40000" };
        let options = format!("fd=0,rootmode={mode},user_id=0,group_id=0,allow_other");
        let mut mount = Command::new("mount");
        mount.args(["-inc", "-t", "fuse", "-o", &options, "dead", path]).stdin(device.try_clone().unwrap());
        assert!(mount.status().unwrap().success());
        let is_over = Arc::new(AtomicBool::new(false));
        let flag = is_over.clone();
        let server = thread::spawn(move || serve(device, kind, &flag));
        Self { path: path.to_owned(), is_over, server: Some(server) }
    }
}

impl Drop for DeadMount {
    /// Closing the device frees whoever waits.
    fn drop(&mut self) {
        self.is_over.store(true, Ordering::Relaxed);
        self.server.take().unwrap().join().unwrap();
        run(&format!("umount -lnc {}", self.path));
    }
}

fn serve(mut device: File, kind: Kind, is_over: &AtomicBool) {
    let mut request = vec![0; 1 << 20];
    while !is_over.load(Ordering::Relaxed) {
        if device.read(&mut request).is_err() {
            thread::sleep(Duration::from_millis(5));
            continue;
        }
        let mut error = 0;
        let body = match u32::from_ne_bytes(request[4..8].try_into().unwrap()) {
            // The protocol's version, 7.31, and the largest write.
            INIT => words(&[7, 31, 0, 0, 0, 4096], 64),
            GETATTR if kind == Kind::File => attributes(),
            // The kernel then asks in the older way.
            STATX if kind == Kind::File => {
                error = -libc::ENOSYS;
                Vec::new()
            }
            _ => continue,
        };
        let header = words(&[16 + body.len() as u32, error as u32], 8);
        device.write_all(&[&header, &request[8..16], &body].concat()).unwrap();
    }
}

fn words(values: &[u32], bytes: usize) -> Vec<u8> {
    let mut packed: Vec<u8> = values.iter().flat_map(|value| value.to_ne_bytes()).collect();
    packed.resize(bytes, 0);
    packed
}

/// Those of a file of 100 bytes that anyone may read, last changed at the start of the present day.
fn attributes() -> Vec<u8> {
    let today = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() / 86_400 * 86_400;
    let sizes_and_times = [0, 0, 1, 100, 1, today, today, today].map(u64::to_ne_bytes).concat();
    [sizes_and_times, words(&[0, 0, 0, libc::S_IFREG | 0o644, 1], 40)].concat()
}
