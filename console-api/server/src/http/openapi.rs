//! The OpenAPI document, made from the table of routes and the types that they name.

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::Route;
use super::route::{Content, RouteKind};
use crate::access::Access;

pub fn document(routes: &[Route]) -> Value {
    let mut settings = SchemaSettings::draft2020_12();
    settings.definitions_path = "/components/schemas".into();
    let mut schemas = settings.into_generator();
    let mut paths = json!({});
    for route in routes.iter().filter(|route| route.kind() == RouteKind::Api) {
        paths[&route.path][route.method.as_str().to_lowercase()] = operation(route, &mut schemas);
    }
    let refusal =
        content(("application/json", SchemaGenerator::subschema_for::<hookward_wire::Refusal>), &mut schemas);
    let mut definitions = schemas.take_definitions(true);
    definitions.sort_keys();
    let bearer = |description| json!({"type": "http", "scheme": "bearer", "description": description});
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Hookward console",
            "version": hookward_wire::VERSION.to_string(),
            "description": "Readers must ignore fields that they do not know.",
        },
        "paths": paths,
        "components": {
            "schemas": definitions,
            "responses": {"Refusal": {"description": "The request was refused, or failed.", "content": refusal}},
            "securitySchemes": {
                "token": bearer("A token, `hwt_…`, with at least the role that the operation names."),
                "device": bearer("A device's credential, `hwd_…`."),
            },
        },
    })
}

fn content((media_type, schema): Content, schemas: &mut SchemaGenerator) -> Value {
    json!({media_type: {"schema": schema(schemas)}})
}

fn operation(route: &Route, schemas: &mut SchemaGenerator) -> Value {
    let mut operation = json!({"summary": route.summary});
    operation["security"] = match route.access {
        Access::Open => json!([]),
        Access::Role(role) => json!([{"token": [role]}]),
        Access::Enrolment => json!([{"token": ["enroll"]}]),
        Access::Device(_) => json!([{"device": []}]),
    };
    let parameters = parameters(route, schemas);
    if !parameters.is_empty() {
        operation["parameters"] = parameters.into();
    }
    if let Some(body) = route.body {
        let description = format!("At most {} KiB.", route.body_bytes / 1024);
        operation["requestBody"] = json!({"description": description, "required": !route.body_is_optional, "content": content(body, schemas)});
    }
    operation["responses"] = match route.reply {
        Some(reply) => json!({"200": {"description": "Done.", "content": content(reply, schemas)}}),
        None => json!({"204": {"description": "Done."}}),
    };
    for status in ["4XX", "503"] {
        operation["responses"][status] = json!({"$ref": "#/components/responses/Refusal"});
    }
    operation
}

fn parameters(route: &Route, schemas: &mut SchemaGenerator) -> Vec<Value> {
    let names = route.path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
    let in_path = |name| {
        let schema = match name {
            "serial" | "number" => json!({"type": "integer", "format": "int64", "minimum": 0}),
            _ => json!({"type": "string"}),
        };
        json!({"name": name, "in": "path", "required": true, "schema": schema})
    };
    let mut parameters: Vec<_> = names.map(in_path).collect();
    for query in &route.queries {
        let query = query(schemas).to_value();
        for (name, schema) in query["properties"].as_object().into_iter().flatten() {
            let mut schema = schema.as_object().cloned().unwrap_or_default();
            let required = query["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
            let mut parameter = json!({"name": name, "in": "query", "required": required});
            if let Some(description) = schema.shift_remove("description") {
                parameter["description"] = description;
            }
            parameter["schema"] = never_null(schema);
            parameters.push(parameter);
        }
    }
    parameters
}

/// An optional parameter is left out; a query has no way to say null.
fn never_null(schema: Map<String, Value>) -> Value {
    let mut schema = Value::Object(schema);
    if let Some(first) = schema["type"].get(0) {
        schema["type"] = first.clone();
    }
    schema["anyOf"].get(0).cloned().unwrap_or(schema)
}
