//! Where the user says that a piece of evidence is, and the looking there.

use std::path::PathBuf;

use domgym_env::Env;
use domgym_env::network::{Call, RequestPattern};
use domgym_env::text::quote;
use serde::Deserialize;
use url::Url;

use super::extract::{Extraction, Pick};
use super::sql::{Dialect, Query};
use super::{Found, MOST_VALUES, Request, Scene, database, log};
use crate::assertions::{Datum, Escape, Facts, Field, Mark, Source, Template};
use crate::yaml::{Named, Spelled};

#[derive(Debug, Clone, PartialEq)]
pub struct Spec {
    place: Place,
    extraction: Extraction,
}

#[derive(Debug, Clone, PartialEq)]
enum Place {
    /// A request of the page's.
    Api(Template, Part),
    Get(Template, Named<Template>, Part),
    Callback(Template),
    /// With whether only the lines that hold the trace id count.
    Log(Template, bool),
    /// With the query as written, and the names that it binds.
    Database(Template, String, Vec<String>),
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
pub struct Written {
    api: Option<Template>,
    get: Option<Template>,
    callback: Option<Template>,
    log: Option<Template>,
    db: Option<Template>,
    sql: Option<String>,
    of: Option<Part>,
    headers: Option<Named<Template>>,
    trace: Option<bool>,
    r#where: Named<Template>,
    path: Option<String>,
    pattern: Option<Template>,
    pick: Option<Pick>,
    scale: Option<String>,
    decimal: Option<Mark>,
}

crate::yaml::spelled!(Spec);

impl Spelled for Spec {
    type Written = Written;

    fn read(mut written: Written) -> Result<Self, String> {
        let has_filters = !written.r#where.0.is_empty();
        let place = match [written.api, written.get, written.callback, written.log, written.db] {
            [Some(request), None, None, None, None] => {
                request.sample().parse::<RequestPattern>()?;
                Place::Api(request, written.of.take().unwrap_or_default())
            }
            [None, Some(url), None, None, None] => Place::Get(
                url,
                written.headers.take().unwrap_or_default(),
                written.of.take().unwrap_or_default(),
            ),
            [None, None, Some(request), None, None] => {
                request.sample().parse::<RequestPattern>().map(|_| Place::Callback(request))?
            }
            [None, None, None, Some(file), None] => Place::Log(file, written.trace.take().unwrap_or(true)),
            [None, None, None, None, Some(address)] if !has_filters => {
                let sql = written.sql.take().ok_or("`db` needs a query in `sql`")?;
                let is_variable = address.source().starts_with("${");
                let dialect =
                    if is_variable { Dialect::Postgres } else { database::dialect_of(address.source())? };
                let names = Query::parse(&sql, dialect)?.names;
                Place::Database(address, sql, names)
            }
            [None, None, None, None, Some(_)] => {
                return Err("with `db`, conditions belong in the query".into());
            }
            _ => return Err("evidence must have exactly one of api, get, callback, log and db".into()),
        };
        let left = [
            ("sql", written.sql.is_some()),
            ("of", written.of.is_some()),
            ("headers", written.headers.is_some()),
            ("trace", written.trace.is_some()),
        ];
        if let Some((key, _)) = left.iter().find(|(_, is_left)| *is_left) {
            return Err(format!("`{key}` means nothing to this source"));
        }
        let scale =
            written.scale.map(|scale| scale.parse().ok().filter(|it: &rust_decimal::Decimal| !it.is_zero()));
        let scale = scale.map(|scale| scale.ok_or("`scale` must be a number such as 0.01")).transpose()?;
        let extraction = Extraction::new(written.path, written.pattern, written.r#where)?;
        Ok(Self {
            place,
            extraction: Extraction { pick: written.pick, scale, decimal: written.decimal, ..extraction },
        })
    }
}

impl Spec {
    /// The names whose values it needs.
    pub fn names(&self) -> Vec<&str> {
        let mut names: Vec<_> =
            self.extraction.templates().chain([self.address()]).flat_map(Template::names).collect();
        match &self.place {
            Place::Get(_, headers, _) => names.extend(headers.values().flat_map(Template::names)),
            Place::Database(_, _, bound) => names.extend(bound.iter().map(String::as_str)),
            _ => {}
        }
        names
    }

