//! A desktop or Electron program, which takes the place of a start page.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Deserializer, Serialize};

use super::Config;
use crate::address::PROGRAM_SCHEME;
use crate::error::{Error, Result};

/// A program and its arguments. It is read from a list, or from one text that is split as a shell would.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Program(pub(crate) Vec<String>);

impl Program {
    /// Splits `command` into words unless it is a file's path, and adds `arguments` as they are.
    pub fn new(command: &str, arguments: &[String]) -> Result<Self, String> {
        let words =
            if Path::new(command).is_file() { Some(vec![command.to_owned()]) } else { shlex::split(command) };
        let words = words.ok_or("the command has a quote that is not closed")?;
        Self::of_words(words.into_iter().chain(arguments.iter().cloned()).collect())
    }

    fn of_words(words: Vec<String>) -> Result<Self, String> {
        if words.first().is_none_or(String::is_empty) {
            return Err("the command is empty".into());
        }
        match words.iter().find(|word| ["&&", "||", "|", ";", "&", ">", "<"].contains(&word.as_str())) {
            Some(word) => Err(format!("the command has {word}, but no shell runs it; use sh -c '...'")),
            None => Ok(Self(words)),
        }
    }

    /// What stands for it wherever a start page would, such as `desktop://mousepad/`.
    pub fn address(&self) -> String {
        let name = Path::new(&self.0[0]).file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        format!("{PROGRAM_SCHEME}://{}/", name.replace(|it: char| !it.is_ascii_alphanumeric(), "-"))
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&shlex::try_join(self.0.iter().map(String::as_str)).unwrap_or_default())
    }
}

impl<'de> Deserialize<'de> for Program {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        use serde_json::Value;
        let word = |value: &Value| match value {
            Value::String(word) => Some(word.clone()),
            Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
            _ => None,
        };
        let program = match Value::deserialize(deserializer)? {
            Value::String(command) => Some(Self::new(&command, &[])),
            Value::Array(words) => words.iter().map(word).collect::<Option<_>>().map(Self::of_words),
            _ => None,
        };
        program
            .unwrap_or(Err("expected a command, or a list of its words".into()))
            .map_err(serde::de::Error::custom)
    }
}

impl Config {
    /// The program that runs in a sandbox, if the app is not a web app.
    pub fn program(&self) -> Option<&Program> {
        self.desktop.as_ref().or(self.electron.as_ref())
    }

    /// Makes a program the app, in the place of whatever was.
    pub fn run_program(&mut self, desktop: Option<Program>, electron: Option<Program>) {
        (self.desktop, self.electron, self.program_folder) = (desktop, electron, None);
        self.url = self.program().map(Program::address).unwrap_or_default();
    }

    /// Makes `url` the start page. A program is dropped, unless `url` is its address.
    pub fn set_url(&mut self, url: &str) {
        if self.program().is_some_and(|program| program.address() != url) {
            self.run_program(None, None);
        }
        url.clone_into(&mut self.url);
    }

    /// Whether it names an app of any kind.
    pub fn has_app(&self) -> bool {
        !self.url.is_empty() || self.program().is_some()
    }

    /// Whether any browser can open the app, as an exported test must.
    pub fn is_served(&self) -> bool {
        self.program().is_none()
    }

    /// Whether each episode begins with the same data. A program's home folder is new in each.
    pub fn resets_data(&self) -> bool {
        !self.is_served() || self.app.as_ref().is_some_and(|app| app.is_reset())
    }

    /// Refuses a program on behalf of `what`, which needs a web app.
    pub fn require_served(&self, what: &str) -> Result<()> {
        match self.is_served() {
            true => Ok(()),
            false => {
                Err(Error::InvalidSetting(format!("{what} is for web apps, not for `desktop` or `electron`")))
            }
        }
    }

    /// Gives a program's `url`, and refuses the settings that it cannot honour.
    pub(crate) fn address_program(&mut self) -> Result<()> {
        let invalid = |message: &str| Err(Error::InvalidSetting(message.into()));
        let Some(address) = self.program().map(Program::address) else {
            let is_programs = self.url.trim().to_lowercase().starts_with(&format!("{PROGRAM_SCHEME}://"));
            return if is_programs {
                invalid("a program is given as `desktop` or `electron`, not as `url`")
            } else {
                Ok(())
            };
        };
        if (self.desktop.is_some() && self.electron.is_some()) || !["", &address].contains(&self.url.as_str())
        {
            return invalid("give only one of `url`, `desktop` and `electron`");
        }
        let given = [
            ("app", self.app.is_some()),
            ("attach", self.attach.is_some()),
            ("cookies", !self.cookies.is_empty()),
            ("device", self.device.is_some()),
            ("headed", self.headed),
            ("headers", !self.headers.is_empty()),
            ("http_auth", self.http_auth.is_some()),
            ("read_only", self.read_only),
            ("roles", !self.roles.is_empty()),
            ("start_pages", !self.start_pages.is_empty()),
            ("storage_state", self.storage_state.is_some()),
        ];
        if let Some((key, _)) = given.iter().find(|(_, is_given)| *is_given) {
            return self.require_served(&format!("`{key}`"));
        }
        if self.desktop.is_some() && self.invariants.iter().any(|invariant| invariant.holds.is_some()) {
            return invalid(
                "a desktop app runs no JavaScript, so its invariants can have `never` but not `holds`",
            );
        }
        self.url = address;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::parse_yaml;

    fn address(yaml: &str) -> Result<String, String> {
        let mut config: Config = parse_yaml(yaml).map_err(|error| error.to_string())?;
        config.address_program().map_err(|error| error.to_string())?;
        Ok(config.url)
    }

    #[test]
    fn a_command_is_a_text_or_a_list() {
        let words = |yaml| parse_yaml::<Config>(yaml).unwrap().desktop.unwrap().0;
        assert_eq!(words("desktop: edit 'my notes.txt' 3"), ["edit", "my notes.txt", "3"]);
        assert_eq!(words("desktop: [edit, my notes.txt, 3]"), ["edit", "my notes.txt", "3"]);
        assert_eq!(address("desktop: /opt/org.Notes -x").unwrap(), "desktop://org-notes/");
    }

    #[test]
    fn what_cannot_work_is_refused_by_name() {
        for (yaml, cause) in [
            ("desktop: ''", "empty"),
            ("desktop: edit 'a", "quote"),
            ("desktop: make && ./edit", "no shell"),
            ("{desktop: edit, url: localhost}", "only one"),
            ("{desktop: edit, electron: edit}", "only one"),
            ("{electron: edit, device: Pixel 7}", "`device` is for web apps"),
            ("url: desktop://edit/", "not as `url`"),
        ] {
            assert!(address(yaml).unwrap_err().contains(cause), "{yaml}: {:?}", address(yaml));
        }
    }
}
