//! Which JavaScript functions have run.

use std::hash::Hasher;

use serde::Deserialize;

use super::scripts::SCRIPT_SCHEME;
use crate::identity::local_part;
use crate::text::{StableHasher, fold_address};

/// The reply to `Profiler.takePreciseCoverage`: the functions that first ran since the last one.
#[derive(Debug, Default, Deserialize)]
pub(super) struct Coverage {
    result: Vec<Script>,
}

#[derive(Debug, Deserialize)]
struct Script {
    url: String,
    functions: Vec<Function>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Function {
    function_name: String,
    ranges: Vec<Range>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Range {
    start_offset: u64,
    end_offset: u64,
    count: u64,
}

impl Coverage {
    /// A key for each function, the same across page loads and copies of the app.
    pub fn keys(&self) -> impl Iterator<Item = u64> {
        // Scripts with no address are ours, or were made up by `eval` and cannot be known again.
        let scripts = self.result.iter().filter(|script| !script.url.is_empty());
        scripts.filter(|script| !script.url.starts_with(SCRIPT_SCHEME)).flat_map(|script| {
            let path = local_part(&script.url).split(['?', '#']).next().unwrap_or_default();
            let mut of_script = StableHasher::default();
            // A template repeats its inline scripts at any number of addresses.
            if path.ends_with(".js") || path.ends_with(".mjs") {
                of_script.text(&fold_address(path));
            }
            script.functions.iter().filter_map(move |function| {
                let range = function.ranges.first().filter(|range| range.count > 0)?;
                // A script's top level is no function, and inline data changes its length on each load.
                if range.start_offset == 0 && function.function_name.is_empty() {
                    return None;
                }
                let mut key = of_script;
                Some(
                    key.text(&function.function_name)
                        .number(range.start_offset)
                        .number(range.end_offset)
                        .finish(),
                )
            })
        })
    }
}
