//! A scenario's file. Whatever can be known to be wrong is refused before a browser starts.

use std::path::{Path, PathBuf};
use std::time::Duration;

use domgym_env::files::{parse_yaml, read_text};
use domgym_env::text::quote;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::{Deserialize, Deserializer, de};
use sha2::{Digest, Sha256};

use super::data::{DataSet, column_name};
use super::step::{Deed, Step};
use super::variables::{Fresh, take_from_environment};
use crate::assertions::{Check, Mark, Template, is_name};
use crate::duration::Time;
use crate::error::{Error, Result};
use crate::evidence::{Inquiry, Spec, TraceHeader, root};
use crate::yaml::{Named, suggestion};

const FORMAT: u32 = 1;
const STEP_LIMIT: Duration = Duration::from_secs(10);
const EVIDENCE_LIMIT: Duration = Duration::from_secs(5);
const BUILT_IN: [&str; 2] = ["trace", "callback"];

#[derive(Debug, Clone, PartialEq)]
pub struct Scenario {
    pub path: PathBuf,
    pub name: String,
    pub tags: Vec<String>,
    pub about: About,
    /// Changes with the file or its data.
    pub digest: String,
    pub data: DataSet,
    pub data_file: Option<PathBuf>,
    pub(crate) url: Option<Template>,
    pub uses_login: bool,
    pub(crate) variables: Named<Template>,
    pub(crate) fresh: Named<Fresh>,
    /// The names under which it uses columns of the data set, and environment variables.
    pub(crate) columns: Vec<String>,
    pub(crate) environment: Vec<String>,
    pub(crate) setup: Vec<String>,
    pub(crate) cleanup: Vec<String>,
    pub(crate) steps: Vec<Step>,
    pub(crate) expected_errors: Vec<String>,
    pub(crate) limit: Duration,
    pub(crate) inquiry: Inquiry,
    pub(crate) trace_header: TraceHeader,
    /// Set if it listens for callbacks. 0 is any free port.
    pub(crate) callback_port: Option<u16>,
}

/// What makes a scenario a skill.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct About {
    pub description: Option<String>,
    pub use_when: Option<String>,
    pub avoid_when: Option<String>,
    /// Each with what it is for.
    pub parameters: Named<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a scenario, with keys such as `name` and `steps`")]
struct Written {
    format: Option<u32>,
    name: Option<String>,
    description: Option<String>,
    use_when: Option<String>,
    avoid_when: Option<String>,
    parameters: Named<String>,
    tags: Vec<String>,
    url: Option<Template>,
    login: Option<bool>,
    variables: Named<Template>,
    fresh: Named<Fresh>,
    data: Option<Data>,
    setup: Vec<String>,
    cleanup: Vec<String>,
    expected_errors: Vec<String>,
    steps: Vec<Step>,
    timeout: Option<Time>,
    evidence: Named<Spec>,
    checks: Vec<Check>,
    within: Option<Time>,
    decimal: Option<Mark>,
    trace_header: TraceHeader,
    callback_port: Option<u16>,
}

enum Data {
    File(DataFile),
    Rows(Vec<Named<Option<String>>>),
}

