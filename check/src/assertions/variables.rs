//! What is known by name: the user's variables, and the values in each piece of evidence.

use std::collections::BTreeMap;

use domgym_env::{Secrets, names_secret};
use serde::{Deserialize, Serialize};

use super::{DecimalMark, Scalar};
use crate::table::column_name;
use crate::text::joined;

/// Where evidence comes from, from the least credible to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Source {
    /// A language model's opinion.
    Model,
    /// What the page showed, or sent.
    Page,
    Download,
    Mail,
    Callback,
    #[strum(to_string = "API")]
    Api,
    Log,
    Database,
}

impl Source {
    /// From 0 to 5.
    pub fn credibility(self) -> u8 {
        match self {
            Self::Model => 0,
            Self::Page => 1,
            Self::Download | Self::Mail | Self::Callback => 2,
            Self::Api => 3,
            Self::Log => 4,
            Self::Database => 5,
        }
    }
}

/// A column, or a group of a pattern, with its value in each row or match.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Field {
    pub name: String,
    pub values: Vec<Scalar>,
}

/// A value that the user gave, or the values of one piece of evidence.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Variable {
    /// `None` for a value that the user gave.
    pub source: Option<Source>,
    /// The first one also goes by the variable's own name.
    pub fields: Vec<Field>,
    /// Why there are no values.
    pub problem: Option<String>,
    /// Whether that is only because its source, which did answer, has none.
    pub is_empty: bool,
    /// That of the stored piece.
    pub id: Option<String>,
    /// Settles a spelling such as 1,299.
    pub decimal: Option<DecimalMark>,
}

/// Texts by their names.
pub type Values = BTreeMap<String, String>;

#[derive(Debug, Clone, Default)]
pub struct Variables(BTreeMap<String, Variable>);

impl Field {
    pub fn only(values: Vec<Scalar>) -> Vec<Self> {
        vec![Self { name: "value".into(), values }]
    }

    /// The columns of a table whose first row names them.
    pub fn columns(rows: Vec<Vec<Scalar>>) -> Vec<Self> {
        let Some((header, rows)) = rows.split_first() else { return Vec::new() };
        let column = |(at, title): (usize, &Scalar)| Self {
            name: Some(column_name(&title.text))
                .filter(|name| !name.is_empty())
                .unwrap_or(format!("column_{}", at + 1)),
            values: rows.iter().map(|row| row.get(at).cloned().unwrap_or(Scalar::text(""))).collect(),
        };
        header.iter().enumerate().map(column).collect()
    }
}

impl Variable {
    pub fn given(value: Scalar) -> Self {
        Self { fields: Field::only(vec![value]), ..Self::default() }
    }
}

impl Variables {
    pub fn set(&mut self, name: &str, variable: Variable) {
        self.0.insert(name.to_owned(), variable);
    }

    /// Sets a value that the user gave.
    pub fn set_text(&mut self, name: &str, text: impl Into<String>) {
        self.set(name, Variable::given(Scalar::text(text)));
    }

    /// Sets each of these names to the environment variable of that name.
    pub fn import(&mut self, environment: &[String]) {
        environment.iter().for_each(|name| self.set_text(name, std::env::var(name).unwrap_or_default()));
    }

    /// What comes from the `environment`, or has a name such as `password`, is a secret. Gives their names.
    pub fn add_secrets(&self, environment: &[String], secrets: &Secrets) -> Vec<&str> {
        self.secrets(environment).inspect(|(_, value)| secrets.add(value)).map(|(name, _)| name).collect()
    }

    /// The names and values of those secrets.
    pub fn secrets<'a>(&'a self, environment: &[String]) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.given()
            .filter(move |(name, _)| names_secret(name) || environment.iter().any(|known| known == name))
    }

    /// The variable that `name` or `name.field` belongs to.
    pub fn get(&self, reference: &str) -> Option<&Variable> {
        self.0.get(root(reference))
    }

    /// Those that have been stored as evidence.
    pub fn stored(&self) -> impl Iterator<Item = (&str, &Variable)> {
        self.0.values().filter_map(|variable| Some((variable.id.as_deref()?, variable)))
    }

    /// The user's own values.
    pub fn given(&self) -> impl Iterator<Item = (&str, &str)> {
        let given = self.0.iter().filter(|(_, variable)| variable.source.is_none());
        given.filter_map(|(name, variable)| {
            Some((name.as_str(), variable.fields.first()?.values.first()?.text.as_str()))
        })
    }

    /// The first value of each variable that has one.
    pub fn values(&self) -> Values {
        self.0.keys().filter_map(|name| Some((name.clone(), self.all(name).ok()?[0].text.clone()))).collect()
    }

    /// Each value of `reference`, of which there is at least one, or why there is none.
    pub fn all(&self, reference: &str) -> Result<&[Scalar], String> {
        let variable = self.get(reference).ok_or_else(|| format!("`{reference}` has no value yet"))?;
        if let Some(problem) = &variable.problem {
            return Err(format!("`{reference}` is missing: {problem}"));
        }
        let field = match reference.split_once('.') {
            None => variable.fields.first(),
            Some((_, name)) => variable.fields.iter().find(|field| field.name.eq_ignore_ascii_case(name)),
        };
        let names = || joined(variable.fields.iter().map(|field| &field.name), ", ");
        match field {
            Some(field) if !field.values.is_empty() => Ok(&field.values),
            Some(_) => Err(format!("`{reference}` is missing: it has no value")),
            None => Err(format!("`{reference}` is missing: the fields are {}", names())),
        }
    }

    /// As [`all`](Self::all), where there may be none.
    pub fn list(&self, reference: &str) -> Result<&[Scalar], String> {
        let is_empty = |variable: &Variable| match reference.split_once('.') {
            Some((_, name)) => variable.fields.iter().any(|it| it.name == name && it.values.is_empty()),
            None => false,
        };
        if self.get(reference).is_some_and(|it| it.is_empty || is_empty(it)) {
            Ok(&[])
        } else {
            self.all(reference)
        }
    }

    /// The value of `reference`. It is never a guess among several.
    pub fn one(&self, reference: &str) -> Result<&Scalar, String> {
        let values = self.all(reference)?;
        // Two rows are two records, where a page or a request may just repeat itself.
        let may_repeat = self.get(reference).is_some_and(|variable| {
            !matches!(variable.source, Some(Source::Database | Source::Download | Source::Mail))
        });
        match values {
            [only] => Ok(only),
            [first, rest @ ..] if may_repeat && rest.iter().all(|other| other == first) => Ok(first),
            _ => {
                let (count, shown) = (values.len(), joined(values.iter().take(4).map(Scalar::shown), ", "));
                Err(format!("`{reference}` has {count} values ({shown}); narrow it down, or set `pick`"))
            }
        }
    }
}

/// Whether `text` can name a variable or a piece of evidence.
pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// `order` for `order.total`.
pub fn root(reference: &str) -> &str {
    reference.split('.').next().unwrap_or_default()
}
