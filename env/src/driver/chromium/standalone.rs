//! Calls the modules in `env/page/standalone`, which are needed too seldom to load into every document.

use base64::prelude::{BASE64_STANDARD, Engine};
use chromiumoxide::cdp::browser_protocol::dom;
use chromiumoxide::cdp::js_protocol::runtime::{CallFunctionOnParams, EvaluateParams};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::browser::{Browser, Halt};
use super::events::text;
use super::scripts::{SCRIPT_SCHEME, plain};
use crate::error::{Error, Result};
use crate::page::Page;
use crate::page::Rows;

const ROWS: &str = include_str!("../../../page/standalone/rows.js");
const UPLOAD: &str = include_str!("../../../page/standalone/upload.js");

impl Browser {
    /// Gives what `call` returns, after `module` has run in the agent's world of `frame`.
    pub(super) async fn call_module<T: DeserializeOwned>(
        &mut self,
        frame: &str,
        module: &str,
        call: &str,
    ) -> Result<T, Halt> {
        let module = plain(module);
        let mut command = EvaluateParams::new(format!(
            "(async () => {{\n{module}return JSON.stringify(await {call});\n}})()\n\
             //# sourceURL={SCRIPT_SCHEME}standalone"
        ));
        command.unique_context_id = Some(self.agent_of(frame)?.unique.clone());
        command.await_promise = Some(true);
        let ticket = self.ask(&command)?;
        self.agent_reply(ticket).await
    }

    pub(super) async fn upload(&mut self, handle: u32) -> Result<(), Halt> {
        self.aim(handle, true).await?;
        let (frame, local) = self.resolve(handle)?;
        let mut call = CallFunctionOnParams::new(format!("() => domgym.element({local})"));
        call.unique_context_id = Some(self.agent_of(&frame)?.unique.clone());
        let ticket = self.ask(&call)?;
        let element: Value = self.reply(ticket).await?;
        self.give_file(text(&element, "/result/objectId").to_owned()).await
    }

    /// Hands a file to the input whose chooser the page has opened, if it has.
    pub(super) async fn answer_file_chooser(&mut self) -> Result<(), Halt> {
        let Some(node) = self.log.file_input.take() else { return Ok(()) };
        let node = dom::ResolveNodeParams::builder().backend_node_id(dom::BackendNodeId::new(node));
        let ticket = self.ask(&node.build())?;
        let resolved: Value = self.reply(ticket).await?;
        self.give_file(text(&resolved, "/object/objectId").to_owned()).await
    }

    async fn give_file(&mut self, input: String) -> Result<(), Halt> {
        let ticket = self.ask(&dom::DescribeNodeParams::builder().object_id(input.clone()).build())?;
        let described: Value = self.reply(ticket).await?;
        let attributes = described["node"]["attributes"].as_array().map_or(&[][..], Vec::as_slice);
        let accept =
            attributes.chunks_exact(2).find(|pair| pair[0] == "accept").and_then(|pair| pair[1].as_str());
        let file = crate::values::upload(accept.unwrap_or_default());
        let file =
            json!({"name": file.name, "type": file.media_type, "base64": BASE64_STANDARD.encode(file.bytes)});
        let mut call = CallFunctionOnParams::new(format!(
            "function () {{\n{}giveFile(this, {file});\n//# sourceURL={SCRIPT_SCHEME}standalone\n}}",
            plain(UPLOAD)
        ));
        (call.object_id, call.user_gesture) = (Some(input.into()), Some(true));
        let ticket = self.ask(&call)?;
        self.log.had_effect = true;
        self.await_input(vec![ticket]).await
    }

    pub(super) async fn rows(&mut self, page: &Page) -> Result<Rows, Halt> {
        let places: Vec<_> = page.controls.iter().map(|control| self.resolve(control.handle).ok()).collect();
        let mut all = Rows { places: vec![None; places.len()], ..Rows::default() };
        let frames: Vec<_> = self.tab()?.frames.iter().map(|frame| frame.id.clone()).collect();
        for frame in frames {
            let inside = places.iter().enumerate().filter_map(|(index, place)| {
                place.as_ref().filter(|(of, _)| **of == frame).map(|(_, handle)| (index, *handle))
            });
            let (indices, handles): (Vec<_>, Vec<_>) = inside.unzip();
            if indices.is_empty() {
                continue;
            }
            let read: Rows = self.call_module(&frame, ROWS, &format!("readRows({handles:?})")).await?;
            for (index, row) in indices.into_iter().zip(read.places) {
                all.places[index] = row.map(|row| row + all.rows.len());
            }
            all.rows.extend(read.rows);
            all.headings.extend(read.headings);
        }
        Ok(all)
    }
}

/// A page that has left or frozen gives nothing. The next step finds that out for itself.
pub(super) fn unless_gone<T: Default>(read: Result<T, Halt>) -> Result<T> {
    match read {
        Ok(read) => Ok(read),
        Err(Halt::Failed(error @ Error::BrowserLost(_))) => Err(error),
        Err(_) => Ok(T::default()),
    }
}
