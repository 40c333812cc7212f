//! What language models may do: plan steps, point at a picture, and give an opinion. None decides a verdict.

mod chat;
mod plan;
mod plans;
mod vision;

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use domgym_env::Env;
use serde::Deserialize;

use self::chat::Endpoint;
use self::plans::Plans;
use self::vision::Coordinates;
use crate::assertions::{Escape, Facts, Template};
use crate::duration::Time;
use crate::error::{Error, Result};

const REPLANS: u32 = 15;
const CALL_LIMIT: Duration = Duration::from_secs(120);

/// The configuration's `models`. Without it, nothing is sent anywhere.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Models {
    endpoint: Option<Template>,
    key: Option<Template>,
    model: Option<String>,
    plan: Option<Choice>,
    locate: Option<Choice>,
    judge: Option<Choice>,
    coordinates: Option<Coordinates>,
    replans: Option<NonZeroU32>,
    timeout: Option<Time>,
    cache: Option<PathBuf>,
}

/// What one job has of its own.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Choice {
    endpoint: Option<Template>,
    key: Option<Template>,
    model: Option<String>,
}

pub struct Assistant {
    planner: Option<Endpoint>,
    locator: Option<Endpoint>,
    /// How it points, if its name is not to decide that.
    coordinates: Option<Coordinates>,
    judge: Option<Endpoint>,
    replans: u32,
    plans: Plans,
}

impl Models {
    pub fn relative_to(self, folder: &Path) -> Self {
        Self { cache: self.cache.map(|cache| folder.join(cache)), ..self }
    }

    fn endpoint_for(&self, job: &str, own: Option<&Choice>) -> Result<Option<Endpoint>> {
        let Choice { endpoint, key, model } = own.cloned().unwrap_or_default();
        // One server's key must not go to another.
        let key = key.or(self.key.clone().filter(|_| endpoint.is_none()));
        let invalid = |cause: String| Error::usage(format!("models: {cause}"));
        match (endpoint.or(self.endpoint.clone()), model.or(self.model.clone())) {
            (Some(endpoint), Some(model)) => {
                let url = from_environment(&endpoint).map_err(invalid)?;
                let key = key.as_ref().map(from_environment).transpose().map_err(invalid)?;
                Endpoint::new(&url, key, model, self.timeout.map_or(CALL_LIMIT, |time| time.0))
                    .map(Some)
                    .map_err(invalid)
            }
            (None, Some(_)) => Err(invalid(format!("`{job}` has a model, but no `endpoint`"))),
            (_, None) => Ok(None),
        }
    }
}

impl Assistant {
    pub fn new(models: &Models) -> Result<Self> {
        Ok(Self {
            planner: models.endpoint_for("plan", models.plan.as_ref())?,
            // Any step may come to need it, so a model is sent pictures for this only on request.
            locator: models
                .endpoint_for("locate", models.locate.as_ref())?
                .filter(|_| models.locate.is_some()),
            coordinates: models.coordinates,
            judge: models.endpoint_for("judge", models.judge.as_ref())?,
            replans: models.replans.map_or(REPLANS, NonZeroU32::get),
            plans: Plans::at(models.cache.clone().unwrap_or("domgym-runs/plans.sqlite".into())),
        })
    }

    pub fn can_locate(&self) -> bool {
        self.locator.is_some()
    }

    /// Fails unless there is a model to plan with.
    pub fn require_planner(&self) -> Result<()> {
        required(self.planner.as_ref(), "`act`").map(drop)
    }

    pub fn keep_secrets(&self, env: &Env) {
        let endpoints = [&self.planner, &self.locator, &self.judge].into_iter().flatten();
        endpoints.filter_map(Endpoint::key).for_each(|key| env.session().secrets().add(key));
    }
}

fn required<'a>(endpoint: Option<&'a Endpoint>, what: &str) -> Result<&'a Endpoint> {
    endpoint.ok_or_else(|| {
        Error::usage(format!("{what} needs a language model, and none is configured"))
            .with_hint("set `endpoint` and `model` under `models` in domgym.yaml")
    })
}

/// `text` with the environment variables in it filled in.
pub fn from_environment(text: &Template) -> Result<String, String> {
    let (mut names, mut facts) = (Vec::new(), Facts::default());
    text.names()
        .try_for_each(|name| crate::scenario::take_from_environment(name, [].into_iter(), &mut names))?;
    crate::scenario::give_environment(&names, &mut facts);
    text.fill(&facts, Escape::Place)
}
