//! Tasks that change nothing: finding a value in a table, and filtering or sorting a list.

use std::sync::Arc;

use domgym_check::error::Result;
use domgym_check::outcome::{Observed, Outcome, Values, has_text, present_dates, without_query};
use domgym_env::template::literal;
use domgym_env::{Interaction, Page, Role, Session, Verb};
use itertools::Itertools;
use regex::regex;

use super::forms::{Form, Input};
use super::goals::{of_list, of_question, quoted};
use super::place::{Place, RECORD, Step, map_texts, variable};
use super::player::{Draft, Trial};
use super::prover::{Proven, Prover, UNSTEADY};
use super::records::{List, is_quotable, lists};
use super::task::{Checker, Kind, PROOFS, Task};
use crate::experiments::content::Content;

const MOST_ANSWERS: usize = 5;
const MOST_SHOWN: usize = 10;
const MOST_HIDDEN: usize = 20;
const MOST_WORDS: usize = 3;

/// A page's main list, with its columns if it is a table.
pub struct Listing {
    id: u32,
    names: Vec<String>,
    noun: Option<String>,
    columns: Vec<Column>,
}

struct Column {
    header: String,
    control: Option<usize>,
    /// For each row, its only text in this column.
    values: Vec<Option<String>>,
}

/// A column that may be asked about, or with the click on its header be sorted by.
pub struct Question {
    pub place: Arc<Place>,
    pub header: String,
    pub click: Option<Step>,
}

impl Listing {
    /// With an `id`, that list and no other.
    pub fn of(page: &Page, id: Option<u32>) -> Option<Self> {
        let content = Content::of(page);
        let has_records = |list: &List| {
            let row = list.rows[0].0;
            let is_table = content.texts_of(row).any(|text| text.cell.is_some());
            list.rows.len() > 1
                && (is_table
                    || content.rows[row]
                        .controls
                        .iter()
                        .any(|it| list.record_of(page, &content, *it).is_some()))
        };
        let is_it = |list: &List| id.map_or_else(|| has_records(list), |id| list.id == id);
        let list = lists(page, &content).into_iter().find(is_it)?;
        let table = content.texts_of(list.rows[0].0).find_map(|text| text.cell).map(|cell| cell.table);
        let headers = content
            .texts
            .iter()
            .filter(|text| text.cell.is_some_and(|it| it.is_header && Some(it.table) == table));
        let columns = headers
            .filter(|it| is_quotable(&it.text) && !it.text.ends_with(':'))
            .unique_by(|it| it.cell.map(|cell| cell.column))
            .map(|header| {
                let value = |(row, _): &(usize, String)| {
                    let cell = content
                        .texts_of(*row)
                        .filter(|it| it.cell.map(|it| it.column) == header.cell.map(|it| it.column));
                    let only = cell
                        .exactly_one()
                        .ok()
                        .filter(|it| it.control.is_none_or(|at| page.controls[at].role == Role::Link));
                    only.map(|text| text.text.clone())
                };
                Column {
                    header: header.text.clone(),
                    control: header.control,
                    values: list.rows.iter().map(value).collect(),
                }
            });
        let (names, noun) = (list.names().cloned().collect(), list.noun(page, &content));
        Some(Self { id: list.id, names, noun, columns: columns.collect() })
    }

    /// The records with different values in the column `header`, and those values.
    fn answers(&self, header: &str) -> Vec<(&String, &String)> {
        let values = self.columns.iter().filter(|it| it.header == header).take(1).flat_map(|it| &it.values);
        // An age, or the day on which the app's data was made, is another tomorrow.
        let is_lasting = |value: &str| {
            !value.contains(&present_dates()[0][..4])
                && !regex!(r"(?i)\b(second|minute|hour|day|week|month|year)s?\b").is_match(value)
        };
        let pairs = self.names.iter().zip(values).filter_map(|(name, value)| Some((name, value.as_ref()?)));
        let pairs =
            pairs.filter(|(name, value)| is_quotable(value) && is_lasting(value) && !has_text(name, value));
        pairs.unique_by(|(_, value)| value.to_lowercase()).take(MOST_ANSWERS).collect()
    }

    /// `ascending` or `descending`, if the column `header` is plainly in that order.
    fn order(&self, header: &str) -> Option<&'static str> {
        let column = self
            .columns
            .iter()
            .find(|column| header.contains(&column.header) || column.header.contains(header))?;
        let texts = column.values.iter().flatten().map(|value| value.to_lowercase()).dedup().collect_vec();
        let number = |text: &String| {
            regex!(r"^[^\w-]{0,2}(-?[0-9][0-9,]*(?:\.[0-9]+)?)\W?$").captures(text)?[1]
                .replace(',', "")
                .parse::<f64>()
                .ok()
        };
        let (rises, falls) = match texts.iter().map(number).collect::<Option<Vec<_>>>() {
            Some(numbers) => (numbers.is_sorted(), numbers.iter().rev().is_sorted()),
            None => (texts.is_sorted(), texts.iter().rev().is_sorted()),
        };
        (rises != falls).then_some(if rises { "ascending" } else { "descending" })
    }

    /// Words that each occur in the name of one record, or of a few.
    fn search_words(&self) -> Vec<String> {
        let words = self.names.iter().filter_map(|name| {
            let is_rare = |word: &&str| {
                self.names.iter().filter(|it| it.to_lowercase().contains(&word.to_lowercase())).count() == 1
            };
            regex!(r"\p{L}{4,}")
                .find_iter(name)
                .map(|it| it.as_str())
                .filter(is_rare)
                .max_by_key(|word| word.len())
        });
        words.take(MOST_WORDS).map(str::to_owned).collect()
    }
}

