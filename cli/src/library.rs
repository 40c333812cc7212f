//! The commands' work as functions, for the Python package. They take over no signals.

use std::path::{Path, PathBuf};

use domgym_check::error::{Error, Result};
use domgym_check::interrupt::Interrupts;
use domgym_check::output::HTML_FILE;
use domgym_check::skills::SkillServer;
use domgym_env::Config;
use domgym_env::files::from_json;
use domgym_env::text::printable;
use domgym_hunt::PolicyFactory;
use domgym_hunt::store::format::Report;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::commands::explore::ExploreArgs;
use crate::config::{Configuration, Keywords};
use crate::progress::TerminalProgress;
use crate::{skills, terminal};

/// `domgym explore`, with `keywords` for its flags. `policy` takes the place of the configured one.
pub async fn explore(
    mut keywords: Map<String, Value>,
    policy: Option<PolicyFactory<'_>>,
    interrupts: &mut Interrupts,
) -> Result<Report> {
    let mut args = ExploreArgs::default();
    args.app.url = take(&mut keywords, "url")?;
    args.app.allow = take(&mut keywords, "allow")?;
    args.app.config.file = take(&mut keywords, "config")?;
    args.one_off.resume = take(&mut keywords, "resume")?;
    args.one_off.from = take(&mut keywords, "from")?;
    args.one_off.update_baseline = take(&mut keywords, "update_baseline")?;
    // As for Python's `Hybrid`, `None` names the built-in rules, whatever the file says.
    let has_builtin_rules = keywords.get("rules").is_some_and(Value::is_null);
    args.keywords = Keywords(keywords);
    args.run = args.keywords.configuration()?.run;
    let Configuration { settings, mut run } = args.configuration()?;
    run.rules.take_if(|_| has_builtin_rules);
    // The workers share a thread, so the others' steps would time out while a slow policy decides.
    if policy.is_some() && run.workers() > 1 {
        return Err(Error::usage(format!("workers is {}, but a policy in Python needs 1", run.workers()))
            .with_hint("pass workers=1, and call explore() from several threads or processes instead"));
    }
    let finished =
        domgym_hunt::run(&settings, &run, policy, interrupts, &mut TerminalProgress::default()).await?;
    terminal::status(&printable(&format!("Report: {}", finished.folder.join(HTML_FILE).display())));
    finished.into_report()
}

/// The skills, set by the file `config` or else by `keywords`.
///
/// `tab` is a running browser's debugging address, and the id of the tab to work in.
pub fn skill_server(
    keywords: Map<String, Value>,
    config: Option<&Path>,
    url: Option<String>,
    out: Option<PathBuf>,
    tab: Option<(String, String)>,
) -> Result<SkillServer> {
    let mut configuration = match config {
        Some(_) => Configuration::load(config)?,
        None => Keywords(keywords).configuration()?,
    };
    let env = &mut configuration.settings.env;
    env.url = url.unwrap_or(env.url.clone());
    if let Some((endpoint, tab)) = tab {
        env.join_tab(endpoint, tab);
    }
    skills::skill_server(configuration, out)
}

/// What the configuration file at `path` says about the environment.
pub fn env_settings(path: &Path) -> Result<Config> {
    Ok(Configuration::load(Some(path))?.settings.env)
}

fn take<T: DeserializeOwned + Default>(keywords: &mut Map<String, Value>, key: &str) -> Result<T> {
    let value: Option<T> =
        from_json(&json!(keywords.remove(key))).map_err(|cause| Error::usage(format!("{key}: {cause}")))?;
    Ok(value.unwrap_or_default())
}
