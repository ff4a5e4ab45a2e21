//! What the device reads of its system, its settings and its own programs.

use hookward_daemon::settings::Settings;
use hookward_daemon::settings::sources::{profile, toml};
use hookward_platform::parsers::SecurityId;
use hookward_policies::bundle::{PublicKey, SecretKey};
use hookward_protocol::frame::Frame;
use hookward_protocol::message::{ReplyTable, Request, Response};

use super::text;

/// The socket's messages, and the table of replies. What is read is written alike.
pub fn frames(input: &[u8]) {
    let read = |mut bytes: &[u8]| {
        Frame::read(&mut bytes, |size| {
            if size > 1 << 16 { Err(std::io::ErrorKind::InvalidData.into()) } else { Ok(()) }
        })
    };
    if let Ok(frame) = read(input) {
        let request = Request::decode(&frame);
        if let Ok(again) = read(&request.encode()) {
            assert!(Request::decode(&again) == request);
        }
        if let Some(response) = Response::decode(&frame) {
            assert_eq!(
                Response::decode(&Frame::read_trusted(&mut &response.encode()[..]).unwrap()),
                Some(response)
            );
        }
    }
    ReplyTable(input.to_vec()).find("claude-code", "PreToolUse");
}

/// Accounts, and the machine's serial number. An account that is read is the one that its line names.
pub fn system(input: &[u8]) {
    hookward_platform::host::smbios_serial(input);
    let text = text(input);
    if let Ok(id) = text.parse::<SecurityId>() {
        let numbers = |text: &str| Vec::from_iter(text.split('-').skip(1).map(str::parse::<u64>));
        assert_eq!(numbers(&id.to_string()), numbers(&text));
    }
    #[cfg(target_os = "linux")]
    {
        let mounts = hookward_platform::linux::mount_view::MountView::parse(&text);
        mounts.shares(&mounts, "/etc".as_ref());
    }
    #[cfg(unix)]
    {
        use hookward_platform::parsers::{passwd_line, proxy_exceptions_in, quoted_property};
        proxy_exceptions_in(&text);
        quoted_property(&text, "IOPlatformUUID");
        for (line, user) in text.lines().filter_map(|line| Some((line, passwd_line(line)?))) {
            assert!(!user.name.is_empty() && line.starts_with(&format!("{}:", user.name)));
            let plain = format!("{}:x:{}:{}::{}:", user.name, user.id, user.group, user.home.display());
            assert_eq!(passwd_line(&plain), Some(user));
        }
    }
}

/// As a file, a profile and a key. Settings that are accepted mean the same once they are saved.
pub fn settings(input: &[u8]) {
    for settings in [toml(input), profile(input)].into_iter().flatten().flat_map(Settings::given) {
        let saved = serde_json::from_value(serde_json::to_value(&settings).unwrap()).unwrap();
        assert_eq!(Settings::given(saved).unwrap(), settings);
    }
    if let Ok(key) = text(input).parse::<PublicKey>() {
        assert_eq!(key.to_string(), text(input).trim().to_lowercase());
    }
    if let Ok(key) = text(input).parse::<SecretKey>() {
        assert_eq!(key.to_file_text().parse::<SecretKey>().unwrap().public(), key.public());
    }
}
