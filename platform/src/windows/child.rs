//! Child processes, each in a job that ends with it. The standard library cannot start one as another user.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind, PipeReader, PipeWriter};
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::os::windows::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation, WAIT_TIMEOUT};
use windows_sys::Win32::Security::{
    DuplicateTokenEx, SecurityImpersonation, SetTokenInformation, TOKEN_ALL_ACCESS, TokenPrimary,
    TokenSessionId,
};
use windows_sys::Win32::System::Environment::{CreateEnvironmentBlock, DestroyEnvironmentBlock};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_BREAKAWAY_OK,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JobObjectExtendedLimitInformation, SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::RemoteDesktop::ProcessIdToSessionId;
use windows_sys::Win32::System::Threading::{
    CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW, CREATE_UNICODE_ENVIRONMENT, CreateProcessAsUserW,
    DeleteProcThreadAttributeList, EXTENDED_STARTUPINFO_PRESENT, GetCurrentProcess, GetExitCodeProcess,
    INFINITE, InitializeProcThreadAttributeList, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, PROCESS_INFORMATION,
    STARTF_USESTDHANDLES, STARTUPINFOEXW, TerminateProcess, UpdateProcThreadAttribute, WaitForSingleObject,
};

use super::{accounts, check, desktop, own, wide};
use crate::process::replace_environment;
use crate::users::User;

/// The part of [`std::process::Child`] that is needed.
pub struct Child {
    pub stdin: Option<PipeWriter>,
    pub stdout: Option<PipeReader>,
    pub stderr: Option<PipeReader>,
    process: OwnedHandle,
    job: OwnedHandle,
}

impl Child {
    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.status_within(0)
    }

    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        self.stdin = None;
        self.status_within(INFINITE)?.ok_or(ErrorKind::TimedOut.into())
    }

    fn status_within(&self, milliseconds: u32) -> io::Result<Option<ExitStatus>> {
        let process = self.process.as_raw_handle();
        let mut code = 0;
        // SAFETY: the handle is open, and the second call only writes `code`.
        unsafe {
            if WaitForSingleObject(process, milliseconds) == WAIT_TIMEOUT {
                return Ok(None);
            }
            check(GetExitCodeProcess(process, &mut code))?;
        }
        Ok(Some(ExitStatus::from_raw(code)))
    }
}

pub fn kill_group(child: &Child) {
    // SAFETY: both handles are open.
    unsafe {
        TerminateJobObject(child.job.as_raw_handle(), 1);
        TerminateProcess(child.process.as_raw_handle(), 1);
    }
}

/// A child that was killed and has not ended yet.
pub struct Dying(OwnedHandle);

impl Dying {
    pub fn of(child: &Child) -> Option<Self> {
        child.process.try_clone().ok().map(Self)
    }

    pub fn has_ended(&self) -> bool {
        // SAFETY: the handle is open.
        unsafe { WaitForSingleObject(self.0.as_raw_handle(), 0) != WAIT_TIMEOUT }
    }
}

pub fn start(mut command: Command, user: Option<&User>) -> io::Result<Child> {
    let token = user.map(|user| prepare_for(&mut command, user)).transpose()?.flatten();
    let (input, stdin) = io::pipe()?;
    let (stdout, output) = io::pipe()?;
    let (stderr, errors) = io::pipe()?;
    let job = job()?;
    let process = match token {
        Some(token) => start_as(&token, &command, [input.into(), output.into(), errors.into()])?,
        None => command
            .creation_flags(CREATE_NEW_PROCESS_GROUP)
            .stdin(input)
            .stdout(output)
            .stderr(errors)
            .spawn()?
            .into(),
    };
    // SAFETY: both handles are open. This fails for a child that has ended already, which is as good.
    unsafe { AssignProcessToJobObject(job.as_raw_handle(), process.as_raw_handle()) };
    Ok(Child { stdin: Some(stdin), stdout: Some(stdout), stderr: Some(stderr), process, job })
}

