//! What to type into a field: pure functions of the page's plain data and a seed.
//!
//! A field's *meaning* says what it is for, and its *constraints* what it accepts. Each meaning has several
//! candidates, and the first that meets the constraints is typed. If the app refuses it without a reason, the
//! next is.

mod candidates;
mod constraints;
mod copying;
mod data;
mod dates;
mod edge;
mod form;
mod grid;
mod meaning;
mod numbers;
mod pattern;
mod saving;
mod tagged;
#[cfg(test)]
mod tests;
mod upload;
mod writing;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::civil::Date;
use parking_lot::Mutex;
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};

use self::constraints::Constraints;
use self::form::Form;
use self::grid::Side;
use self::meaning::Meaning;
use self::pattern::Pattern;
use crate::action::Value;
use crate::page::{Control, ControlId, Field, Flag, Page, Role};

pub(crate) use self::copying::{asks_to_confirm, takes_mailed_code};
pub(crate) use self::data::DataSets;
pub use self::tagged::Wording;
pub(crate) use self::upload::upload;
pub use self::upload::{SAMPLES, Sample};
pub(crate) use self::writing::{in_format_of, takes_only_quantities};

/// Many words hold them, and many begin with them.
const COMMON_LETTERS: [&str; 3] = ["a", "e", "s"];

/// Makes the values of one episode, and remembers what later ones depend on.
pub(crate) struct Values {
    rng: ChaCha8Rng,
    data: DataSets,
    today: Date,
    fields: BTreeMap<ControlId, History>,
    /// What was last given to a sign-up form, for signing in.
    account: BTreeMap<Meaning, String>,
    /// In a replay, what each recorded value and tag has become.
    remade: BTreeMap<String, String>,
    /// An environment sets it, to leave out the edge values that earlier episodes have had.
    pub spent_edges: SpentEdges,
    /// The session sets it, if a mail of this episode has a code.
    pub has_mailed_code: bool,
}

/// The names of the edge values that each family of fields has had. They may outlast an episode.
pub(crate) type SpentEdges = Arc<Mutex<BTreeMap<u32, Vec<Cow<'static, str>>>>>;

impl Values {
    pub fn new(seed: u64, data: &DataSets, today: Date) -> Self {
        let (fields, account, remade, spent_edges) = Default::default();
        let rng = ChaCha8Rng::seed_from_u64(seed);
        Self { rng, data: data.clone(), today, fields, account, remade, spent_edges, has_mailed_code: false }
    }

    /// A value that `control` is likely to accept.
    pub fn plausible(&mut self, page: &Page, control: &Control) -> Value {
        let form = Form::around(page, control);
        let value = self.choose(&form, control);
        self.remember(&form, control, value.clone());
        value
    }

    /// A value at or past the edge of what `control` expects. None comes twice until all have come.
    pub fn edge(&mut self, control: &Control) -> Value {
        let edges = edge::edges(control);
        let history = self.fields.entry(control.id).or_default();
        let mut spent = self.spent_edges.lock();
        let spent = spent.entry(control.family).or_default();
        if edges.iter().all(|(name, _)| spent.iter().any(|it| it == name)) {
            spent.clear();
        }
        let untried: Vec<_> = edges.iter().filter(|(name, _)| spent.iter().all(|it| it != name)).collect();
        let (name, text) = untried.choose(&mut self.rng).expect("every field has an edge");
        spent.push((*name).into());
        history.typed.insert(Value::new(text.clone(), format!("edge:{name}"))).clone()
    }

    /// For a replay against a live server: a fresh value made the same way where it must be unique,
    /// what the page shows now where it was copied, else `recorded`. What was equal in the recording stays equal.
    pub fn remake(&mut self, recipe: &str, recorded: &str, page: &Page, control: &Control) -> String {
        let form = Form::around(page, control);
        // With the recording's own seed, the stream would otherwise give the recorded values again.
        self.rng = ChaCha8Rng::seed_from_u64(self.rng.random::<u64>() ^ crate::text::hash(recorded));
        let fresh = self.choose(&form, control);
        let meaning = match recipe {
            "pattern" => Some(Meaning::of(control)),
            _ => recipe.parse::<Meaning>().ok(),
        };
        if recipe == "unique" || (meaning.is_some_and(Meaning::is_unique) && fresh.recipe == recipe) {
            self.remade.entry(recorded.to_owned()).or_insert(fresh.text);
        }
        self.renew_tags(recipe, recorded);
        let text = self.remade.get(recorded).cloned().unwrap_or_else(|| self.retagged(recorded));
        let reread = match recipe {
            // The old name may still show elsewhere on the page.
            "asked" => Some(copying::asked_for(page, control))
                .filter(|asked| !asked.contains(&text))
                .and_then(|asked| asked.into_iter().next()),
            "page" => copying::successor(page, control, &text),
            _ => None,
        };
        let text = reread.unwrap_or(text);
        self.remember(&form, control, Value::new(text.clone(), recipe));
        text
    }

