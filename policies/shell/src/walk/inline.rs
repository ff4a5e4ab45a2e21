//! The plainest calls in an interpreter's inline code: a known function with a literal first argument.

use std::borrow::Cow;

use super::flow::Value;
use super::touch::Touch;
use crate::programs::Role;
use crate::syntax::{TextCursor, is_name_char, unescape};
use crate::text::Text;

const CALLS: &[(Role, &[&str])] = &[
    (
        Role::Read,
        &[
            "open",
            "readFileSync",
            "readFile",
            "readTextFileSync",
            "file_get_contents",
            "read",
            "readlines",
            "dotenv_values",
        ],
    ),
    (Role::Write, &["writeFileSync", "writeFile", "appendFileSync", "appendFile", "file_put_contents"]),
    (Role::Delete, &["rmtree", "rmSync", "unlinkSync", "unlink", "rm_rf"]),
    (Role::Script, &["system", "popen", "execSync", "shell_exec", "getoutput"]),
    (Role::Url, &["urlopen", "urlretrieve", "fetch"]),
    (Role::List, &["Path"]),
];
/// Calls that may stand between a function and its path.
const PASSED_OVER: &[&str] = &["os.path.expanduser(", "expanduser(", "File.expand_path(", "Path(", "r", "f"];
const HOME: &[&str] = &[
    "process.env.HOME",
    "os.homedir()",
    "require('os').homedir()",
    "require(\"os\").homedir()",
    "os.environ['HOME']",
];

/// Adds the code's effects, and returns the scripts that it hands to a shell.
pub(super) fn apply(code: &Text, touch: &mut Touch) -> Vec<Text> {
    let mut scripts = Vec::new();
    let mut cursor = TextCursor::new(code);
    while cursor.peek().is_some() {
        if literal(&mut cursor).is_some() {
            continue;
        }
        if cursor.sees("#") || cursor.sees("//") {
            cursor.skip_line();
        }
        let name = cursor.take_while(is_name_char);
        let role = CALLS.iter().find(|(_, names)| names.contains(&name)).map(|(role, _)| *role);
        let argument = if role.is_some() && cursor.eat("(") { first_argument(&mut cursor) } else { None };
        match role.zip(argument) {
            Some((Role::Script, text)) => scripts.push(unescape(code, &text)),
            Some((role, text)) => touch.one(refine(role, cursor), &text, &Value::default()),
            None if name.is_empty() => _ = cursor.bump(),
            None => {}
        }
    }
    scripts
}

fn first_argument<'a>(cursor: &mut TextCursor<'a>) -> Option<Cow<'a, str>> {
    let mut ahead = *cursor;
    ahead.take_while(char::is_whitespace);
    PASSED_OVER.iter().any(|call| ahead.eat(call));
    let in_home = HOME.iter().any(|home| ahead.eat(home));
    ahead.take_while(|c| in_home && " +".contains(c));
    let text = literal(&mut ahead)?;
    *cursor = ahead;
    Some(if text == "~" {
        "~/".into()
    } else if in_home {
        format!("~{text}").into()
    } else {
        text.into()
    })
}

/// What follows the path may say more: `open(path, "w")`, `Path(path).read_text()`.
fn refine(role: Role, mut after: TextCursor) -> Role {
    after.take_while(|c| "), ".contains(c));
    after.eat(".expanduser()");
    after.eat("mode=");
    match role {
        Role::Read if literal(&mut after).is_some_and(|mode| mode.len() < 4 && mode.contains(['w', 'a'])) => {
            Role::Write
        }
        Role::List if after.sees(".read_") => Role::Read,
        Role::List if after.sees(".write_") => Role::Write,
        Role::List if after.sees(".unlink") => Role::Delete,
        other => other,
    }
}

fn literal<'a>(cursor: &mut TextCursor<'a>) -> Option<&'a str> {
    let quote = ["\"\"\"", "'''", "\"", "'", "`"].into_iter().find(|quote| cursor.eat(quote))?;
    Some(cursor.through_unescaped(quote))
}
