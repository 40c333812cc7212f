//! A kind of user, as the configuration describes it.

use std::path::PathBuf;

use domgym_env::Login;
use serde::Deserialize;

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Persona {
    /// Its share of the users, beside the others' weights.
    pub weight: f64,
    /// Words in the names of the controls that it prefers.
    pub likes: Vec<String>,
    /// How readily it changes data, from 0 to 1. With 0 its writes are blocked.
    pub writes: f64,
    /// The mean number of clicks and forms in a visit.
    pub steps: u32,
    /// One of the configuration's `roles`, whose login it has.
    pub role: Option<String>,
    /// A login of its own, whose texts may name columns of `logins`.
    pub login: Option<Login>,
    /// A data set with a row for each account.
    pub logins: Option<PathBuf>,
    /// Scenarios, mined tasks, or folders of them.
    pub goals: Vec<PathBuf>,
    /// The share of its visits in which it follows no goal.
    pub browses: f64,
    pub device: Option<String>,
}

impl Default for Persona {
    fn default() -> Self {
        let (likes, role, login, logins, goals, device) = Default::default();
        Self { weight: 1.0, likes, writes: 0.5, steps: 10, role, login, logins, goals, browses: 0.3, device }
    }
}

impl Persona {
    pub fn validate(&self) -> Result<(), &'static str> {
        let causes = [
            (self.weight.is_finite() && self.weight > 0.0, "weight must be more than 0"),
            ((0.0..=1.0).contains(&self.writes), "writes must be 0 to 1"),
            ((0.0..=1.0).contains(&self.browses), "browses must be 0 to 1"),
            (self.steps > 0, "steps must be at least 1"),
            (self.role.is_none() || self.login.is_none(), "it can have a role or a login, but not both"),
        ];
        causes.into_iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, cause)| Err(cause))
    }
}
