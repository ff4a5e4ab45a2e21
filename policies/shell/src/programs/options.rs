//! Reads a program's words as that program would: flags, their values, subcommands and operands.

use std::collections::HashSet;

use super::{Flag, Program, Role, Slot, Trait, Traits, find};

/// Further into `-abc`, a letter that comes again is not listed again.
const LONGEST_CLUSTER: usize = 32;
const HELP_FLAGS: &[&str] = &["--help", "--version", "-help", "-h", "-?", "/?"];

/// A word, or the end of one, and what the program does with it.
#[derive(Clone, Copy)]
pub(crate) struct Use<'a> {
    pub role: Role,
    pub index: usize,
    pub text: &'a str,
}

#[derive(Default)]
pub(crate) struct Invocation<'a> {
    pub traits: Traits,
    pub subcommand: &'a str,
    pub flags: Vec<String>,
    pub options: Vec<String>,
    pub operands: Vec<&'a str>,
    pub uses: Vec<Use<'a>>,
    /// Roles that the program has an operand for and was given none.
    pub missing: Vec<Role>,
    /// The program, then each subcommand that the table knows.
    levels: Vec<&'static Program>,
}

impl<'a> Invocation<'a> {
    /// `words` begins with the program's name.
    pub fn read(program: Option<&'static Program>, words: &[&'a str]) -> Self {
        let mut reader = OptionReader {
            call: Invocation::default(),
            words,
            next: 1,
            slots: &[],
            overridden: false,
            positional: Vec::new(),
        };
        match program {
            Some(program) => reader.enter(program),
            None => reader.call.traits.add(Trait::Unfamiliar),
        }
        reader.read_words();
        reader.assign_roles();
        if reader.asks_for_help() {
            reader.call.traits.add(Trait::Help);
        }
        if reader.is(Trait::Probes) {
            reader.call.traits.remove(Trait::Sends);
        }
        reader.call
    }

    pub fn has_flag(&self, name: &str) -> bool {
        self.flags.iter().any(|flag| flag == name)
    }

    /// Whether the table lists this flag for the program.
    pub fn knows_flag(&self, name: &str) -> bool {
        self.levels.iter().flat_map(|program| &program.flags).any(|flag| flag.names.contains(&name))
    }

    pub fn value_of(&self, name: &str) -> Option<&str> {
        self.options.iter().find_map(|option| option.strip_prefix(name)?.strip_prefix('='))
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = Use<'a>> {
        self.uses.iter().copied().filter(move |one| one.role == role)
    }
}

struct OptionReader<'a, 'w> {
    call: Invocation<'a>,
    words: &'w [&'a str],
    next: usize,
    slots: &'static [Slot],
    overridden: bool,
    positional: Vec<(usize, &'a str)>,
}

