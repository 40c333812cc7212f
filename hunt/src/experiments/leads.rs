//! What the explorer's steps show to be worth an experiment, and the ways back to it.

use std::sync::Arc;

use domgym_env::text::{fold_address, fold_variable_parts};
use domgym_env::{Control, Flag, Interaction, Record, Role, Verb, address_shape};
use domgym_policy::search::Graph;
use itertools::Itertools;

use super::history::History;
use super::moment::Moment;
use super::words;
use crate::store::format::Steps;
use crate::store::trajectory::{Location, Transition, is_filling, records, since_last_visit};

/// A longer way costs more than its experiment is worth.
const LONGEST_WAY: usize = 12;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum LeadKind {
    /// A form that took what was typed. The step sends it.
    Form,
    /// A control that sent a write by itself.
    Toggle,
    /// A control that made a script read from the server.
    Query,
    /// A list with further pages, or with columns to sort by. There is no step.
    List,
}

#[derive(Debug, Clone)]
pub struct Lead {
    pub kind: LeadKind,
    pub step: Option<Arc<Record>>,
    pub start_page: usize,
    /// To the page on which the step was taken, the likeliest first. Each begins by opening an address.
    pub ways: Vec<Steps>,
}

/// The episode in which a lead was seen.
pub struct Seen<'a> {
    pub graph: &'a Graph,
    pub start_page: usize,
    pub start: &'a Location,
    /// With the step that showed the lead.
    pub trajectory: &'a [Transition],
}

/// The leads of the last step of `history`, each with what tells it from others.
pub fn leads_of(history: &History) -> Vec<(LeadKind, String)> {
    let now = history.now();
    let of_step = history.moments.iter().rev().nth(1).and_then(|before| lead_of_step(history, before, now));
    let may_page = now.page.controls.iter().any(|it| it.name == "2" || words::next_rank(&it.name).is_some());
    let may_sort = !now.sorted_by.is_empty()
        || now.page.content.iter().any(|it| it.cell.is_some_and(|cell| cell.header) && it.text.is_empty());
    let list = (may_page || may_sort).then(|| now.content().main_list()).flatten();
    of_step.into_iter().chain(list.map(|list| (LeadKind::List, format!("{} {list}", view_of(now))))).collect()
}

fn view_of(moment: &Moment) -> String {
    address_shape(moment.address().split('?').next().unwrap_or_default())
}

fn lead_of_step(history: &History, before: &Moment, now: &Moment) -> Option<(LeadKind, String)> {
    let record = now.record.as_deref().filter(|_| now.is_sound())?;
    let control =
        before.page.controls.iter().find(|it| Some(it.id) == record.target().map(|target| target.id))?;
    let write =
        now.accepted_writes().find(|route| !words::only_asks(route)).map(|route| fold_address(&route));
    let verb = record.interaction.verb()?;
    let is_commit = matches!(verb, Verb::Click | Verb::Enter) && !is_filling(record);
    let fields = before
        .page
        .form_of(control)
        .filter(|it| it.role == Role::Textbox && it.overlay == control.overlay)
        .collect_vec();
    let typed = fields.iter().filter(|field| is_commit && was_typed_into(history, field)).collect_vec();
    let is_echoed = |field: &&&Control| {
        field.value.len() > 3
            && now.page.text.matches(&field.value).count() > before.page.text.matches(&field.value).count()
    };
    let is_refused =
        now.page.errors.iter().any(|error| !words::reports_success(error)) && !typed.iter().any(is_echoed);
    let may_save = verb == Verb::Enter
        || (!words::does_not_save(&control.name) && (control.role != Role::Link || write.is_some()));
    if now.activity.reads > 0 && !now.activity.loaded && now.accepted_writes().next().is_none() {
        let is_plain =
            matches!(verb, Verb::Click | Verb::Enter | Verb::Type | Verb::Select) && !control.is_password();
        // The links of a menu are alike on every page.
        let view = if control.is(Flag::Navigation) { String::new() } else { view_of(before) };
        return is_plain
            .then(|| (LeadKind::Query, format!("{view} {} {}", control.role.name(), control.path)));
    }
    if !typed.is_empty() {
        let is_form = may_save
            && !is_refused
            && (write.is_some() || typed.iter().any(is_echoed))
            && !fields.iter().any(|it| it.is_password());
        let names = fields.iter().map(|field| fold_variable_parts(&field.name)).join(",");
        return is_form.then(|| (LeadKind::Form, format!("{} {names}", write.unwrap_or_default())));
    }
    let is_toggle =
        matches!(verb, Verb::Click | Verb::Select) && !now.activity.loaded && !words::confirms(&control.name);
    let is_in_form = control.is(Flag::Submit) && !fields.is_empty();
    write.filter(|_| is_toggle && !is_in_form).map(|write| (LeadKind::Toggle, write))
}

