//! Where the user says that a piece of evidence is, and fetching it from there.

use domgym_env::network::{Call, RequestPattern};
use domgym_env::text::quote;
use domgym_env::{File, Session};
use rust_decimal::Decimal;
use serde::Deserialize;
use serde_json::json;
use wildmatch::WildMatch;

use super::extract::{Extraction, Pick};
use super::file::FilePart;
use super::sql::{Dialect, Query};
use super::{EvidenceContext, Fields, MOST_VALUES, RawEvidence, Request, database, log, mail};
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
    Mail {
        subject: Option<String>,
        link: Option<String>,
        attachment: Option<(String, FileReading)>,
    },
    Download(FileReading),
    Log {
        by_trace: bool,
    },
    Database {
        sql: String,
        bound: Vec<String>,
    },
}

/// What is read of a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
enum Part {
    Response,
    Request,
    Status,
    Location,
}

#[derive(Debug, Clone, PartialEq)]
struct FileReading {
    part: FilePart,
    sheet: Option<String>,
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
    mail: Option<String>,
    subject: Option<String>,
    link: Option<String>,
    attachment: Option<String>,
    download: Option<String>,
    sheet: Option<String>,
    of: Option<String>,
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
        let given = [&keys.api, &keys.get, &keys.callback, &keys.log, &keys.mail, &keys.download, &keys.db];
        let [location] = given.into_iter().flatten().collect::<Vec<_>>()[..] else {
            return Err(
                "evidence must have exactly one of api, get, callback, log, mail, download and db".into()
            );
        };
        let part = |of: Option<String>| {
            let part = of.map_or(Ok(Part::Response), |of| of.parse());
            part.map_err(|_| "for a request, `of` is response, request, status or location")
        };
        let file = |of: Option<String>, sheet| {
            let part = of.map_or(Some(FilePart::default()), |of| FilePart::named(&of));
            part.map(|part| FileReading { part, sheet })
                .ok_or("for a file, `of` is content, text, name, type, size or sha256")
        };
        let origin = match given {
            [Some(_), ..] => Origin::Api(part(keys.of.take())?),
            [_, Some(_), ..] => Origin::Get(keys.headers.take().unwrap_or_default(), part(keys.of.take())?),
            [_, _, Some(_), ..] => Origin::Callback,
            [_, _, _, Some(_), ..] => Origin::Log { by_trace: keys.trace.take().unwrap_or(true) },
            [.., None] if !keys.r#where.0.is_empty() => {
                return Err("`where` means nothing to this source".into());
            }
            [.., Some(_), _, _] => {
                let attachment = keys
                    .attachment
                    .take()
                    .map(|name| file(keys.of.take(), keys.sheet.take()).map(|it| (name, it)));
                Origin::Mail {
                    subject: keys.subject.take(),
                    link: keys.link.take(),
                    attachment: attachment.transpose()?,
                }
            }
            [.., Some(_), _] => Origin::Download(file(keys.of.take(), keys.sheet.take())?),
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
        let unused = [
            ("sql", keys.sql),
            ("of", keys.of),
            ("subject", keys.subject),
            ("link", keys.link),
            ("attachment", keys.attachment),
            ("sheet", keys.sheet),
        ];
        let unused = unused.into_iter().find_map(|(key, value)| value.map(|_| key));
        if let Some(key) = unused.or(keys.headers.map(|_| "headers")).or(keys.trace.map(|_| "trace")) {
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
            Origin::Mail { subject, link, attachment } => {
                let attachment = attachment.iter().map(|(name, _)| name);
                names.extend(subject.iter().chain(link).chain(attachment).flat_map(placeholders));
            }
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

    pub fn is_mail(&self) -> bool {
        matches!(self.origin, Origin::Mail { .. })
    }

    pub fn is_download(&self) -> bool {
        matches!(self.origin, Origin::Download(_))
    }

    pub fn has_pattern(&self) -> bool {
        self.extraction.pattern.is_some()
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
            Origin::Mail { .. } => (Source::Mail, Escape::Plain),
            Origin::Download(_) => (Source::Download, Escape::Plain),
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
            Origin::Mail { subject, link, attachment } => {
                let fill = |text: Option<&String>| {
                    text.map(|text| self.variables.fill(text, Escape::Plain)).transpose()
                };
                let (subject, link, name) = (
                    fill(subject.as_ref())?,
                    fill(link.as_ref())?,
                    fill(attachment.as_ref().map(|it| &it.0))?,
                );
                let all = session
                    .mails()
                    .await
                    .map_err(|error| error.to_string())?
                    .ok_or("`app.mail` is not set")?
                    .to_vec();
                let about = subject.iter().map(|subject| format!(" about {}", quote(subject)));
                self.found.query = format!("mail to {location}{}", joined(about, ""));
                let wanted =
                    all.iter().map(|it| &**it).filter(|it| mail::is_wanted(it, location, subject.as_deref()));
                let (wanted, nothing) =
                    (self.picked(wanted.collect()), mail::nothing_among(all.iter().map(|it| &**it)));
                self.found.raw = joined(wanted.iter().map(|mail| mail.transcript()), "\n\n");
                match name.zip(attachment.as_ref()).filter(|_| !wanted.is_empty()) {
                    Some((name, (_, reading))) => {
                        let files: Vec<_> = wanted
                            .iter()
                            .flat_map(|it| &it.attachments)
                            .map(|it| (it.name.clone(), Ok(it.clone())))
                            .collect();
                        self.in_files(&files, &name, reading, "attachment")
                    }
                    None => self.extract(mail::fields(&wanted, link.as_deref(), session.scope()), &nothing),
                }
            }
            Origin::Download(reading) => {
                self.found.query = format!("the download {location}");
                self.in_files(&context.downloads, location, reading, "download")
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
                self.extract(fields, "the query found no row")
            }
        }
    }

