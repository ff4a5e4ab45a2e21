//! The fields that rules can read: each one's name, its type, and how to read it.

use hookward_events::{Actor, Confidence, Event, EventType, SourceType};
use hookward_shell::{
    Argument, Assignment, Command, Dialect, Effects, Found, Preview, Quote, Redirect, RedirectOp, Wrapper,
};

use super::types::{BOOL, Base, INT, MAP, STR, Type};
use super::value::{List, Map, Value};

/// What Hookward did about the action, for a step of a sequence.
pub struct Hookward {
    pub denied: bool,
}

pub struct Field {
    pub name: &'static str,
    pub ty: Type,
    /// Every value that the field can have; none if it can have any.
    pub choices: fn() -> Vec<&'static str>,
    pub get: for<'a> fn(Record<'a>) -> Value<'a>,
    /// Whether it may be empty only because nothing was looked up.
    pub is_looked_up: bool,
}

trait Expose {
    const TYPE: Type;

    fn expose(&self) -> Value<'_>;

    fn choices() -> Vec<&'static str> {
        Vec::new()
    }
}

macro_rules! expose {
    ($($own:ty: $ty:expr, |$it:ident| $value:expr;)+) => {$(
        impl Expose for $own {
            const TYPE: Type = $ty;

            fn expose(&self) -> Value<'_> {
                let $it = self;
                $value
            }
        }
    )+};
}

const fn record(shape: Shape) -> Type {
    Type::of(Base::Record(shape))
}

expose! {
    String: STR, |text| Value::Str(text);
    bool: BOOL, |flag| Value::Bool(*flag);
    i64: INT, |number| Value::Int(*number);
    u64: INT, |number| Value::Int(i64::try_from(*number).unwrap_or(i64::MAX));
    serde_json::Map<String, serde_json::Value>: MAP, |object| Value::Map(Map::Json(object));
    Effects: record(Shape::Effects), |effects| Value::Record(Record::Effects(effects));
    Option<i64>: INT, |number| number.as_ref().map_or(Value::Null, Expose::expose);
    Option<u64>: INT, |number| number.as_ref().map_or(Value::Null, Expose::expose);
    Option<bool>: BOOL, |flag| flag.as_ref().map_or(Value::Null, Expose::expose);
    Option<Found>: record(Shape::Found), |found| Value::Record(Record::Found(found.as_ref().unwrap_or(&NOT_FOUND)));
    Vec<String>: STR.list(), |items| Value::List(List::Strs(items));
    Vec<i64>: INT.list(), |items| Value::List(List::Ints(items));
    Vec<Argument>: record(Shape::Argument).list(), |items| Value::List(List::Arguments(items));
    Vec<Assignment>: record(Shape::Assignment).list(), |items| Value::List(List::Assignments(items));
    Vec<Redirect>: record(Shape::Redirect).list(), |items| Value::List(List::Redirects(items));
    Vec<Wrapper>: record(Shape::Wrapper).list(), |items| Value::List(List::Wrappers(items));
}

/// What a command in the call's own text has, so that `c.found.file` never fails.
static NOT_FOUND: Found = Found { by: String::new(), file: String::new() };

macro_rules! expose_names {
    ($($own:ty),+) => {$(
        impl Expose for $own {
            const TYPE: Type = STR;

            fn expose(&self) -> Value<'_> {
                Value::Str(self.as_str())
            }

            fn choices() -> Vec<&'static str> {
                Self::ALL.iter().map(|choice| choice.as_str()).collect()
            }
        }
    )+};
}

expose_names!(EventType, SourceType, Confidence, Actor, Dialect, Preview, Quote, RedirectOp);

/// `_member` only tells the compiler the field's type.
const fn field<R, T: Expose>(
    name: &'static str,
    _member: fn(&R) -> &T,
    get: for<'a> fn(Record<'a>) -> Value<'a>,
    is_looked_up: bool,
) -> Field {
    Field { name, ty: T::TYPE, choices: T::choices, get, is_looked_up }
}