struct DataFile {
    file: PathBuf,
    encoding: Option<String>,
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
        let written = parse_yaml::<Written>(text);
        let format =
            written.as_ref().map_or_else(|_| parse_yaml::<Header>(text).ok()?.format, |it| it.format);
        if let Some(format) = format.filter(|format| *format != FORMAT) {
            return Err(invalid(format!(
                "has format {format}, but this version of domgym reads format {FORMAT}"
            )));
        }
        let written = written.map_err(invalid)?;
        super::faults::validate(&written.expected_errors).map_err(invalid)?;
        let within = written.within.map_or(EVIDENCE_LIMIT, |time| time.0);
        let stem = || path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let mut scenario = Self {
            path: path.to_owned(),
            name: written.name.unwrap_or_else(stem),
            tags: written.tags,
            about: About {
                description: written.description,
                use_when: written.use_when,
                avoid_when: written.avoid_when,
                parameters: written.parameters,
            },
            digest: String::new(),
            data: DataSet::default(),
            data_file: None,
            url: written.url,
            uses_login: written.login.unwrap_or(true),
            variables: written.variables,
            fresh: written.fresh,
            columns: Vec::new(),
            environment: Vec::new(),
            setup: written.setup,
            cleanup: written.cleanup,
            expected_errors: written.expected_errors,
            steps: written.steps,
            limit: written.timeout.map_or(STEP_LIMIT, |time| time.0),
            inquiry: Inquiry::new(written.evidence, written.checks, within, written.decimal)
                .map_err(invalid)?,
            trace_header: written.trace_header,
            callback_port: written.callback_port,
        };
        match written.data {
            Some(Data::Rows(rows)) => scenario.data = DataSet::of_maps(rows).map_err(invalid)?,
            Some(Data::File(DataFile { file, encoding })) => {
                let file = scenario.folder().join(file);
                scenario.data = DataSet::read(&file, encoding.as_deref(), &scenario.all_names())?;
                scenario.data_file = Some(file);
            }
            None => {}
        }
        (scenario.columns, scenario.environment) = scenario.resolve_names().map_err(invalid)?;
        let mut commands = scenario.setup.iter().chain(&scenario.cleanup);
        if scenario.inquiry.has_callbacks()
            || scenario.all_names().contains(&"callback")
            || commands.any(|it| it.contains("callback"))
        {
            scenario.callback_port.get_or_insert(0);
        }
        let digest = Sha256::digest(format!("{text}{}", serde_json::json!(scenario.data.rows)));
        scenario.digest = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(scenario)
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
    }

    /// How many runs it has: one for each row of its data set, or else one.
    pub fn runs(&self) -> usize {
        self.data.rows.len().max(1)
    }

    pub fn has_act(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.deed, Deed::Act(_)))
    }

    /// Gives it the values of its parameters, and makes going to its `url` its first step.
    pub fn call_with(&mut self, values: Vec<(String, String)>) {
        self.variables
            .0
            .splice(0..0, values.into_iter().map(|(name, value)| (name, Template::literal(&value))));
        self.about.parameters.0.clear();
        self.steps.splice(
            0..0,
            self.url.take().map(|url| Step {
                deed: Deed::Open(url),
                limit: None,
                expected_errors: Vec::new(),
            }),
        );
    }

    fn all_names(&self) -> Vec<&str> {
        let templates = self.variables.values().chain(&self.url).flat_map(Template::names);
        let steps = self.steps.iter().flat_map(|step| step.deed.names());
        templates.chain(steps).chain(self.inquiry.names()).map(root).collect()
    }

    /// Checks that each name has a value by the time that it is used. Gives those of columns, and those
    /// of environment variables.
    fn resolve_names(&self) -> Result<(Vec<String>, Vec<String>), String> {
        if self.steps.is_empty() && self.inquiry.checks.is_empty() {
            return Err("has no `steps`".into());
        }
        if self.inquiry.checks.is_empty() && self.inquiry.evidence().next().is_some() {
            return Err("has `evidence` but no `checks`, so nothing would be judged".into());
        }
        let mut scope =
            Scope { scenario: self, known: BUILT_IN.into(), columns: Vec::new(), environment: Vec::new() };
        self.inquiry.refuse_places_from(self.about.parameters.names())?;
        self.fresh.names().chain(self.about.parameters.names()).try_for_each(|name| scope.define(name))?;
        for (name, template) in &self.variables.0 {
            scope.need(template.names(), &format!("the variable `{name}`"))?;
            scope.define(name)?;
        }
        scope.need(self.url.iter().flat_map(Template::names), "url")?;
        for (number, step) in (1..).zip(&self.steps) {
            scope.need(step.deed.names(), &format!("step {number}"))?;
            if let Deed::Capture(captures) = &step.deed {
                captures.names().try_for_each(|name| scope.define_evidence(name))?;
                self.inquiry.refuse_places_from(captures.names())?;
            }
        }
        for (name, spec) in self.inquiry.evidence() {
            scope.need(spec.names(), &format!("the evidence `{name}`"))?;
            scope.define_evidence(name)?;
        }
        for (number, check) in (1..).zip(&self.inquiry.checks) {
            if let Some(name) = check.operands().into_iter().map(root).find(|name| !scope.has(name)) {
                let advice = suggestion(name, scope.known.iter().copied());
                let advice = if advice.is_empty() {
                    format!("; for the text, write {{value: {name}}}")
                } else {
                    advice
                };
                return Err(format!("check {number}: `{name}` is no evidence, capture or variable{advice}"));
            }
            scope.need(check.names(), &format!("check {number}"))?;
        }
        Ok((scope.columns, scope.environment))
    }
}

struct Scope<'a> {
    scenario: &'a Scenario,
    known: Vec<&'a str>,
    columns: Vec<String>,
    environment: Vec<String>,
}

impl<'a> Scope<'a> {
    /// The number of the first row that lacks the column, or else 0.
    fn column(&self, name: &str) -> Option<usize> {
        let (rows, name) = (&self.scenario.data.rows, column_name(name));
        let has = |row: &super::data::Row| row.iter().any(|(column, _)| *column == name);
        rows.iter().any(has).then(|| rows.iter().position(|row| !has(row)).map_or(0, |at| at + 1))
    }

    fn has(&self, name: &str) -> bool {
        self.known.contains(&name) || self.column(name).is_some()
    }

