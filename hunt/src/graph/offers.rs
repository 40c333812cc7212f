//! Names each action that a page offers, at several grains, so that the graph can tell how new it is.

use std::hash::Hasher;

use domgym_env::text::{StableHasher, fold_variable_parts};
use domgym_env::{
    Action, COMMAND_KEYS, Control, Flag, Observation, PageVerb, Record, Role, Verb, View, address_shape,
    local_part,
};
use serde::{Deserialize, Serialize};

use super::weights::{has_fields, weight_of};

/// The options of one select that count as actions of their own.
const MOST_OPTIONS: usize = 20;

/// One action. Its keys are the same in every run and copy of the app.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    /// What is acted on, whatever the verb: a family of controls, or the shape of a link's address.
    pub subject: u32,
    /// The verb on that subject.
    pub kind: u32,
    /// The verb on this very row, option or address.
    pub variant: u32,
    /// The kind in this state. For a link, which does the same in any state, the kind at this place.
    pub context: u32,
    /// The verb on any control at this place in the tree: one menu, one toolbar, one column. For a link,
    /// the folder that it leads to.
    pub place: u32,
    /// For a link with a name, all that have it at this place, such as each article's "History".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namesakes: Option<u32>,
    /// Whether a page with it at a new place has a new layout. Links and tips stand anywhere in a text.
    pub is_furniture: bool,
    /// How much the verb promises, from 0 to 1.
    pub weight: f32,
    /// For an edge value, the kind that types a valid one, which goes first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<u32>,
}

impl Offer {
    /// Everything that the mask allows. A select comes once for each option.
    pub fn all(observation: &Observation) -> Vec<(Action, Self)> {
        let view = &observation.view;
        let mut offers = Vec::new();
        for action in observation.actions().take_while(|_| view.pending.is_none()) {
            let (control, verb) = match action {
                Action::Page(verb) => {
                    offers.push((action, Self::of_page(view.state, verb)));
                    continue;
                }
                Action::Slot(slot, verb) => (view.control(slot), verb),
            };
            let Some(control) = control else { continue };
            let before = offers.len();
            if verb == Verb::Select {
                let open = control.options.iter().filter(|option| !option.disabled && !option.selected);
                let offer = |text| (action, Self::of_control(view, control, verb, text));
                offers.extend(open.take(MOST_OPTIONS).map(|option| offer(&option.text)));
            }
            if offers.len() == before {
                offers.push((action, Self::of_control(view, control, verb, "")));
            }
        }
        offers
    }

    /// The offer that `record` took up on `view`.
    pub fn taken(view: &View, record: &Record) -> Option<Self> {
        if let Some(verb) = PageVerb::ALL.iter().find(|verb| verb.name() == record.interaction.verb_name()) {
            return Some(Self::of_page(view.state, *verb));
        }
        if record.interaction.is_gesture() {
            return super::gestures::offer_of(&view.page, record, target_of(view, record));
        }
        let verb = Verb::ALL.iter().find(|verb| verb.name() == record.interaction.verb_name())?;
        let control = target_of(view, record)?;
        let option = record.interaction.argument().filter(|_| control.options.len() > 1);
        let option = option.as_deref();
        Some(Self::of_control(view, control, *verb, option.unwrap_or_default()))
    }

    pub fn of_control(view: &View, control: &Control, verb: Verb, option: &str) -> Self {
        let is_anchor = control.href.as_ref().is_some_and(|href| href.contains('#') && !href.ends_with('#'));
        let path = if is_anchor && control.role == Role::Link { "#" } else { &control.path };
        let place = key(0, &[verb.name(), control.role.name(), path]);
        let weight = weight_of(view, control, verb, option);
        if let Some(address) = destination(view, control).filter(|_| verb == Verb::Click) {
            let name = fold_variable_parts(&control.name);
            return Self {
                variant: key(2, &[local_part(address)]),
                context: key(control.family(), &[]),
                namesakes: (!name.is_empty()).then(|| key(5, &[&control.path, &name])),
                weight,
                ..Self::of_address(&without_carried(address, &view.page.url))
            };
        }
        let subject = family_of(control);
        // The button of a list's only row meets cases that those of a longer list do not.
        let is_alike = |other: &&Control| other.family() == control.family();
        let has_siblings = verb == Verb::Click
            && control.role == Role::Button
            && view.page.controls.iter().filter(is_alike).nth(1).is_some();
        let kind = key(subject ^ u32::from(has_siblings), &[verb.name()]);
        let offer = Self {
            subject,
            kind,
            variant: key(control.id.0, &[verb.name(), option]),
            context: key(kind ^ view.state, &[option]),
            place,
            namesakes: None,
            is_furniture: control.role != Role::Link && verb != Verb::Hover,
            weight,
            after: (verb == Verb::TypeEdge).then(|| key(subject, &[Verb::Type.name()])),
        };
        // One template makes the forms of many routes. Their first actions are new, and fade together.
        match route_begun_by(view, control, verb) {
            Some(route) => Self { kind: key(kind ^ route, &[]), place: kind, is_furniture: false, ..offer },
            None => offer,
        }
    }

