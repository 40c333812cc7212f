//! Hands the page scripts the closed shadow roots that markup declares. See `agent/declared.js`.

use chromiumoxide::cdp::browser_protocol::dom::{BackendNodeId, ResolveNodeParams};
use chromiumoxide::cdp::js_protocol::runtime::{
    CallFunctionOnParams, ExecutionContextId, SerializationOptions, SerializationOptionsSerialization,
};
use serde_json::{Value, json};

use super::browser::{Browser, Halt};
use super::events::text;

const TO_AGENT: &str = "function () { domgym.adoptRoot(this) }";
const TO_HOOKS: &str = "function () { performance.dispatchEvent(\
    new CustomEvent('domgym-question', { detail: { name: 'adoptRoot', argument: this } })) }";

impl Browser {
    /// Looks into the elements that a frame's agent suspects. True if one had a root.
    pub(super) async fn open_declared_roots(&mut self, frame: &str) -> Result<bool, Halt> {
        let agent = self.agent_of(frame)?.clone();
        let hooks = self.tab()?.frame(frame).and_then(|frame| frame.page_context);
        let mut call = CallFunctionOnParams::new("() => domgym.suspects()");
        call.unique_context_id = Some(agent.unique);
        call.serialization_options = Some(SerializationOptions {
            serialization: SerializationOptionsSerialization::Deep,
            max_depth: None,
            additional_parameters: Some(json!({"includeShadowTree": "all", "maxNodeDepth": 0})),
        });
        let ticket = self.ask(&call)?;
        let answer: Value = self.reply(ticket).await?;
        let suspects = answer["result"]["deepSerializedValue"]["value"].as_array().into_iter().flatten();
        let root_of = |host: &Value| host["value"]["shadowRoot"]["value"]["backendNodeId"].as_i64();
        let roots: Vec<i64> = suspects.filter_map(root_of).collect();
        for root in &roots {
            self.call_on_node(*root, agent.id, TO_AGENT).await?;
            if let Some(hooks) = hooks {
                self.call_on_node(*root, hooks, TO_HOOKS).await?;
            }
        }
        Ok(!roots.is_empty())
    }

    async fn call_on_node(&mut self, node: i64, context: i64, function: &str) -> Result<(), Halt> {
        let resolve = ResolveNodeParams::builder().backend_node_id(BackendNodeId::new(node));
        let ticket = self.ask(&resolve.execution_context_id(ExecutionContextId::new(context)).build())?;
        let resolved: Value = self.reply(ticket).await?;
        let mut call = CallFunctionOnParams::new(function);
        call.object_id = Some(text(&resolved, "/object/objectId").to_owned().into());
        self.tell(&call);
        Ok(())
    }
}
