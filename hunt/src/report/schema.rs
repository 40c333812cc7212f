//! The JSON Schema of `report.json`, made from the types in `store::format` and their doc comments.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, RestrictFormats};

use crate::store::format::Report;

pub fn schema() -> Schema {
    SchemaSettings::draft2020_12()
        .for_serialize()
        .with_transform(RecursiveTransform(allow_older_reports))
        // Strict validators refuse formats that the standard lacks, such as `uint64`.
        .with_transform(RestrictFormats::default())
        .into_generator()
        .into_root_schema_for::<Report>()
}

/// A key with a default is always written now, but earlier versions' reports lack it.
fn allow_older_reports(schema: &mut Schema) {
    let properties = schema.get("properties").cloned().unwrap_or_default();
    if let Some(required) = schema.get_mut("required").and_then(|keys| keys.as_array_mut()) {
        required.retain(|key| key.as_str().is_none_or(|key| properties[key].get("default").is_none()));
    }
}
