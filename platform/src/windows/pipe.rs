//! Named pipes, shaped like Unix sockets: with time limits, and with each end sure of who the other is.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::{null, null_mut};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use windows_sys::Win32::Foundation::{
    ERROR_IO_PENDING, ERROR_NO_DATA, ERROR_OPERATION_ABORTED, ERROR_PIPE_BUSY, ERROR_PIPE_CONNECTED, HANDLE,
    WAIT_OBJECT_0,
};
use windows_sys::Win32::Security::{RevertToSelf, TOKEN_QUERY};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_FIRST_PIPE_INSTANCE, FILE_FLAG_OVERLAPPED, FILE_GENERIC_READ, FILE_WRITE_DATA,
    PIPE_ACCESS_DUPLEX, ReadFile, SECURITY_IDENTIFICATION, WriteFile,
};
use windows_sys::Win32::System::IO::{CancelIoEx, GetOverlappedResult, OVERLAPPED};
use windows_sys::Win32::System::Pipes::{
    ConnectNamedPipe, CreateNamedPipeW, ImpersonateNamedPipeClient, PIPE_REJECT_REMOTE_CLIENTS,
    PIPE_UNLIMITED_INSTANCES, WaitNamedPipeW,
};
use windows_sys::Win32::System::Threading::{
    CreateEventW, GetCurrentThread, INFINITE, OpenThreadToken, WaitForSingleObject,
};

use super::security::{ADMINS_HAVE_ALL, Descriptor, is_trusted};
use super::{accounts, check, has_code, own, wide};
use crate::socket::Peer;

const BUFFER_BYTES: u32 = 64 * 1024;
/// Less than the usual right to write, which would let a client add a server's end of its own.
const CLIENT_RIGHTS: u32 = FILE_GENERIC_READ | FILE_WRITE_DATA;
/// How long a client may stay unknown.
const FIRST_BYTE: Duration = Duration::from_secs(2);

/// Never 0, which some calls take for a default.
fn milliseconds(time: Duration) -> u32 {
    u32::try_from(time.as_millis()).unwrap_or(INFINITE).max(1)
}

/// Starts an operation on `pipe` and sees it end, by cancelling it if need be. Gives the bytes that it moved.
fn complete(
    pipe: &OwnedHandle,
    limit: Option<Duration>,
    start: impl FnOnce(HANDLE, *mut OVERLAPPED) -> i32,
) -> io::Result<usize> {
    let pipe = pipe.as_raw_handle();
    let mut moved = 0;
    // SAFETY: once an operation is pending, nothing returns before the last call has waited for its end, so the
    // system never holds a pointer to a record or a buffer that is gone.
    let ended = unsafe {
        let event = own(CreateEventW(null(), 1, 0, null()))?;
        let mut operation = OVERLAPPED { hEvent: event.as_raw_handle(), ..OVERLAPPED::default() };
        let operation = &raw mut operation;
        if let Err(error) = check(start(pipe, operation)) {
            if !has_code(&error, ERROR_IO_PENDING) {
                return Err(error);
            }
            if WaitForSingleObject(event.as_raw_handle(), limit.map_or(INFINITE, milliseconds))
                != WAIT_OBJECT_0
            {
                CancelIoEx(pipe, operation);
            }
        }
        check(GetOverlappedResult(pipe, operation, &mut moved, 1))
    };
    match ended {
        Err(error) if has_code(&error, ERROR_OPERATION_ABORTED) => Err(ErrorKind::TimedOut.into()),
        ended => ended.map(|()| moved as usize),
    }
}

pub struct Stream {
    pipe: OwnedHandle,
    read_limit: Cell<Option<Duration>>,
    write_limit: Cell<Option<Duration>>,
    /// What [`peer`] had to read.
    first_byte: Cell<Option<u8>>,
}

impl Stream {
    fn new(pipe: OwnedHandle) -> Self {
        let (read_limit, write_limit, first_byte) = Default::default();
        Self { pipe, read_limit, write_limit, first_byte }
    }

    pub fn set_read_timeout(&self, limit: Option<Duration>) -> io::Result<()> {
        self.read_limit.set(limit);
        Ok(())
    }

    pub fn set_write_timeout(&self, limit: Option<Duration>) -> io::Result<()> {
        self.write_limit.set(limit);
        Ok(())
    }
}

impl Read for &Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(first) = buffer.first_mut() else { return Ok(0) };
        if let Some(byte) = self.first_byte.take() {
            *first = byte;
            return Ok(1);
        }
        let room = buffer.len().min(BUFFER_BYTES as usize) as u32;
        // SAFETY: the buffer has that room, and `complete` sees the operation end.
        let start =
            |pipe, operation| unsafe { ReadFile(pipe, buffer.as_mut_ptr(), room, null_mut(), operation) };
        match complete(&self.pipe, self.read_limit.get(), start) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(0),
            read => read,
        }
    }
}

