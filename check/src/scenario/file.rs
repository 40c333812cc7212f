//! A scenario's file. Whatever can be known to be wrong is refused before a browser starts.

use std::mem::take;
use std::path::{Path, PathBuf};
use std::time::Duration;

use domgym_env::duration::Time;
use domgym_env::files::{parse_yaml, read_text};
use domgym_env::steps::Instruction;
use domgym_env::template::literal;
use domgym_env::{Config, Interaction};

use rand::RngExt;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::{Deserialize, Deserializer, de};
use sha2::{Digest, Sha256};

use super::app_errors::validate_expected;
use super::data::{DataSet, cell};
use super::flow::{Expansion, is_flow};
use super::step::{Step, StepKind, WrittenStep};
use crate::assertions::{Check, DecimalMark, Escape, Variables, hex, placeholders, root};
use crate::error::{Error, Result};
use crate::evidence::{Spec, TraceHeader, Verification};
use crate::outcome::Outcome;
use crate::yaml::Named;

/// They tell the copies of an app apart, and give way to any other value of that name.
pub(super) const OF_COPY: [&str; 2] = ["worker", "port"];
const FORMAT: u32 = 1;
const STEP_LIMIT: Duration = Duration::from_secs(10);
const EVIDENCE_LIMIT: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Scenario {
    pub path: PathBuf,
    pub name: String,
    /// Changes with the file or its data.
    pub digest: String,
    pub data: DataSet,
    pub data_file: Option<PathBuf>,
    pub verification: Verification,
    /// The names under which it uses columns of the data set.
    columns: Vec<String>,
    /// The environment variables that it uses.
    pub environment: Vec<String>,
    pub keys: ScenarioKeys,
}

/// The file as it is written. `name`, `data`, `evidence` and `checks` are moved into the [`Scenario`].
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a scenario, with keys such as `name` and `steps`")]
pub struct ScenarioKeys {
    format: Option<u32>,
    name: Option<String>,
    /// This and the next three make it a skill.
    pub description: Option<String>,
    pub use_when: Option<String>,
    pub avoid_when: Option<String>,
    /// Each with what it is for.
    pub parameters: Named<String>,
    /// This and `outcome` make it a task, which the next three describe.
    pub goal: Option<String>,
    pub kind: Option<String>,
    pub difficulty: Option<String>,
    pub split: Split,
    pub outcome: Option<Outcome>,
    pub tags: Vec<String>,
    pub url: Option<String>,
    pub login: Option<bool>,
    pub(super) variables: Named<String>,
    pub(super) fresh: Named<Fresh>,
    data: Option<Data>,
    pub setup: Vec<String>,
    pub cleanup: Vec<String>,
    pub expected_errors: Vec<String>,
    #[serde(rename = "steps")]
    written_steps: Vec<WrittenStep>,
    /// Those, with the steps of each flow in its place.
    #[serde(skip)]
    pub steps: Vec<Step>,
    timeout: Option<Time>,
    evidence: Named<Spec>,
    checks: Vec<Check>,
    within: Option<Time>,
    decimal: Option<DecimalMark>,
    pub trace_header: TraceHeader,
    /// Set if it listens for callbacks. 0 is any free port.
    pub callback_port: Option<u16>,
}

#[derive(Debug, Clone, PartialEq)]
enum Data {
    File { file: PathBuf, encoding: Option<String> },
    Rows(Vec<Named<Option<String>>>),
}

/// A kind of value that no earlier run has used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Fresh {
    Word,
    Email,
    Number,
    Uuid,
}

/// Whether a task is for training, or is held out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Split {
    #[default]
    Train,
    Test,
}

/// What can still be read of a file in a format to come.
#[derive(Deserialize)]
struct Header {
    format: Option<u32>,
}

impl Scenario {
    pub fn load(path: &Path) -> Result<Self> {
        Self::parse(&read_text(path)?, path)
    }

