//! Where a value stands in the text of a settings file.

use std::ops::Range;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use yaml_edit::{YamlFile, YamlNode};

use super::Format;

pub struct Span {
    pub whole: Range<usize>,
    /// Those of a list.
    pub items: Vec<Range<usize>>,
}

/// `at` is the keys and list positions that lead to the value.
pub fn find(format: Format, text: &str, at: &[String]) -> Option<Span> {
    let Span { whole, items } = match format {
        Format::Json => in_json(text, at),
        Format::Toml => in_toml(text, at),
        Format::Yaml => in_yaml(text, at),
    }?;
    // A YAML node may take in the white space after it.
    let tight = |range: Range<usize>| Some(range.start..range.start + text.get(range)?.trim_end().len());
    Some(Span { whole: tight(whole)?, items: items.into_iter().map(tight).collect::<Option<_>>()? })
}

/// The line on which the value at a JSON pointer starts.
pub fn line(format: Format, text: &str, pointer: &str) -> Option<usize> {
    let text = text.trim_start_matches(super::BYTE_ORDER_MARK);
    let steps: Vec<String> =
        pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~")).collect();
    let start = find(format, text, &steps)?.whole.start;
    Some(text.get(..start)?.matches('\n').count() + 1)
}

fn in_json(text: &str, at: &[String]) -> Option<Span> {
    let root = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default()).ok()?.value?;
    let value = at.iter().try_fold(&root, |value, step| match value {
        ast::Value::Object(table) => {
            table.properties.iter().rfind(|field| field.name.as_str() == step).map(|field| &field.value)
        }
        ast::Value::Array(list) => list.elements.get(step.parse::<usize>().ok()?),
        _ => None,
    })?;
    let range = |value: &ast::Value| value.start()..value.end();
    let items = value.as_array().into_iter().flat_map(|list| &list.elements);
    Some(Span { whole: range(value), items: items.map(range).collect() })
}

fn in_toml(text: &str, at: &[String]) -> Option<Span> {
    let document = toml_edit::Document::parse(text).ok()?;
    let item = at.iter().try_fold(document.as_item(), |item, step| {
        item.get(step.as_str()).or_else(|| item.get(step.parse::<usize>().ok()?))
    })?;
    let items = item.as_array().into_iter().flatten().map(toml_edit::Value::span);
    Some(Span { whole: item.span()?, items: items.collect::<Option<_>>()? })
}

fn in_yaml(text: &str, at: &[String]) -> Option<Span> {
    let root = YamlNode::Mapping(text.parse::<YamlFile>().ok()?.document()?.as_mapping()?);
    let node = at.iter().try_fold(root, |node, step| match node.as_sequence() {
        Some(list) => list.get(step.parse().ok()?),
        None => node.get(step.as_str()),
    })?;
    let range = |node: &YamlNode| node.byte_range().start as usize..node.byte_range().end as usize;
    let items = node.as_sequence().into_iter().flat_map(|list| list.values());
    Some(Span { whole: range(&node), items: items.map(|item| range(&item)).collect() })
}
