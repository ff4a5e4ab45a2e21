//! Finds the comparisons that are about paths, so that they can go by the file and not by its spelling.

use super::functions::{ADD, DIFFERS, EQUALS, IN, INDEX};
use super::node::{ExprNode, LoopKind, Op};
use super::schema::Shape;

/// Where a text, or the texts in a list, come from. Of a mixture, the greatest counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TextOrigin {
    /// Not known to be a path.
    Text,
    /// A path of `effects`, which is resolved.
    Effect,
    /// It starts with a path of `event`, which is as the agent wrote it.
    Event,
}

/// The functions that give their first argument's paths, or some of them.
const KEEP_PATHS: [&str; 7] = [INDEX, "slice", "reverse", "distinct", "sort", "flatten", "canonical_path"];

pub fn mark_paths(root: &mut ExprNode) {
    visit(root, &mut Vec::new());
}

/// `variables` has the origin of each loop variable.
fn visit(node: &mut ExprNode, variables: &mut Vec<TextOrigin>) -> TextOrigin {
    let depth = variables.len();
    let mut origins = Vec::new();
    for arg in &mut node.args {
        let origin = visit(arg, variables);
        if origins.is_empty() && matches!(node.op, Op::Loop(_)) {
            variables.push(origin);
        }
        origins.push(origin);
    }
    variables.truncate(depth);
    if let [first, second] = origins[..]
        && let Some(op) = as_path_test(&node.op, first, second)
    {
        node.op = op;
    }
    origin_of(node, &origins, variables)
}

fn as_path_test(op: &Op, first: TextOrigin, second: TextOrigin) -> Option<Op> {
    match op {
        Op::Call(function) => {
            let is_about_paths = match function.name {
                EQUALS | DIFFERS | IN | "startsWith" => first.max(second) != TextOrigin::Text,
                "endsWith" | "contains" => first != TextOrigin::Text,
                _ => false,
            };
            is_about_paths.then_some(Op::ComparePaths(function, [first, second]))
        }
        Op::Glob(None) if second == TextOrigin::Event => Some(Op::GlobInEventPath(first)),
        _ => None,
    }
}

fn origin_of(node: &ExprNode, args: &[TextOrigin], variables: &[TextOrigin]) -> TextOrigin {
    let greatest = |origins: &[TextOrigin]| origins.iter().copied().max().unwrap_or(TextOrigin::Text);
    let belongs_to = |shape: Shape| node.args.first().is_some_and(|owner| owner.ty == shape.ty());
    match (&node.op, args) {
        (Op::Field(field), _) => match field.name {
            "reads" | "writes" | "deletes" | "uploads" | "searches" | "searched_files"
                if belongs_to(Shape::Effects) =>
            {
                TextOrigin::Effect
            }
            "cwd" | "project_path" | "file_path" if belongs_to(Shape::Event) => TextOrigin::Event,
            _ => TextOrigin::Text,
        },
        (Op::Var { slot, .. }, _) => variables.get(*slot).copied().unwrap_or(TextOrigin::Text),
        (Op::List, items) => greatest(items),
        (Op::If, [_, branches @ ..]) => greatest(branches),
        (Op::Call(function), lists) if function.name == ADD && node.ty.is_list() => greatest(lists),
        (Op::Call(function), [first, ..]) if function.name == ADD || KEEP_PATHS.contains(&function.name) => {
            *first
        }
        (Op::Loop(each), [_, _, result]) if each.kind == LoopKind::Map => *result,
        (Op::Loop(_), [range, ..]) if node.ty.is_list() => *range,
        _ => TextOrigin::Text,
    }
}
