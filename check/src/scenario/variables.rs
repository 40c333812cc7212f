//! The values that one run of a scenario begins with.

use domgym_env::{Env, names_secret};
use rand::RngExt;
use serde::Deserialize;

use super::Scenario;
use super::data::column_name;
use crate::assertions::{Datum, Escape, Fact, Facts};

/// A kind of value that no earlier run has used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fresh {
    Word,
    Email,
    Number,
    Uuid,
}

impl Fresh {
    fn draw(self, rng: &mut impl rand::Rng) -> String {
        let letters: String = (0..8).map(|_| rng.random_range('a'..='z')).collect();
        match self {
            Self::Word => format!("test{letters}"),
            Self::Email => format!("test.{letters}@example.com"),
            Self::Number => rng.random_range(100_000_000..1_000_000_000).to_string(),
            Self::Uuid => {
                let hex = format!("{:032x}", rng.random::<u128>());
                format!("{}-{}-4{}-a{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
            }
        }
    }
}

impl Scenario {
    /// Adds the values for the data set's `row`, of which there may be none.
    pub(super) fn give_values(
        &self,
        row: usize,
        rng: &mut impl rand::Rng,
        facts: &mut Facts,
    ) -> Result<(), String> {
        let given = |value: &str| Fact::given(Datum::text(value));
        give_environment(&self.environment, facts);
        self.fresh.0.iter().for_each(|(name, kind)| facts.set(name, given(&kind.draw(rng))));
        let cells = self.data.rows.get(row).map_or(&[][..], Vec::as_slice);
        let cell = |name: &str| {
            cells.iter().find(|(column, _)| *column == column_name(name)).map(|(_, value)| value)
        };
        for name in self.columns.iter().chain(cells.iter().map(|(column, _)| column)) {
            cell(name).into_iter().for_each(|value| facts.set(name, given(value)));
        }
        if let Some(name) = self.about.parameters.names().find(|name| cell(name).is_none()) {
            return Err(format!(
                "{} is a skill, and only a caller can give its `{name}`",
                self.path.display()
            ));
        }
        for (name, template) in self.variables.0.iter().filter(|(name, _)| cell(name).is_none()) {
            facts.set(name, given(&template.fill(facts, Escape::Plain)?));
        }
        Ok(())
    }
}

pub fn give_environment(names: &[String], facts: &mut Facts) {
    names
        .iter()
        .for_each(|name| facts.set(name, Fact::given(Datum::text(std::env::var(name).unwrap_or_default()))));
}

/// What comes from the `environment`, or has a name such as `password`, is a secret.
pub fn keep_secrets(environment: &[String], facts: &Facts, env: &Env) {
    let is_secret = |name: &str| names_secret(name) || environment.iter().any(|known| known == name);
    facts
        .given()
        .filter(|(name, _)| is_secret(name))
        .for_each(|(_, value)| env.session().secrets().add(value));
}

/// Notes `name` in `environment` if it is an environment variable, and else says what is wrong with it.
pub fn take_from_environment<'a>(
    name: &str,
    known: impl Iterator<Item = &'a str>,
    environment: &mut Vec<String>,
) -> Result<(), String> {
    if std::env::var(name).is_ok_and(|value| !value.is_empty()) {
        environment.push(name.to_owned());
        return Ok(());
    }
    let (suggestion, name) = (crate::yaml::suggestion(name, known), domgym_env::text::printable(name));
    Err(format!(
        "`{name}` has no value there: it is no variable, column or earlier capture, nor set in the environment{suggestion}"
    ))
}
