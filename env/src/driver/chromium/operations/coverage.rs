//! Which JavaScript functions have run.

use std::hash::Hasher;
use std::time::Duration;

use chromiumoxide::cdp::js_protocol::profiler::TakePreciseCoverageParams;
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::{Browser, Result, SCRIPT_SCHEME, unless_stale};
use crate::address::path_of;
use crate::config::Detail;
use crate::driver::chromium::sources::is_file;
use crate::text::{StableHasher, fold_address};

/// A page that has frozen since it was read is the next step's to report.
const TAKE_LIMIT: Duration = Duration::from_secs(5);
/// Our scripts, and those of the browser's own pages and extensions.
const FOREIGN_SCHEMES: [&str; 4] = [SCRIPT_SCHEME, "chrome:", "chrome-error:", "chrome-extension:"];

/// A key for each function that first ran since the last call, or if calls are counted, for each that ran.
pub(super) async fn take_coverage(browser: &mut Browser) -> Result<Vec<u64>> {
    if !browser.setup.config.coverage {
        return Ok(Vec::new());
    }
    let mut coverages: Vec<Coverage> = Vec::new();
    if !browser.log.is_covered {
        coverages.extend(unless_stale(browser.call_page(&TakePreciseCoverageParams::default()).await)?);
    }
    let requests = std::mem::take(&mut browser.log.coverage_requests);
    // The page answers in order.
    if let Some(last) = requests.last().filter(|_| browser.log.is_covered) {
        browser.wait_for(TAKE_LIMIT, |browser| browser.connection.is_answered(*last)).await?;
    }
    let results = requests.into_iter().filter_map(|id| browser.connection.take_reply(id)?.result);
    coverages.extend(results.filter_map(|result| serde_json::from_str(result.get()).ok()));
    coverages.iter().flat_map(|coverage| &coverage.result).for_each(|script| note_file(browser, script));
    if !browser.setup.config.info.contains(&Detail::Code) {
        return Ok(coverages.iter().flat_map(Coverage::keys).map(|(_, key)| key).collect());
    }
    Ok(coverages.into_iter().flat_map(|coverage| coverage.lasting_keys(&mut browser.function_keys)).collect())
}

/// Keeps the functions of a script file, from which its lines are worked out once the run is over.
fn note_file(browser: &Browser, script: &Script) {
    if is_file(&script.url) && (script.url.starts_with("http") || script.url.starts_with("file:")) {
        let ranges = script.functions.iter().filter_map(|function| function.ranges.first());
        let ran = ranges.map(|range| ((range.start_offset, range.end_offset), range.count > 0));
        let address = browser.setup.scope.relative(&script.url);
        browser.setup.scripts.lock().note(address.split(['?', '#']).next().unwrap_or_default(), address, ran);
    }
}

/// The reply to `Profiler.takePreciseCoverage`.
#[derive(Debug, Default, Deserialize)]
struct Coverage {
    result: Vec<Script>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Script {
    script_id: String,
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
    /// The key of a function in an inline script depends on what is reported with it. So one that is reported
    /// again keeps the key that it has in `known`.
    fn lasting_keys(mut self, known: &mut FxHashMap<u64, u64>) -> Vec<u64> {
        let mut keys = Vec::new();
        for script in &mut self.result {
            let (functions, mut new) = (std::mem::take(&mut script.functions), Vec::new());
            for function in functions {
                match function
                    .ranges
                    .first()
                    .filter(|it| it.count > 0)
                    .and_then(|it| known.get(&script.place_of(it)))
                {
                    Some(key) => keys.push(*key),
                    None => new.push(function),
                }
            }
            script.functions = new;
        }
        known.extend(self.keys().inspect(|(_, key)| keys.push(*key)));
        keys
    }

    /// For each function, its place in this document, and a key that is the same across page loads and copies of the app.
    fn keys(&self) -> impl Iterator<Item = (u64, u64)> {
        // Scripts with no address are ours, or were made up by `eval` and cannot be known again.
        let scripts = self.result.iter().filter(|script| !script.url.is_empty());
        let is_the_apps =
            |script: &&Script| !FOREIGN_SCHEMES.iter().any(|scheme| script.url.starts_with(scheme));
        scripts.filter(is_the_apps).flat_map(Script::keys)
    }
}

impl Script {
    fn place_of(&self, range: &Range) -> u64 {
        StableHasher::default()
            .text(&self.script_id)
            .number(range.start_offset)
            .number(range.end_offset)
            .finish()
    }

    fn keys(&self) -> impl Iterator<Item = (u64, u64)> {
        let path = path_of(&self.url);
        let is_file = path.ends_with(".js") || path.ends_with(".mjs");
        let mut of_script = StableHasher::default();
        // A template repeats its inline scripts at any number of addresses.
        if is_file {
            of_script.text(&fold_address(path));
        }
        let ran = self.functions.iter().filter_map(|function| {
            Some((function.function_name.as_str(), function.ranges.first().filter(|range| range.count > 0)?))
        });
        // A script's top level is no function, and inline data changes its length on each load.
        let is_top = |(name, range): &(&str, &Range)| range.start_offset == 0 && name.is_empty();
        let is_loading = ran.clone().any(|function| is_top(&function));
        let mut seen: FxHashMap<(&str, u64), u64> = FxHashMap::default();
        ran.filter(move |function| !is_top(function)).map(move |(name, range)| {
            let mut key = of_script;
            key.text(name);
            // Inline data also moves the functions after it. So an offset is used only where nothing else
            // tells two functions apart: neither a name of their own, nor their order as the script loads.
            if is_file || (!is_loading && (name.is_empty() || name.contains('.'))) {
                return (
                    self.place_of(range),
                    key.number(range.start_offset).number(range.end_offset).finish(),
                );
            }
            let length = range.end_offset.saturating_sub(range.start_offset);
            let rank = seen.entry((name, length)).or_default();
            *rank += 1;
            (self.place_of(range), key.text("inline").number(length).number(*rank).finish())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_browsers_own_scripts_are_no_code_of_the_app() {
        let count = |url: &str| {
            let ranges = vec![Range { start_offset: 5, end_offset: 20, count: 1 }];
            let functions = vec![Function { function_name: "show".into(), ranges }];
            Coverage { result: vec![Script { script_id: "1".into(), url: url.into(), functions }] }
                .keys()
                .count()
        };
        assert_eq!(
            ["http://a/", "chrome-error://chromewebdata/", "chrome://resources/a.js"].map(count),
            [1, 0, 0]
        );
    }
}
