//! Where the user says that a piece of evidence is, and fetching it from there.

use domgym_env::Session;
use domgym_env::network::{Call, RequestPattern};
use domgym_env::text::quote;
use rust_decimal::Decimal;
use serde::Deserialize;
use serde_json::json;

use super::extract::{Extraction, Pick};
use super::sql::{Dialect, Query};
use super::{EvidenceContext, Fields, MOST_VALUES, RawEvidence, Request, database, log};
use crate::address::absolute;
use crate::assertions::{DecimalMark, Escape, Field, Scalar, Source, Variables, placeholders, with_stand_in};
use crate::text::joined;
use crate::yaml::Named;

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "SpecKeys")]
pub struct Spec {
    origin: Origin,
    /// A pattern of requests, an address, or a file. It may hold `${name}`.
    location: String,
    extraction: Extraction,
}

#[derive(Debug, Clone, PartialEq)]
enum Origin {
    /// A request of the page's.
    Api(Part),
    /// A request of our own, with these headers.
    Get(Named<String>, Part),
    Callback,
    Log {
        by_trace: bool,
    },
    Database {
        sql: String,
        bound: Vec<String>,
    },
}

/// What is read of a call.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Part {
    #[default]
    Response,
    Request,
    Status,
    Location,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SpecKeys {
    api: Option<String>,
    get: Option<String>,
    callback: Option<String>,
    log: Option<String>,
    db: Option<String>,
    sql: Option<String>,
    of: Option<Part>,
    headers: Option<Named<String>>,
    trace: Option<bool>,
    r#where: Named<String>,
    path: Option<String>,
    pattern: Option<String>,
    pick: Option<Pick>,
    scale: Option<String>,
    decimal: Option<DecimalMark>,
}

impl TryFrom<SpecKeys> for Spec {
    type Error = String;

    fn try_from(mut keys: SpecKeys) -> Result<Self, String> {
        let given = [&keys.api, &keys.get, &keys.callback, &keys.log, &keys.db];
        let [location] = given.into_iter().flatten().collect::<Vec<_>>()[..] else {
            return Err("evidence must have exactly one of api, get, callback, log and db".into());
        };
        let mut part = || keys.of.take().unwrap_or_default();
        let origin = match given {
            [Some(_), ..] => Origin::Api(part()),
            [_, Some(_), ..] => Origin::Get(keys.headers.take().unwrap_or_default(), part()),
            [_, _, Some(_), ..] => Origin::Callback,
            [.., Some(_), _] => Origin::Log { by_trace: keys.trace.take().unwrap_or(true) },
            _ if !keys.r#where.0.is_empty() => return Err("with `db`, conditions belong in the query".into()),
            _ => {
                let sql = keys.sql.take().ok_or("`db` needs a query in `sql`")?;
                let is_variable = location.starts_with("${");
                let dialect = if is_variable { Dialect::Postgres } else { database::dialect_of(location)? };
                Origin::Database { bound: Query::parse(&sql, dialect)?.names, sql }
            }
        };
        if matches!(origin, Origin::Api(_) | Origin::Callback) {
            with_stand_in(location, "x").parse::<RequestPattern>()?;
        }
        let unused = [keys.sql.map(|_| "sql"), keys.of.map(|_| "of"), keys.headers.map(|_| "headers")];
        if let Some(key) = unused.into_iter().flatten().next().or(keys.trace.map(|_| "trace")) {
            return Err(format!("`{key}` means nothing to this source"));
        }
        let scale = keys.scale.map(|scale| scale.parse().ok().filter(|it: &Decimal| !it.is_zero()));
        let scale = scale.map(|scale| scale.ok_or("`scale` must be a number such as 0.01")).transpose()?;
        let extraction = Extraction::new(keys.path, keys.pattern, keys.r#where)?;
        let extraction = Extraction { pick: keys.pick, scale, decimal: keys.decimal, ..extraction };
        Ok(Self { origin, location: location.clone(), extraction })
    }
}

impl Spec {
    /// The names whose values it needs.
    pub fn names(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.extraction.names().chain(placeholders(&self.location)).collect();
        match &self.origin {
            Origin::Get(headers, _) => names.extend(headers.values().flat_map(placeholders)),
            Origin::Database { bound, .. } => names.extend(bound.iter().map(String::as_str)),
            _ => {}
        }
        names
    }