    /// The file or database that it opens. No value from the app may choose that.
    pub fn opens(&self) -> Option<&Template> {
        matches!(self.place, Place::Log(..) | Place::Database(..)).then(|| self.address())
    }

    /// The requests that must be kept for it.
    pub fn watched(&self) -> Option<RequestPattern> {
        matches!(self.place, Place::Api(..)).then(|| self.address().widened().parse().ok()).flatten()
    }

    pub fn is_callback(&self) -> bool {
        matches!(self.place, Place::Callback(_))
    }

    pub fn log_file(&self, scene: &Scene, facts: &Facts) -> Option<PathBuf> {
        let Place::Log(file, _) = &self.place else { return None };
        Some(scene.folder.join(file.fill(facts, Escape::Plain).ok()?))
    }

    /// Looks once. `decimal` is the mark to go by if it has none of its own.
    pub async fn look(&self, env: &mut Env, scene: &Scene, facts: &Facts, decimal: Option<Mark>) -> Found {
        let source = match self.place {
            // What the page sends is only the page's word.
            Place::Api(_, Part::Request) | Place::Get(_, _, Part::Request) => Source::Page,
            Place::Api(..) | Place::Get(..) => Source::Api,
            Place::Callback(_) => Source::Callback,
            Place::Log(..) => Source::Log,
            Place::Database(..) => Source::Database,
        };
        let extraction =
            Extraction { decimal: self.extraction.decimal.or(decimal), ..self.extraction.clone() };
        let mut found = Found {
            decimal: extraction.decimal,
            ..Found::new(source, database::shown(self.address().source()))
        };
        found.fields = Looking { found: &mut found, extraction, facts }.at(&self.place, env, scene).await;
        found
    }

    fn address(&self) -> &Template {
        let (Place::Api(text, _)
        | Place::Get(text, ..)
        | Place::Callback(text)
        | Place::Log(text, _)
        | Place::Database(text, ..)) = &self.place;
        text
    }
}

struct Looking<'a> {
    found: &'a mut Found,
    extraction: Extraction,
    facts: &'a Facts,
}

impl Looking<'_> {
    async fn at(mut self, place: &Place, env: &mut Env, scene: &Scene) -> Result<Vec<Field>, String> {
        match place {
            Place::Api(request, part) => {
                self.among(&scene.calls, request, *part, "the page made no such request")
            }
            Place::Callback(request) => {
                self.among(&scene.callbacks(), request, Part::Request, "no such callback came")
            }
            Place::Get(address, headers, part) => {
                let address = address.fill(self.facts, Escape::Address)?;
                let url = Url::parse(&env.config().url).and_then(|start| start.join(&address));
                let url = url.map_err(|error| format!("{} is no address: {error}", quote(&address)))?;
                if scene.is_confined && !env.session().scope().may_request(&url) {
                    return Err("the address is out of scope, or on the `avoid` list".into());
                }
                url.password().into_iter().for_each(|password| env.session().secrets().add(password));
                self.found.query = format!("GET {url}");
                let fill = |(name, value): &(String, Template)| {
                    Ok((name.clone(), value.fill(self.facts, Escape::Plain)?))
                };
                let headers: Vec<(String, String)> =
                    headers.0.iter().map(fill).collect::<Result<_, String>>()?;
                let call = Request { url, headers, body: None }.send(env).await?;
                self.in_calls(&[&call], *part, "its answer does not fit `where`")
            }
            Place::Log(file, by_trace) => {
                let path = scene.folder.join(file.fill(self.facts, Escape::Plain)?);
                let since = scene.logs.get(&path).copied().filter(|_| !by_trace).unwrap_or_default();
                self.in_log(&log::read(&path, since)?, by_trace.then_some(scene.trace.as_str()))
            }
            Place::Database(address, sql, _) => {
                let address = address.fill(self.facts, Escape::Place)?;
                database::passwords(&address)
                    .iter()
                    .for_each(|password| env.session().secrets().add(password));
                self.found.query = format!("{}\n{}", database::shown(&address), sql.trim());
                let query = Query::parse(sql, database::dialect_of(&address)?)?;
                let values: Vec<Datum> =
                    query.names.iter().map(|name| self.facts.one(name).cloned()).collect::<Result<_, _>>()?;
                for (name, value) in query.names.iter().zip(&values) {
                    self.found.query += &format!("\n:{name} = {}", value.text);
                }
                let fields = database::read(&address, &scene.folder, &query, values).await?;
                self.found.raw = rows_of(&fields);
                self.extraction.of_fields(fields, self.facts, "the query found no row")
            }
        }
    }