    /// Forbids the name and the password in a form that edits an account without asking for its present
    /// password, as an administrator's does. It may be the account that is logged in.
    pub fn guard_accounts(&self, page: &mut Page) {
        let is_ours = |control: &Control| {
            let typed = self.fields.get(&control.id).and_then(|history| history.typed.as_ref());
            typed.is_some_and(|typed| typed.text.trim().eq_ignore_ascii_case(control.value.trim()))
        };
        let passwords = page.controls.iter().filter(|control| control.is_password());
        let forms = passwords.map(|password| Form::around(page, password));
        let guarded: Vec<_> = forms.flat_map(|form| form.credentials_of_another(is_ours)).collect();
        for control in page.controls.iter_mut().filter(|control| guarded.contains(&control.id)) {
            control.flags.set(Flag::Forbidden, true);
        }
    }

    /// Whether a sign-up form of this episode was given this address.
    pub fn has_signed_up(&self, address: &str) -> bool {
        self.account.get(&Meaning::Email).is_some_and(|own| own.eq_ignore_ascii_case(address))
    }

    fn choose(&mut self, form: &Form, control: &Control) -> Value {
        if let Some(original) = form.original_of(control) {
            return match self.held_by(original) {
                Some(text) => Value::new(text, "repeat"),
                None => self.choose_alone(form, original, None),
            };
        }
        let repeat = form.repeat_of(control).filter(|repeat| self.last_plausible(repeat).is_some());
        self.choose_alone(form, control, repeat.and_then(|repeat| self.held_by(repeat)))
    }

    /// A value for a field that repeats no other. `repeated` is what its own repeat holds already.
    fn choose_alone(&mut self, form: &Form, control: &Control, repeated: Option<String>) -> Value {
        let refused = self.learn(form, control);
        if let Some(text) = repeated.filter(|_| !refused) {
            return Value::new(text, "repeat");
        }
        if self.has_mailed_code && takes_mailed_code(control) {
            return Value::mailed_code();
        }
        if let Some(value) = self.next_of_data_set(form, control) {
            return value;
        }
        if control.role == Role::Slider {
            return Value::new(numbers::position(control, &mut self.rng), Meaning::Number.name());
        }
        if let Some(text) = self.next_asked_for(form, control) {
            return Value::new(text, "asked");
        }
        let meaning = Meaning::of(control);
        if let Some(text) = self.account.get(&meaning).filter(|_| form.asks_for_account(control)) {
            return Value::new(text.clone(), "repeat");
        }
        let history = self.fields.entry(control.id).or_default();
        let field = field_of(control);
        let request = Request {
            page: form.page,
            control,
            field,
            meaning,
            constraints: history.constraints.within(field),
            side: form.side_of(control),
            today: self.today,
        };
        request.answer(history.candidate, &mut self.rng)
    }

    /// Takes in what the app says about `control`. True if it refused the last plausible value.
    fn learn(&mut self, form: &Form, control: &Control) -> bool {
        let errors = form.errors_about(control);
        let field = field_of(control);
        // Servers send a refused password back empty. Any other empty field is only missing its value.
        let was_submitted = control.is_password() || self.held_by(control).is_some();
        let refused = (control.is(Flag::Invalid) || !errors.is_empty())
            && was_submitted
            && self.last_plausible(control).is_some();
        let history = self.fields.entry(control.id).or_default();
        let before = history.constraints.clone();
        for text in [&control.name, &field.placeholder, &field.message].into_iter().chain(errors) {
            history.constraints.read(text);
        }
        if refused && history.constraints == before {
            history.candidate += 1;
        }
        refused
    }

    /// What the page asks to have copied. If the field holds one such text already, the next gets its turn.
    fn next_asked_for(&self, form: &Form, control: &Control) -> Option<String> {
        let asked = copying::asked_for(form.page, control);
        let refusals = self.fields.get(&control.id).map_or(0, |history| history.candidate);
        let held = asked.iter().position(|text| *text == control.value);
        let turn = held.map_or(refusals, |held| (held + 1) % asked.len());
        asked.get(turn).filter(|_| refusals < asked.len()).cloned()
    }

    fn next_of_data_set(&mut self, form: &Form, control: &Control) -> Option<Value> {
        let (key, texts) = data::set_for(&self.data, control)?;
        // Sets of one length are columns of a table: a user's name goes with that user's password.
        let row_in_use = form.controls().filter(|other| other.id != control.id).find_map(|other| {
            let typed = self.last_plausible(other).filter(|_| !other.value.is_empty())?;
            let column = self.data.get(typed.recipe.strip_prefix("data:")?)?;
            let beside = column.len() == texts.len() && column != texts;
            column.iter().position(|text| beside && *text == typed.text)
        });
        let history = self.fields.entry(control.id).or_default();
        let row = row_in_use.filter(|_| control.value.is_empty()).unwrap_or(history.next_row) % texts.len();
        history.next_row = row + 1;
        Some(Value::new(texts[row].clone(), format!("data:{key}")))
    }