/// Gives `command` the user's environment. Gives their token, unless we are that user and have only our own.
fn prepare_for(command: &mut Command, user: &User) -> io::Result<Option<OwnedHandle>> {
    let token = accounts::logged_on().into_iter().find(|(id, _)| *id == user.id).map(|(_, token)| token);
    let mut variables = match &token {
        Some(token) => environment(token)?,
        None if user.id == accounts::current_id() => environment(&accounts::own_token()?)?,
        None => {
            return Err(io::Error::other(
                "only the service can act as a user, and only while they are logged on",
            ));
        }
    };
    if accounts::profile(user.id).as_ref() != Some(&user.home) {
        let places =
            [("USERPROFILE", ""), ("APPDATA", r"\AppData\Roaming"), ("LOCALAPPDATA", r"\AppData\Local")];
        variables.extend(places.map(|(name, below)| {
            (name.into(), [user.home.as_os_str(), below.as_ref()].into_iter().collect())
        }));
    }
    replace_environment(command, variables);
    Ok(token)
}

/// The variables that the token's user has when they log on.
fn environment(token: &OwnedHandle) -> io::Result<Vec<(OsString, OsString)>> {
    let mut block = null_mut();
    let mut variables = Vec::new();
    // SAFETY: the block is a row of texts that an empty one ends, and it is read before it is freed.
    unsafe {
        check(CreateEnvironmentBlock(&mut block, token.as_raw_handle(), 0))?;
        let mut next = block.cast::<u16>();
        while *next != 0 {
            let length = (0..).take_while(|&index| *next.add(index) != 0).count();
            let mut halves =
                std::slice::from_raw_parts(next, length).splitn(2, |&unit| unit == u16::from(b'='));
            if let (Some(name @ [_, ..]), Some(value)) = (halves.next(), halves.next()) {
                variables.push((OsString::from_wide(name), OsString::from_wide(value)));
            }
            next = next.add(length + 1);
        }
        DestroyEnvironmentBlock(block);
    }
    Ok(variables)
}

fn job() -> io::Result<OwnedHandle> {
    // SAFETY: the call gives a new handle.
    let job = unsafe { own(CreateJobObjectW(null(), null()))? };
    set_limits(&job, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)?;
    Ok(job)
}

fn set_limits(job: &OwnedHandle, flags: u32) -> io::Result<()> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = flags;
    // SAFETY: the handle is open, and the call only reads `limits`.
    check(unsafe {
        SetInformationJobObject(
            job.as_raw_handle(),
            JobObjectExtendedLimitInformation,
            (&raw const limits).cast(),
            size_of_val(&limits) as u32,
        )
    })
}

/// The job of [`tie_children`]. The system closes it when this process ends, however that comes about.
static OWN_JOB: OnceLock<OwnedHandle> = OnceLock::new();

/// Has every process that is started from here on end with this one. This process joins the job itself, so that a
/// child is in it before it can start another.
pub fn tie_children() -> io::Result<()> {
    let created = job()?;
    let job = OWN_JOB.get_or_init(|| created);
    // A program that asks to start a child outside its job would otherwise fail to start it at all.
    set_limits(job, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_BREAKAWAY_OK)?;
    // SAFETY: the job's handle is open, and the other always stands for this process.
    check(unsafe { AssignProcessToJobObject(job.as_raw_handle(), GetCurrentProcess()) })
}

pub fn untie_children() -> io::Result<()> {
    OWN_JOB.get().map_or(Ok(()), |job| set_limits(job, JOB_OBJECT_LIMIT_BREAKAWAY_OK))
}

