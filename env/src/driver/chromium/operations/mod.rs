//! What the driver does with a [`Browser`]: each operation sends commands, and waits for what follows.

mod conditions;
mod content;
pub(crate) mod context;
mod coverage;
pub(crate) mod follow;
mod keyboard;
pub(crate) mod lines;
pub(crate) mod mouse;
pub(crate) mod navigate;
pub(crate) mod open;
pub(crate) mod program;
pub(crate) mod query;
mod read;
pub(crate) mod report;
pub(crate) mod resume;
pub(crate) mod screenshot;
mod settle;
mod stacks;
pub(crate) mod step;
pub(crate) mod storage;
mod touch;
mod upload;

use chromiumoxide::cdp::browser_protocol::dom::{BackendNodeId, ResolveNodeParams};
use chromiumoxide::cdp::js_protocol::runtime::{EvaluateParams, ExecutionContextId};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::browser::{Browser, Pending};
use super::page_scripts::{SCRIPT_SCHEME, without_imports};
use super::protocol::{Interrupt, Result, items, text, unless_gone, unless_stale};

/// The id of the object that stands for a node in a JavaScript world, by default the page's own.
async fn object_of(browser: &mut Browser, node: i64, world: Option<i64>) -> Result<String> {
    let mut resolve = ResolveNodeParams::builder().backend_node_id(BackendNodeId::new(node)).build();
    resolve.execution_context_id = world.map(ExecutionContextId::new);
    Ok(text(&browser.call_page(&resolve).await?, "/object/objectId").to_owned())
}

/// Gives what `call` returns, after `module` has run in the agent's world of `frame`. The modules in
/// `env/page/standalone` are needed too seldom to load into every document.
async fn call_module<T: DeserializeOwned>(
    browser: &mut Browser,
    frame: &str,
    module: &str,
    call: &str,
) -> Result<T> {
    let module = without_imports(module);
    let mut command = EvaluateParams::new(format!(
        "(async () => {{\n{module}return JSON.stringify(await {call});\n}})()\n\
         //# sourceURL={SCRIPT_SCHEME}standalone"
    ));
    command.unique_context_id = Some(browser.targets.agent_of(frame)?.unique.clone());
    command.await_promise = Some(true);
    let pending = browser.send_to_page(&command)?;
    browser.agent_reply(pending).await
}

/// Calls the agent about one control. [`Interrupt::Stale`] says what was in the way.
async fn call_on_control(
    browser: &mut Browser,
    handle: u32,
    name: &str,
    mut argument: Value,
) -> Result<Value> {
    let (frame, local) = browser.input.resolve(handle)?;
    argument["handle"] = json!(local);
    unless_obstacle(browser.call_agent(&frame, name, argument).await?)
}

fn unless_obstacle(answer: Value) -> Result<Value> {
    match answer["obstacle"].as_str() {
        Some(obstacle) => Err(Interrupt::stale(obstacle)),
        None => Ok(answer),
    }
}

/// Input that the page may not have handled yet. Settling follows it at once, which saves a round trip.
#[derive(Debug)]
pub(crate) struct SentInput {
    commands: Vec<Pending>,
    /// The DOM event by which the agent knows that all of it has arrived.
    last_event: &'static str,
}

/// Waits until the page has handled the input, or has left because of it.
async fn await_input(browser: &mut Browser, events: Vec<Pending>) -> Result<()> {
    for event in events {
        unless_stale(browser.reply::<IgnoredAny>(event).await)?;
    }
    Ok(())
}
