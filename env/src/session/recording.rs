//! Follows a person through the app, and writes down their steps.

use std::time::Duration;

use super::Session;
use super::transcript::{Recording, transcribe};
use crate::config::{Clock, Config};
use crate::driver::{Access, Act, PersonInput};
use crate::error::{Error, Result};

const INTERVAL: Duration = Duration::from_millis(50);

/// Opens `config.url` under the configured login, calls `ready`, and records what a person does there until they
/// close the window or the future that `ready` gave resolves.
///
/// Once it has begun to record it gives what it has, together with the failure that ended it, if one did.
pub async fn record_steps<F: Future<Output = ()>>(
    config: &Config,
    ready: impl FnOnce() -> F,
) -> Result<(Recording, Option<Error>)> {
    let config =
        Config { clock: Clock::Real, coverage: false, own_browser: true, ..config.clone().scripted() };
    let mut session = Session::new(config)?;
    session.open(0, rand::random::<u32>().into(), 0).await?;
    session.driver.set_access(Access::Person);
    session.driver.follow_person().await?;
    let (mut done, mut inputs, mut is_done) = (std::pin::pin!(ready()), Vec::new(), false);
    let failure = loop {
        // After the request to stop comes one more turn, for the input that is still on its way.
        let is_last = is_done;
        let is_open = tokio::select! {
            () = &mut done, if !is_done => {
                is_done = true;
                Ok(true)
            }
            is_open = session.driver.stand_by(INTERVAL) => is_open,
        };
        session.driver.take_person_inputs().await.into_iter().for_each(|input| add(&mut inputs, input));
        match is_open {
            Ok(true) if !is_last => {}
            // Quitting the browser is another way to close its window.
            Ok(_) | Err(Error::BrowserLost(_)) => break None,
            Err(error) => break Some(error),
        }
    };
    let recording = transcribe(inputs, &session.config.url, &session.scope, &session.secrets);
    session.close();
    Ok((recording, failure))
}

/// Adds `input`, or if it is a field's latest text, puts that in the place of the earlier.
fn add(inputs: &mut Vec<PersonInput>, input: PersonInput) {
    let Act::Retype { text: latest } = input.act else { return inputs.push(input) };
    let same = inputs.iter_mut().rev().filter(|earlier| earlier.element == input.element);
    let mut texts =
        same.filter_map(|it| if let Act::Type { text, .. } = &mut it.act { Some(text) } else { None });
    if let Some(text) = texts.next() {
        *text = latest;
    }
}
