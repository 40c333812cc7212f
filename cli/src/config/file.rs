//! Reads one YAML map that holds both the environment's keys and the run's.
//!
//! `#[serde(flatten)]` would buffer the map, and so lose line numbers and the check for unknown keys.
//! Instead [`Config`] reads the file itself, through a [`KeyFilter`] that takes out the other keys on the
//! way. Serde tells the filter which keys `Config` has, so none of them is listed here.

use std::fmt;

use domgym_check::settings::Settings;
use domgym_check::yaml::Parsed;
use domgym_env::Config;
use domgym_hunt::options::RunOptions;
use domgym_hunt::simulate::SimulateOptions;
use serde::de::{DeserializeSeed, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::Configuration;

const FORMAT: &str = "1";

/// Lists the keys that are not the environment's, each with the field that it sets.
macro_rules! own_keys {
    ($($key:ident => $($field:ident).+,)+) => {
        const OWN_KEYS: &[&str] = &["format", $(stringify!($key)),+];

        impl Parts {
            /// Reads the value of `key` if it is one of these, and says whether it was.
            fn take_value<'de, A: MapAccess<'de>>(&mut self, key: &str, map: &mut A) -> Result<bool, A::Error> {
                match key {
                    "format" => map.next_value_seed(Parsed(check_format))?,
                    $(stringify!($key) => self.$($field).+ = map.next_value::<Option<_>>()?.unwrap_or_default(),)+
                    _ => return Ok(false),
                }
                Ok(true)
            }
        }
    };
}

own_keys! {
    steps => run.steps,
    time => run.time,
    confirm_time => run.confirm_time,
    seed => run.seed,
    out => run.out,
    policy => run.policy,
    search => run.search,
    experiments => run.experiments,
    model => run.model,
    rules => run.rules,
    threshold => run.threshold,
    workers => run.workers,
    scenarios => run.scenarios,
    changed => run.changed,
    fail_on => run.fail_on,
    baseline => run.baseline,
    ignore => run.ignore,
    users => simulation.users,
    ramp => simulation.ramp,
    pace => simulation.pace,
    personas => simulation.personas,
    access_log => simulation.access_log,
    thresholds => simulation.thresholds,
    checks => settings.request_checks.list,
    models => settings.agent.models,
    sources => settings.agent.sources,
    skills => settings.agent.skills,
    step_timeout => settings.agent.step_timeout,
}

impl<'de> Deserialize<'de> for Configuration {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut parts = Parts::default();
        let mut env = Config::deserialize(KeyFilter { inner: deserializer, parts: &mut parts })?;
        if !parts.seen.contains(&"novelty") {
            env.novelty = parts.settings.env.novelty;
        }
        let settings = Settings { env, ignore: parts.run.ignore.clone(), ..parts.settings };
        Ok(Self { settings, run: parts.run, simulation: parts.simulation })
    }
}

/// Wraps in turn the deserializer, `Config`'s visitor and the map that it visits.
struct KeyFilter<'a, T> {
    inner: T,
    parts: &'a mut Parts,
}

/// What has been read so far, apart from the [`Config`].
#[derive(Default)]
struct Parts {
    env_keys: &'static [&'static str],
    seen: Vec<&'static str>,
    settings: Settings,
    run: RunOptions,
    simulation: SimulateOptions,
}

impl Parts {
    fn accept_key(&mut self, key: &str) -> Result<&'static str, String> {
        let known = || self.env_keys.iter().chain(OWN_KEYS).copied();
        let Some(key) = known().find(|known| *known == key) else {
            return Err(domgym_env::files::unknown_name("key", key, &known().collect::<Vec<_>>()));
        };
        if self.seen.contains(&key) {
            return Err(format!("`{key}` is given twice"));
        }
        self.seen.push(key);
        Ok(key)
    }
}