impl Write for &Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = bytes.len().min(BUFFER_BYTES as usize) as u32;
        // SAFETY: there are that many bytes, and `complete` sees the operation end.
        let start =
            |pipe, operation| unsafe { WriteFile(pipe, bytes.as_ptr(), count, null_mut(), operation) };
        complete(&self.pipe, self.write_limit.get(), start)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&*self).read(buffer)
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (&*self).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct Listener {
    name: Vec<u16>,
    rights: String,
    /// The next client's end. There always is one, so the name is never free for another program to take.
    next: Mutex<OwnedHandle>,
}

fn add_end(name: &[u16], rights: &str, flags: u32) -> io::Result<OwnedHandle> {
    let rights = Descriptor::parse(rights)?;
    let flags = PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | flags;
    // SAFETY: the call only reads what it is given, and gives a new handle.
    unsafe {
        own(CreateNamedPipeW(
            name.as_ptr(),
            flags,
            PIPE_REJECT_REMOTE_CLIENTS,
            PIPE_UNLIMITED_INSTANCES,
            BUFFER_BYTES,
            BUFFER_BYTES,
            0,
            &rights.attributes(),
        ))
    }
}

/// Fails if any other program has a pipe of that name.
pub fn listen(path: &Path, for_everyone: bool) -> io::Result<Listener> {
    let rights = if for_everyone {
        format!("O:BAD:P{ADMINS_HAVE_ALL}(A;;{CLIENT_RIGHTS:#x};;;AU)")
    } else {
        format!("O:{0}D:P(A;;GA;;;{0})", accounts::current_id())
    };
    let name = wide(path);
    let next = Mutex::new(add_end(&name, &rights, FILE_FLAG_FIRST_PIPE_INSTANCE)?);
    Ok(Listener { name, rights, next })
}

/// A pipe goes with its process, and clients are served until then.
pub fn withdraw(_: &Path) {}

impl Listener {
    pub fn accept(&self) -> io::Result<(Stream, ())> {
        let mut next = self.next.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: `complete` sees the operation end.
        let connected = complete(&next, None, |pipe, operation| unsafe { ConnectNamedPipe(pipe, operation) });
        let pipe = std::mem::replace(&mut *next, add_end(&self.name, &self.rights, 0)?);
        match connected {
            // These two say that the client came before the call, and that it has gone again.
            Err(error) if !has_code(&error, ERROR_PIPE_CONNECTED) && !has_code(&error, ERROR_NO_DATA) => {
                Err(error)
            }
            _ => Ok((Stream::new(pipe), ())),
        }
    }
}

/// By the client's own token, and not by a process id, which can be used again.
pub fn peer(mut stream: &Stream) -> io::Result<Peer> {
    // The system names a client only once something of theirs has been read.
    let mut byte = [0];
    stream.set_read_timeout(Some(FIRST_BYTE))?;
    stream.read_exact(&mut byte)?;
    stream.first_byte.set(Some(byte[0]));
    let mut token = null_mut();
    // SAFETY: the pipe is open, the second call writes a new handle to `token`, and the thread is itself again after.
    let token = unsafe {
        check(ImpersonateNamedPipeClient(stream.pipe.as_raw_handle()))?;
        let opened = check(OpenThreadToken(GetCurrentThread(), TOKEN_QUERY, 1, &mut token));
        if RevertToSelf() == 0 {
            // The thread would serve others as this client.
            std::process::abort();
        }
        opened.and_then(|()| own(token))?
    };
    Ok(Peer { id: accounts::user_of(&token)?, is_admin: accounts::administers(Some(&token)) })
}

/// Connects to a pipe that an administrator or this user serves. The server learns who we are and cannot act as us.
/// Neither this nor a later write waits longer than `patience`.
pub fn connect(path: &Path, patience: Duration) -> io::Result<Stream> {
    let end = Instant::now() + patience;
    let mut options = File::options();
    options
        .access_mode(CLIENT_RIGHTS)
        .custom_flags(FILE_FLAG_OVERLAPPED)
        .security_qos_flags(SECURITY_IDENTIFICATION);
    let pipe = loop {
        match options.open(path) {
            Err(error) if has_code(&error, ERROR_PIPE_BUSY) => {
                let left = end.checked_duration_since(Instant::now()).ok_or(ErrorKind::TimedOut)?;
                // SAFETY: the call only reads the name.
                unsafe { WaitNamedPipeW(wide(path).as_ptr(), milliseconds(left)) };
            }
            opened => break OwnedHandle::from(opened?),
        }
    };
    let server = Descriptor::of(&pipe)?.owner()?;
    if !is_trusted(server) && server != accounts::current_id() {
        return Err(io::Error::new(ErrorKind::PermissionDenied, format!("the pipe is served by {server}")));
    }
    let stream = Stream::new(pipe);
    stream.set_write_timeout(Some(patience))?;
    Ok(stream)
}