macro_rules! records {
    ($($own:ident $name:literal { $($member:ident $([$mark:ident])?)+ })+) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Shape { $($own,)+ }

        #[derive(Clone, Copy)]
        pub enum Record<'a> { $($own(&'a $own),)+ }

        impl Record<'_> {
            pub fn shape(self) -> Shape {
                match self { $(Self::$own(_) => Shape::$own,)+ }
            }
        }

        impl Shape {
            pub fn name(self) -> &'static str {
                match self { $(Self::$own => $name,)+ }
            }

            pub fn fields(self) -> &'static [Field] {
                match self {$(
                    Self::$own => {
                        static FIELDS: &[Field] = &[$(
                            field(stringify!($member), |own: &$own| &own.$member, |record| match record {
                                Record::$own(own) => own.$member.expose(),
                                _ => Value::Null,
                            }, !stringify!($($mark)?).is_empty()),
                        )+];
                        FIELDS
                    }
                )+}
            }
        }
    };
}

records! {
    Event "event" {
        event_type source_agent source_type timestamp confidence actor tags vendor_event
        session_id sub_agent project_path git_branch model model_provider cli_version entrypoint
        user cwd permission_mode
        tool_name tool_call_id command file_path url mcp_server mcp_tool diff_sha256 diff_bytes
        exit_code duration_ms tool_input mcp_identity extension_identity
        decision approval_required approval_decision approval_reason
        content content_bytes content_truncated content_preview content_preview_truncated
    }
    Command "command" {
        name executable argv arguments assignments redirects wrappers
        statement_id pipeline_id parent_statement_id dialect preview function_call recursive
        program words subcommand flags options operands traits fed_by receives runs code folder found effects
    }
    Effects "effects" {
        reads writes deletes uploads hosts searches complete
        searched_files[looked_up] push_remotes[looked_up] push_branches[looked_up] forced_branches[looked_up]
        contexts[looked_up] packages[looked_up] lost_work[looked_up]
    }
    Found "found" { by file }
    Argument "argument" { value source quote expands subcommands }
    Assignment "assignment" { name value append }
    Redirect "redirect" { fd op target target_source target_quote target_expands subcommands }
    Wrapper "wrapper" { name executable argv }
    Hookward "hookward" { denied }
}

/// Fields of numbat's event that ours does not have. A rule that needs one could never match.
pub const NOT_RECORDED: &[&str] = &[
    "parent_session_id",
    "session_tree_id",
    "sub_agent_id",
    "content_omitted",
    "tool_input_bytes",
    "tool_input_truncated",
    "tool_result",
    "tool_result_bytes",
    "tool_result_truncated",
];

impl Shape {
    pub fn field(self, name: &str) -> Option<&'static Field> {
        self.fields().iter().find(|field| field.name == name)
    }

    pub const fn ty(self) -> Type {
        record(self)
    }
}

impl Record<'_> {
    /// How a person would point at the record.
    pub fn label(self) -> String {
        match self {
            Self::Command(Command { argv, .. }) | Self::Wrapper(Wrapper { argv, .. }) => argv.join(" "),
            Self::Argument(argument) => argument.source.clone(),
            Self::Assignment(assignment) => format!("{}={}", assignment.name, assignment.value),
            Self::Redirect(redirect) => format!("{} {}", redirect.op, redirect.target),
            Self::Found(found) => found.by.clone(),
            Self::Event(_) | Self::Effects(_) | Self::Hookward(_) => self.shape().name().to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_see_every_field_of_the_analysis() {
        for (shape, sample) in [
            (Shape::Command, serde_json::to_value(Command::default())),
            (Shape::Effects, serde_json::to_value(Effects::default())),
            (Shape::Argument, serde_json::to_value(Argument::default())),
            (Shape::Assignment, serde_json::to_value(Assignment::default())),
            (Shape::Wrapper, serde_json::to_value(Wrapper::default())),
        ] {
            for name in sample.unwrap().as_object().unwrap().keys() {
                assert!(shape.field(name).is_some(), "{}.{name}", shape.name());
            }
        }
    }
}