/// Those that `is_new` by their key. The session must still be at `place`.
pub async fn questions(
    session: &mut Session,
    place: &Arc<Place>,
    mut is_new: impl FnMut(String) -> bool,
) -> Result<Vec<Question>> {
    let Some(listing) = Listing::of(&place.page, None) else { return Ok(Vec::new()) };
    let (mut questions, noun) = (Vec::new(), listing.noun.as_deref().unwrap_or_default());
    for Column { header, control, .. } in &listing.columns {
        let question = |click| Question { place: place.clone(), header: header.clone(), click };
        let key = format!("{header} {}", if noun.is_empty() { listing.names.join(" ") } else { noun.into() });
        let is_id = regex!("(?i)^(id|pk|uuid)$").is_match(header);
        if !is_id && listing.answers(header).len() > 1 && is_new(format!("find {key}")) {
            questions.push(question(None));
        }
        if let Some(index) = control.filter(|_| listing.names.len() > 2 && is_new(format!("sort {key}"))) {
            let click = session.name(&Interaction::On(index, Verb::Click), &[]).await?;
            questions.extend(click.map(|click| question(Some(map_texts(&click, literal)))));
        }
    }
    Ok(questions)
}

impl Prover {
    pub async fn prove_answer(&mut self, Question { place, header, .. }: &Question) -> Proven {
        let Some(listing) = Listing::of(&place.page, None) else { return Ok(Err(UNSTEADY.into())) };
        let row = |(name, value): (&String, &String)| {
            Values::from([(RECORD.into(), name.clone()), ("answer".into(), value.clone())])
        };
        let outcome =
            Outcome { answer: Some(variable("answer")), ignore: self.noise.entries(), ..Outcome::default() };
        let checker = Checker { outcome, rows: listing.answers(header).into_iter().map(row).collect() };
        let (draft, mut proofs) = (Draft { steps: place.steps.clone(), ..Draft::default() }, Vec::new());
        for _ in 0..PROOFS {
            let trial = self.player.play(&draft, &Values::new()).await?;
            let Some((now, trial)) =
                trial.and_then(|it| Listing::of(&it.page, Some(listing.id)).zip(Some(it)))
            else {
                return Ok(Err(UNSTEADY.into()));
            };
            // The answer is what the page shows this time.
            for row in &checker.rows {
                let answer = now
                    .answers(header)
                    .into_iter()
                    .find(|(name, _)| **name == row[RECORD])
                    .map(|(_, it)| it.clone());
                let (row, seen) = (
                    Values::from([(RECORD.into(), row[RECORD].clone())]),
                    Observed { answer, ..trial.seen.clone() },
                );
                proofs.push(Trial { row, seen, ..trial.clone() });
            }
        }
        let goals = of_question(place, listing.noun.as_ref(), header);
        let task =
            Task { kind: Kind::Find, goals, draft, checker, samples: Vec::new(), proofs, parts: Vec::new() };
        Ok(task.verify(&task.checker).map(|()| task))
    }

    pub async fn prove_sorting(&mut self, Question { place, header, click }: &Question) -> Proven {
        let draft = Draft { steps: place.steps.iter().chain(click).cloned().collect(), ..Draft::default() };
        self.prove_list(place, draft, |kind, after| {
            let order = after?.order(header).filter(|_| kind == Kind::Sort)?;
            Some(format!("sort the {{}} by {}, {order}.", quoted(header)))
        })
        .await
    }

