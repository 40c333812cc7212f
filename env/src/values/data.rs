//! The user's own values, and which field gets which.

use std::collections::BTreeMap;

use super::field_of;
use super::meaning::spaced;
use crate::page::Control;
use crate::text::words;

/// Values to use, by words of a field's label or name.
pub(crate) type DataSets = BTreeMap<String, Vec<String>>;

/// The set whose key's words stand in a row in something that names `control`. The longest key wins,
/// and then the one found in the label.
pub(super) fn set_for<'a>(data: &'a DataSets, control: &Control) -> Option<(&'a String, &'a Vec<String>)> {
    if data.is_empty() {
        return None;
    }
    let field = field_of(control);
    let kind = if field.kind == "text" { "" } else { &field.kind };
    let names = [kind, &field.autocomplete, &field.placeholder, &field.key, &control.name];
    let names = names.map(|name| words(&spaced(name)));
    let rank = |key: &str| {
        let key = words(&spaced(key));
        let joined = key.concat();
        // "E-mail" and "user name" are also found by the keys "email" and "username".
        let holds_key = |name: &Vec<String>| {
            !key.is_empty()
                && (1..=key.len() + 1).any(|size| name.windows(size).any(|row| row.concat() == joined))
        };
        Some((joined.chars().count(), names.iter().rposition(holds_key)?))
    };
    let ranked =
        data.iter().filter(|(_, texts)| !texts.is_empty()).filter_map(|set| Some((rank(set.0)?, set)));
    ranked.max_by_key(|(rank, _)| *rank).map(|(_, set)| set)
}
