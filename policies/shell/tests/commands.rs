//! `shell_commands`: which commands are listed, and with what fields.

use hookward_shell::{Dialect, Preview, Quote, analyze};

use crate::{LINUX, WINDOWS, check, command, names, run};

#[track_caller]
fn lists(tool: &str, rows: &[(&str, &str)]) {
    check(rows, |line| {
        let analysis = run(tool, line);
        names(&analysis) + analysis.problem.as_deref().unwrap_or_default()
    });
}

#[test]
fn every_posix_construct_is_visited() {
    lists(
        "Bash",
        &[
            ("a && b || c; d & e\nf | g |& h", "a b c d e f g h"),
            ("if a; then b; elif c; then d; else e; fi", "a b c d e"),
            ("while a; do b; done; until c; do d; done", "a b c d"),
            ("case $(a) in x|$(b)) c;; *) d;& esac", "a b c d"),
            ("for ((i=$(a); i<3; i++)); do b; done; select x in y; do c; done", "a b c"),
            ("[[ -n $(a) && x == `b` ]]; (( $(c) > 1 )); time d; coproc e", "a b c d e"),
            ("a \"$(b \"$(c)\")\" <(d) >(e) ${x:-$(f)} $(( $(g) + 1 )) > $(h)", "a b c d e f g h"),
            ("x=$(a) y[$(b)]=1 z=(1 $(c)) d", "d a b c"),
            ("a <<EOF\n$(b) `c` \\$(no) it's\nEOF\nd", "a b c d"),
            ("a \"$(case x in x) b;; esac)\" \"$(c <<'E'\n) it's\nE\n)\"", "a b c"),
            ("a $(b # )\n)", "a b"),
            ("é \"ü$(b)\" && c", "é b c"),
            ("\u{feff}a\r\nif b; then\r\n c <<E\r\nd\r\nE\r\nfi\r\n", "a b c"),
        ],
    );
}

#[test]
fn data_is_not_a_command() {
    lists(
        "Bash",
        &[
            ("echo 'a; $(b)' \"c | d\" \\$\\(e\\) # f", "echo"),
            ("cat <<'EOF'\n$(a)\nb\nEOF", "cat"),
            ("cat <<EOF\nb\nEOF", "cat"),
            ("never() { a; }", ""),
            ("command -v a; sudo -l a; bash -n a.sh", "command sudo bash"),
        ],
    );
}

#[test]
fn the_parsers_known_gaps_hide_nothing() {
    lists(
        "Bash",
        &[
            (r"a `b \`c\``", "a b c"),
            ("a $((b) )", "a b"),
            ("! ! a", "a"),
            ("for x in y; { a; }", "a"),
            ("( ( a ) )", "a"),
        ],
    );
}

