//! Text with `${name}` placeholders in it, in which `$${` stands for a plain `${`.

use regex::regex;

/// What counts as a name between `${` and `}`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// Only the name of an environment variable. Anything else is text, since a password may read `a${1}b`.
    Setting,
    /// Anything, trimmed: `${ order.total }`. So a misspelt name is an error, and is not typed into the page.
    Scenario,
}

/// A piece of a template.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part<'a> {
    /// Text that stands for itself.
    Text(&'a str),
    /// The name in a placeholder.
    Name(&'a str),
}

/// The pieces of `template`, in order. No text is empty, but two may follow each other.
pub fn parts(template: &str, syntax: Syntax) -> Vec<Part<'_>> {
    let (mut parts, mut copied) = (Vec::new(), 0);
    for found in regex!(r"\$\$\{|\$\{([^{}]*)\}").captures_iter(template) {
        let part = match (found.get(1).map(|name| name.as_str()), syntax) {
            (None, _) => Part::Text("${"),
            (Some(name), Syntax::Scenario) => Part::Name(name.trim()),
            (Some(name), Syntax::Setting) if is_environment_name(name) => Part::Name(name),
            _ => continue,
        };
        parts.extend([Part::Text(&template[copied..found.get_match().start()]), part]);
        copied = found.get_match().end();
    }
    parts.push(Part::Text(&template[copied..]));
    parts.retain(|part| *part != Part::Text(""));
    parts
}

/// The names in the placeholders of `template`.
pub fn names(template: &str, syntax: Syntax) -> impl Iterator<Item = &str> {
    let parts = parts(template, syntax).into_iter();
    parts.filter_map(|part| if let Part::Name(name) = part { Some(name) } else { None })
}

/// `template` with a value for each name. A value is never read as a template itself.
pub fn fill<E>(
    template: &str,
    syntax: Syntax,
    mut value: impl FnMut(&str) -> Result<String, E>,
) -> Result<String, E> {
    let text = |part| match part {
        Part::Text(text) => Ok(text.to_owned()),
        Part::Name(name) => value(name),
    };
    parts(template, syntax).into_iter().map(text).collect()
}

/// A template that stands for exactly `text`.
pub fn literal(text: &str) -> String {
    text.replace("${", "$${")
}

/// The value of an environment variable. An empty one counts as unset, which is how CI passes a missing secret.
pub fn environment_variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// `DOMGYM_SECRET_USER_NAME` for `User name:`. A shell takes only ASCII, so other letters go by their numbers.
pub fn secret_variable(purpose: &str) -> String {
    let spell =
        |c: char| if c.is_ascii() { c.to_ascii_uppercase().into() } else { format!("{:X}", u32::from(c)) };
    let words = purpose.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.fold("DOMGYM_SECRET".into(), |name, word| {
        format!("{name}_{}", word.chars().map(spell).collect::<String>())
    })
}

fn is_environment_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn marked(template: &str, syntax: Syntax) -> String {
        fill(template, syntax, |name| Ok::<_, ()>(format!("<{name}>"))).unwrap()
    }

    #[test]
    fn a_setting_takes_fewer_names_than_a_scenario() {
        for (template, setting, scenario) in [
            ("a ${B_1} $${C} $5 ${", "a <B_1> ${C} $5 ${", "a <B_1> ${C} $5 ${"),
            ("a${1}b", "a${1}b", "a<1>b"),
            ("${ a }${}", "${ a }${}", "<a><>"),
            ("${order.名}", "${order.名}", "<order.名>"),
            ("${a${b}}", "${a<b>}", "${a<b>}"),
        ] {
            assert_eq!(marked(template, Syntax::Setting), setting);
            assert_eq!(marked(template, Syntax::Scenario), scenario);
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn literal_text_around_a_placeholder_comes_back(
            before in r"((\$\{|[${}a1 é]){0,8}[^$])?",
            after in r"(\$\{|[${}a1 é]){0,8}",
        ) {
            let template = format!("{}${{NAME}}{}", literal(&before), literal(&after));
            for syntax in [Syntax::Setting, Syntax::Scenario] {
                prop_assert_eq!(marked(&template, syntax), format!("{before}<NAME>{after}"));
                prop_assert_eq!(names(&template, syntax).collect::<Vec<_>>(), ["NAME"]);
            }
        }
    }
}
