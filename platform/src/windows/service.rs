//! The daemon under the service manager, or in a terminal.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::windows::io::IntoRawHandle;
use std::sync::OnceLock;
use std::time::Duration;

use windows_service::service::{
    ServiceAccess, ServiceAction, ServiceActionType, ServiceControl, ServiceControlAccept, ServiceExitCode,
    ServiceFailureActions, ServiceFailureResetPeriod, ServiceStartType, ServiceState, ServiceStatus,
    ServiceType,
};
use windows_service::service_control_handler::{self, ServiceControlHandlerResult};
use windows_service::service_manager::{ServiceManager, ServiceManagerAccess};
use windows_service::{Error, define_windows_service, service_dispatcher};
use windows_sys::Win32::Foundation::{ERROR_FAILED_SERVICE_CONTROLLER_CONNECT, ERROR_SERVICE_DOES_NOT_EXIST};
use windows_sys::Win32::System::Console::{
    CTRL_BREAK_EVENT, STD_ERROR_HANDLE, SetConsoleCtrlHandler, SetStdHandle,
};

use super::{check, has_code};
use crate::service::{Main, Manager};

const NAME: &str = "Hookward";

static MAIN: OnceLock<Main> = OnceLock::new();
static STOPPED: OnceLock<()> = OnceLock::new();

pub struct Stop(());

impl Stop {
    pub fn listen() -> io::Result<Self> {
        extern "system" fn on_key(event: u32) -> i32 {
            // A service also hears of every user who logs off.
            i32::from(event <= CTRL_BREAK_EVENT && STOPPED.set(()).is_ok())
        }
        // SAFETY: the handler touches nothing but a static.
        check(unsafe { SetConsoleCtrlHandler(Some(on_key), 1) }).map(Self)
    }

    pub fn wait(&mut self) {
        STOPPED.wait();
    }
}

pub fn run_service(main: Main) -> Result<(), String> {
    define_windows_service!(entry, serve);
    MAIN.get_or_init(|| main);
    match service_dispatcher::start(NAME, entry).map_err(plain) {
        Err(error) if has_code(&error, ERROR_FAILED_SERVICE_CONTROLLER_CONNECT) => main(Manager::Other),
        served => served.map_err(|cause| format!("cannot reach the service manager: {cause}")),
    }
}

fn serve(_: Vec<OsString>) {
    let on_control = |control| match control {
        ServiceControl::Stop | ServiceControl::Shutdown => {
            STOPPED.get_or_init(|| ());
            ServiceControlHandlerResult::NoError
        }
        ServiceControl::Interrogate => ServiceControlHandlerResult::NoError,
        _ => ServiceControlHandlerResult::NotImplemented,
    };
    let (Some(main), Ok(manager)) = (MAIN.get(), service_control_handler::register(NAME, on_control)) else {
        return;
    };
    let report = |current_state, controls_accepted, exit_code| {
        let _ = manager.set_service_status(ServiceStatus {
            service_type: ServiceType::OWN_PROCESS,
            current_state,
            controls_accepted,
            exit_code,
            checkpoint: 0,
            wait_hint: Duration::ZERO,
            process_id: None,
        });
    };
    report(
        ServiceState::Running,
        ServiceControlAccept::STOP | ServiceControlAccept::SHUTDOWN,
        ServiceExitCode::NO_ERROR,
    );
    let ending = main(Manager::Windows).map_or_else(
        |fault| {
            eprintln!("error: {fault}");
            ServiceExitCode::ServiceSpecific(1)
        },
        |()| ServiceExitCode::NO_ERROR,
    );
    report(ServiceState::Stopped, ServiceControlAccept::empty(), ending);
}

fn plain(error: Error) -> io::Error {
    match error {
        Error::Winapi(error) => error,
        other => io::Error::other(other),
    }
}

pub fn set_standard_error(file: File) -> io::Result<()> {
    // SAFETY: the handle is given away, and stays open for the rest of the process.
    check(unsafe { SetStdHandle(STD_ERROR_HANDLE, file.into_raw_handle()) })
}

pub fn check_service() -> Result<(), String> {
    let query = || {
        let manager = ServiceManager::local_computer(None::<&str>, ServiceManagerAccess::CONNECT)?;
        let service =
            manager.open_service(NAME, ServiceAccess::QUERY_STATUS | ServiceAccess::QUERY_CONFIG)?;
        Ok((service.query_status()?.current_state, service.query_config()?.start_type))
    };
    match query().map_err(plain) {
        Ok((ServiceState::Running, ServiceStartType::AutoStart)) => Ok(()),
        Ok((state, start)) => Err(format!("its state is {state:?}, and its start type is {start:?}")),
        Err(error) => Err(error.to_string()),
    }
}

pub fn restart_on_failure() -> io::Result<()> {
    let manager =
        ServiceManager::local_computer(None::<&str>, ServiceManagerAccess::CONNECT).map_err(plain)?;
    let service = match manager
        .open_service(NAME, ServiceAccess::CHANGE_CONFIG | ServiceAccess::START)
        .map_err(plain)
    {
        Err(error) if has_code(&error, ERROR_SERVICE_DOES_NOT_EXIST) => return Ok(()),
        service => service?,
    };
    let restart = |seconds| ServiceAction {
        action_type: ServiceActionType::Restart,
        delay: Duration::from_secs(seconds),
    };
    let actions = ServiceFailureActions {
        reset_period: ServiceFailureResetPeriod::After(Duration::from_secs(3600)),
        reboot_msg: None,
        command: None,
        // The last one is repeated.
        actions: Some([2, 10, 60].map(restart).into()),
    };
    service.update_failure_actions(actions).map_err(plain)?;
    // Without this only a crash counts, and Wine does not have it.
    let _ = service.set_failure_actions_on_non_crash_failures(true);
    Ok(())
}