    /// The file or database that it opens. No value from the app may choose that.
    pub fn opens(&self) -> Option<&str> {
        matches!(self.origin, Origin::Log { .. } | Origin::Database { .. }).then_some(&self.location)
    }

    /// The requests that must be kept for it.
    pub fn watched(&self) -> Option<RequestPattern> {
        with_stand_in(&self.location, "*").parse().ok().filter(|_| matches!(self.origin, Origin::Api(_)))
    }

    pub fn is_callback(&self) -> bool {
        self.origin == Origin::Callback
    }

    pub fn log_file(&self, variables: &Variables) -> Option<String> {
        let Origin::Log { .. } = self.origin else { return None };
        variables.fill(&self.location, Escape::Plain).ok()
    }

    /// Asks the source once. `decimal` is the mark to go by if it has none of its own.
    pub async fn fetch(
        &self,
        session: &mut Session,
        context: &EvidenceContext,
        variables: &Variables,
        decimal: Option<DecimalMark>,
    ) -> RawEvidence {
        let (source, escape) = match self.origin {
            // What the page sends is no more credible than what it shows.
            Origin::Api(Part::Request) | Origin::Get(_, Part::Request) => (Source::Page, Escape::Address),
            Origin::Api(_) | Origin::Get(..) => (Source::Api, Escape::Address),
            Origin::Callback => (Source::Callback, Escape::Address),
            Origin::Log { .. } => (Source::Log, Escape::Plain),
            Origin::Database { .. } => (Source::Database, Escape::AddressOrPath),
        };
        let decimal = self.extraction.decimal.or(decimal);
        let found = RawEvidence { decimal, ..RawEvidence::new(source, database::shown(&self.location)) };
        let extraction = Extraction { decimal, ..self.extraction.clone() };
        let mut fetch = Fetch { found, extraction, variables, context };
        let fields = match variables.fill(&self.location, escape) {
            Ok(location) => fetch.read(&self.origin, &location, session).await,
            Err(problem) => Err(problem),
        };
        RawEvidence { fields, ..fetch.found }
    }
}

/// One fetch under way. It fills in `found` as it goes, so that a failure keeps what was asked and answered.
struct Fetch<'a> {
    found: RawEvidence,
    extraction: Extraction,
    variables: &'a Variables,
    context: &'a EvidenceContext,
}

