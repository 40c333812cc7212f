//! Which states are new, and which only mix what has been seen.
//!
//! A state names a whole page, so eight folds make 256 of them. That suits finding the way back, but not
//! counting or paying. Here a page is taken apart into features, and it is new if one of those is.

use std::hash::Hasher;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::action::{Interaction, OptionRef, Record, Value};
use crate::address::{address_shape, local_part};
use crate::page::{Flag, Page, Role, is_named_by_data, is_offered, is_selected_tab};
use crate::text::{StableHasher, fold_variable_parts, hash, words};

// A name may be data, of which an app has no end. These say how many states the names of one source can add.
const MOST_SECTIONS: u32 = 4;
const MOST_NAMES: u32 = 8;
const MOST_FIELD_NAMES: u32 = 32;

const DEEPEST_ADDRESS: usize = 4;
const MOST_OVERLAYS: usize = 3;

/// Counts the states that showed something for the first time.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct StateCounter {
    /// For each state seen, the one that it counts as.
    counted_as: FxHashMap<u32, u32>,
    /// The states that count, with their features.
    counted: Vec<(u32, FxHashSet<u64>)>,
    known: FxHashSet<u64>,
    /// The words that were typed, chosen or uploaded.
    entered: FxHashSet<u64>,
    /// The first parts of addresses whose names have allowances of their own.
    sections: FxHashSet<u64>,
    /// How many states each source of names has added, by section.
    spent: FxHashMap<(u64, u64), u32>,
}

/// What a page is made of.
#[derive(Default)]
struct Features {
    /// Those that no text goes into. An app has only so many.
    structure: Vec<u64>,
    names: Vec<Name>,
}

struct Name {
    /// Where such names stand: one place in the tree, the address, the error messages.
    source: u64,
    words: Vec<u64>,
    /// The name is known if one of these is.
    keys: Vec<u64>,
    allowance: u32,
}

impl StateCounter {
    /// How many states count.
    pub fn count(&self) -> usize {
        self.counted.len()
    }

    /// Notes what an action entered, before the page that it led to. Such text makes no page new.
    pub fn note(&mut self, record: &Record) {
        if let Interaction::Type(_, Value { text, .. }) | Interaction::Select(_, OptionRef { text, .. }) =
            &record.interaction
        {
            self.entered.extend(words_of(text));
        }
    }

    /// Notes a visit to `page`, which is in `state`. Returns the state that it counts as: its own if it
    /// showed something new, and else the most similar one that did.
    pub fn arrive(&mut self, state: u32, page: &Page) -> u32 {
        if let Some(counted) = self.counted_as.get(&state) {
            return *counted;
        }
        let shape = address_shape(local_part(&page.url));
        let parts = shape.split('/').filter_map(|part| part.split('?').next());
        let parts: Vec<&str> = parts.filter(|part| !part.is_empty()).collect();
        let features = Features::of(page, &parts);
        let is_new = self.learn(&features, page, &parts);

        let keys = features.names.iter().flat_map(|name| &name.keys);
        let mut all: FxHashSet<u64> = features.structure.iter().chain(keys).copied().collect();
        all.insert(hash(&shape));
        let counted = if is_new { state } else { self.most_similar(&all).unwrap_or(state) };
        if counted == state {
            self.counted.push((state, all));
        }
        self.counted_as.insert(state, counted);
        counted
    }

    /// Counts `state`, whatever its pages show.
    pub(crate) fn add(&mut self, state: u32) {
        if self.counted_as.insert(state, state).is_none() {
            self.counted.push((state, FxHashSet::default()));
        }
    }

