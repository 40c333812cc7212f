//! Hands the visits to the Python package, which writes them as a locustfile and tries that on the app.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use domgym_check::error::{Error, Result};
use domgym_env::network::Call;
use domgym_env::steps::Instruction;
use domgym_env::template::{self, Syntax, environment_variable};
use domgym_env::{Config, Interaction, Outcome, names_secret, template::secret_variable};
use itertools::Itertools;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::cast::{Cast, Group};
use super::format::Locust;
use super::log::{Log, Taken, Visit};
use crate::experiments::words;

pub const FILE: &str = "locustfile.py";
const LIMIT: Duration = Duration::from_secs(600);
/// Of each persona.
const MOST_VISITS: usize = 40;
const MOST_ACCOUNTS: usize = 1000;

/// The environment variables that stand for secrets in the file, with their values.
#[derive(Default)]
struct Variables(BTreeMap<String, String>);

pub async fn export(folder: &Path, python: &Path, cast: &Cast, log: &Log) -> Result<Locust> {
    let mut variables = Variables::default();
    let personas =
        (0..cast.groups.len()).map(|group| persona(cast, log, group, &mut variables)).collect_vec();
    let config = &cast.groups[0].accounts[0];
    let input = json!({
        "url": config.url,
        "verifies": !config.ignore_certificate_errors,
        "avoid": config.avoid,
        "include": config.include,
        "personas": personas,
        "variables": variables.0,
    });
    let failed =
        |cause: &dyn std::fmt::Display| Error::could_not_run(format!("{FILE} could not be written: {cause}"));
    // Secrets go by a pipe, and so into no file and no list of processes.
    let mut child = Command::new(python)
        .args(["-P", "-m", "domgym.journeys"])
        .arg(folder.join(FILE))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .map_err(|error| failed(&error))?;
    if let Some(mut stdin) = child.stdin.take() {
        // If it has ended early, its own message says why.
        let _ = stdin.write_all(input.to_string().as_bytes()).await;
    }
    let output =
        tokio::time::timeout(LIMIT, child.wait_with_output()).await.map_err(|error| failed(&error))?;
    let output = output.map_err(|error| failed(&error))?;
    let said = String::from_utf8_lossy(&output.stderr);
    said.lines().for_each(|line| tracing::info!("{line}"));
    serde_json::from_slice(&output.stdout)
        .map_err(|_| failed(&said.lines().last().unwrap_or("Python has failed")))
}

fn persona(cast: &Cast, log: &Log, group: usize, variables: &mut Variables) -> Value {
    let Group { name, persona, accounts, .. } = &cast.groups[group];
    let own = log.visits.iter().filter(|it| cast.users[it.user] == group && !it.steps[0].calls.is_empty());
    let config = &accounts[0];
    let mut secrets = |purpose: &str, values: &BTreeMap<String, String>| -> BTreeMap<_, _> {
        values
            .iter()
            .map(|(name, text)| (name.clone(), variables.secret(text, &format!("{purpose} {name}"))))
            .collect()
    };
    let (cookies, headers) = (secrets("cookie", &config.cookies), secrets("header", &config.headers));
    let http_auth = config.http_auth.as_ref().map(|it| {
        [variables.secret(&it.username, "HTTP username"), variables.secret(&it.password, "HTTP password")]
    });
    config
        .scenario_texts
        .secrets
        .iter()
        .for_each(|secret| drop(variables.secret(&template::literal(secret), "goal")));
    let typed = accounts.iter().take(MOST_ACCOUNTS).map(|it| typed(it, persona.logins.is_some(), variables));
    json!({
        "name": name,
        "weight": persona.weight,
        "accounts": typed.collect_vec(),
        "cookies": cookies,
        "headers": headers,
        "http_auth": http_auth,
        "storage_state": config.storage_state,
        "user_agent": config.device().map(|device| device.user_agent()),
        "visits": own.take(MOST_VISITS).map(|it| visit(it, cast.rank_of(it.user) % accounts.len())).collect_vec(),
    })
}

/// What the login types, by field. Only the names from a data set are no secrets.
fn typed(config: &Config, is_from_data: bool, variables: &mut Variables) -> BTreeMap<String, Value> {
    let steps = config.login.iter().flat_map(|login| &login.steps);
    let texts = steps.filter_map(|step| match step.instruction() {
        Instruction::Interact(Interaction::Type(field, value)) if !value.is_totp() => {
            Some((field.name(), &value.text))
        }
        _ => None,
    });
    let entry = |(at, (field, text)): (usize, (&str, &String))| {
        let is_name = at == 0
            && is_from_data
            && !names_secret(field)
            && template::names(text, Syntax::Setting).count() == 0;
        (
            field.to_owned(),
            if is_name { json!({"text": expanded(text)}) } else { variables.secret(text, field) },
        )
    };
    texts.enumerate().map(entry).collect()
}

fn visit(visit: &Visit, account: usize) -> Value {
    let step = |step: &Taken| {
        let label = step.record.as_ref().and_then(|record| record.target()).map_or("", |target| &target.name);
        json!({
            "description": step.description(),
            "pause": step.pause.as_secs_f64(),
            "is_refused": step.is_refused || !step.signals.is_empty(),
            "deletes": words::deletes(label),
            "calls": step.calls.iter().map(call).collect_vec(),
        })
    };
    let steps =
        visit.steps.iter().filter(|it| it.record.as_ref().is_none_or(|it| it.outcome != Outcome::Blocked));
    json!({"account": account, "fresh": visit.fresh, "secrets": visit.secrets, "steps": steps.map(step).collect_vec()})
}

fn call(call: &Call) -> Value {
    json!({
        "method": call.method,
        "url": call.url,
        "is_document": call.is_document,
        "headers": call.headers,
        "body": call.request,
        "status": call.status,
        "response_headers": call.response_headers,
        "response": call.response,
    })
}

fn expanded(text: &str) -> String {
    template::fill(text, Syntax::Setting, |name| environment_variable(name).ok_or(())).unwrap_or_default()
}

impl Variables {
    /// The variable for the setting `text`: its own, or else one that is named after its `purpose`.
    fn secret(&mut self, text: &str, purpose: &str) -> Value {
        let value = expanded(text);
        let name = match template::parts(text, Syntax::Setting)[..] {
            [template::Part::Name(name)] => name.to_owned(),
            _ => {
                let numbered = (2..).map(|number| format!("{}_{number}", secret_variable(purpose)));
                let mut names = std::iter::once(secret_variable(purpose)).chain(numbered);
                names.find(|name| self.0.get(name).is_none_or(|known| *known == value)).unwrap_or_default()
            }
        };
        self.0.insert(name.clone(), value);
        json!({"variable": name})
    }
}