    /// Files that it names are looked for beside `path`.
    pub fn parse(text: &str, path: &Path) -> Result<Self> {
        let invalid = |cause: String| Error::usage(format!("{}: {cause}", path.display()));
        if let Ok(Header { format: Some(format) }) = parse_yaml(text)
            && format != FORMAT
        {
            return Err(invalid(format!(
                "has format {format}, but this version of domgym reads format {FORMAT}"
            )));
        }
        if is_flow(text) {
            return Err(invalid("is a flow, which only a scenario's `use` step can take".into()));
        }
        let mut keys: ScenarioKeys = parse_yaml(text).map_err(invalid)?;
        validate_expected(&keys.expected_errors).map_err(invalid)?;
        keys.outcome.iter().try_for_each(Outcome::validate).map_err(|cause| invalid(cause.into()))?;
        let within = keys.within.map_or(EVIDENCE_LIMIT, |time| time.0);
        let verification =
            Verification::new(take(&mut keys.evidence), take(&mut keys.checks), within, keys.decimal);
        let name = keys.name.take().unwrap_or(path.file_stem().unwrap_or_default().to_string_lossy().into());
        let mut scenario = Self {
            path: path.into(),
            name,
            verification: verification.map_err(invalid)?,
            keys,
            ..Self::default()
        };
        let (written, mut flows) = (take(&mut scenario.keys.written_steps), Expansion::default());
        scenario.keys.steps = flows.steps(written, scenario.folder()).map_err(invalid)?;
        match scenario.keys.data.take() {
            Some(Data::Rows(rows)) => scenario.data = DataSet::of_maps(rows).map_err(invalid)?,
            Some(Data::File { file, encoding }) => {
                let file = scenario.folder().join(file);
                scenario.data = DataSet::read(&file, encoding.as_deref(), &scenario.all_names())?;
                scenario.data_file = Some(file);
            }
            None => {}
        }
        (scenario.columns, scenario.environment) = scenario.resolve_names().map_err(invalid)?;
        if scenario.uses_callbacks() {
            scenario.keys.callback_port.get_or_insert(0);
        }
        scenario.digest =
            hex(&Sha256::digest(format!("{text}{}{}", flows.texts, serde_json::json!(scenario.data.rows))));
        Ok(scenario)
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
    }

    /// How many runs it has: one for each row of its data set, or else one.
    pub fn runs(&self) -> usize {
        self.data.rows.len().max(1)
    }

    /// How long a step may take that has no `timeout` of its own.
    pub fn step_limit(&self) -> Duration {
        self.keys.timeout.map_or(STEP_LIMIT, |time| time.0)
    }

    /// The files that it needs, which may look like scenarios themselves.
    pub(super) fn files(&self) -> Vec<PathBuf> {
        let uploads = self
            .keys
            .steps
            .iter()
            .filter_map(|step| if let StepKind::Upload(it) = &step.kind { Some(it) } else { None });
        uploads
            .flat_map(|it| it.paths().map(|path| it.folder.join(path)))
            .chain(self.data_file.clone())
            .collect()
    }

    pub fn has_act(&self) -> bool {
        self.keys.steps.iter().any(|step| matches!(step.kind, StepKind::Act(_)))
    }

    /// Gives it the values of its parameters, and makes going to its `url` its first step.
    pub fn call_with(&mut self, values: Vec<(String, String)>) {
        let keys = &mut self.keys;
        keys.variables.0.splice(0..0, values.into_iter().map(|(name, value)| (name, literal(&value))));
        keys.parameters.0.clear();
        if let Some(url) = keys.url.take() {
            let kind = StepKind::Do(Instruction::Interact(Interaction::Open(url)));
            keys.steps.insert(0, Step { kind, timeout: None, expected_errors: Vec::new() });
        }
    }