    fn remember(&mut self, form: &Form, control: &Control, value: Value) {
        let meaning = Meaning::of(control);
        if meaning.is_credential() && !value.is_edge() && form.makes_account() {
            self.account.insert(meaning, value.text.clone());
        }
        self.fields.entry(control.id).or_default().typed = Some(value);
    }

    fn last_plausible(&self, control: &Control) -> Option<&Value> {
        self.fields.get(&control.id)?.typed.as_ref().filter(|value| !value.is_edge())
    }

    /// The text in `control`. The page hides passwords and cuts long values, so those come from memory.
    fn held_by(&self, control: &Control) -> Option<String> {
        let shown = Some(&control.value).filter(|shown| !shown.is_empty())?;
        let typed = self.fields.get(&control.id).and_then(|history| Some(&history.typed.as_ref()?.text));
        match field_of(control).kind.as_str() {
            "password" => typed.cloned(),
            _ => Some(typed.filter(|typed| typed.starts_with(shown)).unwrap_or(shown).clone()),
        }
    }
}

impl Value {
    pub(crate) fn mailed_code() -> Self {
        Self::new(crate::secrets::MASK, "mail")
    }

    /// Whether it is of a kind that an app may accept only once, such as an email address.
    pub fn must_be_fresh(&self) -> bool {
        self.recipe == "unique" || self.recipe.parse().is_ok_and(Meaning::is_unique)
    }
}

/// What has happened to one field in this episode.
#[derive(Default, Serialize, Deserialize)]
struct History {
    typed: Option<Value>,
    /// Apps show one complaint at a time, so constraints add up.
    constraints: Constraints,
    /// How many candidates have been refused for no reason that could be read.
    candidate: usize,
    next_row: usize,
}

/// Everything that decides a generated value.
struct Request<'a> {
    page: &'a Page,
    control: &'a Control,
    field: &'a Field,
    meaning: Meaning,
    constraints: Constraints,
    side: Option<Side<'a>>,
    today: Date,
}

impl Request<'_> {
    /// The `candidate`-th value that fits, starting over after the last.
    fn answer(&self, candidate: usize, rng: &mut ChaCha8Rng) -> Value {
        let recipe = if self.constraints.taken { "unique" } else { self.meaning.name() };
        // Such a field often takes only what it lists, and a made-up word brings up nothing.
        if self.field.suggests && self.meaning.names_a_thing() && candidate.is_multiple_of(2) {
            return Value::new(COMMON_LETTERS[rng.random_range(..COMMON_LETTERS.len())], "letter");
        }
        let mut candidates = candidates::candidates(self, rng);
        if is_parsed(self.field) {
            return Value::new(candidates.swap_remove(candidate % candidates.len()), recipe);
        }
        let pattern = Pattern::new(&self.field.pattern);
        let matches = |text: &str| pattern.as_ref().is_none_or(|pattern| pattern.matches(text));
        let fits = |text: &str| self.constraints.lengths().contains(&length_of(text));
        let fitting: Vec<_> = candidates.iter().filter(|text| fits(text) && matches(text)).collect();
        if !fitting.is_empty() {
            return Value::new(fitting[candidate % fitting.len()].clone(), recipe);
        }
        let harmless = |text: &str| candidates::is_harmless(text, self.meaning);
        // The attributes decide whether the browser submits, and the app's text may have been misread.
        let lengths = [self.constraints.lengths(), Constraints::default().within(self.field).lengths()];
        let sampled = pattern
            .and_then(|pattern| lengths.iter().find_map(|lengths| pattern.sample(lengths, harmless, rng)));
        match sampled {
            Some(text) => Value::new(text, if self.constraints.taken { recipe } else { "pattern" }),
            None => {
                let allowed = candidates.iter().position(|text| lengths[1].contains(&length_of(text)));
                Value::new(candidates.swap_remove(allowed.unwrap_or(0)), recipe)
            }
        }
    }
}

fn field_of(control: &Control) -> &Field {
    static PLAIN: std::sync::LazyLock<Field> = std::sync::LazyLock::new(Field::default);
    control.field.as_deref().unwrap_or(&PLAIN)
}

/// Whether the browser parses the value itself, and so ignores `pattern` and the lengths.
fn is_parsed(field: &Field) -> bool {
    matches!(field.kind.as_str(), "number" | "range" | "color") || dates::Format::native(field).is_some()
}

/// Browsers count UTF-16 units.
fn length_of(text: &str) -> usize {
    text.encode_utf16().count()
}

/// Compiles one of this module's own expressions. They are written for lower-case text, and their
/// `\b` and `\d` are ASCII, so that a Latin word ends where Chinese begins.
fn expression(source: &str) -> regex::Regex {
    let source = source.replace(r"\b", r"(?-u:\b)").replace(r"\d", "[0-9]");
    regex::Regex::new(&source).expect("a built-in expression is valid")
}
