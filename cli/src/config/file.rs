//! Reads one YAML map that holds both the environment's keys and the run's.
//!
//! `#[serde(flatten)]` would buffer the map, and so lose line numbers and the check for unknown keys.
//! Instead [`Config`] reads the file itself, through a [`Sieve`] that takes out the run's keys on the
//! way. Serde tells the sieve which keys `Config` has, so none of them is listed here.

use std::fmt;

use domgym_check::settings::Settings;
use domgym_check::yaml::Parsed;
use domgym_env::Config;
use domgym_hunt::options::RunOptions;
use serde::de::{DeserializeSeed, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::Configuration;

const FORMAT: &str = "1";
const RUN_KEYS: &[&str] = &[
    "format",
    "steps",
    "time",
    "confirm_time",
    "seed",
    "out",
    "policy",
    "model",
    "rules",
    "threshold",
    "workers",
    "fail_on",
    "baseline",
    "ignore",
    "checks",
    "models",
    "sources",
    "skills",
    "step_timeout",
];

impl<'de> Deserialize<'de> for Configuration {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut sifted = Sifted::default();
        let mut env = Config::deserialize(Sieve { inner: deserializer, sifted: &mut sifted })?;
        if !sifted.seen.contains(&"novelty") {
            env.novelty = sifted.settings.env.novelty;
        }
        let settings = Settings { env, ignore: sifted.run.ignore.clone(), ..sifted.settings };
        Ok(Self { settings, run: sifted.run })
    }
}

/// Wraps in turn the deserializer, `Config`'s visitor and the map that it visits.
struct Sieve<'a, T> {
    inner: T,
    sifted: &'a mut Sifted,
}

#[derive(Default)]
struct Sifted {
    env_keys: &'static [&'static str],
    seen: Vec<&'static str>,
    settings: Settings,
    run: RunOptions,
}

impl Sifted {
    fn accept_key(&mut self, key: &str) -> Result<&'static str, String> {
        let known = || self.env_keys.iter().chain(RUN_KEYS).copied();
        let Some(key) = known().find(|known| *known == key) else {
            return Err(domgym_env::files::unknown_name("key", key, &known().collect::<Vec<_>>()));
        };
        if self.seen.contains(&key) {
            return Err(format!("`{key}` is given twice"));
        }
        self.seen.push(key);
        Ok(key)
    }

    /// Reads the value of `key` if it is one of the run's, and says whether it was.
    fn take_value<'de, A: MapAccess<'de>>(&mut self, key: &str, map: &mut A) -> Result<bool, A::Error> {
        match key {
            "format" => map.next_value_seed(Parsed(check_format))?,
            "steps" => self.run.steps = map.next_value()?,
            "time" => self.run.time = map.next_value()?,
            "confirm_time" => self.run.confirm_time = map.next_value()?,
            "seed" => self.run.seed = map.next_value()?,
            "out" => self.run.out = map.next_value()?,
            "policy" => self.run.policy = map.next_value()?,
            "model" => self.run.model = map.next_value()?,
            "rules" => self.run.rules = map.next_value()?,
            "threshold" => self.run.threshold = map.next_value()?,
            "workers" => self.run.workers = map.next_value()?,
            "fail_on" => self.run.fail_on = map.next_value()?,
            "baseline" => self.run.baseline = map.next_value()?,
            "ignore" => self.run.ignore = map.next_value::<Option<_>>()?.unwrap_or_default(),
            "checks" => self.settings.audits.list = map.next_value::<Option<_>>()?.unwrap_or_default(),
            "models" => self.settings.agency.models = map.next_value()?,
            "sources" => self.settings.agency.sources = map.next_value()?,
            "skills" => self.settings.agency.skills = map.next_value()?,
            "step_timeout" => self.settings.agency.step_timeout = map.next_value()?,
            _ => return Ok(false),
        }
        Ok(true)
    }
}

fn check_format(format: &str) -> Result<(), String> {
    if format == FORMAT {
        return Ok(());
    }
    Err(format!("this version of domgym reads format {FORMAT}, not {}", domgym_env::text::quote(format)))
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Sieve<'_, D> {
    type Error = D::Error;

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        self.sifted.env_keys = fields;
        self.deserialize_any(visitor)
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.inner.deserialize_map(Sieve { inner: visitor, sifted: self.sifted })
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Sieve<'_, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("settings such as `url: localhost:3000`")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<V::Value, A::Error> {
        self.inner.visit_map(Sieve { inner: map, sifted: self.sifted })
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Sieve<'_, A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, A::Error> {
        while let Some(key) = self.inner.next_key_seed(Parsed(|key: &str| self.sifted.accept_key(key)))? {
            if !self.sifted.take_value(key, &mut self.inner)? {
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
        let settings = read("format: 1\nseed: 7\nurl: localhost:1\ntime: 90\nreward: {task: 3}").unwrap();
        assert_eq!((settings.run.seed, settings.run.time), (Some(7), "90s".parse().ok()));
        assert_eq!(
            (settings.settings.env.url.as_str(), settings.settings.env.reward.task),
            ("localhost:1", 3.0)
        );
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
                "fail_on" => "never",
                "ignore" => "[noise]",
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