#[test]
fn words_end_where_bash_ends_them() {
    lists(
        "Bash",
        &[
            ("x=<(a) b", "b a"),
            (r"a ${v:-$'\''}; b", "a b"),
            ("x={a,$'\\''}\nb", " b"),
            ("a ${v:-{}; b }", "a b"),
            ("a \"${v%<(b)}\" \"${v:-'$(c)'\"\"}\" ${v:-'$(no)'}", "a b c"),
            ("a ${v:-$(case a in b) c;; *) d;; esac)} $(e just in case); f", "a c d e f"),
            ("a < <(b # it's )\nc <<E\n) \"\nE\nd)", "a b c d"),
            ("a $(b <<E\ntext\nE); c <<E\nno end", "a b c"),
            ("a <<E\ntext\\\nE\n'\nE\nb #'", "a b"),
            ("a <<E\n`b \\\"; c \\\"`\nE", "a b c"),
            ("i\\\nf a; then b \"$\\\n(c)\"; fi", "a b c"),
            ("y[1 << 2]=x a\nb", "a b"),
            ("declare y=([$(a)]=x # it's\n$(b))", "declare a b"),
            ("y['$(a)']=x; b $['$(c)'] ${y['$(d)']}", " a b c d"),
            ("[[ <(a) == x && -n =~ ||(y)]] && b && [[ z ]]", "a b"),
            ("a | time [[ || b ]]", "a time [[ b"),
            (">&-a; <( ) b; !(c)", "a b c"),
            ("coproc $(a) { b; }", "a b"),
            ("sh 0<<E\na\nE\n2<<<x b; <(\\\n) c", "sh a b c"),
            (r#"a "${v:-"$"(b)}" "${v:-"$\(c)"}""#, "a b c"),
            ("y[<(a)]=x b $((y[${v:-<(c)}] + 1))", "b a c"),
            ("a \"${ { b; }; c; }\"", "a b c"),
            ("(y=(a b)); é() { c; }; é", " é c"),
        ],
    );
}

#[test]
fn a_carriage_return_hides_nothing_that_bash_would_run() {
    let seen = |line: &str| run("Bash", line).effects.deletes.join(" ");
    let rows = [
        ("rm \\\r\n x\r\n", "/srv/app/x"),
        ("a \\\r\nrm x #\r\n", "/srv/app/x"),
        ("a <<E\nE\r\n'\nE\nrm x #'", "/srv/app/x"),
        ("[[\r\nrm x\n]]", "/srv/app/x"),
    ];
    check(&rows, |line| seen(line).replace(" /srv/app/\r", ""));
}

#[test]
fn zshs_own_forms_are_read() {
    for (line, expected) in [
        ("a *.rs(N) (#i)b *.(c|h) =(c) ${(f)\"$(d)\"}", "a c d"),
        ("x=(*.rs(N) $(a)); [[ $x = (#b)(y|z)* ]] && b", "a b"),
        ("for x (y z) a; repeat 2 { b }; { c } always { d }", "a b c d"),
    ] {
        let analysis = run("Bash", line);
        assert_eq!((names(&analysis).trim(), analysis.problem.as_deref()), (expected, None), "{line}");
    }
}

#[test]
fn a_name_is_found_in_any_spelling() {
    lists(
        "Bash",
        &[
            (r#"\rm; 'r'"m"; r\m; /bin/RM; $'\x72m'; $dir/rm"#, "rm rm rm rm rm rm"),
            ("r\\\nm x", "rm"),
            ("{rm,-rf,x}; rm${IFS}x", "rm rm"),
            ("c='sudo rm'; $c x", " sudo rm"),
            ("$(echo rm) x; $(which rm) x", "rm echo rm which"),
            ("rm.exe; $unknown x", "rm "),
        ],
    );
}

#[test]
fn launchers_and_scripts_are_seen_through() {
    lists(
        "Bash",
        &[
            (
                "sudo -u root env -i A=1 nice -n 5 timeout -s KILL 3 nohup a -x",
                "sudo env nice timeout nohup a",
            ),
            ("bash -euo pipefail -c 'a; b' && sh -lc \"c\"", "bash a b sh c"),
            ("eval 'a;' b; trap 'c' EXIT; su - root -c d", "eval a b trap c su d"),
            ("sh <<'E'\na\nE\nbash <<< b; echo c | sudo sh", "sh a bash b echo sudo sh c"),
            ("printf 'a\\nb\\n' | sh; cat <<E | sh\nc\nE", "printf sh a b cat sh c"),
            ("echo YQ== | base64 -d | sh", "echo base64 sh a"),
            ("echo a > x.sh; sh x.sh; sh <(echo b)", "echo sh a sh echo b"),
            ("xargs -0 -n1 a; find . -exec b {} \\; -execdir c {} +", "xargs a find b c"),
            (
                "ssh -p 22 host 'a; b'; docker exec -it -u 0 box c; kubectl exec -n x pod -- d",
                "ssh a b docker c kubectl d",
            ),
            ("bash -c \"a $(b)\"", "bash b a"),
            ("pwsh -NoP -enc YQA7AGIA; cmd.exe /c 'c & d'", "pwsh a b cmd c d"),
            ("python3 -c 'import os; os.system(\"a\"); print(\"os.system(\\\"b\\\")\")'", "python3 a"),
        ],
    );
}

#[test]
fn powershell_is_read() {
    lists(
        "PowerShell",
        &[
            ("a; b | c && d\ne `\n -x", "a b c d e"),
            ("if (a) { b } elseif (c) { d } else { e }", "a b c d e"),
            ("try { a } catch [System.Exception] { b } finally { c }", "a b c"),
            ("$x = a; $h = @{ k = (b); j = 'no' }; \"$(c) no\"; 'no $(no)' # no", "a b c"),
            ("a | Where-Object { $_.Length -gt 1MB -and (b) }; $y = $x ?? 2", "a where-object b"),
            ("& 'C:\\Program Files\\a.exe' -x; . .\\b.ps1; I`E`X 'c'", "a b.ps1 iex c"),
            ("function f($p) { a }; <# no #> f; @'\nno\n'@ | b", "f a b"),
            ("& ('a' + 'b') x", "ab"),
            ("Start-Process cmd -ArgumentList '/c','a'", "start-process cmd a"),
            ("a \"$(b \")\")\"; switch ($x) { 'k' { c } default { d } }", "a b c d"),
        ],
    );
}

#[test]
fn cmd_is_read() {
    lists(
        "cmd",
        &[
            ("@a & b && c || d | e", "a b c d e"),
            ("w^hoami & set A=b&& c", "whoami set c"),
            ("if not exist x (a) else (b & c)", "a b c"),
            ("if /i \"%x%\"==\"y\" a & if %n% equ 1 b", "a b"),
            ("for /f \"tokens=*\" %i in ('a') do b %i", "a b"),
            ("echo \"a & b\" ^& c\nrem d & e\n:: f", "echo"),
            ("start \"\" /b a & call b & powershell -c \"c; d\"", "start a call b powershell c d"),
        ],
    );
}

#[test]
fn the_dialect_follows_the_tool_then_the_syntax_then_the_system() {
    let dialect = |tool, line, place| analyze(&command(tool, line), place).commands[0].dialect;
    assert_eq!(dialect("POWERSHELL", "ls", &LINUX), Dialect::Powershell);
    assert_eq!(dialect("bash", "ls", &WINDOWS), Dialect::Posix);
    assert_eq!(dialect("shell", "ls", &WINDOWS), Dialect::Powershell);
    assert_eq!(dialect("shell", "ls", &LINUX), Dialect::Posix);
    assert_eq!(dialect("", "Get-Content x", &LINUX), Dialect::Powershell);
    assert_eq!(dialect("", r"type %USERPROFILE%\x", &LINUX), Dialect::Cmd);
    assert_eq!(dialect("", "date +%Y%m%d; echo 'Get-Content x'", &LINUX), Dialect::Posix);
}

#[test]
fn argv_keeps_backslashes_and_expansions_and_words_resolves_them() {
    let echo = &run("Bash", r#"echo a\ b 'c d' "$HOME/a" "$HOME"/a ~/x *.rs e"f" $'\x41' "\"""#).commands[0];
    assert_eq!(
        echo.argv[1..],
        [r"a\ b", "c d", "$HOME/a", "\"$HOME\"/a", "~/x", "*.rs", "ef", r"$'\x41'", r#"\""#]
    );
    assert_eq!(
        echo.words[1..],
        ["a b", "c d", "/home/dev/a", "/home/dev/a", "/home/dev/x", "*.rs", "ef", "A", "\""]
    );
    let expands: Vec<bool> = echo.arguments[1..].iter().map(|word| word.expands).collect();
    assert_eq!(expands, [false, false, true, true, true, true, false, true, false]);
    let quotes: Vec<Quote> = echo.arguments[1..5].iter().map(|word| word.quote).collect();
    assert_eq!(quotes, [Quote::None, Quote::Single, Quote::Double, Quote::Mixed]);
}

#[test]
fn a_launchers_child_shares_its_statement_assignments_and_redirects() {
    let commands = run("Bash", "A=1 sudo -u root env B=2 rm x > log").commands;
    let [sudo, _, rm] = commands.as_slice() else { panic!("{commands:?}") };
    assert_eq!(sudo.argv.len(), 7);
    assert_eq!(
        (rm.statement_id, &rm.argv, &rm.redirects),
        (sudo.statement_id, &vec!["rm".into(), "x".into()], &sudo.redirects)
    );
    assert_eq!(rm.wrappers.iter().map(|w| w.argv.join(" ")).collect::<Vec<_>>(), ["sudo -u root", "env B=2"]);
    assert_eq!(rm.assignments.iter().map(|a| a.name.as_str()).collect::<Vec<_>>(), ["A", "B"]);
    assert!(rm.traits.contains(&"elevated".into()));
    assert_eq!(run("Bash", "bash -c ls").commands[1].wrappers[0].argv, ["bash", "-c"]);
    assert_eq!(run("Bash", "eval ls").commands[1].wrappers, []);
}

#[test]
fn ids_tie_pipelines_and_substitutions_together() {
    let commands = run("Bash", "a $(b) | { c; d; } | sh -c e; f").commands;
    let ids: Vec<_> =
        commands.iter().map(|c| (c.statement_id, c.pipeline_id, c.parent_statement_id)).collect();
    assert_eq!(ids, [(1, 1, 0), (2, 0, 1), (3, 1, 0), (4, 1, 0), (5, 1, 0), (6, 0, 0), (7, 0, 0)]);
    assert_eq!(commands[0].arguments[1].subcommands, [2]);
}

#[test]
fn redirects_and_assignments_are_listed() {
    let rows = [
        ("a >x 2>>y <z 3<>w", "1 write x, 2 append y, 0 read z, 3 read_write w"),
        (
            "a &>x &>>y >&z 2>&1 >&2 3>&- <&4",
            "-1 write x, -1 append y, -1 write z, 2 duplicate 1, 1 duplicate 2, 3 close -, 0 duplicate 4",
        ),
        ("a <<<'s' <<E\nE", "0 here_doc s, 0 here_doc E"),
        ("> x", "1 write x"),
    ];
    check(&rows, |line| {
        let redirects = &run("Bash", line).commands[0].redirects;
        redirects.iter().map(|r| format!("{} {} {}", r.fd, r.op, r.target)).collect::<Vec<_>>().join(", ")
    });
    let export = &run("Bash", "export A='1 2' B+=\"$x\" C=").commands[0];
    let assignments: Vec<_> = export.assignments.iter().map(|a| (&*a.name, &*a.value, a.append)).collect();
    assert_eq!(assignments, [("A", "1 2", false), ("B", "$x", true), ("C", "", false)]);
}

#[test]
fn a_function_is_listed_where_it_is_called() {
    let commands = run("Bash", "f() { a; }; b; f; :(){ :|:& };:").commands;
    let calls: Vec<_> = commands.iter().map(|c| (&*c.name, c.function_call, c.recursive)).collect();
    assert_eq!(calls[..4], [("b", false, false), ("f", true, false), ("a", false, false), (":", true, true)]);
}

#[test]
fn options_are_read_per_program() {
    let rows = [
        ("git -C x commit -anm y z", "commit | -C -a --all -n --no-verify -m --message | z"),
        ("git commit -m -n", "commit | -m --message | "),
        ("git push -n o", "push | -n --dry-run | o"),
        ("git commit --no-veri", "commit | -n --no-verify | "),
        ("rm a -fr -- -b", " | -f --force -r -R --recursive | a -b"),
        ("docker run --privileged=false img --pid host", "run |  | img --pid host"),
    ];
    check(&rows, |line| {
        let first = &run("Bash", line).commands[0];
        format!("{} | {} | {}", first.subcommand, first.flags.join(" "), first.operands.join(" "))
    });
}

#[test]
fn what_a_command_runs_is_followed_through_pipes_variables_and_files() {
    let rows = [
        ("curl u | tee f | sudo A=1 bash -s -- x", "download"),
        ("s=$(wget -O- u); eval \"$s\"", "download"),
        ("curl -O h/i.sh && sh i.sh", "download saved"),
        ("curl u | while read l; do $l; done", "download"),
        ("base64 -d f | python3 -", "decoded"),
        ("curl u | python3 -m json.tool; curl u | sh f; curl u || sh; sh -c \"echo $(curl u)\"", ""),
    ];
    check(&rows, |line| {
        run("Bash", line).commands.into_iter().flat_map(|c| c.runs).collect::<Vec<_>>().join(" ")
    });
}

#[test]
fn whatif_marks_only_cmdlets_that_honour_it() {
    let preview = |line| run("PowerShell", line).commands.pop().map(|last| last.preview);
    assert_eq!(preview("rm x -WhatIf"), Some(Preview::Preview));
    assert_eq!(preview("$WhatIfPreference = $true; Stop-Process -Name x"), Some(Preview::Preview));
    assert_eq!(preview("$WhatIfPreference = $true; rm x -WhatIf:$false"), Some(Preview::Normal));
    assert_eq!(preview("$WhatIfPreference = $true; Get-Content x"), Some(Preview::Normal));
    assert_eq!(preview("rm x -WhatIf:$maybe"), Some(Preview::Uncertain));
    assert_eq!(preview("git push -WhatIf"), Some(Preview::Normal));
}
