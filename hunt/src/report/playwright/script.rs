//! JavaScript expressions for texts, secrets and addresses.

use std::collections::BTreeSet;

use domgym_check::text::is_unruly;
use domgym_env::MASK;
use domgym_env::template::{self, Part, Syntax, secret_variable};
use itertools::Itertools;
use url::{Position, Url};

/// What the expressions of one test have in common.
pub struct Script {
    /// The app's address, if it has an origin.
    base: Option<Url>,
    /// The environment variables that the expressions so far cannot do without.
    pub variables: BTreeSet<String>,
}

impl Script {
    pub fn new(app: Option<Url>) -> Self {
        Self { base: app.filter(|url| url.origin().is_tuple()), variables: BTreeSet::new() }
    }

    pub fn origin(&self) -> Option<String> {
        self.base.as_ref().map(|url| url.origin().ascii_serialization())
    }

    /// `address` without its origin if that is the app's, so that the test can be pointed elsewhere.
    /// A masked part comes from a variable named after the word before it, as in `?token=`.
    pub fn address(&mut self, address: &str) -> String {
        let address = self.local(address);
        let (mut parts, mut rest) = (Vec::new(), address.as_str());
        while let Some((before, after)) = rest.split_once(MASK) {
            let name = before.rsplit(['?', '&', '#', ';', '/']).find(|word| !word.is_empty());
            parts.extend([string(before), self.variable(&secret_variable(name.unwrap_or("address")))]);
            rest = after;
        }
        parts.extend((!rest.is_empty() || parts.is_empty()).then(|| string(rest)));
        parts.join(" + ")
    }

    fn local(&self, address: &str) -> String {
        let Some(base) = &self.base else { return address.to_owned() };
        match base.join(address) {
            // A path that begins with two slashes would be read as a host.
            Ok(url) if url.origin() == base.origin() && !url.path().starts_with("//") => {
                url[Position::BeforePath..].to_owned()
            }
            Ok(url) => url.into(),
            Err(_) => address.to_owned(),
        }
    }

    /// Text that was typed into `field`. If it was masked, it comes from a variable named after that.
    pub fn typed(&mut self, text: &str, field: &str) -> String {
        if text == MASK { self.variable(&secret_variable(field)) } else { string(text) }
    }

    /// A redacted setting, in which `${NAME}` stands for a variable and `$${` for a plain `${`.
    pub fn setting(&mut self, text: &str, purpose: &str) -> String {
        if text.contains(MASK) {
            return self.variable(&secret_variable(purpose));
        }
        let (mut parts, mut plain) = (Vec::new(), String::new());
        for part in template::parts(text, Syntax::Setting) {
            match part {
                Part::Text(text) => plain += text,
                Part::Name(name) => {
                    parts.extend((!plain.is_empty()).then(|| string(&std::mem::take(&mut plain))));
                    parts.push(self.variable(name));
                }
            }
        }
        parts.extend((!plain.is_empty() || parts.is_empty()).then(|| string(&plain)));
        parts.join(" + ")
    }

    fn variable(&mut self, name: &str) -> String {
        self.variables.insert(name.to_owned());
        format!("variable({})", string(name))
    }
}

/// A string literal that stays on one line, and shows all that is in it.
pub fn string(text: &str) -> String {
    let escape = |c: char| if is_unruly(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    serde_json::Value::from(text).to_string().chars().map(escape).collect()
}

/// An object literal, of keys and values that are expressions already.
pub fn object(fields: impl IntoIterator<Item = (impl AsRef<str>, String)>) -> String {
    let fields = fields.into_iter().map(|(key, value)| format!("{}: {value}", key.as_ref())).join(", ");
    format!("{{ {fields} }}")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_setting_takes_its_secrets_from_variables() {
        let mut script = Script::new(None);
        for (setting, purpose, expression) in [
            ("Bearer ${TOKEN}!", "", r#""Bearer " + variable("TOKEN") + "!""#),
            ("$${KEPT} ${} ${1a} $5 ${", "", r#""${KEPT} ${} ${1a} $5 ${""#),
            ("", "", r#""""#),
            ("[secret]", "User name:", r#"variable("DOMGYM_SECRET_USER_NAME")"#),
            ("[secret]", "密码", r#"variable("DOMGYM_SECRET_5BC67801")"#),
        ] {
            assert_eq!(script.setting(setting, purpose), expression);
        }
        assert_eq!(
            Vec::from_iter(script.variables),
            ["DOMGYM_SECRET_5BC67801", "DOMGYM_SECRET_USER_NAME", "TOKEN"]
        );
    }

    #[test]
    fn only_the_apps_own_addresses_lose_their_origin() {
        let mut script = Script::new(Url::parse("http://localhost:3000/shop/").ok());
        for (address, expected) in [
            ("http://localhost:3000/a?b#c", "/a?b#c"),
            ("login", "/shop/login"),
            ("http://localhost:4000/a", "http://localhost:4000/a"),
            ("http://localhost:3000//a", "http://localhost:3000//a"),
        ] {
            assert_eq!(script.address(address), string(expected));
        }
        assert_eq!(script.address("/?token=[secret]"), r#""/?token=" + variable("DOMGYM_SECRET_TOKEN")"#);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_string_literal_reads_back_as_it_was(text in r#"(?s)(.|["\\\x00-\x1f\x7f-\x9f\u{2028}\u{202e}])*"#) {
            let literal = string(&text);
            prop_assert!(!literal.contains(is_unruly));
            prop_assert_eq!(serde_json::from_str::<String>(&literal).unwrap(), text);
        }
    }
}
