//! JSON schemas for language models and MCP clients.

use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

/// Without references, which many clients do not follow, and formats such as `uint`, which validators refuse.
pub fn schema_of<T: JsonSchema>() -> Value {
    let settings =
        SchemaSettings::draft2020_12().with(|it| (it.inline_subschemas, it.meta_schema) = (true, None));
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    RecursiveTransform(|part: &mut Schema| drop(part.remove("format"))).transform(&mut schema);
    schema.remove("title");
    schema.ensure_object().entry("properties").or_insert(json!({}));
    schema.to_value()
}
