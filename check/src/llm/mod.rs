//! What language models may do: plan steps, point at a picture, and give an opinion. None decides a verdict.

mod chat;
mod plan_cache;
mod planner;
mod rewording;
mod vision;

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use domgym_env::Secrets;
use domgym_env::duration::Time;
use serde::Deserialize;

use self::chat::Endpoint;
use self::plan_cache::PlanCache;
use self::vision::Coordinates;
use crate::assertions::from_environment;
use crate::error::{Error, Result};

const REPLANS: u32 = 15;
const CALL_LIMIT: Duration = Duration::from_secs(120);

/// The configuration's `models`. Without it, nothing is sent anywhere.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Models {
    endpoint: Option<String>,
    key: Option<String>,
    model: Option<String>,
    plan: Option<JobSettings>,
    locate: Option<JobSettings>,
    judge: Option<JobSettings>,
    reword: Option<JobSettings>,
    coordinates: Option<Coordinates>,
    replans: Option<NonZeroU32>,
    timeout: Option<Time>,
    pub cache: Option<PathBuf>,
}

/// What one job has of its own.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct JobSettings {
    endpoint: Option<String>,
    key: Option<String>,
    model: Option<String>,
}

/// The configured model for each job.
pub struct Llm {
    planner: Option<Endpoint>,
    locator: Option<Endpoint>,
    /// How it points, if its name is not to decide that.
    coordinates: Option<Coordinates>,
    answerer: Option<Endpoint>,
    writer: Option<Endpoint>,
    replans: u32,
    pub plans: PlanCache,
}

impl Models {
    fn endpoint_for(&self, job: &str, own: &Option<JobSettings>) -> Result<Option<Endpoint>> {
        let JobSettings { endpoint, key, model } = own.clone().unwrap_or_default();
        // One server's key must not go to another.
        let key = key.or(self.key.clone().filter(|_| endpoint.is_none()));
        let invalid = |cause: String| Error::usage(format!("models: {cause}"));
        match (endpoint.or(self.endpoint.clone()), model.or(self.model.clone())) {
            (Some(endpoint), Some(model)) => {
                let url = from_environment(&endpoint).map_err(invalid)?;
                let key = key.as_deref().map(from_environment).transpose().map_err(invalid)?;
                let limit = self.timeout.map_or(CALL_LIMIT, |time| time.0);
                Endpoint::new(&url, key, model, limit).map(Some).map_err(invalid)
            }
            (None, Some(_)) => Err(invalid(format!("`{job}` has a model, but no `endpoint`"))),
            (_, None) => Ok(None),
        }
    }
}

impl Llm {
    pub fn new(models: &Models) -> Result<Self> {
        Ok(Self {
            planner: models.endpoint_for("plan", &models.plan)?,
            // Any step may come to need it, so a model is sent pictures for this only on request.
            locator: models.endpoint_for("locate", &models.locate)?.filter(|_| models.locate.is_some()),
            coordinates: models.coordinates,
            answerer: models.endpoint_for("judge", &models.judge)?,
            writer: models.endpoint_for("reword", &models.reword)?.filter(|_| models.reword.is_some()),
            replans: models.replans.map_or(REPLANS, NonZeroU32::get),
            plans: PlanCache::at(models.cache.clone().unwrap_or("domgym-runs/plans.sqlite".into())),
        })
    }

    pub fn can_locate(&self) -> bool {
        self.locator.is_some()
    }

    /// Fails unless there is a model to plan with.
    pub fn require_planner(&self) -> Result<()> {
        required(self.planner.as_ref(), "`act`").map(drop)
    }

    pub fn add_secrets(&self, secrets: &Secrets) {
        let endpoints = [&self.planner, &self.locator, &self.answerer, &self.writer].into_iter().flatten();
        endpoints.flat_map(|it| &it.key).for_each(|key| secrets.add(key));
    }
}

fn required<'a>(endpoint: Option<&'a Endpoint>, what: &str) -> Result<&'a Endpoint> {
    endpoint.ok_or_else(|| {
        Error::usage(format!("{what} needs a language model, and none is configured"))
            .with_hint("set `endpoint` and `model` under `models` in domgym.yaml")
    })
}
