//! Links `hookward-hook` statically in optimised builds on Linux, as the packages have it.
//!
//! Loading the shared C library would take a quarter of each hook call. Cargo cannot ask for static linking of one
//! program alone, so the linker is given a folder in which each shared library's name leads to its static form.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// Each shared library that Rust's standard library asks for, and the archives that stand in for it.
const STAND_INS: [(&str, &str); 7] = [
    ("c", "-l:libc.a -l:libgcc.a -l:libgcc_eh.a"),
    ("gcc_s", "-l:libgcc_eh.a"),
    ("m", "-l:libm.a"),
    ("dl", "-l:libdl.a"),
    ("pthread", "-l:libpthread.a"),
    ("rt", "-l:librt.a"),
    ("util", "-l:libutil.a"),
];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let variable = |name| env::var(name).unwrap_or_default();
    let is_for_this_linux =
        variable("TARGET") == variable("HOST") && variable("TARGET").ends_with("-linux-gnu");
    if !is_for_this_linux || variable("PROFILE") != "release" {
        return Ok(());
    }

    let folder = PathBuf::from(variable("OUT_DIR"));
    for (library, archives) in STAND_INS {
        fs::write(folder.join(format!("lib{library}.so")), format!("GROUP({archives})\n"))?;
    }
    let arguments = ["-static-pie".to_owned(), format!("-L{}", folder.display())];
    // Some systems have no static C library. There the hook is linked as any other program is.
    if links_and_runs(&variable("RUSTC"), &folder, &arguments)? {
        for argument in arguments {
            println!("cargo::rustc-link-arg-bin=hookward-hook={argument}");
        }
    }
    Ok(())
}

fn links_and_runs(compiler: &str, folder: &Path, arguments: &[String]) -> io::Result<bool> {
    let source = folder.join("trial.rs");
    let program = folder.join("trial");
    fs::write(&source, "fn main() { std::thread::spawn(|| ()).join().unwrap(); }")?;
    let succeeds = |command: &mut Command| command.output().is_ok_and(|output| output.status.success());

    let mut link = Command::new(compiler);
    link.arg(source).arg("-o").arg(&program);
    link.args(arguments.iter().map(|argument| format!("-Clink-arg={argument}")));
    Ok(succeeds(&mut link) && succeeds(&mut Command::new(program)))
}
