//! Works out the lines of source that the page's scripts have run. It takes downloads, so no step does it.

use url::Url;

use super::Browser;
use super::stacks::{File, download_directly, inline_map};
use super::storage::headers_for;
use crate::address::path_of;
use crate::driver::chromium::setup::Setup;
use crate::driver::chromium::sources::SourceMap;
use crate::driver::{BrowserSource, Scripts};

/// Adds to `sources` as it goes, so that it may be dropped. Without a `browser`, the downloads have no cookies.
pub(crate) async fn read_sources(
    setup: &Setup,
    mut browser: Option<&mut Browser>,
    scripts: &Scripts,
    sources: &mut Vec<BrowserSource>,
) {
    for script in scripts.0.values().filter(|script| !script.address.contains("/node_modules/")) {
        let Ok(url) = Url::parse(&setup.scope.absolute(&script.address)) else { continue };
        let Some(file) = fetch(setup, browser.as_deref_mut(), &url).await else { continue };
        let text = file.text.strip_prefix('\u{feff}').unwrap_or(&file.text);
        let address = file.map_header.as_deref().or(SourceMap::address_in(text)).unwrap_or_default();
        let map = match (inline_map(address), url.join(address)) {
            (Some(json), _) => SourceMap::parse(&json, &url),
            (None, Ok(url)) if !address.is_empty() => {
                let file = fetch(setup, browser.as_deref_mut(), &url).await;
                file.and_then(|file| SourceMap::parse(&file.text, &url))
            }
            (None, _) => None,
        };
        match map {
            Some(map) => {
                sources.extend(script.units_run(text).iter().flat_map(|ran| map.covered_sources(text, ran)));
            }
            None => sources.extend(script.as_source(path_of(url.as_str()), text)),
        }
    }
}

async fn fetch(setup: &Setup, browser: Option<&mut Browser>, url: &Url) -> Option<File> {
    if url.scheme() == "file" && setup.scope.start().scheme() == "file" {
        return Some(File {
            text: std::fs::read_to_string(url.to_file_path().ok()?).ok()?,
            map_header: None,
        });
    }
    if !setup.scope.owns(url) {
        return None;
    }
    let headers = match browser {
        Some(browser) => headers_for(browser, url).await.ok(),
        None => None,
    };
    let headers = headers.unwrap_or_else(|| setup.our_headers());
    download_directly(url, headers, setup.config.ignore_certificate_errors).await
}
