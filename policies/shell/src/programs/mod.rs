//! What we know of programs: their options, and what they do with each operand. The `.txt` files hold the facts.

mod options;

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use hookward_events::named_enum;
pub(crate) use options::{Invocation, Use};

use crate::Dialect;

named_enum! {
    /// What a program does with an operand or with an option's value.
    pub enum Role {
        Text = "text",
        /// Text that an option may supply in place of the first operand.
        Pattern = "pattern",
        Read = "read",
        Write = "write",
        Edit = "edit",
        Delete = "delete",
        /// A file name pattern that picks what a search reads.
        Filter = "filter",
        /// A path whose name, or whose entries' names, the program prints.
        List = "list",
        From = "from",
        Moved = "moved",
        Linked = "linked",
        To = "to",
        Into = "into",
        Renamed = "renamed",
        /// A file that is written if the program is given something to read, and read otherwise.
        Archive = "archive",
        Upload = "upload",
        /// A request body: text, `@file` or `name=@file`.
        Data = "data",
        Url = "url",
        /// A URL, or else the name of something configured.
        Remote = "remote",
        /// `revision:path`.
        Object = "object",
        Patch = "patch",
        Folder = "folder",
        /// `NAME=value` words, then a program and its arguments.
        Command = "command",
        /// A script for a shell, in one word.
        Script = "script",
        /// A script for a shell, in all the remaining words.
        Line = "line",
        Encoded = "encoded",
        /// Code or statements in another language.
        Code = "code",
        /// A file that is run.
        Program = "program",
        /// A module that is run in place of a file, or any other word after which no operand is the program's own.
        Module = "module",
        // The rest matter only to masking.
        Secret = "secret",
        /// `user:password`.
        Login = "login",
        /// `user/password@database`.
        SlashLogin = "slash_login",
        /// `name=secret`, whatever the name.
        SecretPair = "secret_pair",
        /// The name under which a secret is stored, which is not itself one.
        SecretName = "secret_name",
        /// Data that is written to a file.
        Body = "body",
    }
}

impl Role {
    /// Whether the words after this one belong to something else.
    fn ends_options(self) -> bool {
        matches!(self, Role::Command | Role::Line | Role::Program | Role::Module)
    }
}

