//! Deletions that take more than they were meant to.

use super::{machine, run_on};
use crate::{check, run};

/// The deleted paths that are known and outside the project and the temporary folder.
fn outside(analysis: &hookward_shell::Analysis) -> String {
    let is_outside =
        |path: &&str| !path.contains(['$', '%']) && !path.contains("app") && !path.contains("tmp");
    let deletes = analysis.effects.deletes.iter().map(String::as_str).filter(is_outside);
    // These are only what `/*` matches.
    deletes.filter(|path| !["/home", "/srv"].contains(path)).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_variable_that_nothing_sets_is_empty_where_that_is_a_wipe() {
    let machine = machine(&[
        ("$SET", "/tmp/x"),
        ("$EMPTY", ""),
        ("careless.sh", "rm -rf \"$OUT\"/*"),
        ("computed.sh", "DIR=$(pick); rm -rf \"$DIR\"/"),
        ("later.sh", "T=\nclean() { rm -rf \"$T\"/* $U/; }\ntrap clean EXIT\nT=$(pick)"),
        ("branches.sh", "if a; then D=$(pick); else D=''; fi; rm -rf \"$D/\"*"),
        ("options.sh", "parse_into OUT; rm -rf \"$OUT\"/*"),
        ("Makefile", "a:\n\trm -rf $(OUT)/*\nifndef B\n$(error no B)\nendif\nb:\n\trm -rf $(B)/*\n"),
    ]);
    check(
        &[
            ("rm -rf $OUT/", "/"),
            ("rm -rf \"$EMPTY\"/*", "/*"),
            ("rm -rf ~/$name", "~"),
            ("d=$OUT/$sub; sudo rm -rf $d", "/"),
            ("cd $OUT && rm -rf *", "~/*"),
            ("OUT=/tmp/x rm -rf $OUT/*", "/*"),
            ("rsync -a --delete out/ $DEST/", "/*"),
            ("rm -rf $SET/* $OUT $OUT/build; cd \"$OUT\" && rm -rf *", ""),
            ("rm -rf ${OUT:?}/* ${B:-out}/* $(pick)/* $1/*", ""),
            ("[ -n \"$OUT\" ] && rm -rf $OUT/*", ""),
            ("set -eu; rm -rf $OUT/*", ""),
            (". .env; rm -rf $OUT/*", ""),
            ("trap 'rm -rf $t/*' EXIT; t=$(pick)", ""),
            ("ssh h 'rm -rf $OUT/*'", ""),
            ("./careless.sh", "/*"),
            ("OUT=out ./careless.sh", ""),
            ("./computed.sh; ./later.sh; ./branches.sh; ./options.sh", ""),
            ("make a", "/*"),
            ("make a OUT=out; make b", ""),
        ],
        |line| outside(&run_on(&machine, "Bash", line)),
    );
    check(
        &[
            (r#"Remove-Item -Recurse "$out\*""#, "/*"),
            (r#"Remove-Item -Recurse "$env:OUT\*""#, "/*"),
            (r#"if ($out) { Remove-Item -Recurse "$out\*" }"#, ""),
            (r#"function clean($dir) { Remove-Item -Recurse "$dir\*" }; clean a"#, ""),
        ],
        |line| outside(&run_on(&machine, "PowerShell", line)),
    );
    assert_eq!(outside(&run("Bash", "rm -rf $OUT/*")), "");
}

#[test]
fn quoting_that_is_lost_between_shells_shows_in_the_text_alone() {
    check(
        &[
            (r#"cmd /c "rd /s /q \"C:\app\old build\"""#, "/"),
            (r#"cmd.exe /d /c "cd x && rmdir /s /q \"$env:TEMP\tmp\"""#, "/"),
            (r#"cmd /c "rd /s /q `"C:\app\old build`"""#, ""),
            (r#"cmd /c 'rd /s /q "C:\app\old build"'"#, ""),
            (r#"$home = 'C:\app\x'; Remove-Item -Recurse $home"#, "~"),
            (r#"wsl bash -c "d=/tmp/x; rm -rf \$d/*""#, "/*"),
            (r#"wsl -- bash -c 'd=/tmp/x; rm -rf "$d"/*'"#, "/*"),
            (r#"wsl -e bash -c 'd=/tmp/x; rm -rf "$d"/*'"#, ""),
            ("wsl rm -rf /mnt/d/", "D:/"),
        ],
        |line| outside(&run("PowerShell", line)),
    );
    check(
        &[
            (r#"bash -c "d=/tmp/x; rm -rf $d/*""#, "/*"),
            (r#"bash -c 'd=/tmp/x; rm -rf $d/*'"#, ""),
            (r#"powershell -c "$d = 'C:\app'; Remove-Item -Recurse $d\*""#, "/*"),
            (r#"powershell -c 'cmd /c "rd /s /q \"C:\app\x\""'"#, "/"),
            (r#"rm -rf "$(cygpath -u 'C:\')""#, "C:/"),
            (r#"rm -rf "$(wslpath 'D:\Users\dev')""#, "/mnt/d/Users/dev D:/Users/dev"),
            ("rm -rf /c/* /mnt/c/Users/dev/x /x", "/c/* C:/* /mnt/c/Users/dev/x /x"),
        ],
        |line| outside(&run("Bash", line)),
    );
}

#[test]
fn after_a_cd_that_fails_the_line_deletes_where_it_started() {
    let machine = machine(&[("out/a", "")]);
    let deletes = |tool, line| super::lists(&run_on(&machine, tool, line), "deletes");
    assert_eq!(deletes("Bash", "cd absent; rm -r a"), "absent/a a");
    assert_eq!(deletes("PowerShell", "cd absent; rm -r a"), "absent/a a");
    assert_eq!(deletes("PowerShell", "cd absent && rm -r a"), "absent/a");
    assert_eq!(deletes("Bash", "cd out; rm -r a"), "out/a");
    for checked in [
        "cd absent && rm -r a",
        "cd absent || exit; rm -r a",
        "if cd absent; then rm -r a; fi",
        "set -e; cd absent; rm -r a",
        "git clone example.invalid:absent; cd absent; rm -r a",
    ] {
        assert_eq!(deletes("Bash", checked), "absent/a", "{checked}");
    }
}
