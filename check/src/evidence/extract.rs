//! Takes the values out of what a source gave: by JSON path, by pattern, and among several.

use std::collections::BTreeMap;

use domgym_env::text::quote;
use regex::Regex;
use rust_decimal::Decimal;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use serde_json_path::{JsonPath, NormalizedPath, PathElement};

use super::{Fields, MOST_VALUES};
use crate::assertions::{
    AmountReading, DecimalMark, Escape, Field, Scalar, Variables, placeholders, read_amount, with_stand_in,
};
use crate::text::compile;
use crate::yaml::Named;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Extraction {
    /// Only documents with these values at these paths count.
    pub filters: Vec<(JsonPath, String)>,
    pub path: Option<JsonPath>,
    pub pattern: Option<String>,
    pub pick: Option<Pick>,
    pub scale: Option<Decimal>,
    pub decimal: Option<DecimalMark>,
}

/// What several values come to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Pick {
    First,
    Last,
    Count,
    Sum,
}

impl Extraction {
    pub fn new(
        path: Option<String>,
        pattern: Option<String>,
        filters: Named<String>,
    ) -> Result<Self, String> {
        let parse = |path: &str| {
            let whole = if path.starts_with('$') { path.to_owned() } else { format!("$.{path}") };
            JsonPath::parse(&whole)
                .map_err(|error| format!("{} is not a JSON path such as $.total: {error}", quote(path)))
        };
        pattern.iter().try_for_each(|pattern| compile(&with_stand_in(pattern, "x")).map(drop))?;
        let filters = filters.0.into_iter().map(|(path, value)| Ok((parse(&path)?, value)));
        let filters = filters.collect::<Result<_, String>>()?;
        Ok(Self { filters, path: path.as_deref().map(parse).transpose()?, pattern, ..Self::default() })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.filters.iter().map(|(_, value)| value).chain(&self.pattern).flat_map(placeholders)
    }

