//! Gives a file to a file input.

use base64::prelude::{BASE64_STANDARD, Engine};
use chromiumoxide::cdp::browser_protocol::dom;
use chromiumoxide::cdp::js_protocol::runtime::CallFunctionOnParams;
use serde_json::{Value, json};

use super::mouse::aim;
use super::{Browser, Result, SCRIPT_SCHEME, await_input, items, object_of, text, without_imports};
use crate::action::File;

const UPLOAD: &str = include_str!("../../../../page/standalone/upload.js");

pub(crate) async fn upload(browser: &mut Browser, handle: u32) -> Result<()> {
    aim(browser, handle, true).await?;
    let (frame, local) = browser.input.resolve(handle)?;
    let mut call = CallFunctionOnParams::new(format!("() => domgym.element({local})"));
    call.unique_context_id = Some(browser.targets.agent_of(&frame)?.unique.clone());
    let element: Value = browser.call_page(&call).await?;
    set_file(browser, text(&element, "/result/objectId").to_owned()).await
}

/// Hands a file to the input whose chooser the page has opened, if it has.
pub(crate) async fn answer_file_chooser(browser: &mut Browser) -> Result<()> {
    let Some(node) = browser.log.file_input.take() else { return Ok(()) };
    let input = object_of(browser, node, None).await?;
    set_file(browser, input).await
}

async fn set_file(browser: &mut Browser, input: String) -> Result<()> {
    let described: Value =
        browser.call_page(&dom::DescribeNodeParams::builder().object_id(input.clone()).build()).await?;
    let attributes = items(&described["node"]["attributes"]).as_slice();
    let accept =
        attributes.chunks_exact(2).find(|pair| pair[0] == "accept").and_then(|pair| pair[1].as_str());
    let files =
        browser.input.files.take().unwrap_or_else(|| vec![crate::values::upload(accept.unwrap_or_default())]);
    if files.len() > 1 && !attributes.iter().step_by(2).any(|name| name == "multiple") {
        browser.log.refusal = Some("it takes only one file".into());
        return Ok(());
    }
    let encoded = |file: File| json!({"name": file.name, "type": file.media_type, "base64": BASE64_STANDARD.encode(file.bytes)});
    let files: Value = files.into_iter().map(encoded).collect();
    let mut call = CallFunctionOnParams::new(format!(
        "function () {{\n{}giveFiles(this, {files});\n//# sourceURL={SCRIPT_SCHEME}standalone\n}}",
        without_imports(UPLOAD)
    ));
    (call.object_id, call.user_gesture) = (Some(input.into()), Some(true));
    let pending = browser.send_to_page(&call)?;
    browser.log.had_effect = true;
    await_input(browser, vec![pending]).await
}