named_enum! {
    pub enum Trait {
        // Kinds of output, which follow the data through pipes, variables and files.
        Download = "download",
        Decoded = "decoded",
        Socket = "socket",
        Environment = "environment",
        Secret = "secret",
        Saved = "saved",
        // Kinds of call.
        Shell = "shell",
        Interpreter = "interpreter",
        Database = "database",
        Network = "network",
        Sends = "sends",
        Recursive = "recursive",
        Container = "container",
        DryRun = "dry_run",
        Help = "help",
        // What a launcher passes on to its child.
        Elevated = "elevated",
        Remote = "remote",
        // Ways of reading a command line, which rules do not see.
        Subcommands = "subcommands",
        Strict = "strict",
        Long = "long",
        Abbreviates = "abbreviates",
        Cmdlet = "cmdlet",
        Slash = "slash",
        Bundled = "bundled",
        Passes = "passes",
        Prints = "prints",
        NamesFile = "names_file",
        Powershell = "powershell",
        Cmd = "cmd",
        Fish = "fish",
        /// Its scripts are in a language of their own, of which only the plain commands are read.
        Foreign = "foreign",
        /// It is not in `table.txt`, so its words are listed as those of any unknown program.
        Unfamiliar = "unfamiliar",
        /// It has subcommands, which rules see among its operands.
        Nested = "nested",
        /// Its words may hold a command, at a place that the table cannot tell.
        Launches = "launches",
        /// Its words hold no command, although they may name programs.
        Final = "final",
        /// With `--help` after any of its subcommands, it does nothing else.
        Helps = "helps",
        /// It only tests whether it can connect, and sends nothing.
        Probes = "probes",
        /// Of data only: it comes from the arguments of a script that a look-up found.
        Argument = "argument",
        // What a program makes of its input, which matters only to masking.
        /// It hands on what it is given, one item at a time.
        Filters = "filters",
        /// Its input, or the file that it reads, is a message or a list of commands.
        Instructed = "instructed",
        /// The first line of its input is a password.
        AsksPassword = "asks_password",
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Traits(u64);

impl Traits {
    pub fn has(self, one: Trait) -> bool {
        self.0 & 1 << one as u32 != 0
    }

    pub fn add(&mut self, one: Trait) {
        self.0 |= 1 << one as u32;
    }

    pub fn remove(&mut self, one: Trait) {
        self.0 &= !(1 << one as u32);
    }

    pub fn with(self, others: Traits) -> Self {
        Self(self.0 | others.0)
    }

    pub fn between(self, first: Trait, last: Trait) -> Self {
        Self(self.0 & ((2 << last as u32) - (1 << first as u32)))
    }

    pub fn kinds_of_output(self) -> Self {
        self.between(Trait::Download, Trait::Saved)
    }

    /// The names that rules see.
    pub fn names(self) -> Vec<String> {
        let shown = self.between(Trait::Download, Trait::Remote);
        Trait::ALL.iter().filter(|&&one| shown.has(one)).map(|one| one.as_str().to_owned()).collect()
    }
}

/// The role of one operand, or of as many as the other slots leave.
#[derive(Clone, Copy)]
struct Slot {
    role: Role,
    many: bool,
}

#[derive(Default)]
struct Flag {
    names: Vec<&'static str>,
    value: Option<Role>,
    /// The value counts only when it is in the same word, as in `-i.bak`.
    attached: bool,
    traits: Traits,
    /// What the operands are when this flag is given.
    operands: Option<Vec<Slot>>,
}

#[derive(Default)]
pub(crate) struct Program {
    /// The entry's first name, under which its subcommands stand.
    key: &'static str,
    traits: Traits,
    flags: Vec<Flag>,
    operands: Option<Vec<Slot>>,
}

impl Program {
    pub fn is_launcher(&self) -> bool {
        self.operands.iter().flatten().any(|slot| slot.role == Role::Command)
    }

    pub fn runs_code(&self) -> bool {
        self.traits.has(Trait::Shell) || self.traits.has(Trait::Interpreter)
    }

    /// Whether another program may follow among its words.
    pub fn passes_words_on(&self) -> bool {
        self.traits.has(Trait::Interpreter) || self.traits.has(Trait::Unfamiliar) || self.is_launcher()
    }
}

struct Entry {
    key: &'static str,
    facts: &'static str,
    /// Whether the program is in `table.txt`.
    is_familiar: bool,
    /// Read on first use: a process that judges one call needs only a few entries.
    program: OnceLock<Option<Program>>,
}

const FAMILIAR: &str = include_str!("table.txt");
const OTHERS: [&str; 2] = [include_str!("launchers.txt"), include_str!("secrets.txt")];

static TABLE: LazyLock<HashMap<&'static str, Entry>> = LazyLock::new(|| {
    let mut table = HashMap::with_capacity(1500);
    add_entries(&mut table, FAMILIAR, Familiarity::Familiar);
    for text in OTHERS {
        add_entries(&mut table, text, Familiarity::AsItsParent);
    }
    table
});

#[derive(PartialEq)]
enum Familiarity {
    Familiar,
    AsItsParent,
}

/// The names and the facts of each entry.
fn entries(mut text: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let texts = std::iter::from_fn(move || {
        // An entry goes on over the indented lines that follow it.
        let mut lines = text.split_inclusive('\n');
        let first = lines.next()?.len();
        let length = first + lines.take_while(|line| line.starts_with(' ')).map(str::len).sum::<usize>();
        let (entry, rest) = text.split_at_checked(length)?;
        text = rest;
        Some(entry)
    });
    texts.filter(|entry| !entry.starts_with('#')).filter_map(|entry| entry.split_once(": "))
}

fn add_entries(table: &mut HashMap<&'static str, Entry>, text: &'static str, familiarity: Familiarity) {
    for (names, facts) in entries(text) {
        let key = names.split_whitespace().next().unwrap_or_default();
        for name in names.split_whitespace() {
            let program = name.split('/').next().unwrap_or_default();
            let is_familiar = familiarity == Familiarity::Familiar
                || table.get(program).is_some_and(|entry| entry.is_familiar);
            table.insert(name, Entry { key, facts, is_familiar, program: OnceLock::new() });
            for parent in name.match_indices('/').filter_map(|(at, _)| name.get(..at)) {
                let facts = if is_familiar { "+subcommands" } else { "" };
                table.entry(parent).or_insert(Entry {
                    key: parent,
                    facts,
                    is_familiar,
                    program: OnceLock::new(),
                });
            }
        }
    }
}