impl Fetch<'_> {
    async fn read(&mut self, origin: &Origin, location: &str, session: &mut Session) -> Fields {
        let context = self.context;
        match origin {
            Origin::Api(part) => self.among(&context.calls, location, *part, "the page made no such request"),
            Origin::Callback => {
                self.among(&context.callbacks(), location, Part::Request, "no such callback came")
            }
            Origin::Get(headers, part) => {
                let url = absolute(session, location);
                let url = url.map_err(|error| format!("{} is no address: {error}", quote(location)))?;
                if context.is_confined && !session.scope().may_request(&url) {
                    return Err("the address is out of scope, or on the `avoid` list".into());
                }
                url.password().into_iter().for_each(|password| session.secrets().add(password));
                self.found.query = format!("GET {url}");
                let mut request = Request { url, headers: headers.0.clone(), body: None };
                for (_, value) in &mut request.headers {
                    *value = self.variables.fill(value, Escape::Plain)?;
                }
                self.in_calls(&[&request.send(session).await?], *part, "its answer does not fit `where`")
            }
            Origin::Log { by_trace } => {
                let path = context.folder.join(location);
                let since = context.logs.get(&path).copied().filter(|_| !by_trace).unwrap_or_default();
                self.in_log(&log::read(&path, since)?, by_trace.then_some(context.trace.as_str()))
            }
            Origin::Database { sql, .. } => {
                database::passwords(location).iter().for_each(|password| session.secrets().add(password));
                self.found.query = format!("{}\n{}", database::shown(location), sql.trim());
                let (query, mut values) = (Query::parse(sql, database::dialect_of(location)?)?, Vec::new());
                for name in &query.names {
                    let value = self.variables.one(name)?;
                    self.found.query += &format!("\n:{name} = {}", value.text);
                    values.push(value.clone());
                }
                let fields = database::read(location, &context.folder, &query, values).await?;
                self.found.raw = rows_of(&fields);
                self.extraction.of_fields(fields, self.variables, "the query found no row")
            }
        }
    }

    fn among(&mut self, calls: &[Call], request: &str, part: Part, nothing: &str) -> Fields {
        let request: RequestPattern = request.parse()?;
        self.found.query = request.to_string();
        let calls: Vec<_> = calls.iter().filter(|call| request.matches(&call.method, &call.url)).collect();
        self.in_calls(&calls, part, nothing)
    }

    fn in_calls(&mut self, calls: &[&Call], part: Part, nothing: &str) -> Fields {
        let is_callback = self.found.source == Source::Callback;
        let (mut values, mut refusal) = (Vec::new(), None);
        for call in calls {
            let query = call.url.split_once('?').map_or("", |(_, query)| query);
            let request = if call.request.is_empty() { query } else { &call.request };
            let response = call.response.as_deref().unwrap_or_default();
            let document = if part == Part::Request { request } else { response };
            if !self.extraction.passes_filters(document, self.variables)? {
                continue;
            }
            self.found.raw += &transcript(call, !is_callback);
            refusal = None;
            match part {
                Part::Status => values.push(Scalar::number(call.status)),
                Part::Location => values.extend(call.location.as_ref().map(Scalar::text)),
                Part::Request => values.push(Scalar::text(request)),
                Part::Response if call.status >= 400 => {
                    refusal = Some(format!("the app answered {}", call.status))
                }
                Part::Response if call.response.is_none() => {
                    refusal = Some("its answer has no body of text".into())
                }
                Part::Response => values.push(Scalar::text(response)),
            }
        }
        // A refusal must not be counted as nothing, nor an earlier answer be taken for the latest.
        match refusal {
            Some(refusal) => Err(refusal),
            None => self.extraction.of_fields(Field::only(values), self.variables, nothing),
        }
    }

    fn in_log(&mut self, text: &str, trace: Option<&str>) -> Fields {
        let mut lines = Vec::new();
        for line in text.lines().filter(|line| !line.is_empty() && line.contains(trace.unwrap_or_default())) {
            lines.extend(self.extraction.passes_filters(line, self.variables)?.then_some(line));
        }
        self.found.raw = lines[lines.len().saturating_sub(MOST_VALUES)..].join("\n");
        self.found.query +=
            &trace.map_or(", since the run began".into(), |trace| format!(", lines with {trace}"));
        // If the app does not log the id, a count of 0 would prove nothing.
        if trace.is_some_and(|trace| !text.contains(trace)) {
            return Err("no line of the log holds this run's trace id".into());
        }
        self.extraction.of_documents(&lines, self.variables, "the log has no such line")
    }
}

/// A call as it is stored.
pub fn transcript(call: &Call, with_answer: bool) -> String {
    let Call { method, url, request, status, location, response, time, .. } = call;
    let mut lines =
        vec![format!("{method} {url} at {}", humantime::format_rfc3339_millis(*time)), request.clone()];
    if with_answer {
        let redirect = location.as_ref().map(|to| format!(" to {to}")).unwrap_or_default();
        lines.push(format!("HTTP {status}{redirect}"));
        lines.extend(response.clone());
    }
    lines.retain(|line| !line.is_empty());
    lines.join("\n") + "\n\n"
}

/// A line of JSON for each row. Every value is a string there, so that a secret one can be masked by its name.
fn rows_of(fields: &[Field]) -> String {
    let row = |at: usize| {
        let cell = |field: &Field| format!("{}: {}", json!(field.name), json!(field.values[at].text));
        format!("{{{}}}", joined(fields.iter().map(cell), ", "))
    };
    joined((0..fields.first().map_or(0, |field| field.values.len())).map(row), "\n")
}