    /// For a search box or a select that may narrow or order the list of its page.
    pub async fn prove_filter(&mut self, form: &Form, index: usize) -> Proven {
        let (place, field) = (&*form.place, &form.fields[index]);
        let mut draft = form.draft(&[index]);
        // The list is that of one record, whose name is no variable here.
        let record: Values = draft.first_row().into_iter().filter(|(name, _)| name == RECORD).collect();
        let fill = |text: &str| {
            record
                .values()
                .fold(text.to_owned(), |text, name| text.replace(&variable(RECORD), &literal(name)))
        };
        draft.steps = draft.steps.iter().map(|step| map_texts(step, fill)).collect();
        let values = match &field.input {
            Input::Option(options) => options.clone(),
            _ => Listing::of(&place.page, None).map(|listing| listing.search_words()).unwrap_or_default(),
        };
        if values.is_empty() {
            return Ok(Err("there is nothing to search for".into()));
        }
        (draft.fresh, draft.choices) = (Vec::new(), vec![(field.variable.clone(), values)]);
        let (label, value) = (quoted(&field.label), variable(&field.variable));
        let goal = |kind, _: Option<&Listing>| match (kind, field.is_text()) {
            (Kind::Filter, true) if field.is_search || field.variable == "search" => {
                Some(format!("search the {{}} for \"{value}\"."))
            }
            (Kind::Filter, _) => Some(format!("filter the {{}} by {label} set to \"{value}\".")),
            (_, false) => Some(format!("sort the {{}} by \"{value}\".")),
            _ => None,
        };
        // A box without a button may search while it is typed into.
        if form.button.is_none() && field.is_text() {
            let typed = Draft { steps: draft.steps[..draft.steps.len() - 1].to_vec(), ..draft.clone() };
            if let Ok(task) = self.prove_list(place, typed, &goal).await? {
                return Ok(Ok(task));
            }
        }
        self.prove_list(place, draft, &goal).await
    }

    /// `goal` gets the kind that the first trial turns out to be of, and its list.
    async fn prove_list(
        &mut self,
        place: &Place,
        draft: Draft,
        goal: impl Fn(Kind, Option<&Listing>) -> Option<String>,
    ) -> Proven {
        let Some(before) = Listing::of(&place.page, None) else {
            return Ok(Err("the page has no list".into()));
        };
        let Some(first) = self.player.play(&draft, &draft.first_row()).await? else {
            return Ok(Err(UNSTEADY.into()));
        };
        let kind = list_after(&before, &first, &draft).map(|(kind, _)| kind);
        let Some((kind, goal)) = kind
            .and_then(|kind| Some((kind, goal(kind, Listing::of(&first.page, Some(before.id)).as_ref())?)))
        else {
            return Ok(Err("the list is neither narrowed nor plainly sorted".into()));
        };
        if !first.has_written {
            self.noise.add_seen(&first.seen.changes);
        }
        let own = |trial: &Trial| {
            list_after(&before, trial, &draft).filter(|(own, _)| *own == kind).map(|(_, row)| row)
        };
        let differs = |trial: &Trial| {
            own(trial).is_some_and(|row| Some(&row["shown"]) != own(&first).as_ref().map(|it| &it["shown"]))
        };
        let varied = self.vary(&draft, |_, trial| differs(trial)).await?;
        let outcome = Outcome {
            at: Some(literal(&without_query(&first.seen.address))).filter(|_| {
                varied.iter().all(|it| without_query(&it.seen.address) == without_query(&first.seen.address))
            }),
            shows: vec![variable("shown")],
            hides: (kind == Kind::Filter).then(|| variable("hidden")).into_iter().collect(),
            ignore: self.noise.entries(),
            ..Outcome::default()
        };
        let samples = [vec![first.clone()], varied].concat();
        let checker = Checker { outcome, rows: samples.iter().filter_map(own).collect() };
        if let Err(why) = checker.verify(&samples) {
            return Ok(Err(why));
        }
        // A search that leaves the page is not about its list.
        let has_left = without_query(&first.seen.address) != without_query(&first.unfinished[1].address);
        let goal = if has_left { goal.replace("search the {} ", "search ") } else { goal };
        let goals = of_list(place, before.noun.as_ref(), &goal);
        let proofs = self.repeat(&draft, &checker).await?.map_err(|(why, _)| why);
        Ok(proofs.map(|proofs| Task { kind, goals, draft, checker, samples, proofs, parts: Vec::new() }))
    }
}

/// Whether `trial` has narrowed the list or put it in another order, and its row with the names `shown` and `hidden`.
fn list_after(before: &Listing, trial: &Trial, draft: &Draft) -> Option<(Kind, Values)> {
    let position = |name: &String| trial.seen.texts.iter().position(|text| has_text(text, name));
    let still_there = before.names.iter().filter_map(|name| Some((position(name)?, name.clone()))).sorted();
    let shown = Listing::of(&trial.page, Some(before.id))
        .map_or_else(|| still_there.map(|(_, it)| it).collect(), |it| it.names);
    let hidden = before.names.iter().filter(|name| position(name).is_none()).take(MOST_HIDDEN).join("\n");
    let kind = match shown.len() {
        0 => return None,
        count if count < before.names.len() && !hidden.is_empty() && !draft.choices.is_empty() => {
            Kind::Filter
        }
        count if count == before.names.len() && count > 2 && shown != before.names => Kind::Sort,
        _ => return None,
    };
    let lists =
        [("shown".to_owned(), shown.iter().take(MOST_SHOWN).join("\n")), ("hidden".to_owned(), hidden)];
    Some((kind, trial.row.clone().into_iter().chain(lists).collect()))
}
