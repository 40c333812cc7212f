//! Fetches one of the app's own files as the page's user, unseen by the page.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chromiumoxide::cdp::browser_protocol::io::{CloseParams, ReadParams, StreamHandle};
use chromiumoxide::cdp::browser_protocol::network::{LoadNetworkResourceOptions, LoadNetworkResourceParams};
use serde_json::Value;
use url::Url;

use crate::driver::chromium::browser::{Browser, Halt};
use crate::driver::chromium::events::text;

const MOST_BYTES: usize = 64 << 20;
const CHUNK_BYTES: i64 = 4 << 20;
const LIMIT: Duration = Duration::from_secs(5);

#[derive(Debug, Default)]
pub(super) struct File {
    pub text: String,
    /// The address of its source map, if a header gives it.
    pub map_header: Option<String>,
}

impl Browser {
    pub(super) async fn download(&mut self, url: &Url) -> Result<Option<File>, Halt> {
        if !self.setup.scope.owns(url) {
            return Ok(None);
        }
        // The browser loads it without our headers and password, and not at all against the page's CSP.
        let credentials = &self.setup.credentials;
        if credentials.headers.is_empty() && credentials.http_auth.is_none() {
            match self.download_in_browser(url).await {
                Err(Halt::Stale(_)) => {}
                // A file that is slow once is not waited for again.
                Err(Halt::Hung(_)) => return Ok(None),
                loaded => return loaded,
            }
        }
        let headers = self.headers_for(url).await?;
        Ok(download_directly(url, headers, self.setup.config.ignore_certificate_errors).await)
    }

    async fn download_in_browser(&mut self, url: &Url) -> Result<Option<File>, Halt> {
        let mut load =
            LoadNetworkResourceParams::new(url.as_str(), LoadNetworkResourceOptions::new(false, true));
        load.frame_id = Some(self.tab()?.id().to_owned().into());
        let ticket = self.ask(&load)?;
        let loaded: Value = self.reply(ticket).await?;
        let Some(stream) = loaded["resource"]["stream"].as_str().map(StreamHandle::new) else {
            return Ok(None);
        };
        let mut bytes = Vec::new();
        while bytes.len() <= MOST_BYTES {
            let read = ReadParams { size: Some(CHUNK_BYTES), ..ReadParams::new(stream.clone()) };
            let chunk: Value = self.command(&read).await?;
            match text(&chunk, "/data") {
                data if chunk["base64Encoded"] == true => {
                    bytes.extend(STANDARD.decode(data).unwrap_or_default())
                }
                data => bytes.extend(data.bytes()),
            }
            if chunk["eof"] != false {
                break;
            }
        }
        self.tell(&CloseParams::new(stream));
        let headers = loaded["resource"]["headers"].as_object().into_iter().flatten();
        Ok(file(&bytes, headers.filter_map(|(name, value)| Some((name.as_str(), value.as_str()?)))))
    }
}

/// It follows no redirect, so the headers go nowhere else.
async fn download_directly(url: &Url, headers: Vec<(String, String)>, trusts_all: bool) -> Option<File> {
    let request = crate::network::client(url, trusts_all).ok()?.get(url.clone()).timeout(LIMIT);
    let request = headers.into_iter().fold(request, |request, (name, value)| request.header(name, value));
    let mut response = request.send().await.ok().filter(|response| response.status().is_success())?;
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.ok()?.filter(|_| bytes.len() <= MOST_BYTES) {
        bytes.extend(chunk);
    }
    file(
        &bytes,
        response.headers().iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?))),
    )
}

fn file<'h>(bytes: &[u8], mut headers: impl Iterator<Item = (&'h str, &'h str)>) -> Option<File> {
    let header = headers.find(|(name, _)| name.to_lowercase().ends_with("sourcemap"));
    (bytes.len() <= MOST_BYTES).then(|| File {
        text: String::from_utf8_lossy(bytes).into_owned(),
        map_header: header.map(|(_, address)| address.to_owned()),
    })
}
