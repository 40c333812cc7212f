//! Hashes that identify an action at several levels of detail, so that the search can tell how new it is.

use domgym_env::text::fold_variable_parts;
use domgym_env::{
    Action, COMMAND_KEYS, Control, Flag, Interaction, Observation, PageVerb, Record, Role, Verb, View,
    address_shape, local_part,
};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::features::{Words, is_default};
use super::hash::key;
use super::priors::{form_has_fields, prior};

/// The options of one select that count as actions of their own.
const MAX_OPTIONS: usize = 20;

/// An action that the mask allows, with its keys.
pub(super) type Candidate = (Action, ActionKeys);

/// The keys of one action. They are stored, and are the same in every run and copy of the app.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct ActionKeys {
    /// What is acted on, whatever the verb: a family of controls, or the shape of a link's address.
    pub subject: u32,
    /// The verb on that subject.
    pub kind: u32,
    /// The verb on this very row, option or address.
    pub(super) variant: u32,
    /// The kind in this state. For a link, which does the same in any state, the kind at this place.
    pub(super) context: u32,
    /// The verb on any control at this place in the tree: one menu, one toolbar, one column. For a link,
    /// the folder that it leads to.
    pub(super) place: u32,
    /// For a link with a name, all links of that name at this place, such as each article's "History".
    #[serde(rename = "namesakes", default, skip_serializing_if = "Option::is_none")]
    pub(super) link_name: Option<u32>,
    /// Whether a page with it at a new place has a new layout. Links and tooltips can be anywhere in a text.
    #[serde(rename = "is_furniture")]
    pub(super) is_layout: bool,
    /// Its score while it is entirely new, from 0 to 1.
    #[serde(rename = "weight")]
    pub(super) prior: f32,
    /// For an edge value, the kind that types a valid value, which goes first.
    #[serde(rename = "after", default, skip_serializing_if = "Option::is_none")]
    pub(super) valid_kind: Option<u32>,
    /// A model's logit for it, if that is a value.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) value: f32,
    /// None unless the search learns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) words: Option<Words>,
}

/// Whether a search lets the policy choose `action`. Gestures have scores of their own, and `type` copies what a page asks for.
pub(super) fn is_counted(action: Action) -> bool {
    match action {
        Action::Page(verb) => verb != PageVerb::Shortcut,
        Action::Slot(_, verb) => !verb.is_gesture() && verb != Verb::Copy,
    }
}

/// Everything that the mask allows, unless a second pick is due. A select comes once for each option.
pub(super) fn candidates(observation: &Observation) -> Vec<Candidate> {
    let view = &observation.view;
    let mut candidates = Vec::new();
    for action in observation.actions().take_while(|_| view.pending.is_none()).filter(|it| is_counted(*it)) {
        match (action, view.control_of(action)) {
            (Action::Page(verb), _) => candidates.push((action, ActionKeys::of_page(view.state, verb))),
            (Action::Slot(_, verb), Some(control)) => {
                let options = control.options.iter().filter(|_| verb == Verb::Select);
                let open = options.filter(|option| !option.disabled && !option.selected).take(MAX_OPTIONS);
                let mut texts: Vec<&str> = open.map(|option| option.text.as_str()).collect();
                texts.extend(texts.is_empty().then_some(""));
                candidates.extend(
                    texts.iter().map(|text| (action, ActionKeys::of_control(view, control, verb, text))),
                );
            }
            (Action::Slot(..), None) => {}
        }
    }
    candidates
}

impl ActionKeys {
    /// The keys of any link to `url`. Being there counts as a try of them, however one came.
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

    /// The keys of the action that `record` took on `view`, if it is one of the flat action space.
    pub(super) fn of_record(view: &View, record: &Record) -> Option<Self> {
        if let Interaction::Page(verb) = record.interaction {
            return Some(Self::of_page(view.state, verb));
        }
        let (verb, control) = (record.interaction.verb()?, view.target_of(record)?);
        let option = record.interaction.argument().filter(|_| control.options.len() > 1);
        Some(Self::of_control(view, control, verb, &option.unwrap_or_default()))
    }

