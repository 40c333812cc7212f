//! The JSON Schema of `report.json`, made from the types in `store::format` and their doc comments.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, RestrictFormats};
use serde_json::{Value, json};

use crate::store::format::Report;

/// Other tools may point into `$defs`, so these types keep the names that they were first published under.
const PUBLISHED_NAMES: [(&str, &str); 8] = [
    ("Cause", "cause"),
    ("Evidence", "evidence"),
    ("Finding", "finding"),
    ("Outcome", "outcome"),
    ("RunPoint", "when"),
    ("SignalKind", "kind"),
    ("State", "state"),
    ("Target", "target"),
];

pub fn schema() -> Value {
    let mut schema = SchemaSettings::draft2020_12()
        .for_serialize()
        .with_transform(RecursiveTransform(allow_older_reports))
        .with_transform(RecursiveTransform(use_published_names))
        // Strict validators refuse formats that the standard lacks, such as `uint64`.
        .with_transform(RestrictFormats::default())
        .into_generator()
        .into_root_schema_for::<Report>()
        .to_value();
    // These were published too, and have no type of their own.
    for (name, key) in [("id", "id"), ("identity", "identity"), ("step", "steps/items")] {
        schema["$defs"][name] = json!(schema.pointer(&format!("/$defs/finding/properties/{key}")));
    }
    schema
}

fn use_published_names(schema: &mut Schema) {
    for (own, published) in PUBLISHED_NAMES {
        if let Some(target) = schema.get_mut("$ref").filter(|it| **it == format!("#/$defs/{own}")) {
            *target = format!("#/$defs/{published}").into();
        }
        if let Some(Value::Object(all)) = schema.get_mut("$defs")
            && let Some(definition) = all.remove(own)
        {
            all.insert(published.into(), definition);
        }
    }
}

/// A key with a default is always written now, but earlier versions' reports lack it.
fn allow_older_reports(schema: &mut Schema) {
    let properties = schema.get("properties").cloned().unwrap_or_default();
    if let Some(required) = schema.get_mut("required").and_then(|keys| keys.as_array_mut()) {
        required.retain(|key| key.as_str().is_none_or(|key| properties[key].get("default").is_none()));
    }
}
