//! The settings of the env that a model was trained in.

use std::collections::BTreeSet;

use domgym_env::{Config, Extent, PageVerb};
use serde::{Deserialize, Serialize};
use serde_json::json;

/// Those that change what a model sees or may do. One that is absent may have any value.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[allow(missing_docs, reason = "they are those of Config")]
pub struct ModelSettings {
    pub slots: Option<usize>,
    pub verbs: Option<Vec<String>>,
    pub without: Option<Vec<String>>,
    pub extent: Option<Extent>,
    pub canvas_grid: Option<bool>,
}

impl ModelSettings {
    /// Sets those of `config` that are still at their defaults.
    pub(super) fn apply(&self, config: &mut Config) {
        fn fill<T: PartialEq + Clone>(setting: &mut T, default: T, own: Option<&T>) {
            if let Some(own) = own.filter(|_| *setting == default) {
                setting.clone_from(own);
            }
        }
        let default = Config::default();
        fill(&mut config.slots, default.slots, self.slots.as_ref());
        fill(&mut config.verbs, default.verbs, Some(&self.verbs));
        fill(&mut config.without, default.without, self.without.as_ref());
        fill(&mut config.extent, default.extent, self.extent.as_ref());
        fill(&mut config.canvas_grid, default.canvas_grid, self.canvas_grid.as_ref());
    }

    /// Says how `config` differs, if it does.
    pub(super) fn mismatch(&self, config: &Config) -> Option<String> {
        let set = |names: &Vec<String>| {
            json!(names.iter().filter(|it| *it != PageVerb::Wait.name()).collect::<BTreeSet<_>>())
        };
        let pairs = [
            ("slots", self.slots.map(|it| json!(it)), json!(config.slots)),
            ("verbs", self.verbs.as_ref().map(set), config.verbs.as_ref().map_or(json!("all"), set)),
            ("without", self.without.as_ref().map(set), set(&config.without)),
            ("extent", self.extent.map(|it| json!(it)), json!(config.extent)),
            ("canvas_grid", self.canvas_grid.map(|it| json!(it)), json!(config.canvas_grid)),
        ];
        pairs.into_iter().find_map(|(key, own, given)| {
            own.filter(|own| *own != given)
                .map(|own| format!("was trained with `{key}` {own}, but the env has {given}"))
        })
    }

    pub(super) fn allows(&self, verb: &str) -> bool {
        verb == PageVerb::Wait.name()
            || self.verbs.as_ref().is_none_or(|verbs| verbs.iter().any(|own| own == verb))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn defaults_give_way_and_other_values_are_refused() {
        let own: ModelSettings =
            serde_json::from_value(json!({"slots": 16, "verbs": ["type", "click"]})).unwrap();
        let verbs = Some(["wait", "click", "type"].map(String::from).into());
        for (mut config, mismatch) in [
            (Config::default(), None),
            (Config { verbs, without: vec!["time".into()], ..Config::default() }, None),
            (
                Config { slots: 32, ..Config::default() },
                Some("was trained with `slots` 16, but the env has 32"),
            ),
        ] {
            own.apply(&mut config);
            assert_eq!(own.mismatch(&config).as_deref(), mismatch);
        }
    }
}
