//! Whether two tables have the same rows.

use serde_json::Value;

use super::amount::read;
use super::equality::{CompareAs, Side, are_equal};
use super::time::Zone;
use super::{DecimalMark, Field, Kind, Scalar, Source, Variables, Verdict};
use crate::table::column_name;
use crate::text::{counted, joined};

const MOST_SHOWN: usize = 3;

/// The columns of one operand.
pub struct Table<'a> {
    name: &'a str,
    columns: Vec<Field>,
    source: Option<Source>,
    decimal: Option<DecimalMark>,
}

impl<'a> Table<'a> {
    pub fn of(name: &'a str, variables: &Variables, decimal: Option<DecimalMark>) -> Result<Self, String> {
        let (values, variable) = (variables.list(name)?, variables.get(name).cloned().unwrap_or_default());
        let is_table = !name.contains('.') && variable.fields.len() > 1;
        let columns =
            if is_table { variable.fields } else { unpacked(values).unwrap_or(Field::only(values.into())) };
        Ok(Self { name, columns, source: variable.source, decimal: variable.decimal.or(decimal) })
    }

    fn len(&self) -> usize {
        self.columns.first().map_or(0, |column| column.values.len())
    }

    fn rows(&self, columns: &[&Field]) -> Vec<Vec<Side>> {
        let side = |column: &Field, at: usize| {
            let scalar = column.values.get(at).cloned().unwrap_or(Scalar::text(""));
            let description = format!("{} of {} is {}", column.name, self.name, scalar.shown());
            Side {
                description,
                source: self.source,
                has_mark: false,
                reading: read(&scalar, self.decimal),
                scalar,
            }
        };
        (0..self.len()).map(|at| columns.iter().map(|column| side(column, at)).collect()).collect()
    }
}

/// How the cells are compared.
#[derive(Clone, Copy)]
pub struct Comparing {
    pub is_ordered: bool,
    pub compare_as: Option<CompareAs>,
    pub zone: Option<Zone>,
}

/// Compares the columns of `wanted`, which `found` must have too.
pub fn compare(found: &Table, wanted: &Table, how: Comparing) -> Result<(Verdict, String), String> {
    let counts = format!(
        "{} has {} and {} has {}",
        found.name,
        counted(found.len(), "row"),
        wanted.name,
        wanted.len()
    );
    match (found.len(), wanted.len()) {
        (0, 0) => return Err("neither has a row, so nothing was compared".into()),
        (0, _) | (_, 0) => return Ok((Verdict::Failed, counts)),
        _ => {}
    }
    let twin = |column: &Field| match (&found.columns[..], wanted.columns.len()) {
        ([only], 1) => Ok(only),
        (all, _) => {
            all.iter().find(|own| column_name(&own.name) == column_name(&column.name)).ok_or_else(|| {
                let names = joined(all.iter().map(|own| &own.name), ", ");
                format!("{} has no column `{}`; it has {names}", found.name, column.name)
            })
        }
    };
    let twins: Vec<_> = wanted.columns.iter().map(twin).collect::<Result<_, _>>()?;
    let (mut extra, mut lacking) = (found.rows(&twins), wanted.rows(&Vec::from_iter(&wanted.columns)));
    if how.is_ordered && extra.len() == lacking.len() {
        let outcomes: Vec<_> = extra.iter().zip(&lacking).map(|(a, b)| how.rows(a, b)).collect();
        if let Some(at) = outcomes.iter().position(|outcome| *outcome == Ok(false)) {
            let (own, other) = (shown(&extra[at..=at]), shown(&lacking[at..=at]));
            return Ok((
                Verdict::Failed,
                format!("row {} of {} is {own}, and of {} {other}", at + 1, found.name, wanted.name),
            ));
        }
        return outcomes.into_iter().try_for_each(|it| it.map(drop)).map(|()| (Verdict::Passed, counts));
    }

    // Rows that read the same go first, which spares most comparisons by type.
    let reads_same = |a: &[Side], b: &[Side]| a.iter().zip(b).all(|(a, b)| a.scalar.text == b.scalar.text);
    pair_off(&mut extra, &mut lacking, |a, b| reads_same(a, b) && how.rows(a, b) == Ok(true));
    pair_off(&mut extra, &mut lacking, |a, b| how.rows(a, b) == Ok(true));
    let mut undecided = None;
    pair_off(&mut extra, &mut lacking, |a, b| {
        how.rows(a, b).inspect_err(|why| undecided = Some(why.clone())).is_err()
    });
    let only =
        [(found.name, &extra), (wanted.name, &lacking)].into_iter().filter(|(_, rows)| !rows.is_empty());
    match (joined(only.map(|(name, rows)| format!("; only {name} has {}", shown(rows))), ""), undecided) {
        (differences, _) if !differences.is_empty() => Ok((Verdict::Failed, counts + &differences)),
        (_, Some(why)) => Err(why),
        _ => Ok((Verdict::Passed, format!("{counts}, and they are the same"))),
    }
}

impl Comparing {
    fn rows(self, one: &[Side], other: &[Side]) -> Result<bool, String> {
        let mut outcome = Ok(true);
        for (a, b) in one.iter().zip(other) {
            // A table has no other way to show NULL.
            let is_blank = |side: &Side| side.scalar.kind == Kind::Null || side.scalar.text.trim().is_empty();
            let is_cell =
                |side: &Side| side.source == Some(Source::Download) && side.scalar.kind == Kind::Text;
            if is_blank(a) && is_blank(b) && (is_cell(a) || is_cell(b)) {
                continue;
            }
            match are_equal(&[a.clone(), b.clone()], self.compare_as, self.zone) {
                Ok(false) => return Ok(false),
                cell => outcome = outcome.and(cell),
            }
        }
        outcome
    }
}

fn pair_off(
    ours: &mut Vec<Vec<Side>>,
    theirs: &mut Vec<Vec<Side>>,
    mut fit: impl FnMut(&[Side], &[Side]) -> bool,
) {
    ours.retain(|own| theirs.iter().position(|other| fit(own, other)).map(|at| theirs.remove(at)).is_none());
}

fn shown(rows: &[Vec<Side>]) -> String {
    let row = |row: &Vec<Side>| format!("({})", joined(row.iter().map(|side| side.scalar.shown()), ", "));
    let more = (rows.len() > MOST_SHOWN).then(|| format!("and {} more", rows.len() - MOST_SHOWN));
    joined(rows.iter().take(MOST_SHOWN).map(row).chain(more), ", ")
}

/// The columns of JSON objects, which may stand in one array.
fn unpacked(values: &[Scalar]) -> Option<Vec<Field>> {
    let mut items: Vec<Value> =
        values.iter().map(|it| serde_json::from_str(&it.text).ok()).collect::<Option<_>>()?;
    let scalar = |value: &Value| Scalar::of_json(&value.to_string());
    if let [Value::Array(inner)] = &items[..] {
        items = inner.clone();
        if !items.first().is_some_and(Value::is_object) {
            return Some(Field::only(items.iter().map(scalar).collect()));
        }
    }
    let column = |name: &String| Field {
        name: name.clone(),
        values: items.iter().map(|item| scalar(&item[name])).collect(),
    };
    Some(items.first()?.as_object()?.keys().map(column).collect())
}