    /// Adds the values that a run begins with, for the data set's `row`, of which there may be none.
    pub(crate) fn set_values(
        &self,
        row: usize,
        app: &Config,
        rng: &mut impl rand::Rng,
        variables: &mut Variables,
    ) -> Result<(), String> {
        let port =
            crate::address::parse(&app.url).and_then(|url| url.port_or_known_default()).unwrap_or_default();
        for (name, value) in
            OF_COPY.into_iter().zip([app.worker, port.into()]).filter(|(name, _)| self.uses(name))
        {
            variables.set_text(name, std::env::var(name).unwrap_or(value.to_string()));
        }
        variables.import(&self.environment);
        self.keys.fresh.iter().for_each(|(name, kind)| variables.set_text(name, kind.draw(rng)));
        let row = self.data.rows.get(row).cloned().unwrap_or_default();
        for name in self.columns.iter().chain(row.iter().map(|(column, _)| column)) {
            cell(&row, name).into_iter().for_each(|value| variables.set_text(name, value));
        }
        if let Some(name) = self.keys.parameters.names().find(|name| cell(&row, name).is_none()) {
            let file = self.path.display();
            return Err(format!("{file} is a skill, and only a caller can give its `{name}`"));
        }
        for (name, text) in self.keys.variables.iter().filter(|(name, _)| cell(&row, name).is_none()) {
            variables.set_text(name, variables.fill(text, Escape::Plain)?);
        }
        Ok(())
    }

    pub(super) fn fresh_names(&self) -> impl Iterator<Item = &str> {
        self.keys.fresh.names()
    }

    /// Whether `text` is just one of its `fresh` values.
    pub(super) fn is_fresh(&self, text: &str) -> bool {
        self.fresh_names().any(|name| text == format!("${{{name}}}"))
    }

    fn uses(&self, name: &str) -> bool {
        let mut commands = self.keys.setup.iter().chain(&self.keys.cleanup);
        self.all_names().contains(&name)
            || commands.any(|it| it.replace("${", "$").contains(&format!("${name}")))
    }

    fn uses_callbacks(&self) -> bool {
        let in_command = self.keys.setup.iter().chain(&self.keys.cleanup).any(|it| it.contains("callback"));
        in_command || self.verification.has_callbacks() || self.all_names().contains(&"callback")
    }

    fn all_names(&self) -> Vec<&str> {
        let texts = self.keys.variables.values().chain(&self.keys.url).flat_map(placeholders);
        let steps = self.keys.steps.iter().flat_map(|step| step.kind.names());
        texts.chain(steps).chain(self.task_names()).chain(self.verification.names()).map(root).collect()
    }

    pub(super) fn task_names(&self) -> impl Iterator<Item = &str> {
        self.keys.goal.iter().flat_map(placeholders).chain(self.keys.outcome.iter().flat_map(Outcome::names))
    }
}

