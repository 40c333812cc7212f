//! Keeps the watched requests with their answers.
//!
//! An answer is held back until its body has been read: a page may leave without reading it, and the
//! browser then has no copy.

use std::collections::VecDeque;

use chromiumoxide::cdp::browser_protocol::fetch::{ContinueRequestParams, GetResponseBodyParams};
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::driver::chromium::protocol::{Connection, Message, bytes, items, text};
use crate::network::Call;

const MOST_CALLS: usize = 1000;
const LONGEST_BODY: usize = 4 << 20;

#[derive(Debug, Default)]
pub(crate) struct WatchedCalls {
    /// By the id of the command that reads the body, each with the id of its paused request.
    held: FxHashMap<u64, (String, Call)>,
    pub answered: VecDeque<Call>,
}

impl WatchedCalls {
    /// Takes a request that is paused with its answer.
    pub fn on_answer(
        &mut self,
        connection: &mut Connection,
        to: Option<&str>,
        params: &Value,
        is_watched: bool,
    ) {
        let id = text(params, "/requestId").to_owned();
        let header = |name: &str| {
            let is_named = |header: &&Value| text(header, "/name").eq_ignore_ascii_case(name);
            items(&params["responseHeaders"]).find(is_named).map(|header| text(header, "/value"))
        };
        if let Some(status) = params["responseStatusCode"].as_u64().filter(|_| is_watched) {
            let [method, url, request] = ["/request/method", "/request/url", "/request/postData"]
                .map(|at| text(params, at).to_owned());
            let pair = |header| (text(header, "/name").to_owned(), text(header, "/value").to_owned());
            let call = Call {
                location: header("location").map(str::to_owned),
                is_document: params["resourceType"] == "Document",
                headers: super::exchanges::headers(&params["request"]),
                response_headers: items(&params["responseHeaders"]).map(pair).collect(),
                ..Call::new(method, url, request, status as u16)
            };
            let length = header("content-length").and_then(|length| length.parse::<usize>().ok());
            if is_whole_text(header("content-type").unwrap_or_default(), length.is_some())
                && length <= Some(LONGEST_BODY)
            {
                let command = connection.send(to, &GetResponseBodyParams::new(id.clone()));
                self.held.insert(command, (id, call));
                return;
            }
            self.keep(call);
        }
        connection.send(to, &ContinueRequestParams::new(id));
    }

    /// Takes the reply to `command`, if that asked for a body.
    pub fn on_reply(&mut self, connection: &mut Connection, command: u64, reply: &Message) {
        let Some((id, mut call)) = self.held.remove(&command) else { return };
        connection.send(reply.session_id.as_deref(), &ContinueRequestParams::new(id));
        let read = reply.result.as_ref().and_then(|result| serde_json::from_str::<Value>(result.get()).ok());
        let body = read.and_then(|read| bytes(&read, "body")).filter(|body| body.len() <= LONGEST_BODY);
        call.response = body.map(|body| String::from_utf8_lossy(&body).into_owned());
        self.keep(call);
    }

    fn keep(&mut self, call: Call) {
        if self.answered.len() == MOST_CALLS {
            self.answered.pop_front();
        }
        self.answered.push_back(call);
    }
}

/// A stream must not be held until its end, and plain text of no stated length is often one.
fn is_whole_text(content_type: &str, has_length: bool) -> bool {
    let says = |words: &[&str]| words.iter().any(|word| content_type.contains(word));
    let is_plain = content_type.is_empty() || says(&["text/"]);
    (says(&["json", "html", "xml", "urlencoded"]) || (is_plain && has_length))
        && !says(&["stream", "ndjson", "jsonl", "json-seq"])
}