    pub(super) fn of_control(view: &View, control: &Control, verb: Verb, option: &str) -> Self {
        let prior = prior(view, control, verb, option);
        if let Some(address) = destination(view, control).filter(|_| verb == Verb::Click) {
            let name = fold_variable_parts(&control.name);
            return Self {
                variant: key(2, &[local_part(address)]),
                context: key(control.family(), &[]),
                link_name: (!name.is_empty()).then(|| key(5, &[&control.path, &name])),
                prior,
                ..Self::of_address(&without_carried_filters(address, &view.page.url))
            };
        }
        let is_anchor = control.href.as_ref().is_some_and(|href| href.contains('#') && !href.ends_with('#'));
        let path = if is_anchor && control.role == Role::Link { "#" } else { &control.path };
        let subject = family_of(control);
        // The button of a list's only row meets cases that those of a longer list do not.
        let is_alike = |other: &&Control| other.family() == control.family();
        let has_siblings = verb == Verb::Click
            && control.role == Role::Button
            && view.page.controls.iter().filter(is_alike).nth(1).is_some();
        let kind = key(subject ^ u32::from(has_siblings), &[verb.name()]);
        let keys = Self {
            subject,
            kind,
            variant: key(control.id.0, &[verb.name(), option]),
            context: key(kind ^ view.state, &[option]),
            place: key(0, &[verb.name(), control.role.name(), path]),
            link_name: None,
            is_layout: control.role != Role::Link && verb != Verb::Hover,
            prior,
            valid_kind: (verb == Verb::TypeEdge).then(|| key(subject, &[Verb::Type.name()])),
            ..Self::default()
        };
        // One template makes the forms of many routes. Their first actions are new, and decay together.
        match form_route(view, control, verb) {
            Some(route) => Self { kind: key(kind ^ route, &[]), place: kind, is_layout: false, ..keys },
            None => keys,
        }
    }

    /// The keys of an action that is the same wherever it is taken.
    pub(super) fn plain(kind: u32, place: u32) -> Self {
        Self { subject: kind, kind, variant: kind, context: kind, place, ..Self::default() }
    }

    fn of_page(state: u32, verb: PageVerb) -> Self {
        let (kind, context) = (key(3, &[verb.name()]), key(state, &[verb.name()]));
        let prior = if matches!(verb, PageVerb::Wait | PageVerb::ScrollUp) { 0.05 } else { 0.3 };
        Self { variant: context, context, prior, ..Self::plain(kind, kind) }
    }
}

/// The [`ActionKeys::subject`] of any control, usable or not.
pub(super) fn subject_of(view: &View, control: &Control) -> u32 {
    let of_link = |url| ActionKeys::of_address(&without_carried_filters(url, &view.page.url)).subject;
    destination(view, control).map_or_else(|| family_of(control), of_link)
}

/// Where a link leads, if that is another page or route, and not a script or an anchor in this page.
fn destination<'a>(view: &View, control: &'a Control) -> Option<&'a str> {
    let href = control.href.as_deref().filter(|_| control.role == Role::Link)?;
    let (document, fragment) = href.split_once('#').unwrap_or((href, ""));
    let is_route = fragment.trim_start_matches('!').starts_with('/');
    let is_here = view.page.url.split('#').next() == Some(document);
    (href.contains("://") && !href.starts_with("javascript:") && (is_route || !is_here)).then_some(href)
}

/// `address` without the filters that it only carries on from the page at `here` to another.
fn without_carried_filters(address: &str, here: &str) -> String {
    let (Some((path, query)), Some((own_path, own_query))) = (address.split_once('?'), here.split_once('?'))
    else {
        return address.to_owned();
    };
    let is_carried = |pair: &&str| {
        let is_command = COMMAND_KEYS.contains(&pair.split('=').next().unwrap_or_default());
        path != own_path && !is_command && own_query.split(['&', '#']).any(|own| own == *pair)
    };
    match query.split('&').filter(|pair| !is_carried(pair)).join("&") {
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
fn form_route(view: &View, control: &Control, verb: Verb) -> Option<u32> {
    let page = &view.page;
    let submit = match verb {
        _ if control.form.is_none() => return None,
        Verb::Click if control.is(Flag::Submit) && !form_has_fields(view, control) => control,
        Verb::Type if page.form_of(control).find(|other| other.role == Role::Textbox)?.id == control.id => {
            page.submit_button(control)?
        }
        _ => return None,
    };
    // A form that names no other page is identified by the query and the route of its own page.
    let target = submit.href.as_deref().filter(|href| !page.url.starts_with(href));
    Some(ActionKeys::of_address(target.unwrap_or(&page.url)).kind)
}
