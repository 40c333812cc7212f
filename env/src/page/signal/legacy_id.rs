//! The ids that domgym 0.1 gave. Its baselines and run folders hold them, so nothing here may change.

use std::hash::Hasher;

use itertools::Itertools;

use super::fold::without_values;
use super::{Signal, SignalKind, is_script_file, split_frame, split_position};
use crate::text::{StableHasher, fold_address};

/// Each id that the signal may have had. That version read fewer source maps, and knew less typed text.
pub(super) fn ids(signal: &Signal) -> Vec<String> {
    let ids = places(signal).flat_map(|place| [id(signal, place, &signal.typed), id(signal, place, &[])]);
    ids.sorted().dedup().collect()
}

/// The place, the innermost frame's, and that frame's before a source map moved it.
fn places(signal: &Signal) -> impl Iterator<Item = &str> {
    let innermost = signal.stack.first().map(|frame| split_frame(frame).1);
    let built = signal.code.as_ref().map(|code| code.built_place.as_str());
    [signal.place.as_str()].into_iter().chain(innermost).chain(built)
}

fn id(signal: &Signal, place: &str, typed: &[String]) -> String {
    let untyped = |text: &str| typed.iter().fold(text.to_owned(), |text, part| text.replace(part, "0"));
    let fold = |text: &str| fold_address(&without_values(&untyped(text)));
    let mut hasher = StableHasher::default();
    hasher.text(signal.kind.name());
    match signal.kind {
        SignalKind::Invariant => hasher.text(place),
        SignalKind::Exception | SignalKind::Rejection | SignalKind::ConsoleError => {
            let (file, position) = split_position(place);
            hasher.text(&fold(&signal.message));
            if is_script_file(file) {
                hasher.text(&fold(file)).text(position)
            } else {
                hasher.text(&inline_place(signal, position))
            }
        }
        _ => hasher.text(&fold(&signal.message)).text(&fold(place)),
    };
    format!("{:012x}", hasher.finish() >> 16)
}

fn inline_place(signal: &Signal, position: &str) -> String {
    let function = signal.stack.first().map_or("", |frame| split_frame(frame).0);
    let is_handler = function.starts_with("on") && function.chars().all(|c| c.is_ascii_lowercase());
    let column = position.rsplit(':').next().filter(|_| !is_handler);
    format!("{function}:{}", column.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ids_are_those_that_the_released_version_wrote() {
        let null = |name| format!("TypeError: Cannot read properties of null (reading '{name}')");
        for (id, kind, message, frame) in [
            ("4bb24e7264e8", SignalKind::Exception, null("total"), "save (/app.js:2:8)"),
            ("b7b7e074749f", SignalKind::Exception, null("inline"), "onclick (/:1:137)"),
            ("88ed262384ee", SignalKind::Rejection, "Error: no row 7".into(), "load (/app.js:5:9)"),
            ("63201bdc1007", SignalKind::BrokenLink, "GET /gone answered 404".into(), "GET /gone"),
            ("e8581d814449", SignalKind::Invariant, "the page shows \"Fatal\"".into(), "never: Fatal"),
        ] {
            let signal =
                Signal { stack: vec![frame.into()], ..Signal::new(kind, message, "", split_frame(frame).1) };
            assert_eq!(ids(&signal), [id]);
        }
    }
}