impl Fresh {
    pub fn draw(self, rng: &mut impl rand::Rng) -> String {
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

impl<'de> Deserialize<'de> for Data {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Reader;
        impl<'de> de::Visitor<'de> for Reader {
            type Value = Data;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a file's name, or a list of rows")
            }

            fn visit_str<E>(self, file: &str) -> Result<Data, E> {
                Ok(Data::File { file: file.into(), encoding: None })
            }

            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Data, A::Error> {
                let row = Named::<Option<String>>::deserialize(MapAccessDeserializer::new(map))?;
                let value = |key: &str| row.0.iter().find(|(name, _)| name == key)?.1.clone();
                // Any other map is the only row.
                let file =
                    value("file").filter(|_| row.names().all(|name| matches!(name, "file" | "encoding")));
                Ok(match file {
                    Some(file) => Data::File { file: file.into(), encoding: value("encoding") },
                    None => Data::Rows(vec![row]),
                })
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, rows: A) -> Result<Data, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(rows)).map(Data::Rows)
            }
        }
        deserializer.deserialize_any(Reader)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parse(text: &str) -> Result<Scenario, String> {
        Scenario::parse(text, "a.yaml".as_ref()).map_err(|error| error.message)
    }

    #[test]
    fn evidence_is_ordered_by_what_it_binds() {
        let text = "steps: [{click: Pay}]\nchecks: [{equal: [stored, 1]}]\nevidence:\n  \
                    stored: {db: 'sqlite:a.db', sql: 'select 1 where id = :order'}\n  order: {api: POST /orders, path: $.id}";
        let scenario = parse(text).unwrap();
        assert_eq!(
            scenario.verification.evidence().map(|(name, _)| name).collect::<Vec<_>>(),
            ["order", "stored"]
        );
    }

    #[test]
    fn values_come_through_as_written_and_one_stands_for_a_list() {
        let short = "x-field: &field {into: Version}\ntags: 1.10\ndata: {code: 0.50, on: True}\n\
                     steps:\n- click: 1.10\n- type: {<<: *field, text: +49}\n  expected_errors: 500\n\
                     evidence: {s: {log: a}}\nchecks: {sequence: {of: s, allowed: {new: 1.0}}}";
        let long = "tags: ['1.10']\ndata: [{code: '0.50', on: 'True'}]\n\
                    steps:\n- click: {name: '1.10'}\n- {type: {into: Version, text: '+49'}, expected_errors: ['500']}\n\
                    evidence: {s: {log: a}}\nchecks: [{sequence: {of: s, allowed: {new: ['1.0']}}}]";
        let [short, long] =
            [short, long].map(|text| Scenario { digest: String::new(), ..parse(text).unwrap() });
        assert_eq!(short, long);
        assert_eq!(parse("steps: {see: A}").unwrap().keys.steps.len(), 1);
    }

    #[test]
    fn mistakes_name_their_place_and_cause() {
        let checked = |evidence: &str| format!("checks: [{{equal: [a, 1]}}]\nevidence:\n  a: {evidence}");
        let files = [
            "steps:\n- click: A\n- clik: B".into(),
            "steps:\n- click: A\n- {click: B, see: C}".into(),
            "steps:\n- click: A\n- Save".into(),
            "steps:\n- click: #save".into(),
            "steps:\n- click: ' '".into(),
            "steps:\n- press: Return".into(),
            "steps:\n- {see: A, timeout: soon}".into(),
            "steps:\n- type: {into: A, text: ${a}}".into(),
            "variables: {coupon: A}\nsteps:\n- see: ${cupon}".into(),
            "steps:\n- see: ${a}\n- capture: {a: p}".into(),
            "data: [{a: 1}, {b: 2}]\nsteps:\n- see: ${a}".into(),
            "steps: [{capture: {a: p}}]\nchecks: [{equal: [a, paid]}]".into(),
            "steps: [{capture: {a: p}}]\nchecks:\n- equal: [a, 1]\n- equal: [a]".into(),
            "steps: [{capture: {a: p}}, {capture: {a: b}}]".into(),
            "steps: [{see: A}]\nevidence: {a: {log: a.log}}".into(),
            "format: 2\nflow: []".into(),
            "steps: [{see: A, expected_errors: '('}]".into(),
            "name: A".into(),
            checked("{db: 'sqlite:a', sql: delete from t}"),
            checked("{db: 'sqlite:a', sql: 'select :a'}"),
            checked("{log: '${b}'}\n  b: {api: /a}"),
            checked("{api: /a, sql: select 1}"),
            checked("{api: /a, path: '$['}"),
            checked("{log: a, pattern: '('}"),
        ];
        insta::assert_snapshot!(
            files.map(|text: String| format!("{text}\n=> {}", parse(&text).unwrap_err())).join("\n\n")
        );
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn any_text_gives_a_scenario_or_a_message(text in r"(steps|click|checks|equal|evidence|api|data|\$\{a|[-:,{}\[\]/ \n]){0,24}") {
            prop_assert!(parse(&text).err().is_none_or(|message| message.len() > "a.yaml: ".len()));
        }
    }
}
