//! Applies an experiment's [`Condition`] to the requests of one step.

use base64::prelude::{BASE64_STANDARD, Engine};
use chromiumoxide::cdp::browser_protocol::fetch::{FulfillRequestParams, HeaderEntry};
use rustc_hash::FxHashSet;
use serde_json::Value;

use super::blocked::abort;
use super::exchanges::headers;
use super::{StepLog, Traffic, text};
use crate::action::Condition;
use crate::address::path_of;
use crate::driver::chromium::protocol::Connection;
use crate::network::{Exchange, Purpose, is_read};

const MOST_CALLS: usize = 200;

#[derive(Debug, Default)]
pub(crate) struct Conditions {
    /// For the next step, and for this one.
    pub next: Option<Condition>,
    pub present: Option<Condition>,
    pub has_time_zone: bool,
    /// The events of the requests that are held back, and of the answers, each with its session.
    pub late: Vec<(Option<String>, Value)>,
    pub slow: Vec<(Option<String>, Value)>,
    pub withholds: bool,
    /// These two are kept for a role to repeat.
    pub withheld: Vec<Exchange>,
    pub calls: Vec<Exchange>,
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
        let (url, roles) = (text(params, "/request/url"), &self.setup.config.roles);
        let mut denied = roles.values().flat_map(|role| &role.may_not_change);
        let is_withheld = self.conditions.withholds && !is_read && denied.any(|it| it.matches(method, url));
        if !is_read && !roles.is_empty() {
            log.activity.write_addresses.push(format!("{method} {}", self.setup.scope.relative(url)));
        }
        if is_withheld {
            self.conditions.withheld.push(exchange_of(params));
        } else if is_call && !roles.is_empty() {
            let calls = &mut self.conditions.calls;
            calls.drain(..calls.len().saturating_sub(MOST_CALLS));
            calls.push(exchange_of(params));
            log.activity
                .read_addresses
                .extend((method == "GET").then(|| self.setup.scope.relative(url).to_owned()));
        }
        let fails = self.conditions.present == Some(Condition::FailingWrites) && is_call && !is_read;
        match self.conditions.present {
            _ if fails || is_withheld => {
                if is_call {
                    connection.send(session, &failure(params));
                } else {
                    abort(connection, session, text(params, "/requestId").to_owned());
                }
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

fn exchange_of(paused: &Value) -> Exchange {
    let request = &paused["request"];
    let body = request["postData"].as_str().or((request["hasPostData"] != true).then_some(""));
    let bare = Exchange::new(Purpose::Call, text(request, "/method"), text(request, "/url"), "");
    Exchange { headers: headers(request), body: body.map(str::to_owned), ..bare }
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
