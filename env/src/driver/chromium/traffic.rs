//! Keeps the watched requests with their answers.
//!
//! An answer is held back until its body has been read: a page may leave without reading it, and the
//! browser then has no copy.

use std::collections::VecDeque;
use std::time::SystemTime;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use chromiumoxide::cdp::browser_protocol::fetch::{ContinueRequestParams, GetResponseBodyParams};
use chromiumoxide::cdp::browser_protocol::network::GetCookiesParams;
use rustc_hash::FxHashMap;
use serde_json::Value;
use url::Url;

use super::Chromium;
use super::browser::{Browser, Halt};
use super::connection::Message;
use super::events::text;
use crate::driver::Network;
use crate::error::Result;
use crate::network::{Call, StorageState};

const MOST_CALLS: usize = 1000;
const LONGEST_BODY: usize = 4 << 20;

#[derive(Debug, Default)]
pub(super) struct Traffic {
    /// By the id of the command that reads the body, each with the id of its paused request.
    held: FxHashMap<u64, (String, Call)>,
    answered: VecDeque<Call>,
}

impl Traffic {
    fn keep(&mut self, call: Call) {
        if self.answered.len() == MOST_CALLS {
            self.answered.pop_front();
        }
        self.answered.push_back(call);
    }
}

#[async_trait]
impl Network for Chromium {
    fn set_trace(&mut self, value: &str) {
        self.setup.watch().trace.iter_mut().for_each(|(_, old)| value.clone_into(old));
    }

    fn take_calls(&mut self) -> Vec<Call> {
        self.browser.iter_mut().flat_map(|browser| browser.traffic.answered.drain(..)).collect()
    }

    fn unanswered(&self) -> Vec<(&str, &str)> {
        let exchanges = self.browser.iter().flat_map(|browser| browser.exchanges.unanswered());
        exchanges.map(|exchange| (exchange.method.as_str(), exchange.url.as_str())).collect()
    }

    async fn save_storage(&mut self, state: &mut StorageState) -> Result<()> {
        self.browser()?.save_storage(state).await.map_err(|halt| halt.into_error("to give its cookies"))
    }

    async fn headers_for(&mut self, url: &Url) -> Result<Option<Vec<(String, String)>>> {
        if !self.setup.scope.owns(url) {
            return Ok(None);
        }
        super::questions::unless_gone(self.browser()?.headers_for(url).await.map(Some), None)
    }
}

impl Browser {
    /// What makes a request to the app the browser's own: its cookies, and the user's headers and password.
    pub(super) async fn headers_for(&mut self, url: &Url) -> Result<Vec<(String, String)>, Halt> {
        let mut headers = self.setup.our_headers();
        if let Some((name, password)) = &self.setup.credentials.http_auth {
            let pair = BASE64_STANDARD.encode(format!("{name}:{password}"));
            headers.push(("Authorization".into(), format!("Basic {pair}")));
        }
        let command = GetCookiesParams { urls: Some(vec![url.to_string()]) };
        let jar: Value = super::questions::unless_gone(self.command(&command).await, Value::Null)?;
        let pair = |cookie: &Value| format!("{}={}", text(cookie, "/name"), text(cookie, "/value"));
        let pairs: Vec<_> = jar["cookies"].as_array().into_iter().flatten().map(pair).collect();
        headers.extend((!pairs.is_empty()).then(|| ("Cookie".into(), pairs.join("; "))));
        Ok(headers)
    }

    /// Takes a request that is paused with its answer.
    pub(super) fn on_answer(&mut self, session: Option<&str>, id: String, params: &Value, is_owned: bool) {
        let (method, url) = (text(params, "/request/method"), text(params, "/request/url"));
        let is_watched = is_owned && self.setup.watch().requests.iter().any(|it| it.matches(method, url));
        let header = |name: &str| {
            let mut headers = params["responseHeaders"].as_array().into_iter().flatten();
            headers
                .find(|header| text(header, "/name").eq_ignore_ascii_case(name))
                .map(|it| text(it, "/value"))
        };
        if let Some(status) = params["responseStatusCode"].as_u64().filter(|_| is_watched) {
            let call = Call {
                method: method.to_owned(),
                url: url.to_owned(),
                request: text(params, "/request/postData").to_owned(),
                status: status as u16,
                location: header("location").map(str::to_owned),
                response: None,
                time: SystemTime::now(),
            };
            let length = header("content-length").and_then(|length| length.parse::<usize>().ok());
            if is_whole_text(header("content-type").unwrap_or_default(), length.is_some())
                && length <= Some(LONGEST_BODY)
            {
                let command = self.connection.send(session, &GetResponseBodyParams::new(id.clone()));
                self.traffic.held.insert(command, (id, call));
                return;
            }
            self.traffic.keep(call);
        }
        self.connection.send(session, &ContinueRequestParams::new(id));
    }

    /// Takes the reply to `command`, if that asked for a body.
    pub(super) fn note_body(&mut self, command: u64, reply: &Message) {
        let Some((id, mut call)) = self.traffic.held.remove(&command) else { return };
        self.connection.send(reply.session_id.as_deref(), &ContinueRequestParams::new(id));
        let read = reply.result.as_ref().and_then(|result| serde_json::from_str::<Value>(result.get()).ok());
        let body = read.and_then(|read| match read["base64Encoded"] == true {
            true => BASE64_STANDARD.decode(text(&read, "/body")).ok(),
            false => Some(text(&read, "/body").into()),
        });
        let body = body.filter(|body| body.len() <= LONGEST_BODY);
        call.response = body.map(|body| String::from_utf8_lossy(&body).into_owned());
        self.traffic.keep(call);
    }
}

/// A stream must not be held until its end, and plain text of no stated length is often one.
fn is_whole_text(content_type: &str, has_length: bool) -> bool {
    let says = |words: &[&str]| words.iter().any(|word| content_type.contains(word));
    let is_plain = content_type.is_empty() || says(&["text/"]);
    (says(&["json", "html", "xml", "urlencoded"]) || (is_plain && has_length))
        && !says(&["stream", "ndjson", "jsonl", "json-seq"])
}
