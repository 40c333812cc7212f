//! The skills that read past the page. A caller can name only the files and databases in the configuration.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use domgym_env::text::{quote, shorten};
use domgym_env::{Env, MASK, names_secret};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::bench::{Bench, Session};
use super::catalog::parse;
use super::page::{Rows, shortened};
use super::reply::{Code, Failure, Paged, Window};
use crate::assertions::{Datum, Fact, Field, Source, Template, is_name};
use crate::error::{Error, Result};
use crate::evidence::{Found, Inquiry, Request, Scene, Spec, transcript};
use crate::llm::from_environment;
use crate::scenario::{DataSet, column_name};
use crate::yaml::Named;

const VALUE_LENGTH: usize = 4000;
/// Of all the values on one page of a result, roughly.
const PAGE_LENGTH: usize = 40_000;

/// The configuration's `sources`.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(transparent)]
pub struct Sources(Named<Written>);

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    db: Option<Template>,
    log: Option<Template>,
    data: Option<Template>,
}

/// By kind and name: an address, or a path.
pub struct Known(BTreeMap<(&'static str, String), String>, Vec<String>);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ApiGet {
    /// Relative to the start page. `${e3}` stands for the value of that evidence.
    url: String,
    /// A JSONPath such as $.total, for the values to keep.
    path: Option<String>,
    #[serde(default)]
    page: Window,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ApiPost {
    /// Relative to the start page.
    url: String,
    /// Sent as JSON.
    #[schemars(with = "BTreeMap<String, Value>")]
    body: Value,
    /// Such as the app's CSRF header.
    #[serde(default)]
    headers: BTreeMap<String, String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct QueryData {
    source: String,
    /// Only rows with these values in these columns.
    #[serde(default)]
    r#where: BTreeMap<String, String>,
    #[serde(default)]
    page: Window,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct QueryDatabase {
    source: String,
    /// One SELECT. `:e3` binds the value of that evidence, and `:name` one of `parameters`.
    sql: String,
    #[serde(default)]
    parameters: BTreeMap<String, Value>,
    #[serde(default)]
    page: Window,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadLog {
    source: String,
    /// A regular expression. Its first group is the value; without one, each line is.
    pattern: Option<String>,
    /// False takes every line since the browser started, and not only those with its trace id.
    trace: Option<bool>,
    #[serde(default)]
    page: Window,
}

#[derive(Serialize, JsonSchema)]
pub struct Gathered {
    /// Later calls name its first field by this, and another as `e3.field`.
    id: String,
    /// Each with a value for each field.
    rows: Paged<BTreeMap<String, String>>,
}

#[derive(Serialize, JsonSchema)]
pub struct Posted {
    status: u16,
    body: String,
}

impl Sources {
    pub fn read(&self, folder: &Path) -> Result<Known> {
        let mut known = Known(BTreeMap::new(), Vec::new());
        for (name, Written { db, log, data }) in &self.0.0 {
            let invalid = |cause: String| Error::usage(format!("sources.{name}: {cause}"));
            let given: Vec<_> = [("db", db), ("log", log), ("data", data)]
                .into_iter()
                .filter_map(|(kind, it)| Some((kind, it.as_ref()?)))
                .collect();
            let [(kind, written)] = given[..] else {
                return Err(invalid("it must have exactly one of db, log and data".into()));
            };
            let place = from_environment(written).map_err(invalid)?;
            known.1.extend(written.names().filter_map(|variable| std::env::var(variable).ok()));
            known.0.insert(
                (kind, name.clone()),
                if kind == "data" { folder.join(place).display().to_string() } else { place },
            );
        }
        Ok(known)
    }
}

impl Known {
    pub fn names(&self) -> Vec<String> {
        self.0.keys().map(|(kind, name)| format!("{name} ({kind})")).collect()
    }

    /// Tells a new session of their secrets, and of how far the logs have been written.
    pub fn introduce(&self, env: &Env, scene: &mut Scene) {
        self.1.iter().for_each(|secret| env.session().secrets().add(secret));
        self.0
            .iter()
            .filter(|((kind, _), _)| *kind == "log")
            .for_each(|(_, file)| scene.mark_log(scene.folder.join(file)));
    }

    fn get(&self, kind: &'static str, name: &str) -> Result<&str, Failure> {
        self.0.get(&(kind, name.to_owned())).map(String::as_str).ok_or_else(|| {
            let known =
                Some(self.names().join(", ")).filter(|names| !names.is_empty()).unwrap_or("none".into());
            Failure::new(
                Code::Refused,
                format!("{} is no `{kind}` among the configuration's `sources`", quote(name)),
            )
            .with_hint(format!("they are: {known}"))
        })
    }

    /// Evidence as a scenario writes it, but with the name of a source for its `db` or `log`.
    pub fn spec(&self, mut written: Value) -> Result<Spec, Failure> {
        for kind in ["db", "log"] {
            if let Some(name) = written.get_mut(kind).filter(|name| !name.is_null()) {
                *name = Template::literal(self.get(kind, name.as_str().unwrap_or_default())?).source().into();
            }
        }
        parse(&written)
    }
}

impl Bench {
    pub(super) async fn api_get(&mut self, ApiGet { url, path, page }: ApiGet) -> Result<Gathered, Failure> {
        self.gather("api", json!({"get": url, "path": path}), BTreeMap::new(), page).await
    }

    pub(super) async fn api_post(
        &mut self,
        ApiPost { url, body, mut headers }: ApiPost,
    ) -> Result<Posted, Failure> {
        let env = &mut self.with_page()?.env;
        let url = Url::parse(&env.config().url)
            .and_then(|start| start.join(&url))
            .ok()
            .filter(|url| env.session().scope().may_request(url));
        let url =
            url.ok_or(Failure::new(Code::Refused, "the address is out of scope, or on the `avoid` list"))?;
        if env.config().read_only {
            return Err(Failure::new(Code::Refused, "`read_only` is set"));
        }
        if !headers.keys().any(|name| name.eq_ignore_ascii_case("content-type")) {
            headers.insert("Content-Type".into(), "application/json".into());
        }
        let request = Request { url, headers: headers.into_iter().collect(), body: Some(body.to_string()) };
        let call = request.send(env).await.map_err(|cause| Failure::new(Code::Unavailable, cause))?;
        let answer = call.response.clone().unwrap_or_default();
        let body = shorten(&env.session().secrets().masked_document(&answer), VALUE_LENGTH);
        let fields = [("body", Datum::text(answer)), ("status", Datum::number(call.status))];
        let fields = Ok(fields.map(|(name, value)| Field { name: name.into(), values: vec![value] }).into());
        self.keep(
            "api",
            &Found {
                raw: transcript(&call, true),
                fields,
                ..Found::new(Source::Api, format!("POST {}", call.url))
            },
            None,
        )?;
        self.verdict = (call.status >= 400)
            .then(|| Failure::new(Code::NotDone, format!("the app answered {}", call.status)));
        Ok(Posted { status: call.status, body })
    }

    pub(super) async fn query_data(&mut self, query: QueryData) -> Result<Rows, Failure> {
        let wanted: Vec<_> = query.r#where.keys().map(String::as_str).collect();
        let set = DataSet::read(self.sources.get("data", &query.source)?.as_ref(), None, &wanted)?;
        let columns: Vec<_> = set.rows.iter().take(1).flatten().map(|(column, _)| column.clone()).collect();
        if let Some(unknown) =
            wanted.iter().find(|name| !columns.contains(&column_name(name)) || names_secret(name))
        {
            return Err(Failure::invalid(format!(
                "{} is no column to search; they are {}",
                quote(unknown),
                columns.join(", ")
            )));
        }
        let fits = |row: &&Vec<(String, String)>| {
            query.r#where.iter().all(|(name, value)| row.contains(&(column_name(name), value.clone())))
        };
        let shown = |row: &Vec<(String, String)>| {
            let cell =
                |column: &String| row.iter().find(|(name, _)| name == column).map(|(_, value)| value.clone());
            let cells = columns.iter().map(|column| {
                if names_secret(column) { MASK.into() } else { cell(column).unwrap_or_default() }
            });
            shortened(&cells.collect::<Vec<_>>())
        };
        Ok(Rows { rows: query.page.of(set.rows.iter().filter(fits).map(shown)), columns })
    }

    pub(super) async fn query_database(&mut self, query: QueryDatabase) -> Result<Gathered, Failure> {
        self.gather(
            &query.source,
            json!({"db": query.source, "sql": query.sql}),
            query.parameters,
            query.page,
        )
        .await
    }

    pub(super) async fn read_log(
        &mut self,
        ReadLog { source, pattern, trace, page }: ReadLog,
    ) -> Result<Gathered, Failure> {
        self.gather(
            &source,
            json!({"log": source, "pattern": pattern, "trace": trace}),
            BTreeMap::new(),
            page,
        )
        .await
    }

    /// The piece that this call stored last, as it is stored: without its secrets.
    pub(super) fn gathered(&mut self, window: Window) -> Result<Gathered, Failure> {
        let id = self.cited.last().cloned().unwrap_or_default();
        let piece =
            self.opened()?.store.get(&id).ok_or(Failure::new(Code::Unavailable, "nothing was stored"))?;
        if let Some(problem) = &piece.problem {
            return Err(Failure::new(Code::NotDone, problem));
        }
        let count = piece.fields.values().map(Vec::len).max().unwrap_or_default();
        let length = (PAGE_LENGTH / (count.min(50) * piece.fields.len()).max(1)).clamp(100, VALUE_LENGTH);
        let row = |at| {
            piece
                .fields
                .iter()
                .filter_map(|(name, all): (_, &Vec<String>)| {
                    Some((name.clone(), shorten(all.get::<usize>(at)?, length)))
                })
                .collect()
        };
        Ok(Gathered { rows: window.of((0..count).map(row)), id })
    }

    async fn gather(
        &mut self,
        name: &str,
        written: Value,
        values: BTreeMap<String, Value>,
        window: Window,
    ) -> Result<Gathered, Failure> {
        let spec = self.sources.spec(written)?;
        let Session { env, scene, facts, .. } = self.opened()?;
        let mut facts = facts.clone();
        for (name, value) in values {
            if !is_name(&name) || facts.get(&name).is_some() {
                return Err(Failure::invalid(format!("{} cannot name a parameter", quote(&name))));
            }
            facts.set(
                &name,
                Fact::given(value.as_str().map_or(Datum::of_json(&value.to_string()), Datum::text)),
            );
        }
        if let Some(unknown) = spec.names().into_iter().find(|name| facts.get(name).is_none()) {
            return Err(Failure::invalid(format!("{} is neither evidence nor a parameter", quote(unknown))));
        }
        let inquiry =
            Inquiry::new(Named(vec![("it".into(), spec)]), Vec::new(), Duration::from_secs(2), None)
                .map_err(Failure::invalid)?;
        for found in inquiry.poll(env, scene, &mut facts, true).await? {
            self.keep(name, &found, None)?;
        }
        self.gathered(window)
    }
}