    /// True if any of the features is new.
    fn learn(&mut self, features: &Features, page: &Page, address: &[&str]) -> bool {
        let section = hash(address.first().unwrap_or(&""));
        let section = if self.sections.contains(&section) { section } else { 0 };
        // A page about one thing has that thing's name in its title or address, and often on a button.
        let about = address.iter().skip(1).copied().chain([page.title.as_str()]);
        let subject: FxHashSet<u64> = about.flat_map(words_of).collect();
        let is_data = |name: &Name| {
            name.words.iter().any(|word| self.entered.contains(word))
                || (name.source != hash(ADDRESS) && name.words.iter().all(|word| subject.contains(word)))
        };
        let is_known = |name: &Name| name.keys.iter().any(|key| self.known.contains(key));
        let account = |name: &Name| (if name.source == hash(ADDRESS) { 0 } else { section }, name.source);
        let has_room =
            |name: &Name| self.spent.get(&account(name)).is_none_or(|spent| *spent < name.allowance);
        let fresh = features.names.iter().filter(|name| !is_known(name) && !is_data(name) && has_room(name));
        let fresh: FxHashSet<(u64, u64)> = fresh.map(account).collect();

        let known = self.known.len();
        self.known.extend(&features.structure);
        let is_new = self.known.len() > known || !fresh.is_empty();
        self.known.extend(features.names.iter().flat_map(|name| &name.keys));
        if fresh.contains(&(0, hash(ADDRESS))) {
            self.sections.extend(address.first().map(|first| hash(first)));
        }
        fresh.into_iter().for_each(|account| *self.spent.entry(account).or_default() += 1);
        is_new
    }

    fn most_similar(&self, features: &FxHashSet<u64>) -> Option<u32> {
        let similarity = |other: &FxHashSet<u64>| {
            let shared = features.intersection(other).count();
            shared as f32 / (features.len() + other.len() - shared) as f32
        };
        let scored = self.counted.iter().rev().map(|(state, other)| (*state, similarity(other)));
        scored.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(state, _)| state)
    }
}

const ADDRESS: &str = "address";

impl Features {
    fn of(page: &Page, address: &[&str]) -> Self {
        let mut features = Self::default();
        let facts = [
            ("depth", address.len().min(DEEPEST_ADDRESS)),
            ("overlays", page.overlays.len().min(MOST_OVERLAYS)),
            ("errors", page.errors.len().min(1)),
            ("error page", usize::from(page.status.is_some_and(|status| status >= 400))),
        ];
        // That something has gone is nothing new.
        let facts = facts.into_iter().filter(|(fact, count)| *count > 0 || *fact == "depth");
        features.structure.extend(facts.map(|(fact, count)| joined(hash(fact), count as u64)));
        // The rest of an address mostly says which thing a template shows.
        features.add_name(hash(ADDRESS), address.first().unwrap_or(&""), MOST_SECTIONS);
        page.errors.iter().for_each(|error| features.add_name(hash("error"), error, MOST_NAMES));
        page.overlays
            .iter()
            .for_each(|overlay| features.add_name(hash("overlay"), &overlay.text, MOST_NAMES));

        for control in page.controls.iter().filter(|control| is_offered(control, page)) {
            let place = StableHasher::default().text(control.role.name()).text(&control.path).finish();
            let opened = (control.is(Flag::Expanded) || is_selected_tab(control)).then(|| joined(place, 1));
            features.structure.extend([place].into_iter().chain(opened));
            if is_named_by_data(control) {
                continue;
            }
            let is_field = matches!(control.role, Role::Textbox | Role::Select | Role::File | Role::Slider);
            features.add_name(place, &control.name, if is_field { MOST_FIELD_NAMES } else { MOST_NAMES });
            if let Some(source) = opened {
                // Each fold and tab holds something else, however alike their names are.
                let keys = vec![joined(source, hash(&fold_variable_parts(&control.name)))];
                let words = words_of(&control.name);
                features.names.push(Name { source, words, keys, allowance: MOST_NAMES });
            }
        }
        features
    }

    /// Names that share a word, as "Buy tea" and "Buy rice" do, come from one template.
    fn add_name(&mut self, source: u64, text: &str, allowance: u32) {
        let words = words_of(text);
        let keys: Vec<u64> = words.iter().map(|word| joined(source, *word)).collect();
        if !keys.is_empty() {
            self.names.push(Name { source, words, keys, allowance });
        }
    }
}

/// Without those that hold a digit.
fn words_of(text: &str) -> Vec<u64> {
    words(&fold_variable_parts(text)).iter().map(|word| hash(word)).collect()
}

