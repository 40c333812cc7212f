//! Gathers what a person does: the agent's reports, and the navigations that no page asked for.

use std::collections::BTreeMap;
use std::time::Duration;

use chromiumoxide::cdp::js_protocol::runtime::AddBindingParams;
use serde_json::Value;
use tokio::time::Instant;

use super::page_scripts::AGENT_WORLD;
use super::protocol::{replace_lone_surrogates, text};
use super::targets::Tab;
use crate::driver::{Act, PersonInput};

/// The function by which the agent reports.
pub(crate) const BINDING: &str = "domgymRecord";
/// The protocol does not say who closed a tab. One that goes this soon after its last input or load did it itself.
const CLOSES_ITSELF_WITHIN: Duration = Duration::from_millis(1500);

#[derive(Debug, Default)]
pub(crate) struct Follower {
    /// Each with the frame that it came from.
    pub inputs: Vec<(String, PersonInput)>,
    tabs: BTreeMap<String, Followed>,
}

#[derive(Debug, Default)]
struct Followed {
    /// The address that the page has asked for.
    requested: Option<String>,
    /// The type and address of the navigation under way. It is judged when it ends, since the browser may tell of it
    /// before the page does.
    started: Option<(String, String)>,
    /// `None` until its first document, which is the doing of whatever opened the tab.
    last_active: Option<Instant>,
}

pub(crate) fn binding() -> AddBindingParams {
    AddBindingParams { execution_context_name: Some(AGENT_WORLD.into()), ..AddBindingParams::new(BINDING) }
}

impl Follower {
    pub fn on_report(&mut self, tab: &Tab, params: &Value) {
        let context = params["executionContextId"].as_i64();
        let frame = tab.frames.iter().find(|frame| frame.agent.as_ref().map(|agent| agent.id) == context);
        let mut json = text(params, "/payload").as_bytes().to_vec();
        replace_lone_surrogates(&mut json);
        // The error could quote a password.
        let Ok(input) = serde_json::from_slice::<PersonInput>(&json) else {
            return tracing::warn!("some input could not be read, and is not recorded");
        };
        let url = frame.filter(|frame| !frame.in_scope).map_or(tab.url(), |frame| &frame.url).to_owned();
        let frame = frame.map_or(tab.id(), |frame| &frame.id).to_owned();
        if !url.starts_with("about:") {
            self.tabs.entry(tab.id().to_owned()).or_default().last_active = Some(Instant::now());
        }
        self.inputs.push((frame, PersonInput { tab: tab.id().to_owned(), url, ..input }));
    }

    pub fn on_page_event(&mut self, tab: &Tab, name: &str, params: &Value) {
        if text(params, "/frameId") != tab.id() && text(params, "/frame/id") != tab.id() {
            return;
        }
        let (followed, address) = (self.tabs.entry(tab.id().to_owned()).or_default(), text(params, "/url"));
        match name {
            "frameRequestedNavigation" => followed.requested = Some(address.to_owned()),
            "frameStartedNavigating" => {
                followed.started = Some((text(params, "/navigationType").to_owned(), address.to_owned()));
            }
            "frameNavigated" | "navigatedWithinDocument" => {
                let is_within = name == "navigatedWithinDocument";
                let started =
                    followed.started.take_if(|(kind, _)| !is_within || kind.ends_with("ameDocument"));
                let Some((kind, address)) = started else { return };
                let is_first = followed.last_active.replace(Instant::now()).is_none();
                if followed.requested.take().is_some_and(|requested| requested == address) || is_first {
                    return;
                }
                let act = match kind.as_str() {
                    "reload" | "reloadBypassingCache" => Act::Reload,
                    "sameDocument" | "differentDocument" => Act::Open { address: address.clone() },
                    // Only the page can tell the Back button from its own `history.back()`.
                    _ => return,
                };
                self.inputs.push((tab.id().to_owned(), PersonInput::of_tab(act, tab.id(), &address)));
            }
            _ => {}
        }
    }

    pub fn on_close(&mut self, tab: &Tab) {
        let last_active = self.tabs.remove(tab.id()).and_then(|followed| followed.last_active);
        let by_itself = last_active.is_none_or(|time| time.elapsed() < CLOSES_ITSELF_WITHIN);
        self.inputs
            .push((tab.id().to_owned(), PersonInput::of_tab(Act::Close { by_itself }, tab.id(), tab.url())));
    }
}