    /// The values in what a source has answered.
    fn extract(&mut self, fields: Vec<Field>, nothing: &str) -> Fields {
        let extracted = self.extraction.of_fields(fields.clone(), self.variables, nothing);
        self.found.is_empty = extracted.is_err() && self.extraction.finds_none_in(fields, self.variables);
        extracted
    }

    /// `first` and `last` choose a whole mail or file, and not one of its values.
    fn picked<T>(&mut self, mut items: Vec<T>) -> Vec<T> {
        match self.extraction.pick.take_if(|pick| matches!(pick, Pick::First | Pick::Last)) {
            Some(Pick::First) => items.truncate(1),
            Some(_) => items = items.pop().into_iter().collect(),
            None => {}
        }
        items
    }

    fn in_files(
        &mut self,
        files: &[(String, Result<File, String>)],
        name: &str,
        reading: &FileReading,
        kind: &str,
    ) -> Fields {
        let pattern = WildMatch::new_case_insensitive(name);
        let names = joined(files.iter().map(|(name, _)| quote(name)), ", ");
        let file = match self.picked(files.iter().filter(|(name, _)| pattern.matches(name)).collect())[..] {
            [(name, file)] => file.as_ref().map_err(|cause| format!("{} {cause}", quote(name)))?,
            [] if files.is_empty() => return Err(format!("there is no {kind}")),
            [] => return Err(format!("no {kind} has such a name; there is {names}")),
            _ => {
                return Err(format!(
                    "several of {names} have such a name; narrow it down, or set `pick` to first or last"
                ));
            }
        };
        self.found.query += &format!("\n{}, {}, {} bytes", file.name, file.media_type, file.bytes.len());
        let fields = reading.part.of(file, reading.sheet.as_deref())?;
        self.found.raw = match &fields[..] {
            [only] => joined(only.values.iter().map(|value| &value.text), "\n"),
            columns => rows_of(columns),
        };
        self.extract(fields, "it has no row")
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
            None if values.is_empty() => {
                self.extraction.of_fields(Field::only(values), self.variables, nothing)
            }
            None => self.extract(Field::only(values), nothing),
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
        self.extract(Field::only(lines.into_iter().map(Scalar::text).collect()), "the log has no such line")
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
