//! What the scenarios of a hunt type. A record holds no secret, so its replay looks the text up here.

use std::collections::BTreeMap;

use crate::action::Value;

const RECIPE: &str = "scenario:";

/// The texts that scenarios type. They are read from the scenarios in each run, and never stored.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ScenarioTexts {
    by_recipe: BTreeMap<String, String>,
    /// The values that must be masked from the first page on.
    pub secrets: Vec<String>,
}

impl ScenarioTexts {
    /// The recipe for a text that the step with this `key` types. The key is stored, and so must be no secret.
    pub fn recipe(key: &str) -> String {
        format!("{RECIPE}{key}")
    }

    /// Notes what `recipe` stands for.
    pub fn insert(&mut self, recipe: String, text: String) {
        self.by_recipe.insert(recipe, text);
    }

    pub(crate) fn get(&self, recipe: &str) -> Option<&String> {
        self.by_recipe.get(recipe)
    }
}

impl Value {
    pub(crate) fn is_of_scenario(&self) -> bool {
        self.recipe.starts_with(RECIPE)
    }
}
