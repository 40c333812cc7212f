//! Rules: data that says what to do on which page, and how confidently.

mod condition;
mod file;
mod pattern;
mod policy;
mod success;

use std::path::Path;
use std::sync::{Arc, LazyLock};

use domgym_env::files::{parse_yaml, read_text};

use self::file::{Base, File, Rule, check_format};
use self::pattern::{Pattern, Text};
pub use self::policy::{DEFAULT_THRESHOLD, RulePolicy};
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
            LazyLock::new(|| Rules::parse(DEFAULT).expect("the built-in rules are valid"));
        BUILTIN.clone()
    }

    /// Rules that only get overlays out of the way, and never confirm or repeat anything.
    pub fn clearing() -> Self {
        let mut base = default_file();
        base.rules.clear();
        let file = parse_yaml::<File>(CLEARING).and_then(|file| file.resolve(base));
        Self(file.expect("the built-in rules are valid").into())
    }

    /// Reads a YAML or JSON file that replaces the built-in rules, or with `extends: default` changes them.
    pub fn load(path: &Path) -> Result<Self> {
        let text = read_text(path).map_err(|error| match error {
            domgym_env::Error::InvalidFile { cause, .. } => cause,
            other => other.to_string(),
        });
        text.and_then(|text| Self::parse(&text))
            .map_err(|cause| Error::Rules { path: path.to_owned(), cause })
    }

    /// The names of the rules, in order of priority.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|rule| rule.name.as_str())
    }

    fn parse(text: &str) -> Result<Self, String> {
        check_format(text)?;
        let file: File = parse_yaml(text)?;
        let base = file.extends.map_or_else(File::default, |Base::Default| default_file());
        file.resolve(base).map(|rules| Self(rules.into()))
    }
}

/// Whether `text` has a word of the built-in list `languages`.
pub(crate) fn names_a_language(text: &str) -> bool {
    static LANGUAGES: LazyLock<Pattern> = LazyLock::new(|| {
        let mut pattern = Pattern::from(vec!["$languages".to_owned()]);
        pattern.compile(&default_file().words).expect("the built-in rules are valid");
        pattern
    });
    LANGUAGES.matches(&Text::new(text))
}

fn default_file() -> File {
    parse_yaml(DEFAULT).expect("the built-in rules are well-formed")
}