    pub fn passes_filters(&self, document: &str, variables: &Variables) -> Result<bool, String> {
        for (path, wanted) in &self.filters {
            let wanted = variables.fill(wanted, Escape::Plain)?;
            if !at_path(path, document).unwrap_or_default().iter().any(|scalar| scalar.text == wanted) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The values in some texts. `nothing` says what it means that there are none.
    pub fn of_documents(&self, documents: &[&str], variables: &Variables, nothing: &str) -> Fields {
        let values = documents.iter().map(|document| Scalar::text(*document)).collect();
        self.of_fields(Field::only(values), variables, nothing)
    }

    /// Whether `fields` hold none of the values that it looks for.
    pub fn finds_none_in(&self, fields: Vec<Field>, variables: &Variables) -> bool {
        let counting = Self { pick: Some(Pick::Count), ..self.clone() };
        self.pick.is_none()
            && counting.of_fields(fields, variables, "") == Ok(Field::only(vec![Scalar::number(0)]))
    }

    /// A path or a pattern works on the first field.
    pub fn of_fields(&self, mut fields: Vec<Field>, variables: &Variables, nothing: &str) -> Fields {
        fn first(fields: &[Field]) -> &[Scalar] {
            fields.first().map_or(&[], |field| &field.values)
        }
        // The first stage that leaves no value is the reason.
        let if_empty = |fields: &[Field], reason: String| first(fields).is_empty().then_some(reason);
        let mut missing = if_empty(&fields, nothing.to_owned());
        if let Some(path) = &self.path {
            let found: Vec<_> =
                first(&fields).iter().filter_map(|value| at_path(path, &value.text)).collect();
            if found.is_empty() && missing.is_none() {
                return Err("it is not JSON".into());
            }
            fields = Field::only(found.concat());
            missing = missing.or(if_empty(&fields, format!("nothing is at {path}")));
        }
        if let Some(pattern) = &self.pattern {
            let pattern = compile(&variables.fill(pattern, Escape::Pattern)?)?;
            fields = matches_in(&pattern, first(&fields));
            missing = missing.or(if_empty(&fields, format!("nothing matches {}", quote(pattern.as_str()))));
        }
        match (first(&fields).len(), self.pick, missing) {
            (count, ..) if count > MOST_VALUES => {
                Err(format!("it has more than {MOST_VALUES} values; narrow it down"))
            }
            (count, Some(Pick::Count), _) => Ok(Field::only(vec![Scalar::number(count)])),
            (.., Some(missing)) => Err(missing),
            _ => fields.into_iter().map(|field| self.reduced(field)).collect(),
        }
    }

    fn reduced(&self, Field { name, mut values }: Field) -> Result<Field, String> {
        let number = |scalar: &Scalar| match read_amount(scalar, self.decimal) {
            AmountReading::Amount(amount) => Ok(amount.value),
            AmountReading::Ambiguous => {
                Err(format!("{} can be read in two ways; set `decimal`", scalar.shown()))
            }
            _ => Err(format!("{} is not a number", scalar.shown())),
        };
        let too_large = || "it comes to more than 28 digits".to_owned();
        match self.pick {
            Some(Pick::First) => values.truncate(1),
            Some(Pick::Last) => values = values.pop().into_iter().collect(),
            Some(Pick::Sum) => {
                let add = |total: Decimal, scalar| total.checked_add(number(scalar)?).ok_or_else(too_large);
                values = vec![Scalar::number(values.iter().try_fold(Decimal::ZERO, add)?)];
            }
            Some(Pick::Count) | None => {}
        }
        if let Some(scale) = self.scale {
            for scalar in &mut values {
                // A row may have text beside its amounts.
                if scalar.is_number() || read_amount(scalar, self.decimal) != AmountReading::Text {
                    *scalar = Scalar::number(number(scalar)?.checked_mul(scale).ok_or_else(too_large)?);
                }
            }
        }
        Ok(Field { name, values })
    }
}

/// One field for each named group, or else for the first group, or else for the whole match.
fn matches_in(pattern: &Regex, texts: &[Scalar]) -> Vec<Field> {
    let mut groups: Vec<_> =
        (0..).zip(pattern.capture_names()).filter_map(|(at, name)| Some((at, name?))).collect();
    if groups.is_empty() {
        groups.push((usize::from(pattern.captures_len() > 1), "value"));
    }
    let found: Vec<_> =
        texts.iter().flat_map(|it| pattern.captures_iter(&it.text)).take(MOST_VALUES + 1).collect();
    let field = |(at, name): (usize, &str)| Field {
        name: name.to_owned(),
        values: found.iter().filter_map(|found| Some(Scalar::text(found.get(at)?.as_str()))).collect(),
    };
    groups.into_iter().map(field).collect()
}

/// `None` if the document is neither JSON nor a form's fields.
fn at_path(path: &JsonPath, document: &str) -> Option<Vec<Scalar>> {
    let document = document.trim_start_matches('\u{feff}').trim();
    // A log's line may begin with its time.
    let json = [document, document.find('{').map_or("", |start| &document[start..])];
    let Some((text, value)) =
        json.iter().find_map(|text| Some((text, serde_json::from_str::<Value>(text).ok()?)))
    else {
        let is_form = document.contains('=') && !document.contains(char::is_whitespace);
        let fields: BTreeMap<_, _> = url::form_urlencoded::parse(document.as_bytes()).collect();
        return at_path(path, &is_form.then(|| serde_json::json!(fields).to_string())?);
    };
    let root: &RawValue = serde_json::from_str(text).ok()?;
    let scalar = |node: serde_json_path::LocatedNode<'_>| match node.node() {
        Value::String(text) => Some(Scalar::text(text)),
        // Only a fraction loses digits in parsing.
        Value::Number(number) if number.is_f64() => {
            descend(root, node.location()).map(|raw| Scalar::of_json(raw.get()))
        }
        other => Some(Scalar::of_json(&other.to_string())),
    };
    Some(path.query_located(&value).into_iter().take(MOST_VALUES + 1).filter_map(scalar).collect())
}

fn descend<'a>(root: &'a RawValue, location: &NormalizedPath<'_>) -> Option<&'a RawValue> {
    location.iter().try_fold(root, |raw, step| match step {
        PathElement::Name(name) => {
            serde_json::from_str::<BTreeMap<String, &RawValue>>(raw.get()).ok()?.remove(*name)
        }
        PathElement::Index(index) => {
            serde_json::from_str::<Vec<&RawValue>>(raw.get()).ok()?.get(*index).copied()
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(extraction: Extraction, documents: &[&str]) -> Result<Vec<String>, String> {
        let fields = extraction.of_documents(documents, &Variables::default(), "nothing came")?;
        Ok(fields.iter().flat_map(|field| &field.values).map(Scalar::shown).collect())
    }

    fn by(path: Option<&str>, pattern: Option<&str>) -> Extraction {
        Extraction::new(path.map(str::to_owned), pattern.map(str::to_owned), Named::default()).unwrap()
    }

    #[test]
    fn a_path_keeps_every_digit_and_reads_forms_and_log_lines() {
        let documents = [r#"{"a": [12345678901234567.89, "x"]}"#, r#"12:00 INFO {"a": [1]}"#];
        assert_eq!(
            values(by(Some("$.a[*]"), None), &documents).unwrap(),
            ["12345678901234567.89", "\"x\"", "1"]
        );
        assert_eq!(values(by(Some("who"), None), &["n=1&who=Ann+Lee"]).unwrap(), ["\"Ann Lee\""]);
    }

    #[test]
    fn a_missing_value_says_where_it_arose() {
        assert_eq!(values(by(Some("a"), None), &[]).unwrap_err(), "nothing came");
        assert_eq!(values(by(Some("a"), None), &["<p>Sign in"]).unwrap_err(), "it is not JSON");
        assert!(values(by(Some("a"), None), &["{}"]).unwrap_err().starts_with("nothing is at $"));
        assert_eq!(values(by(None, Some("b+")), &["a"]).unwrap_err(), "nothing matches \"b+\"");
    }

    #[test]
    fn several_values_are_picked_from_and_scaled() {
        let pick = |pick, documents| {
            let scale = Some(Decimal::new(1, 2));
            values(Extraction { pick: Some(pick), scale, ..by(None, Some(r"cents=(\d+)")) }, documents)
                .unwrap()
        };
        let lines = ["cents=150", "other", "cents=25"];
        let picked = [Pick::First, Pick::Last, Pick::Sum, Pick::Count].map(|how| pick(how, &lines).concat());
        assert_eq!(picked, ["1.50", "0.25", "1.75", "2"]);
        assert_eq!(pick(Pick::Count, &[]), ["0"]);
    }
}