fn check_format(format: &str) -> Result<(), String> {
    if format == FORMAT {
        return Ok(());
    }
    Err(format!("this version of domgym reads format {FORMAT}, not {}", domgym_env::text::quote(format)))
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for KeyFilter<'_, D> {
    type Error = D::Error;

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        self.parts.env_keys = fields;
        self.deserialize_any(visitor)
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.inner.deserialize_map(KeyFilter { inner: visitor, parts: self.parts })
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl<'de, V: Visitor<'de>> Visitor<'de> for KeyFilter<'_, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("settings such as `url: localhost:3000`")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<V::Value, A::Error> {
        self.inner.visit_map(KeyFilter { inner: map, parts: self.parts })
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for KeyFilter<'_, A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, A::Error> {
        while let Some(key) = self.inner.next_key_seed(Parsed(|key: &str| self.parts.accept_key(key)))? {
            if !self.parts.take_value(key, &mut self.inner)? {
                return seed.deserialize(key.into_deserializer()).map(Some);
            }
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.inner.next_value_seed(seed)
    }
}

#[cfg(test)]
mod tests {
    use clap::Args;
    use domgym_env::Novelty;
    use domgym_env::files::parse_yaml;
    use proptest::prelude::*;

    use super::*;

    fn read(text: &str) -> Result<Configuration, String> {
        parse_yaml(text)
    }

    #[test]
    fn keys_of_both_kinds_mix_in_any_order() {
        let Configuration { settings, run, .. } =
            read("format: 1\nseed: 7\nurl: localhost:1\ntime: 90\nreward: {task: 3}").unwrap();
        assert_eq!((run.seed, run.time), (Some(7), "90s".parse().ok()));
        assert_eq!((settings.env.url.as_str(), settings.env.reward.task), ("localhost:1", 3.0));
    }

    #[test]
    fn every_key_of_the_environment_is_accepted() {
        let env = Config { max_steps: 7, novelty: Novelty::Episode, ..Config::new("localhost:1") };
        assert_eq!(read(&serde_json::to_string(&env).unwrap()).unwrap().settings.env, env);
    }

    #[test]
    fn every_flag_of_a_run_is_a_key() {
        for flag in RunOptions::augment_args(clap::Command::new("explore")).get_arguments() {
            let value = match flag.get_id().as_str() {
                "policy" => "rules",
                "search" | "experiments" => "false",
                "fail_on" => "never",
                "ignore" | "scenarios" => "[noise]",
                _ => "1",
            };
            assert_ne!(read(&format!("{}: {value}", flag.get_id())).unwrap(), Configuration::default());
        }
    }

    #[test]
    fn a_file_of_comments_changes_nothing() {
        assert_eq!(read(""), Ok(Configuration::default()));
        assert_eq!(read("# url: localhost:1\n"), Ok(Configuration::default()));
    }

    #[test]
    fn mistakes_name_their_line_and_the_nearest_key() {
        let cases = [
            ("url: x\ntreshold: 1", "line 2: unknown key `treshold`; did you mean `threshold`?"),
            ("seed: 1\n\nviewprot: 1", "line 3: unknown key `viewprot`; did you mean `viewport`?"),
            ("seed: 1\nreward:\n  tsak: 1", "line 3: reward: unknown key `tsak`; did you mean `task`?"),
            ("url: x\npolicy: rule", "line 2: policy: unknown value `rule`; did you mean `rules`?"),
            ("url: x\ntime: soon", "line 2: time: \"soon\" is not a time such as 90s or 10m"),
            ("url: x\nformat: 2", "line 2: format: this version of domgym reads format 1, not \"2\""),
            ("seed: 1\nurl: x\nseed: 2", "line 3: `seed` is given twice"),
        ];
        for (text, message) in cases {
            assert_eq!(read(text), Err(message.to_owned()));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn an_unknown_key_is_reported_at_its_line(
            known in Just(vec!["url: x", "seed: 1", "slots: 9", "time: 1m", "# note", ""]).prop_shuffle(),
            place in 0..=6usize,
            unknown in "zz[a-z_]{0,12}",
        ) {
            let stray = format!("{unknown}: 1");
            let text = [&known[..place], &[stray.as_str()], &known[place..]].concat().join("\n");
            let expected = format!("line {}: unknown key `{unknown}`", place + 1);
            prop_assert!(read(&text).unwrap_err().starts_with(&expected));
        }
    }
}