pub(crate) fn load() {
    LazyLock::force(&TABLE);
}

pub(crate) fn find(name: &str) -> Option<&'static Program> {
    let entry = TABLE.get(name)?;
    let read = || {
        let mut program = read_program(entry.key, entry.facts).ok()?;
        if !entry.is_familiar {
            program.traits.add(Trait::Unfamiliar);
        }
        Some(program)
    };
    entry.program.get_or_init(read).as_ref()
}

/// The program that `name` stands for in this dialect, and its usual name.
pub(crate) fn identify(name: &str, dialect: Dialect) -> (String, Option<&'static Program>) {
    let of_dialect = match dialect {
        Dialect::Posix => None,
        Dialect::Powershell => find(&format!("ps.{name}")).map(|program| (program.key, program)),
        Dialect::Cmd => find(&format!("cmd.{name}")).map(|program| (name, program)),
    };
    if let Some((name, program)) = of_dialect {
        return (name.to_owned(), Some(program));
    }
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    match find(name) {
        Some(program) => (name.to_owned(), Some(program)),
        None => match find(unversioned).filter(|program| program.traits.has(Trait::Interpreter)) {
            Some(program) => (unversioned.to_owned(), Some(program)),
            None => (
                name.to_owned(),
                name.split_once('.').filter(|(stem, _)| *stem == "mkfs").and_then(|(stem, _)| find(stem)),
            ),
        },
    }
}

fn read_program(key: &'static str, facts: &'static str) -> Result<Program, String> {
    let mut program = Program { key, ..Program::default() };
    for fact in facts.split_whitespace() {
        let flag = read_flag(fact)?;
        if flag.names.is_empty() {
            program.traits = program.traits.with(flag.traits);
            program.operands = flag.operands.or(program.operands);
        } else {
            program.flags.push(flag);
        }
    }
    Ok(program)
}

fn read_flag(fact: &'static str) -> Result<Flag, String> {
    let mut flag = Flag::default();
    let (fact, operands) = fact.split_once('<').map_or((fact, None), |(head, slots)| (head, Some(slots)));
    if let Some(slots) = operands {
        let slot =
            |text: &str| Ok(Slot { role: text.trim_end_matches('*').parse()?, many: text.ends_with('*') });
        flag.operands =
            Some(slots.trim_end_matches('>').split(',').map(slot).collect::<Result<_, String>>()?);
    }
    let mut pieces = fact.split('+');
    let head = pieces.next().unwrap_or_default();
    for name in pieces {
        flag.traits.add(name.parse()?);
    }
    let (names, value) = head.split_once('=').map_or((head, None), |(names, value)| (names, Some(value)));
    flag.names = names.split('|').filter(|name| !name.is_empty()).collect();
    flag.attached = value.is_some_and(|role| role.starts_with('?'));
    let role = value.map(|role| role.trim_start_matches('?'));
    flag.value = role.map(|role| if role.is_empty() { Ok(Role::Text) } else { role.parse() }).transpose()?;
    Ok(flag)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_has_two_entries() {
        let all = [FAMILIAR].into_iter().chain(OTHERS).flat_map(entries);
        let mut names: Vec<&str> = all.flat_map(|(names, _)| names.split_whitespace()).collect();
        names.sort_unstable();
        let repeated = names.windows(2).filter(|pair| pair[0] == pair[1]).map(|pair| pair[0]);
        assert_eq!(Vec::from_iter(repeated), [""; 0]);
    }

    #[test]
    fn a_subcommand_stands_under_its_programs_first_name() {
        for (parent, _) in TABLE.keys().filter_map(|name| name.rsplit_once('/')) {
            assert_eq!(TABLE[parent].key, parent);
        }
    }

    #[test]
    fn every_entry_of_the_table_is_well_formed() {
        for (name, entry) in TABLE.iter() {
            let program = read_program(entry.key, entry.facts).unwrap_or_else(|why| panic!("{name}: {why}"));
            let mut flags = program.flags.iter().flat_map(|flag| &flag.names);
            assert!(flags.all(|flag| flag.starts_with(['-', '/'])), "{name} has a flag without a dash");
        }
    }
}
