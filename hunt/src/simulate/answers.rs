//! Waits for the answers to a step's writes, which may take longer than the step.

use std::collections::BTreeSet;
use std::time::Duration;

use domgym_check::error::Result;
use domgym_env::{Env, Interaction, Step, Wait};
use tokio::time::Instant;

use super::routes::path_of;

const PATIENCE: Duration = Duration::from_secs(30);

/// The paths of the requests that a page keeps open, and that nobody waits for.
#[derive(Default)]
pub struct Polls(BTreeSet<String>);

impl Polls {
    /// Takes whatever is open now, with no step under way, for one.
    pub fn learn(&mut self, env: &mut Env) {
        self.0.extend(open_paths(env));
    }

    /// Adds the signals of the wait to `step`.
    pub async fn await_writes(&mut self, env: &mut Env, step: &mut Step) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        let own = step.writes.iter().filter(|write| write.status.is_none() && !self.0.contains(&write.route));
        let own: BTreeSet<_> = own.map(|write| write.route.clone()).collect();
        while env.is_running() && !open_paths(env).is_disjoint(&own) && Instant::now() < deadline {
            step.signals.extend(env.perform(&Interaction::Wait(Wait::Request)).await?.signals);
        }
        self.learn(env);
        Ok(())
    }
}

fn open_paths(env: &mut Env) -> BTreeSet<String> {
    let open = env.session_mut().network().unanswered();
    open.into_iter().filter(|(method, _)| *method != "GET").map(|(_, url)| path_of(url).to_owned()).collect()
}
