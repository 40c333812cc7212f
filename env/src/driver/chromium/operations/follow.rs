//! Begins to follow a person, and hands over what they have done.

use serde_json::{Value, json};

use super::read::{Reading, observed_frames};
use super::{Browser, Result};
use crate::driver::PersonInput;
use crate::driver::chromium::browser::agent_call;
use crate::driver::chromium::follower::{self, Follower};

pub(crate) async fn follow(browser: &mut Browser) -> Result<()> {
    browser.follower = Some(Follower::default());
    browser.call_page::<Value>(&follower::binding()).await?;
    // Later documents find the binding, and begin by themselves.
    let tab = browser.targets.active()?;
    for agent in tab.frames.iter().filter_map(|frame| frame.agent.as_ref()) {
        browser.connection.send(Some(&tab.session), &agent_call(agent, "followPerson", Value::Null));
    }
    browser.call_top_agent::<Value>("visibleArea", Value::Null).await.map(drop)
}

/// It works without a browser too, which the person may have quit.
pub(crate) async fn take_inputs(browser: &mut Browser) -> Vec<PersonInput> {
    let taken = browser.follower.as_mut().map(|it| std::mem::take(&mut it.inputs)).unwrap_or_default();
    let mut inputs = Vec::new();
    for (frame, mut input) in taken {
        // A frame reads only itself, and a locator the whole tab.
        let frames = observed_frames(browser).unwrap_or_default();
        if let Some(subject) = input.subject.as_mut()
            && let Some(own) = frames.iter().position(|it| *it == frame)
        {
            for (position, other) in frames.iter().enumerate().filter(|(position, _)| *position != own) {
                if let Ok(reading) =
                    browser.call_agent::<Reading>(other, "read", json!({"acted": true})).await
                {
                    subject.add_controls(reading.page.controls, position < own);
                }
            }
        }
        inputs.push(input);
    }
    inputs
}
