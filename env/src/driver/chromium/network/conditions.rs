//! Applies an experiment's [`Condition`] to the requests of one step.

use base64::prelude::{BASE64_STANDARD, Engine};
use chromiumoxide::cdp::browser_protocol::fetch::{FulfillRequestParams, HeaderEntry};
use rustc_hash::FxHashSet;
use serde_json::Value;

use super::{StepLog, Traffic, text};
use crate::action::Condition;
use crate::address::path_of;
use crate::driver::chromium::protocol::Connection;
use crate::network::is_read;

#[derive(Debug, Default)]
pub(crate) struct Conditions {
    /// For the next step, and for this one.
    pub next: Option<Condition>,
    pub present: Option<Condition>,
    pub has_time_zone: bool,
    /// The events of the requests that are held back, and of the answers, each with its session.
    pub late: Vec<(Option<String>, Value)>,
    pub slow: Vec<(Option<String>, Value)>,
    failed: FxHashSet<String>,
}

impl Conditions {
    pub fn is_slow(&self) -> bool {
        self.present == Some(Condition::SlowConnection)
    }

    pub fn is_late(&self, request: &str) -> bool {
        self.late.iter().any(|(_, paused)| text(paused, "/networkId") == request)
    }

    pub fn has_failed(&self, request: &str) -> bool {
        self.failed.contains(request)
    }
}

impl Traffic {
    /// Fails or holds a paused request to the app if the step's condition calls for that, and tells whether it did.
    pub(super) fn apply_condition(
        &mut self,
        connection: &mut Connection,
        log: &mut StepLog,
        session: Option<&str>,
        params: &Value,
    ) -> bool {
        let (request, method) = (text(params, "/networkId"), text(params, "/request/method"));
        let is_call = matches!(text(params, "/resourceType"), "XHR" | "Fetch");
        let is_read = is_read(method, params["request"]["postData"].as_str());
        match self.conditions.present {
            Some(Condition::FailingWrites) if is_call && !is_read => {
                connection.send(session, &failure(params));
                self.conditions.failed.insert(request.to_owned());
                self.exchanges.forget(request);
                self.blocked.note(request, true);
                log.activity
                    .failed_writes
                    .push(format!("{method} {}", path_of(text(params, "/request/url"))));
            }
            Some(Condition::LateAnswers) if is_call && is_read && method != "OPTIONS" => {
                self.conditions.late.push((session.map(str::to_owned), params.clone()));
                self.requests.set_awaited(request, false);
            }
            _ => return false,
        }
        true
    }
}

/// With the headers that let the page read it if the API is on another port.
fn failure(paused: &Value) -> FulfillRequestParams {
    let mut answer = FulfillRequestParams::new(text(paused, "/requestId").to_owned(), 500);
    answer.response_headers = Some(vec![
        HeaderEntry::new("Content-Type", "application/json"),
        HeaderEntry::new("Access-Control-Allow-Origin", text(paused, "/request/headers/Origin")),
        HeaderEntry::new("Access-Control-Allow-Credentials", "true"),
    ]);
    answer.body = Some(BASE64_STANDARD.encode(r#"{"error": "Internal Server Error"}"#).into());
    answer
}
