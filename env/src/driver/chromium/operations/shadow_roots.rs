//! Hands the page scripts the closed shadow roots that markup declares. See `agent/declared.js`.

use chromiumoxide::cdp::js_protocol::runtime::{
    CallFunctionOnParams, SerializationOptions, SerializationOptionsSerialization,
};
use serde_json::{Value, json};

use super::{Browser, Result, items, object_of};

const TO_AGENT: &str = "function () { domgym.adoptRoot(this) }";
const TO_HOOKS: &str = "function () { performance.dispatchEvent(\
    new CustomEvent('domgym-question', { detail: { name: 'adoptRoot', argument: this } })) }";

/// Looks into the elements that may have a root, as a frame's agent says. True if one had a root.
pub(crate) async fn open_declared_roots(browser: &mut Browser, frame: &str) -> Result<bool> {
    let agent = browser.targets.agent_of(frame)?.clone();
    let hooks = browser.tab()?.frame(frame).and_then(|frame| frame.page_context);
    let mut call = CallFunctionOnParams::new("() => domgym.possibleHosts()");
    call.unique_context_id = Some(agent.unique);
    call.serialization_options = Some(SerializationOptions {
        serialization: SerializationOptionsSerialization::Deep,
        max_depth: None,
        additional_parameters: Some(json!({"includeShadowTree": "all", "maxNodeDepth": 0})),
    });
    let answer: Value = browser.call_page(&call).await?;
    let hosts = items(&answer["result"]["deepSerializedValue"]["value"]);
    let root_of = |host: &Value| host["value"]["shadowRoot"]["value"]["backendNodeId"].as_i64();
    let roots: Vec<i64> = hosts.filter_map(root_of).collect();
    for root in &roots {
        for (world, function) in [(agent.id, TO_AGENT)].into_iter().chain(hooks.map(|id| (id, TO_HOOKS))) {
            let object_id = Some(object_of(browser, *root, Some(world)).await?.into());
            browser.notify(&CallFunctionOnParams { object_id, ..CallFunctionOnParams::new(function) });
        }
    }
    Ok(!roots.is_empty())
}