    fn among(
        &mut self,
        calls: &[Call],
        request: &Template,
        part: Part,
        nothing: &str,
    ) -> Result<Vec<Field>, String> {
        let request: RequestPattern = request.fill(self.facts, Escape::Address)?.parse()?;
        self.found.query = request.to_string();
        let calls: Vec<_> = calls.iter().filter(|call| request.matches(&call.method, &call.url)).collect();
        self.in_calls(&calls, part, nothing)
    }

    fn in_calls(&mut self, calls: &[&Call], part: Part, nothing: &str) -> Result<Vec<Field>, String> {
        let is_callback = self.found.source == Source::Callback;
        let (mut values, mut refusal) = (Vec::new(), None);
        for call in calls {
            let query = call.url.split_once('?').map_or("", |(_, query)| query);
            let request = if call.request.is_empty() { query } else { &call.request };
            let response = call.response.as_deref().unwrap_or_default();
            if !self.extraction.admits(if part == Part::Request { request } else { response }, self.facts)? {
                continue;
            }
            self.found.raw += &transcript(call, !is_callback);
            refusal = None;
            match part {
                Part::Status => values.push(Datum::number(call.status)),
                Part::Location => values.extend(call.location.as_ref().map(Datum::text)),
                Part::Request => values.push(Datum::text(request)),
                Part::Response if call.status >= 400 => {
                    refusal = Some(format!("the app answered {}", call.status))
                }
                Part::Response if call.response.is_none() => {
                    refusal = Some("its answer has no body of text".into())
                }
                Part::Response => values.push(Datum::text(response)),
            }
        }
        // A refusal must not be counted as nothing, nor an earlier answer be taken for the latest.
        match refusal {
            Some(refusal) => Err(refusal),
            None => self.extraction.of_fields(Field::only(values), self.facts, nothing),
        }
    }

    fn in_log(&mut self, text: &str, trace: Option<&str>) -> Result<Vec<Field>, String> {
        let mut lines = Vec::new();
        for line in
            text.lines().filter(|line| !line.is_empty() && trace.is_none_or(|trace| line.contains(trace)))
        {
            lines.extend(self.extraction.admits(line, self.facts)?.then_some(line));
        }
        self.found.raw = lines[lines.len().saturating_sub(MOST_VALUES)..].join("\n");
        self.found.query +=
            &trace.map_or(", since the run began".into(), |trace| format!(", lines with {trace}"));
        // If the app does not log the id, a count of 0 would prove nothing.
        if trace.is_some_and(|trace| !text.contains(trace)) {
            return Err("no line of the log holds this run's trace id".into());
        }
        self.extraction.of_documents(&lines, self.facts, "the log has no such line")
    }
}

/// A call as it is stored.
pub fn transcript(call: &Call, with_answer: bool) -> String {
    let Call { method, url, request, status, location, response, time } = call;
    let mut lines =
        vec![format!("{method} {url} at {}", humantime::format_rfc3339_millis(*time)), request.clone()];
    if with_answer {
        lines.push(format!(
            "HTTP {status}{}",
            location.as_ref().map(|to| format!(" to {to}")).unwrap_or_default()
        ));
        lines.extend(response.clone());
    }
    lines.retain(|line| !line.is_empty());
    lines.join("\n") + "\n\n"
}

/// A line of JSON for each row. Every value is a string there, so that a secret one can be masked by its name.
fn rows_of(fields: &[Field]) -> String {
    let row = |at: usize| {
        let cell = |field: &Field| {
            format!("{}: {}", serde_json::json!(field.name), serde_json::json!(field.values[at].text))
        };
        format!("{{{}}}", fields.iter().map(cell).collect::<Vec<_>>().join(", "))
    };
    (0..fields.first().map_or(0, |field| field.values.len())).map(row).collect::<Vec<_>>().join("\n")
}
