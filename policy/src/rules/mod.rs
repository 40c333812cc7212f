//! Rules: data that says what to do on which page, and how surely.

mod condition;
mod file;
mod pattern;
mod policy;
mod standing;

use std::path::Path;
use std::sync::{Arc, LazyLock};

use domgym_env::files::{parse_yaml, read_yaml};

use self::file::{Base, File, Header, List, Rule};
use self::pattern::{Pattern, Text};
pub(crate) use self::policy::Proposal;
pub use self::policy::RulePolicy;
use crate::error::{Error, Result};

const DEFAULT: &str = include_str!("../../rules/default.yaml");
const CLEARING: &str = include_str!("../../rules/clearing.yaml");

/// A checked set of rules, in order of priority. Cloning it is cheap.
#[derive(Debug, Clone)]
pub struct Rules(Arc<[Rule]>);

impl Rules {
    /// The rules that ship with domgym.
    pub fn builtin() -> Self {
        static BUILTIN: LazyLock<Rules> =
            LazyLock::new(|| Rules::resolve(default_file()).expect("the built-in rules are valid"));
        BUILTIN.clone()
    }

    /// Rules that only get overlays out of the way, and never confirm or repeat anything.
    pub fn clearing() -> Self {
        let file = parse_yaml::<File>(CLEARING).and_then(|file| file.resolve(default_file().without_rules()));
        Self(file.expect("the built-in rules are valid").into())
    }

    /// Reads a YAML or JSON file that replaces the built-in rules, or with `extends: default` changes them.
    pub fn load(path: &Path) -> Result<Self> {
        let file = read_yaml(path).map_err(|error| {
            // A newer format has keys that are unknown here, but its number is the real cause.
            let header = path.is_file().then(|| read_yaml::<Header>(path).ok()).flatten();
            header.and_then(|header| header.check().err()).unwrap_or_else(|| match error {
                domgym_env::Error::InvalidFile { cause, .. } => cause,
                other => other.to_string(),
            })
        });
        file.and_then(Self::resolve).map_err(|cause| Error::Rules { path: path.to_owned(), cause })
    }

    /// The names of the rules, in order of priority.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|rule| rule.name.as_str())
    }

    fn resolve(file: File) -> Result<Self, String> {
        let base = file.extends.map_or_else(File::default, |Base::Default| default_file());
        file.resolve(base).map(|rules| Self(rules.into()))
    }
}

/// Whether `text` has a word of the built-in list `languages`.
pub fn names_a_language(text: &str) -> bool {
    static LANGUAGES: LazyLock<Pattern> = LazyLock::new(|| {
        let mut pattern = Pattern::from(List(vec!["$languages".to_owned()]));
        pattern.compile(&default_file().words).expect("the built-in rules are valid");
        pattern
    });
    LANGUAGES.matches(&Text::new(text))
}

fn default_file() -> File {
    parse_yaml(DEFAULT).expect("the built-in rules are well-formed")
}
