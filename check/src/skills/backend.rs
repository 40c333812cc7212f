//! The skills that read past the page. A caller can name only the files and databases in the configuration.

use std::collections::BTreeMap;
use std::time::Duration;

use domgym_env::template::literal;
use domgym_env::text::{quote, shorten};
use domgym_env::{MASK, names_secret};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::context::{Browser, SkillContext, VALUE_LENGTH};
use super::reply::{Code, Failure, Gathered, Result, Rows, Window, parse};
use crate::address::absolute;
use crate::assertions::{Field, Scalar, Source, Variable, is_name};
use crate::evidence::{RawEvidence, Request, SourceKind, Spec, Verification, transcript};
use crate::scenario::{DataSet, Row, cell};
use crate::table::column_name;
use crate::yaml::Named;

/// How long evidence that is not there yet is polled for.
const EVIDENCE_LIMIT: Duration = Duration::from_secs(2);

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
pub struct Posted {
    status: u16,
    body: String,
}

impl SkillContext {
    pub async fn api_get(&mut self, ApiGet { url, path, page }: ApiGet) -> Result<Gathered> {
        self.gather("api", json!({"get": url, "path": path}), BTreeMap::new(), page).await
    }

    pub async fn api_post(&mut self, ApiPost { url, body, mut headers }: ApiPost) -> Result<Posted> {
        let session = self.browser.running()?.env.session_mut();
        let url = absolute(session, &url).ok().filter(|url| session.scope().may_request(url));
        let url = url.ok_or(Failure::refused("the address is out of scope, or on the `avoid` list"))?;
        if session.config().read_only {
            return Err(Failure::refused("`read_only` is set"));
        }
        if !headers.keys().any(|name| name.eq_ignore_ascii_case("content-type")) {
            headers.insert("Content-Type".into(), "application/json".into());
        }
        let request = Request { url, headers: headers.into_iter().collect(), body: Some(body.to_string()) };
        let call = request.send(session).await.map_err(|cause| Failure::new(Code::Unavailable, cause))?;
        let (status, answer) = (call.status, call.response.clone().unwrap_or_default());
        let body = shorten(&session.secrets().masked_document(&answer), VALUE_LENGTH);
        let fields = [("body", Scalar::text(answer)), ("status", Scalar::number(status))];
        let fields = Ok(fields.map(|(name, value)| Field { name: name.into(), values: vec![value] }).into());
        let found = RawEvidence::of_text(Source::Api, format!("POST {}", call.url), transcript(&call, true));
        self.keep("api", &RawEvidence { fields, ..found }, None)?;
        self.call.failure = (status >= 400).then(|| Failure::not_done(format!("the app answered {status}")));
        Ok(Posted { status, body })
    }

    pub async fn query_data(&mut self, query: QueryData) -> Result<Rows> {
        let QueryData { source, r#where: filters, page } = query;
        let wanted: Vec<_> = filters.keys().map(String::as_str).collect();
        let set = DataSet::read(self.source(SourceKind::Data, &source)?.as_ref(), None, &wanted)?;
        let columns: Vec<_> = set.rows.iter().take(1).flatten().map(|(column, _)| column.clone()).collect();
        if let Some(unknown) =
            wanted.iter().find(|it| !columns.contains(&column_name(it)) || names_secret(it))
        {
            let (unknown, columns) = (quote(unknown), columns.join(", "));
            return Err(Failure::invalid(format!("{unknown} is no column to search; they are {columns}")));
        }
        let fits = |row: &&Row| filters.iter().all(|(name, value)| cell(row, name) == Some(value));
        let shown = |row, name: &str| {
            if names_secret(name) { MASK.into() } else { cell(row, name).cloned().unwrap_or_default() }
        };
        let rows =
            set.rows.iter().filter(fits).map(|row| columns.iter().map(|name| shown(row, name)).collect());
        Ok(Rows::new(columns.clone(), rows, page))
    }

    pub async fn query_database(&mut self, query: QueryDatabase) -> Result<Gathered> {
        let QueryDatabase { source, sql, parameters, page } = query;
        self.gather(&source, json!({"db": source, "sql": sql}), parameters, page).await
    }

    pub async fn read_log(&mut self, ReadLog { source, pattern, trace, page }: ReadLog) -> Result<Gathered> {
        let keys = json!({"log": source, "pattern": pattern, "trace": trace});
        self.gather(&source, keys, BTreeMap::new(), page).await
    }

    /// Evidence as a scenario writes it, but with the name of a source for its `db` or `log`.
    pub fn spec(&self, mut keys: Value) -> Result<Spec> {
        for kind in [SourceKind::Db, SourceKind::Log] {
            if let Some(name) = keys.get_mut(kind.to_string()).filter(|name| !name.is_null()) {
                *name = literal(self.source(kind, name.as_str().unwrap_or_default())?).into();
            }
        }
        parse(&keys)
    }

    fn source(&self, kind: SourceKind, name: &str) -> Result<&str> {
        self.sources.get(kind, name).ok_or_else(|| {
            let known = Some(self.sources.names().join(", ")).filter(|names| !names.is_empty());
            Failure::refused(format!("{} is no `{kind}` among the configuration's `sources`", quote(name)))
                .with_hint(format!("they are: {}", known.as_deref().unwrap_or("none")))
        })
    }

    async fn gather(
        &mut self,
        name: &str,
        keys: Value,
        parameters: BTreeMap<String, Value>,
        window: Window,
    ) -> Result<Gathered> {
        let spec = self.spec(keys)?;
        let Browser { env, context, variables, .. } = self.browser.opened()?;
        let mut variables = variables.clone();
        for (name, value) in parameters {
            if !is_name(&name) || variables.get(&name).is_some() {
                return Err(Failure::invalid(format!("{} cannot name a parameter", quote(&name))));
            }
            variables.set(&name, Variable::given(Scalar::of_json(&value.to_string())));
        }
        if let Some(unknown) = spec.names().into_iter().find(|name| variables.get(name).is_none()) {
            return Err(Failure::invalid(format!("{} is neither evidence nor a parameter", quote(unknown))));
        }
        let verification =
            Verification::new(Named(vec![("it".into(), spec)]), Vec::new(), EVIDENCE_LIMIT, None);
        for (_, found) in
            verification.map_err(Failure::invalid)?.poll(env, context, &mut variables, true).await?
        {
            self.keep(name, &found, None)?;
        }
        self.last_kept(window)
    }
}
