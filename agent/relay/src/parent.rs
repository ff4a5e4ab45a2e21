//! The command line of the agent that started this hook. Our hook lines `exec` the program, so that is our parent.

const WANTED_FOR: &str = include_str!("../../../adapters/hook-options.txt");
/// Stands among the variables, under a name that no variable has.
const NAME: &str = "command line";
/// Longer words are prompts and paths, not options.
const WORD_BYTES: usize = 64;
const MOST_WORDS: usize = 256;

/// The words, one a line, for the few calls that need them.
pub fn command_line(agent: &str, event: &str) -> Option<(String, String)> {
    if !WANTED_FOR.lines().any(|line| line.split_once(' ') == Some((agent, event))) {
        return None;
    }
    let bytes = arguments()?;
    let words =
        bytes.split(|&byte| byte == 0).filter(|word| word.len() <= WORD_BYTES && !word.contains(&b'\n'));
    let words: Vec<_> = words.take(MOST_WORDS).map(String::from_utf8_lossy).collect();
    Some((NAME.to_owned(), words.join("\n")))
}

/// The parent's words, with zeros between them.
#[cfg(target_os = "linux")]
fn arguments() -> Option<Vec<u8>> {
    std::fs::read(format!("/proc/{}/cmdline", std::os::unix::process::parent_id())).ok()
}

#[cfg(target_os = "macos")]
#[allow(unsafe_code, reason = "only sysctl gives another process's arguments word by word")]
fn arguments() -> Option<Vec<u8>> {
    use nix::libc::{CTL_KERN, KERN_PROCARGS2, sysctl};

    let mut name = [CTL_KERN, KERN_PROCARGS2, std::os::unix::process::parent_id().cast_signed()];
    // The system's own limit for arguments and variables together.
    let mut block = vec![0_u8; 1 << 20];
    let mut length = block.len();
    // SAFETY: the call reads `name`, and writes at most `length` bytes of `block` and then `length` itself.
    let status = unsafe {
        sysctl(name.as_mut_ptr(), 3, block.as_mut_ptr().cast(), &mut length, std::ptr::null_mut(), 0)
    };
    if status != 0 {
        return None;
    }
    // The block has the number of words, the program's path, padding, the words, and then the variables.
    let (count, rest) = block.get(..length)?.split_first_chunk::<4>()?;
    let words = rest.split(|&byte| byte == 0).skip(1).skip_while(|word| word.is_empty());
    Some(words.take(u32::from_ne_bytes(*count) as usize).collect::<Vec<_>>().join(&0))
}

/// On Windows a shell stands between the agent and us.
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn arguments() -> Option<Vec<u8>> {
    None
}
