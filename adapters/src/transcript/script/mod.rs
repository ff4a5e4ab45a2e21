//! The tool calls in a script of JavaScript, which a model writes in "code mode". Nothing is run.
//!
//! The script is followed as far as its values are written in it: constants, templates, lists, loops and helper
//! functions. Both sides of a branch are followed. Where a call depends on what only a run would give, the script
//! counts as not read in full.

mod library;
mod value;
mod walk;

use std::ops::ControlFlow;

use tree_sitter::{ParseOptions, ParseState, Parser, Tree};

/// The parser reports after every hundred steps or so. Broken text can make it take very many.
const PARSER_REPORTS: usize = 20_000;

#[derive(Debug, Default)]
pub(crate) struct Script {
    pub(crate) calls: Vec<ToolCall>,
    /// It may make calls other than these, or with other arguments.
    pub(crate) is_incomplete: bool,
}

#[derive(Debug)]
pub(crate) struct ToolCall {
    pub(crate) tool: String,
    pub(crate) arguments: serde_json::Value,
    /// False where a placeholder stands for part of the arguments.
    pub(crate) is_exact: bool,
}

/// The calls that `source` makes on the object `tools`.
pub(crate) fn read(source: &str) -> Script {
    match parse(source) {
        Some(tree) => walk::ScriptWalk::through(tree.root_node(), source),
        None => Script { calls: Vec::new(), is_incomplete: true },
    }
}

fn parse(source: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_javascript::LANGUAGE.into()).ok()?;
    let mut reports = 0;
    let mut on_progress = |_: &ParseState| {
        reports += 1;
        if reports > PARSER_REPORTS { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut on_progress);
    parser.parse_with_options(
        &mut |at, _| source.as_bytes().get(at..).unwrap_or_default(),
        None,
        Some(options),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each call's command, and whether the script was read in full.
    fn commands(source: &str) -> (Vec<String>, bool) {
        let script = read(source);
        let command = |call: &ToolCall| {
            let given =
                call.arguments.get("cmd").or(call.arguments.get("command")).unwrap_or(&call.arguments);
            given.as_str().map_or_else(|| given.to_string(), str::to_owned)
        };
        (script.calls.iter().map(command).collect(), !script.is_incomplete)
    }

    #[test]
    fn a_command_is_the_same_however_it_is_quoted() {
        for written in [
            r#""type 'C:\\a b' \"é\"""#,
            r#"'type \'C:\\a b\' "\xe9"'"#,
            r#"`type 'C:\\a b' "\u{e9}"`"#,
            r#"String.raw`type 'C:\a b' "é"`"#,
            r#""type 'C:\\" + 'a b\' ' + JSON.stringify("\u00e9")"#,
            r#"["type", `'C:\\${"a"} b'`, '"é"'].join(" ")"#,
            "\"type 'C:\\\\a \\\nb' \\\"é\\\"\"",
        ] {
            let source = format!(
                "const r = await tools.shell_command({{ workdir: 'x', command: {written} }}); text(r)"
            );
            assert_eq!(commands(&source), (vec![r#"type 'C:\a b' "é""#.to_owned()], true), "{source}");
        }
    }

    #[test]
    fn several_calls_are_found_however_they_are_arranged() {
        for source in [
            "// @exec: {}\ntext(await tools.exec_command({cmd: 'a 1'})); text(await tools.shell_command({'command': 'a 2'}))",
            "const [x, y] = await Promise.all([tools.exec_command({cmd: 'a 1'}), tools['exec_command']({cmd: 'a 2'})])",
            "const all = ['a 1', 'a 2']; await Promise.allSettled(all.map(cmd => tools.exec_command({cmd})))",
            "[['x', 'a 1'], ['y', 'a 2']].forEach(async ([name, command]) => { text(await tools.shell_command({command})) })",
            "for (const n of [1, 2]) { const r = await tools.exec_command({cmd: `a ${n}`}); if (r.exit_code) break }",
            "const c = [{cmd: 'a 1'}, {cmd: 'a 2'}]; for (let i = 0; i < c.length; i++) await tools.exec_command({...c[i], tty: false})",
            "await run('1'); await run(); async function run(n = '2') { return tools.exec_command({cmd: 'a ' + n}) }",
            "for (const [k, cmd] of Object.entries({x: 'a 1', y: 'a 2'})) await tools.exec_command({cmd})",
            "const {exec_command: sh} = tools; let cmd = 'a'; cmd += ' 1'; try { await sh({cmd}) } catch (e) { await sh({cmd: 'a 2'}) }",
            "const jobs = []; jobs.push('a 1', 'a 2'); for (const [i, cmd] of jobs.entries()) await globalThis.tools.exec_command({cmd})",
            "const r = await tools.exec_command({cmd: 'a 1'}); r.exit_code === 0 && await tools.exec_command({cmd: 'a 2'})",
            "/* tools.exec_command({cmd: 'no'}) */ text(\"tools.x()\"); ['1', '2'].map((n, i) => tools.exec_command({cmd: `a ${i + 1}`}))",
        ] {
            assert_eq!(commands(source), (vec!["a 1".to_owned(), "a 2".to_owned()], true), "{source}");
        }
    }

    #[test]
    fn what_only_a_run_would_give_makes_a_script_incomplete_and_the_rest_is_kept() {
        for (source, expected) in [
            ("await tools.exec_command({cmd: load('line')})", &[][..]),
            ("await tools.exec_command({...load('all')})", &[]),
            ("await tools[load('name')]({cmd: 'a'})", &[]),
            ("eval(load('code'))", &[]),
            ("class A { go() { tools.exec_command({cmd: 'a'}) } }", &[]),
            ("for (const f of load('files')) await tools.exec_command({cmd: `rm ${f}`})", &["rm $UNKNOWN"]),
            ("let cmd = 'a'; if (load('x')) cmd = 'b'; await tools.exec_command({cmd})", &["b"]),
            ("await tools.exec_command({cmd: 'a'}); await tools.exec_command({cmd: 'b", &["a"]),
        ] {
            let (found, is_complete) = commands(source);
            assert_eq!(found, expected, "{source}");
            assert!(!is_complete, "{source}");
        }
    }

    #[test]
    fn a_script_that_never_ends_or_swells_is_given_up() {
        let call = "tools.exec_command({cmd: s})";
        for source in [
            format!("const s = 'a'; function f() {{ f(); f(); {call} }} f()"),
            format!("let s = 'a'; for (let i = 0; i < 99; i++) s += s; {call}"),
            format!("let s = ['a']; for (let i = 0; i < 99; i++) s = [s, s]; {call}"),
            format!("const s = 'a'; for (let i = 0; i < 1e15; i++) {call}"),
            format!("const s = {}'a'{}; {call}", "[".repeat(50_000), "]".repeat(50_000)),
        ] {
            assert!(read(&source).is_incomplete, "{:.80}", source);
        }
    }
}
