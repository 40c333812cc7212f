//! Waiting for an app that has answered before, and does not now.

use std::time::Duration;

use domgym_check::error::Error;
use domgym_env::{Fault, Start};
use tokio::time::{Instant, sleep};

/// Long enough for a development server that is restarting.
const RESET_TIME_LIMIT: Duration = Duration::from_secs(15);
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// Pauses that grow, until a time has passed since the first.
pub struct Backoff {
    limit: Duration,
    since: Option<Instant>,
    pause: Duration,
}

impl Backoff {
    pub fn new(limit: Duration) -> Self {
        Self { limit, since: None, pause: FIRST_PAUSE }
    }

    /// The pause before the next try, or None if it is time to give up.
    pub fn next_pause(&mut self) -> Option<Duration> {
        let left = self.limit.checked_sub(self.since.get_or_insert_with(Instant::now).elapsed())?;
        let pause = self.pause.min(left);
        self.pause = LONGEST_PAUSE.min(self.pause * 2);
        Some(pause)
    }
}

/// Begins another episode, and tries again for a while if that fails. If it then works, `warnings` says so.
pub async fn reset_with_retries(
    mut reset: impl AsyncFnMut() -> domgym_env::Result<Start>,
    warnings: &mut Vec<String>,
) -> domgym_env::Result<Start> {
    let (mut backoff, mut failure) = (Backoff::new(RESET_TIME_LIMIT), None);
    loop {
        let error = match reset().await {
            Ok(start) => {
                warnings.extend(failure.map(|error| format!("an episode began only after a wait: {error}")));
                return Ok(start);
            }
            Err(error) => error,
        };
        match backoff.next_pause().filter(|_| !is_final(&error)) {
            Some(pause) => sleep(pause).await,
            None => return Err(error),
        }
        failure.get_or_insert(error);
    }
}

/// Whether trying again is of no use, or could lock the account.
pub fn is_final(error: &domgym_env::Error) -> bool {
    matches!(error, domgym_env::Error::Login(_)) || error.fault() == Fault::Usage
}

/// The error of a [`reset_with_retries`], in the words that the user sees.
pub fn explain_failure(error: domgym_env::Error) -> Error {
    match error {
        domgym_env::Error::Unreachable { .. } => app_down(&error.to_string()),
        _ => error.into(),
    }
}

pub fn app_failure(message: String) -> Error {
    Error { fault: Some(Fault::App), ..Error::could_not_run(message) }
}

pub fn app_down(cause: &str) -> Error {
    app_failure(format!("the app went down: {cause}"))
        .with_hint("see the app's log and the last lines of steps.jsonl; once it is up, --resume goes on")
}