fn was_typed_into(history: &History, field: &Control) -> bool {
    let earlier = history.moments.iter().rev().skip(1).take_while(|moment| !moment.activity.loaded);
    let mut typed = earlier.filter_map(|moment| moment.interaction());
    !field.value.is_empty()
        && typed.any(|it| matches!(it, Interaction::Type(target, _) if target.id == field.id))
}

impl Lead {
    pub fn new(kind: LeadKind, Seen { graph, start_page, start, trajectory }: &Seen) -> Self {
        let (step, earlier) = match trajectory.split_last().filter(|_| kind != LeadKind::List) {
            Some((last, earlier)) => (Some(last.record.clone()), earlier),
            None => (None, *trajectory),
        };
        let is_idle = |step: &&Transition| {
            is_filling(&step.record) || step.from == step.to.state && !step.record.is_visit()
        };
        let way = &earlier[..earlier.len() - earlier.iter().rev().take_while(is_idle).count()];
        let location = |taken: usize| taken.checked_sub(1).map_or(*start, |last| &way[last].to);
        // From the page of each of the last steps on. A page that holds a list is then seen with it.
        let from = |taken: usize| -> Option<Steps> {
            let open =
                location(taken).can_be_visited.then(|| Arc::new(Record::visit(&location(taken).url)))?;
            let rest = way[taken..].iter().filter(|step| !is_idle(step)).collect_vec();
            let is_plain = rest
                .iter()
                .all(|step| !step.wrote && !step.record.is_visit() && step.record.target().is_some());
            is_plain
                .then(|| [open].into_iter().chain(rest.into_iter().map(|step| step.record.clone())).collect())
        };
        let opener = way.iter().rposition(|step| !is_idle(&step));
        let mut ways = vec![from(way.len()), opener.and_then(from)];
        let is_own_page = opener.is_some_and(|at| {
            location(at).url != location(at + 1).url
                && way[at].record.target().is_some_and(|it| words::opens_form(&it.name))
        });
        if is_own_page
            || opener.is_some_and(|at| {
                location(at).url == location(at + 1).url
                    && kind == LeadKind::Form
                    && way[at].record.target().is_some_and(|it| words::opens_form(&it.name))
            })
        {
            ways.swap(0, 1);
        }
        let open_start = Arc::new(Record::visit(&start.url));
        let known = graph.shortest_path(*start_page, location(way.len()).state);
        ways.push(known.map(|steps| [open_start.clone()].into_iter().chain(steps.iter().cloned()).collect()));
        let explored = since_last_visit(earlier);
        let is_from_start = !explored.first().is_some_and(|step| step.record.is_visit());
        ways.push(Some(is_from_start.then_some(open_start).into_iter().chain(records(explored)).collect()));
        let ways = ways.into_iter().flatten().filter(|way: &Steps| way.len() <= LONGEST_WAY);
        let ways = ways.unique_by(|way| way.iter().map(|step| step.description.clone()).collect_vec());
        Self { kind, step, start_page: *start_page, ways: ways.collect() }
    }
}