    fn define(&mut self, name: &'a str) -> Result<(), String> {
        match (is_name(name), self.known.contains(&name)) {
            (false, _) => Err(format!("{} is no name: use letters, digits and _", quote(name))),
            (_, true) => Err(format!("the name `{name}` is taken; give each value its own")),
            _ => {
                self.known.push(name);
                Ok(())
            }
        }
    }

    /// A check against a column of the same name would compare the evidence with itself.
    fn define_evidence(&mut self, name: &'a str) -> Result<(), String> {
        match self.column(name) {
            Some(_) => Err(format!("the name `{name}` is that of a column; give each value its own")),
            None => self.define(name),
        }
    }

    fn need<'n>(&mut self, names: impl IntoIterator<Item = &'n str>, place: &str) -> Result<(), String> {
        for name in names.into_iter().map(root).filter(|name| !self.known.contains(name)) {
            let columns = self.scenario.data.rows.iter().take(1).flatten().map(|(column, _)| column.as_str());
            match self.column(name) {
                Some(0) => self.columns.push(name.to_owned()),
                Some(row) => return Err(format!("{place}: row {row} of the data set has no `{name}`")),
                None => take_from_environment(
                    name,
                    self.known.iter().copied().chain(columns),
                    &mut self.environment,
                )
                .map_err(|cause| format!("{place}: {cause}"))?,
            }
        }
        Ok(())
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
                Ok(Data::File(DataFile { file: file.into(), encoding: None }))
            }

            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Data, A::Error> {
                let row = Named::<Option<String>>::deserialize(MapAccessDeserializer::new(map))?;
                let value = |key: &str| row.0.iter().find(|(name, _)| name == key)?.1.clone();
                // Any other map is the only row.
                let file =
                    value("file").filter(|_| row.names().all(|name| matches!(name, "file" | "encoding")));
                Ok(match file {
                    Some(file) => Data::File(DataFile { file: file.into(), encoding: value("encoding") }),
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
            scenario.inquiry.evidence().map(|(name, _)| name).collect::<Vec<_>>(),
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
        assert_eq!(parse("steps: {see: A}").unwrap().steps.len(), 1);
    }

    #[test]
    fn mistakes_name_their_place_and_cause() {
        let checked = |evidence: &str| format!("checks: [{{equal: [a, 1]}}]\nevidence:\n  a: {evidence}");
        for (text, message) in [
            (
                "steps:\n- click: A\n- clik: B".into(),
                "line 3: steps[1]: unknown key `clik`; did you mean `click`?",
            ),
            (
                "steps:\n- click: A\n- {click: B, see: C}".into(),
                "line 3: steps[1]: a step must have exactly one of",
            ),
            ("steps:\n- click: #save".into(), "in quotes if it begins with #"),
            (
                "steps:\n- type: {into: A, text: ${a}}".into(),
                "line 2: inside { } or [ ], a value that holds ${…} must stand in quotes",
            ),
            ("variables: {coupon: A}\nsteps:\n- see: ${cupon}".into(), "did you mean `coupon`?"),
            ("steps:\n- see: ${a}\n- capture: {a: p}".into(), "step 1: `a` has no value there"),
            ("data: [{a: 1}, {b: 2}]\nsteps:\n- see: ${a}".into(), "row 2 of the data set has no `a`"),
            ("steps: [{capture: {a: p}}]\nchecks: [{equal: [a, paid]}]".into(), "write {value: paid}"),
            ("steps: [{capture: {a: p}}, {capture: {a: b}}]".into(), "the name `a` is taken"),
            ("steps: [{see: A}]\nevidence: {a: {log: a.log}}".into(), "has `evidence` but no `checks`"),
            ("format: 2\nflow: []".into(), "has format 2"),
            ("steps: [{see: A, expected_errors: '('}]".into(), "in `expected_errors`, \"(\" is wrong"),
            ("name: A".into(), "has no `steps`"),
            (checked("{db: 'sqlite:a', sql: delete from t}"), "line 3: evidence.a: DELETE is refused"),
            (checked("{db: 'sqlite:a', sql: 'select :a'}"), "in a circle"),
            (checked("{log: '${b}'}\n  b: {api: /a}"), "only a variable may choose that"),
            (checked("{api: /a, sql: select 1}"), "`sql` means nothing to this source"),
            (checked("{api: /a, path: '$['}"), "is not a JSON path"),
            (checked("{log: a, pattern: '('}"), "is not a regular expression"),
        ] {
            let error = parse(&text).unwrap_err();
            assert!(error.contains(message), "{error}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn any_text_gives_a_scenario_or_a_message(text in r"(steps|click|checks|equal|evidence|api|data|\$\{a|[-:,{}\[\]/ \n]){0,24}") {
            prop_assert!(parse(&text).err().is_none_or(|message| message.len() > "a.yaml: ".len()));
        }
    }
}