/// Handles are inherited only within a session. In the service's, no window of the child is ever seen.
fn in_our_session(token: &OwnedHandle) -> io::Result<OwnedHandle> {
    let mut copy = null_mut();
    let mut session = 0;
    // SAFETY: the calls write `session` and a new handle, and the last only reads `session`.
    unsafe {
        check(ProcessIdToSessionId(std::process::id(), &mut session))?;
        check(DuplicateTokenEx(
            token.as_raw_handle(),
            TOKEN_ALL_ACCESS,
            null(),
            SecurityImpersonation,
            TokenPrimary,
            &mut copy,
        ))?;
        let copy = own(copy)?;
        check(SetTokenInformation(copy.as_raw_handle(), TokenSessionId, (&raw const session).cast(), 4))?;
        Ok(copy)
    }
}

/// The child inherits the three streams and no other handle of ours.
fn start_as(token: &OwnedHandle, command: &Command, streams: [OwnedHandle; 3]) -> io::Result<OwnedHandle> {
    let token = in_our_session(token)?;
    let handles = streams.each_ref().map(AsRawHandle::as_raw_handle);
    let program = wide(command.get_program());
    let mut line = command_line(command);
    let folder = command.get_current_dir().map(wide);
    let variable = |(name, value): (&OsStr, Option<&OsStr>)| Some(wide([name, value?].join(OsStr::new("="))));
    let variables: Vec<u16> = command.get_envs().filter_map(variable).flatten().chain([0, 0]).collect();
    // With an empty name the system tries to make one itself.
    let mut desktop = wide(desktop::name_for(accounts::user_of(&token)?).unwrap_or_default());
    let mut attributes = [0_usize; 32];
    let mut startup =
        STARTUPINFOEXW { lpAttributeList: attributes.as_mut_ptr().cast(), ..STARTUPINFOEXW::default() };
    let basics = &mut startup.StartupInfo;
    basics.cb = size_of::<STARTUPINFOEXW>() as u32;
    basics.dwFlags = STARTF_USESTDHANDLES;
    [basics.hStdInput, basics.hStdOutput, basics.hStdError] = handles;
    basics.lpDesktop = desktop.as_mut_ptr();
    let list = startup.lpAttributeList;
    let mut room = size_of_val(&attributes);
    let mut started = PROCESS_INFORMATION::default();
    let flags = CREATE_NO_WINDOW | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT;
    // SAFETY: each pointer is to a local that outlives these calls, and the last gives two new handles.
    unsafe {
        for handle in handles {
            check(SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT))?;
        }
        check(InitializeProcThreadAttributeList(list, 1, 0, &mut room))?;
        let created = check(UpdateProcThreadAttribute(
            list,
            0,
            PROC_THREAD_ATTRIBUTE_HANDLE_LIST as usize,
            handles.as_ptr().cast(),
            size_of_val(&handles),
            null_mut(),
            null(),
        ))
        .and_then(|()| {
            check(CreateProcessAsUserW(
                token.as_raw_handle(),
                program.as_ptr(),
                line.as_mut_ptr(),
                null(),
                null(),
                1,
                flags,
                variables.as_ptr().cast(),
                folder.as_ref().map_or(null(), Vec::as_ptr),
                (&raw const startup).cast(),
                &mut started,
            ))
        });
        DeleteProcThreadAttributeList(list);
        created?;
        drop(own(started.hThread));
        own(started.hProcess)
    }
}

/// Each word in quotes, as the C runtime reads them: backslashes are doubled only before a quote.
fn command_line(command: &Command) -> Vec<u16> {
    let [quote, backslash, space] = [b'"', b'\\', b' '].map(u16::from);
    let mut line = Vec::new();
    for word in [command.get_program()].into_iter().chain(command.get_args()) {
        let mut run = 0;
        line.push(quote);
        for unit in word.encode_wide() {
            line.extend(
                std::iter::repeat_n(backslash, if unit == quote { run + 1 } else { 0 }).chain([unit]),
            );
            run = if unit == backslash { run + 1 } else { 0 };
        }
        line.extend(std::iter::repeat_n(backslash, run).chain([quote, space]));
    }
    line.push(0);
    line
}
