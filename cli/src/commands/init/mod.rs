//! `domgym init`: writes a commented configuration.

mod databases;
mod project;

use std::fs::File;
use std::io::{ErrorKind, Write};

use domgym_check::error::{Error, Exit, Result};
use domgym_check::settings::DEFAULT_FILE;
use domgym_env::text::printable;
use domgym_env::{Config, Env};
use itertools::Itertools;

use self::project::{Project, Proposal};
use crate::terminal;

const TEMPLATE: &str = include_str!("template.yaml");
const APP_EXAMPLE: &str = "# app:\n#   start: npm start\n#   data: [db.sqlite3, uploads/]\n";
const DEFAULT_URL: &str = "http://localhost:3000";

#[derive(Debug, clap::Args)]
pub struct InitArgs {
    /// The app's start page [default: a free port for the project in this folder, or else http://localhost:3000]
    url: Option<String>,
}

pub fn init(args: &InitArgs) -> Result<Exit> {
    let mut proposal = Project(".".into()).propose();
    let own = proposal.as_ref().map(|proposal| match proposal.fixed_port {
        Some(port) => format!("http://localhost:{port}"),
        None => "http://localhost:{port}".to_owned(),
    });
    let url = args.url.clone().or(own).unwrap_or(DEFAULT_URL.into());
    // This checks the address, and starts nothing.
    let checked = Env::new(Config::new(&url).scripted())?;
    proposal.take_if(|_| !url::Url::parse(&checked.config().url).is_ok_and(|url| domgym_env::is_local(&url)));
    let failed = |error: std::io::Error| match error.kind() {
        ErrorKind::AlreadyExists => {
            Error::usage(format!("{DEFAULT_FILE} is already there, and was left as it is"))
                .with_hint("edit it, or move it away and run `domgym init` again")
        }
        _ => Error::could_not_run(format!("cannot write {DEFAULT_FILE}: {error}")),
    };
    let mut file = File::create_new(DEFAULT_FILE).map_err(failed)?;
    if let Err(error) = file.write_all(configuration(&url, proposal.as_ref()).as_bytes()) {
        // Half a file would be read by the next run, and block the next `init`.
        let _ = std::fs::remove_file(DEFAULT_FILE);
        return Err(failed(error));
    }
    if let Some(proposal) = &proposal {
        terminal::status(&format!(
            "This looks like a {} project. Check what is proposed for it:",
            proposal.framework
        ));
        app_section(proposal).lines().for_each(|line| terminal::status(&printable(&format!("  {line}"))));
    }
    terminal::status(&format!(
        "Wrote {DEFAULT_FILE}. `domgym inspect` shows what the explorer sees, and `domgym explore` runs it."
    ));
    Ok(Exit::Fine)
}

fn configuration(url: &str, proposal: Option<&Proposal>) -> String {
    let text = TEMPLATE.replacen(&quoted(DEFAULT_URL), &quoted(url), 1);
    proposal.map_or(text.clone(), |proposal| text.replacen(APP_EXAMPLE, &app_section(proposal), 1))
}

fn app_section(proposal: &Proposal) -> String {
    let notes = proposal.notes.iter().map(|note| format!("## {note}\n")).join("");
    let data = proposal.data.iter().map(|entry| quoted(entry)).join(", ");
    format!("{notes}app:\n  start: {}\n  data: [{data}]\n", quoted(&proposal.start))
}

/// A JSON string is a YAML one, whatever it holds.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Configuration;

    /// Loads `text` as a run would, and checks it as the environment does.
    fn load(text: &str) -> Configuration {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("domgym-login.json"), r#"{"cookies": []}"#).unwrap();
        let path = folder.path().join(DEFAULT_FILE);
        // A test may not set variables while others run.
        let text = text.replace("${APP_PASSWORD}", "${PATH}").replace("${APP_TOKEN}", "${PATH}");
        std::fs::write(&path, &text).unwrap();
        let mut loaded =
            Configuration::load(Some(&path)).unwrap_or_else(|error| panic!("{error} in\n{text}"));
        Env::new(loaded.settings.env.clone()).unwrap_or_else(|error| panic!("{error} in\n{text}"));
        (loaded.settings.file, loaded.settings.request_checks.folder, loaded.settings.agent.folder) =
            Default::default();
        loaded.settings.is_file_named = false;
        loaded
    }

    #[test]
    fn as_written_it_sets_the_address_alone() {
        let url = "localhost:8000/#/a: \"b\" #c";
        let mut expected = Configuration::default();
        expected.settings.env.url = url.into();
        assert_eq!(load(&configuration(url, None)), expected);
    }

    #[test]
    fn each_example_loads_and_changes_something() {
        let plain = load(TEMPLATE);
        let mut examples: Vec<String> = Vec::new();
        for line in TEMPLATE.lines().filter_map(|line| line.strip_prefix("# ")) {
            match examples.last_mut().filter(|_| line.starts_with(' ')) {
                Some(example) => *example += &format!("\n{line}"),
                None => examples.push(line.to_owned()),
            }
        }
        assert!(examples.len() > 15, "{examples:?}");
        for example in &examples {
            assert_ne!(load(&format!("{TEMPLATE}{example}")), plain, "{example}");
        }
        assert_ne!(load(&TEMPLATE.replace("\n# ", "\n")), plain);
    }
}
