//! Replays the findings of a finished run, outside any run of its own.

use domgym_check::error::Result;
use domgym_check::ignore::Ignore;
use domgym_check::settings::Settings;
use domgym_env::Clock;

use super::doubt::Usual;
use super::recheck::{Check, Expected, check};
use super::stage::Stage;
use crate::store::format::{Finding, Report};
use crate::triage::baseline::Baseline;

pub struct Replayer<'a> {
    stage: Stage,
    expected: Expected<'a>,
}

impl<'a> Replayer<'a> {
    pub fn new(
        settings: &Settings,
        report: &'a Report,
        baseline: &'a Baseline,
        ignore: &'a Ignore,
    ) -> Result<Self> {
        // The server may hold the values of the last replay, so these are drawn anew.
        let mut stage = Stage::new(&settings.env, &settings.audits, Clock::Real, rand::random())?;
        stage.expect(Usual::of(report));
        Ok(Self { stage, expected: Expected { findings: &report.findings, baseline, ignore } })
    }

    pub async fn replay(&mut self, finding: &Finding) -> Result<Check> {
        check(&mut self.stage, finding, self.expected).await
    }

    pub async fn close(mut self) {
        self.stage.close().await;
    }
}