impl<'a> OptionReader<'a, '_> {
    fn enter(&mut self, program: &'static Program) {
        self.call.traits = self.call.traits.with(program.traits);
        self.slots = program.operands.as_deref().unwrap_or_default();
        self.call.levels.push(program);
    }

    fn is(&self, style: Trait) -> bool {
        self.call.traits.has(style)
    }

    /// Whether the program only prints its usage. Some go on to act if a help flag follows an operand, as BSD's
    /// `rm` does, and to some `-h` means another thing.
    fn asks_for_help(&self) -> bool {
        let [_, between @ .., last] = self.words else { return false };
        let starts_something = self.call.uses.iter().any(|one| one.role.ends_options());
        HELP_FLAGS.contains(last)
            && self.known(|known| known == *last).is_none()
            && (between.is_empty() || self.is(Trait::Helps) && last.ends_with("help"))
            && between.iter().all(|word| !word.starts_with('-'))
            && !starts_something
    }

    fn read_words(&mut self) {
        let mut options_ended = false;
        while let Some(&word) = self.words.get(self.next) {
            let index = self.next;
            self.next += 1;
            let dashed = word.len() > 1
                && word.starts_with('-')
                && !word.split('=').next().is_some_and(|name| name.contains(' ') && name.starts_with("--"));
            if word == "--" && (!options_ended || self.is(Trait::Strict) && self.positional.len() == 1) {
                options_ended = true;
            } else if options_ended {
                self.operand(index, word);
            } else if self.is(Trait::Slash) && self.is_switch(word) {
                self.switches(word);
            } else if dashed && (word.starts_with("--") || self.is(Trait::Cmdlet) || self.is(Trait::Long)) {
                self.long(word);
            } else if dashed || self.is(Trait::Shell) && word.starts_with('+') {
                self.cluster(word.get(1..).unwrap_or_default(), true);
                if self.is(Trait::Unfamiliar) && word.len() > 2 {
                    self.call.flags.push(word.to_owned());
                }
            } else if index == 1 && self.is(Trait::Bundled) {
                self.cluster(word, false);
            } else {
                self.operand(index, word);
                let slot = self.positional.len().checked_sub(1).and_then(|last| self.slots.get(last));
                options_ended = slot.is_some_and(|slot| slot.role.ends_options() || self.is(Trait::Strict));
            }
            if self.call.uses.last().is_some_and(|last| last.role.ends_options()) {
                self.call.operands.extend(self.words.get(self.next..).unwrap_or_default());
                return;
            }
        }
    }

    fn operand(&mut self, index: usize, word: &'a str) {
        let is_subcommand = self.is(Trait::Subcommands) && self.call.subcommand.is_empty();
        if is_subcommand && word.starts_with('+') {
            // A toolchain, as in `cargo +nightly test`.
            return;
        }
        if is_subcommand {
            self.call.subcommand = word;
        } else {
            self.call.operands.push(word);
        }
        // An unfamiliar program's flags are not known, so their values may come before its subcommand.
        let may_be_subcommand = (self.is(Trait::Subcommands) || self.is(Trait::Nested))
            && self.positional.is_empty()
            || self.is(Trait::Unfamiliar) && (self.slots.is_empty() || self.positional.is_empty());
        let key = self.call.levels.last().map(|parent| parent.key);
        if let (true, Some(key)) = (may_be_subcommand, key)
            && let Some(subcommand) = find(&format!("{key}/{}", word.to_ascii_lowercase()))
        {
            self.positional.clear();
            return self.enter(subcommand);
        }
        self.positional.push((index, word));
    }

    fn known(&self, is_it: impl Fn(&str) -> bool) -> Option<&'static Flag> {
        let mut flags = self.call.levels.iter().rev().flat_map(|&program| &program.flags);
        flags.find(|flag| flag.names.iter().any(|name| is_it(name)))
    }

    fn long(&mut self, word: &'a str) {
        let cmdlet = self.is(Trait::Cmdlet);
        let split = word.split_once(if cmdlet { ':' } else { '=' });
        let (name, value) = split.map_or((word, None), |(name, value)| (name, Some(value)));
        let name = if cmdlet || self.is(Trait::Slash) { name.to_lowercase() } else { name.to_owned() };
        let shortened = cmdlet || self.is(Trait::Abbreviates) && name.len() > 4;
        let flag = self.known(|known| known == name);
        let flag = flag.or_else(|| self.known(|known| shortened && known.starts_with(&name)));
        let common = || find("ps.")?.flags.iter().find(|flag| flag.names.contains(&name.as_str()));
        let flag = flag.or_else(|| cmdlet.then(common).flatten());
        let switched_off =
            value.is_some_and(|value| ["false", "$false"].iter().any(|no| no.eq_ignore_ascii_case(value)));
        if switched_off && flag.is_some_and(|flag| flag.value.is_none()) {
            self.call.options.push(format!("{name}=false"));
        } else {
            self.flag(flag, &name, value);
        }
    }

    /// Reads `-abc`, or without `attached` values tar's `abc`.
    fn cluster(&mut self, letters: &'a str, attached: bool) {
        let mut seen = HashSet::new();
        for (at, letter) in letters.char_indices() {
            if at >= LONGEST_CLUSTER && !seen.insert(letter) {
                continue;
            }
            let name = format!("-{letter}");
            let flag = self.known(|known| known == name);
            let rest = letters.get(at + letter.len_utf8()..).unwrap_or_default();
            let takes_rest =
                flag.is_some_and(|flag| flag.value.is_some()) || !rest.starts_with(char::is_alphanumeric);
            if attached && takes_rest && !rest.is_empty() {
                return self.flag(flag, &name, Some(rest.strip_prefix('=').unwrap_or(rest)));
            }
            self.flag(flag, &name, None);
        }
    }

    /// An empty word counts too: it is the window title of `start ""`.
    fn is_switch(&self, word: &str) -> bool {
        let mut names = word.split(':').next().unwrap_or_default().trim_start_matches('/').split('/');
        // cmd's own commands have short switches, so for them `/root` is a path.
        let is_builtin = self.call.levels.first().is_some_and(|program| program.key.starts_with("cmd."));
        let fits = |name: &str| {
            let plain = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
            plain
                && (!is_builtin
                    || name.len() < 4
                    || self.known(|known| known.eq_ignore_ascii_case(word)).is_some())
        };
        word.is_empty()
            || word.starts_with('/') && names.next().is_some_and(fits) && names.all(|name| name.len() == 1)
    }

    /// Reads `/s`, `/s/q` or `/name:value`.
    fn switches(&mut self, word: &'a str) {
        let (names, value) = word.split_once(':').map_or((word, None), |(names, value)| (names, Some(value)));
        let mut seen = HashSet::new();
        for name in names.split('/').filter(|name| !name.is_empty() && seen.insert(*name)) {
            let name = format!("/{}", name.to_lowercase());
            self.flag(self.known(|known| known == name), &name, value);
        }
    }

    fn flag(&mut self, flag: Option<&'static Flag>, spelled: &str, attached: Option<&'a str>) {
        let following = self.words.get(self.next).copied();
        let Some(flag) = flag else {
            // Whether an unknown flag takes the next word is unknown too, so that word counts both ways.
            let value = attached.or(following.filter(|word| word.len() < 256 && !word.starts_with('-')));
            self.call.options.extend(value.map(|value| format!("{spelled}={value}")));
            // Nearly every long option of a container runtime takes a value, which must not pass for the image.
            self.next += usize::from(
                self.is(Trait::Container) && spelled.len() > 2 && attached.is_none() && value.is_some(),
            );
            return self.call.flags.push(spelled.to_owned());
        };
        self.call.flags.extend(flag.names.iter().map(|&name| name.to_owned()));
        self.call.traits = self.call.traits.with(flag.traits);
        if let Some(slots) = flag.operands.as_deref()
            && !self.overridden
        {
            self.slots = slots;
            self.overridden = true;
        }
        let Some(role) = flag.value else { return };
        let text = match (attached, following) {
            (Some(text), _) => text,
            // `mongosh -p` asks for the password that is not given.
            (None, Some(text)) if role == Role::Secret && text.starts_with("--") => return,
            (None, Some(text)) if !flag.attached => {
                self.next += 1;
                // Rules written for an unknown program look for a flag's value among the operands too.
                self.call.operands.extend(self.is(Trait::Unfamiliar).then_some(text));
                text
            }
            _ => return,
        };
        self.call.options.extend(flag.names.iter().map(|name| format!("{name}={text}")));
        self.call.uses.push(Use { role, index: self.next - 1, text });
    }

    fn assign_roles(&mut self) {
        // An option takes the place of the operand with its role: `grep -e PATTERN`, `cp -t FOLDER`.
        let given = |wanted: &[Role]| self.call.uses.iter().any(|one| wanted.contains(&one.role));
        let mut slots = self.slots.to_vec();
        slots.retain(|slot| match slot.role {
            Role::To => !given(&[Role::To, Role::Into]),
            Role::Program => !given(&[Role::Program, Role::Code, Role::Module, Role::Script, Role::Line]),
            Role::Text | Role::SecretPair => true,
            role => slot.many && !self.is(Trait::Cmdlet) || !given(&[role]),
        });
        let count = self.positional.len();
        let mut operands = self.positional.iter();
        for (position, slot) in slots.iter().enumerate() {
            let spare = count.saturating_sub(slots.len() - 1).max(usize::from(position == 0));
            let before = self.call.uses.len();
            let taken = operands.by_ref().take(if slot.many { spare } else { 1 });
            self.call.uses.extend(taken.map(|&(index, text)| Use { role: slot.role, index, text }));
            if self.call.uses.len() == before {
                self.call.missing.push(slot.role);
            }
        }
    }
}