    /// What any link to `url` offers. Being there uses it up, however one came.
    pub fn of_address(url: &str) -> Self {
        let local = local_part(url);
        let shape = address_shape(local);
        let (path, query) = shape.split_once('?').unwrap_or((&shape, ""));
        let folder = path.trim_end_matches('/').rsplit_once('/').map_or("", |(folder, _)| folder);
        let (commands, words): (Vec<_>, Vec<_>) = commands_in(local).unzip();
        let kind = key(key(1, &[&shape]), &words);
        // The filters and sortings of one page come in any number of combinations.
        let place = if commands.is_empty() && !query.is_empty() { path } else { folder };
        Self { variant: key(2, &[local]), context: 0, ..Self::plain(kind, key(key(4, &[place]), &commands)) }
    }

    /// An action that is the same wherever it is taken, with no weight.
    pub(super) fn plain(kind: u32, place: u32) -> Self {
        let (namesakes, is_furniture, weight, after) = Default::default();
        Self {
            subject: kind,
            kind,
            variant: kind,
            context: kind,
            place,
            namesakes,
            is_furniture,
            weight,
            after,
        }
    }

    fn of_page(state: u32, verb: PageVerb) -> Self {
        let (kind, context) = (key(3, &[verb.name()]), key(state, &[verb.name()]));
        let weight = match verb {
            PageVerb::Wait | PageVerb::ScrollUp => 0.05,
            _ => 0.3,
        };
        Self { variant: context, context, weight, ..Self::plain(kind, kind) }
    }
}

/// The [`Offer::subject`] of any control, usable or not.
pub fn subject_of(view: &View, control: &Control) -> u32 {
    let of_link = |url| Offer::of_address(&without_carried(url, &view.page.url)).subject;
    destination(view, control).map_or_else(|| family_of(control), of_link)
}

/// The control of `view` that `record` acted on.
pub fn target_of<'a>(view: &'a View, record: &Record) -> Option<&'a Control> {
    let target = record.target()?;
    view.page.controls.iter().find(|control| control.id == target.id)
}

/// Whether the action will still be on offer after a return. Some come and go with the focus and the text.
pub fn lasts(action: Action) -> bool {
    matches!(action, Action::Slot(_, verb) if !matches!(verb, Verb::Enter | Verb::Clear | Verb::PaneUp))
}

/// Where a link leads, if that is another page or route, and not a script or a spot on this page.
fn destination<'a>(view: &View, control: &'a Control) -> Option<&'a str> {
    let href = control.href.as_deref().filter(|_| control.role == Role::Link)?;
    let (document, fragment) = href.split_once('#').unwrap_or((href, ""));
    let is_route = fragment.trim_start_matches('!').starts_with('/');
    let is_here = view.page.url.split('#').next() == Some(document);
    (href.contains("://") && !href.starts_with("javascript:") && (is_route || !is_here)).then_some(href)
}

/// `address` without the filters that it only carries on from the page at `here` to another.
fn without_carried(address: &str, here: &str) -> String {
    let (Some((path, query)), Some((own_path, own_query))) = (address.split_once('?'), here.split_once('?'))
    else {
        return address.to_owned();
    };
    let is_carried = |pair: &&str| {
        let is_command = COMMAND_KEYS.contains(&pair.split('=').next().unwrap_or_default());
        path != own_path && !is_command && own_query.split(['&', '#']).any(|own| own == *pair)
    };
    match query.split('&').filter(|pair| !is_carried(pair)).collect::<Vec<_>>().join("&") {
        kept if kept.is_empty() => path.to_owned(),
        kept => format!("{path}?{kept}"),
    }
}

/// Links to the page itself are one family, though scripts make tabs and buttons of them.
fn family_of(control: &Control) -> u32 {
    match control.role {
        Role::Link => key(control.family(), &[&fold_variable_parts(&control.name)]),
        _ => control.family(),
    }
}

/// The keys of `address` that are [`COMMAND_KEYS`], with their words.
fn commands_in(address: &str) -> impl Iterator<Item = (&str, &str)> {
    let is_word = |value: &str| value.chars().all(|it| it.is_ascii_alphabetic() || "_-/.".contains(it));
    let pairs = address.split(['?', '&', '#']).skip(1).filter_map(|pair| pair.split_once('='));
    pairs.filter(move |(key, value)| COMMAND_KEYS.contains(key) && is_word(value))
}

/// A key for where a form is sent, if this types into its first field or submits one that has none.
fn route_begun_by(view: &View, control: &Control, verb: Verb) -> Option<u32> {
    let members = || view.page.controls.iter().filter(|other| other.form == control.form);
    let submit = match verb {
        _ if control.form.is_none() => return None,
        Verb::Click if control.is(Flag::Submit) && !has_fields(view, control.form) => control,
        Verb::Type if members().find(|other| other.role == Role::Textbox)?.id == control.id => {
            members().find(|other| other.is(Flag::Submit))?
        }
        _ => return None,
    };
    // A form that names no other page is told apart by the query and the route of its own.
    let target = submit.href.as_deref().filter(|href| !view.page.url.starts_with(href));
    Some(Offer::of_address(target.unwrap_or(&view.page.url)).kind)
}

pub(super) fn key(base: u32, texts: &[&str]) -> u32 {
    let mut hasher = StableHasher::default();
    hasher.number(base.into());
    for text in texts {
        hasher.text(text);
    }
    hasher.finish() as u32
}