fn joined(first: u64, second: u64) -> u64 {
    StableHasher::default().number(first).number(second).finish()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::page::state_of;
    use crate::page::{Control, Overlay};

    fn control(role: Role, name: &str, path: &str) -> Control {
        let flags = [Flag::Clicks].into_iter().collect();
        Control { role, name: name.into(), path: path.into(), flags, ..Control::default() }
    }

    fn page(address: &str, buttons: &[&str]) -> Page {
        let controls = buttons.iter().map(|name| control(Role::Button, name, "main>button")).collect();
        Page { url: format!("http://a{address}"), controls, ..Page::default() }
    }

    fn count(pages: impl IntoIterator<Item = Page>) -> usize {
        let mut counter = StateCounter::default();
        for page in pages {
            counter.arrive(state_of(&page), &page);
        }
        counter.count()
    }

    /// A different word with no digit for each number.
    fn word(number: u32) -> String {
        format!("{number:04}").bytes().map(|digit| char::from(digit - b'0' + b'k')).collect()
    }

    fn folds(open: u32) -> Page {
        let fold = |number: u32| {
            let mut fold = control(Role::Button, &format!("About {}", word(number)), "details>summary");
            fold.flags.set(Flag::Expanded, open >> number & 1 == 1);
            fold
        };
        Page { controls: (0..8).map(fold).collect(), ..page("/", &[]) }
    }

    #[test]
    fn each_fold_counts_once_and_their_mixes_never() {
        assert_eq!(count((0..256).map(folds)), 9);
    }

    #[test]
    fn a_mix_counts_as_the_state_most_like_it() {
        let mut counter = StateCounter::default();
        let pages =
            [page("/", &["Help"]), page("/shop/tea", &["Buy", "Share"]), page("/shop/rice", &["Buy"])];
        let counted = pages.each_ref().map(|page| counter.arrive(state_of(page), page));
        assert_eq!(counted, [&pages[0], &pages[1], &pages[1]].map(state_of));
    }

    #[test]
    fn typed_text_in_a_name_or_an_address_is_nothing_new() {
        let mut counter = StateCounter::default();
        for text in (0..50).map(word) {
            counter.note(&Record::new(
                &Page { controls: vec![Default::default()], ..Page::default() },
                &Interaction::Type(0, Value::given(&text)),
            ));
            let page = page(&format!("/{text}"), &[&text.to_uppercase()]);
            counter.arrive(state_of(&page), &page);
        }
        assert_eq!(counter.count(), 1);
    }

    #[test]
    fn the_pages_of_one_template_count_once() {
        let templates: [fn(&str) -> Page; 4] = [
            |thing| page(&format!("/shop/{thing}"), &[&format!("Buy {thing}")]),
            |thing| page(&format!("/shop/{thing}/photos"), &[thing]),
            |thing| Page { title: format!("{thing} | Shop"), ..page("/shop/7", &[thing]) },
            |thing| page(&format!("/shop?{thing}=on"), &["Filter"]),
        ];
        for template in templates {
            assert_eq!(count((0..50).map(|number| template(&word(number)))), 1);
        }
    }

    #[test]
    fn names_that_never_end_stop_counting() {
        let endless = |number| {
            let errors = vec![word(number + 1000)];
            Page { errors, ..page(&format!("/{}", word(number)), &[&word(number + 2000)]) }
        };
        assert_eq!(count((0..900).map(endless)), count((0..20).map(endless)));
    }

    #[test]
    fn what_is_really_new_counts() {
        let base = || page("/settings/name", &["Save"]);
        let field = control(Role::Textbox, "Name", "main>input");
        for other in [
            page("/settings/data", &["Export"]),
            page("/about/name", &["Save"]),
            page("/settings", &["Save"]),
            Page { controls: vec![field], ..base() },
            Page { errors: vec!["Name is required".into()], ..base() },
            Page { overlays: vec![Overlay::default()], ..base() },
            Page { status: Some(404), ..base() },
        ] {
            assert_eq!(count([base(), other.clone()]), 2, "{other:?}");
        }
    }
}
