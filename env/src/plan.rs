//! Turns a policy's action, or a recorded one, into input for the driver and a record of it.

use crate::access::{MASK, names_secret};
use crate::action::{Action, PageVerb, Record, Target, Verb};
use crate::direct::Order;
use crate::driver::{Input, Pointer};
use crate::gesture::Gesture;
use crate::memory::Subject;
use crate::observation::{Item, Observation, Pending};
use crate::page::{Control, Flag, Page, Role};
use crate::text::quote;
use crate::values::{Value, Values};

/// A slider's positions, and the key that moves any slider there, native or drawn by the page.
pub(crate) const SLIDER_MOVES: [(&str, &str); 6] = [
    ("minimum", "Home"),
    ("much lower", "PageDown"),
    ("lower", "ArrowLeft"),
    ("higher", "ArrowRight"),
    ("much higher", "PageUp"),
    ("maximum", "End"),
];

#[derive(Debug)]
pub(crate) struct Plan {
    pub action: Action,
    pub subject: Subject,
    /// Its outcome is yet to be set.
    pub record: Record,
    pub work: Work,
}

#[derive(Debug)]
pub(crate) enum Work {
    Perform(Input),
    AwaitArgument(Pending),
    /// It cannot be done, for this reason.
    Refuse(String),
}

/// What completes a verb.
enum Argument {
    None,
    Text(Value),
    Choice(usize),
    Onto(usize),
}

impl Plan {
    pub fn of_action(observation: &Observation, action: Action, values: &mut Values) -> Self {
        let view = &observation.view;
        let page = &*view.page;
        let mut plan = Self::refusal(action, view.describe(action), "the mask does not allow it".into());
        if !observation.allows(action) {
            return plan;
        }
        let (slot, verb) = match action {
            Action::Page(verb) => return Self { work: Work::Perform(page_input(verb, page)), ..plan },
            Action::Slot(slot, verb) => (slot, verb),
        };
        let Item::Control(index) = view.slots[if view.pending.is_some() { 0 } else { slot }].item else {
            return plan;
        };
        let control = &page.controls[index];
        plan.subject = match &view.slots[slot].item {
            Item::Control(held) => Subject::control(&page.controls[*held]),
            Item::Choice { text, .. } | Item::Span { text, .. } => Subject::argument(control, text),
        };
        let argument = match (verb, &view.slots[slot].item) {
            (Verb::Pick, Item::Control(onto)) => Argument::Onto(*onto),
            (Verb::Pick, Item::Choice { index, .. }) => Argument::Choice(*index),
            (Verb::Pick, Item::Span { text, .. }) => {
                Argument::Text(Value { text: text.clone(), recipe: "goal".into() })
            }
            (Verb::Type, _) if view.goal.is_none() => Argument::Text(values.plausible(page, control)),
            (Verb::TypeEdge, _) => Argument::Text(values.edge(control)),
            (Verb::Type | Verb::Select | Verb::Drag, _) => {
                plan.record.target = Some(Target::of(page, index));
                return Self { work: Work::AwaitArgument(Pending { verb, control: index }), ..plan };
            }
            _ => Argument::None,
        };
        plan.complete(page, index, view.pending.unwrap_or(verb), argument)
    }

    /// The whole of a recorded action, on the control that its target has become.
    pub fn of_record(page: &Page, record: &Record, values: &mut Values) -> Self {
        let refusal = |action, reason| Self::refusal(action, record.description.clone(), reason);
        if let Some(verb) = PageVerb::ALL.iter().find(|verb| verb.name() == record.verb) {
            return Self {
                work: Work::Perform(page_input(*verb, page)),
                ..refusal(Action::Page(*verb), String::new())
            };
        }
        if let Some(gesture) = Gesture::of(record) {
            return Self::of_gesture(page, record, gesture);
        }
        let verb = Verb::ALL.iter().find(|verb| verb.name() == record.verb && **verb != Verb::Pick);
        let (Some(&verb), Some(target)) = (verb, &record.target) else {
            let reason = format!("{} is no action that can be replayed", quote(&record.verb));
            return refusal(Action::Page(PageVerb::Wait), reason);
        };
        let mut plan = refusal(Action::Slot(0, verb), String::new());
        let found = target.locate(page).and_then(|index| {
            let control = permitted(page, index, verb == Verb::Enter)?;
            Ok((index, recorded_argument(verb, record, page, control, values)?))
        });
        match found {
            Ok((index, argument)) => {
                plan.subject = Subject::control(&page.controls[index]);
                plan.complete(page, index, verb, argument)
            }
            Err(reason) => Self { work: Work::Refuse(reason), ..plan },
        }
    }

    /// Opens the address of a `visit` record. The history layer shows it as a reload.
    pub fn of_visit(record: &Record, start: &str) -> Self {
        let address = url::Url::parse(start).ok().and_then(|start| start.join(record.value.as_deref()?).ok());
        let work = match address.filter(|url| start.starts_with("file:") || url.scheme().starts_with("http"))
        {
            Some(url) if url.as_str().contains(MASK) => Work::Refuse("its address holds a secret".into()),
            Some(url) => Work::Perform(Input::Visit(url.into())),
            None => Work::Refuse("the record has no web address".into()),
        };
        let record = Record { obstacle: None, ..record.clone() };
        Self { action: Action::Page(PageVerb::Reload), subject: Subject::default(), record, work }
    }

    /// The history layer shows it as a press of Escape.
    fn of_gesture(page: &Page, record: &Record, gesture: Result<Gesture, String>) -> Self {
        let focused = page.controls.iter().position(|control| control.is(Flag::Focused));
        let input = gesture.and_then(|gesture| {
            let target = record.target.as_ref().map(|target| target.locate(page)).transpose()?;
            let presses =
                |key| matches!(&gesture, Gesture::Keys(keys) if keys.iter().any(|it| it.key == key));
            let enters = presses("Enter") || presses(" ");
            if let Some(index) = target.or(focused.filter(|_| enters)) {
                permitted(page, index, enters)?;
            }
            Ok(Input::Gesture(target.map(|index| page.controls[index].handle), gesture))
        });
        Self {
            action: Action::Page(PageVerb::Escape),
            subject: Subject::default(),
            record: Record { obstacle: None, ..record.clone() },
            work: input.map_or_else(Work::Refuse, Work::Perform),
        }
    }

    /// `shown` is the order's text without its secrets.
    pub fn of_order(page: &Page, order: &Order, shown: Option<String>) -> Self {
        let on_page = |verb: PageVerb, record: Record, input| Self {
            action: Action::Page(verb),
            subject: Subject::default(),
            record,
            work: Work::Perform(input),
        };
        let shown = shown.unwrap_or_default();
        let (index, verb, words) = match *order {
            Order::Open(ref url) => {
                return on_page(PageVerb::Reload, Record::visit(&shown), Input::Visit(url.clone()));
            }
            Order::ClickAt(x, y) => {
                let record = Record::planned(Verb::Click.name(), format!("click at {x:.0}, {y:.0}"));
                return on_page(PageVerb::Wait, record, Input::ClickAt(x, y));
            }
            Order::Press(None, key) => {
                match page.controls.iter().position(|control| control.is(Flag::Focused)) {
                    Some(focused) if matches!(key, "Enter" | " ") => {
                        (focused, Verb::Enter, format!("press {key:?} in"))
                    }
                    _ => {
                        let record = Record::planned("press", format!("press {key:?}"));
                        return on_page(PageVerb::Escape, record, Input::Press(None, key));
                    }
                }
            }
            Order::Press(Some(index), key) => (index, Verb::Enter, format!("press {key:?} in")),
            Order::Click(index) => (index, Verb::Click, "click".into()),
            Order::Hover(index) => (index, Verb::Hover, "hover over".into()),
            Order::Type(index, _) => (index, Verb::Type, format!("type {} into", quote(&shown))),
            Order::Select(index, _) => (index, Verb::Select, "select in".into()),
        };
        let Some(control) = page.controls.get(index) else {
            return Self::refusal(Action::Slot(0, verb), words, "there is no such control".into());
        };
        let mut plan =
            Self::refusal(Action::Slot(0, verb), format!("{words} {}", page.describe(index)), String::new());
        (plan.subject, plan.record.target) = (Subject::control(control), Some(Target::of(page, index)));
        plan.work = match *order {
            _ if !control.usable() => Work::Refuse(format!("{control} is disabled, covered or out of scope")),
            Order::Press(_, "Enter")
                if !matches!(control.role, Role::Button | Role::Link) && page.forbids_enter_in(control) =>
            {
                Work::Refuse(format!("the form of {control} is out of scope"))
            }
            Order::Press(_, key) => Work::Perform(Input::Press(Some(control.handle), key)),
            Order::Type(_, ref text) => {
                plan.record.value = Some(shown);
                Work::Perform(Input::Fill(control.handle, text.clone()))
            }
            Order::Select(_, choice) if choice >= control.options.len() => {
                Work::Refuse(format!("{control} has no such option"))
            }
            Order::Select(_, choice) => return plan.complete(page, index, verb, Argument::Choice(choice)),
            _ => return plan.complete(page, index, verb, Argument::None),
        };
        plan
    }

    fn refusal(action: Action, description: String, reason: String) -> Self {
        let record = Record::planned(action.verb_name(), description);
        Self { action, subject: Subject::default(), record, work: Work::Refuse(reason) }
    }

    fn complete(mut self, page: &Page, index: usize, verb: Verb, argument: Argument) -> Self {
        let control = &page.controls[index];
        let handle = control.handle;
        let record = &mut self.record;
        record.verb = verb.name().to_owned();
        record.target = Some(Target::of(page, index));
        let named = page.describe(index);
        record.description = format!("{} {named}", verb.phrase());
        let input = match (verb, argument) {
            (_, Argument::Text(Value { text, recipe })) => {
                // A password from the user's data is a secret. A replay takes it from the data again.
                let is_password = control.field.as_ref().is_some_and(|field| field.kind == "password");
                let is_users = recipe.starts_with("data:") || recipe == "repeat";
                let is_secret =
                    (is_password && is_users) || recipe.strip_prefix("data:").is_some_and(names_secret);
                let shown = if is_secret { MASK.to_owned() } else { text.clone() };
                let kind = if verb == Verb::TypeEdge { "the edge value " } else { "" };
                record.description = format!("type {kind}{} into {named}", quote(&shown));
                (record.value, record.recipe) = (Some(shown), Some(recipe));
                Input::Fill(handle, text)
            }
            (_, Argument::Choice(choice)) if control.role == Role::Slider => {
                record.description = format!("select {} in {named}", quote(SLIDER_MOVES[choice].0));
                record.value = Some(SLIDER_MOVES[choice].0.to_owned());
                Input::Press(Some(handle), SLIDER_MOVES[choice].1)
            }
            (_, Argument::Choice(choice)) => {
                record.description = format!("select {} in {named}", quote(&control.options[choice].text));
                record.value = Some(control.options[choice].text.clone());
                Input::Choose(handle, choice)
            }
            (_, Argument::Onto(onto)) => {
                record.description = format!("drag {named} onto {}", page.describe(onto));
                record.onto = Some(Target::of(page, onto));
                Input::Drag(handle, page.controls[onto].handle)
            }
            (Verb::Clear, _) => Input::Fill(handle, String::new()),
            (Verb::Enter, _) => Input::Press(Some(handle), "Enter"),
            (Verb::Upload, _) => Input::Upload(handle),
            (Verb::PaneDown | Verb::PaneUp, _) => {
                Input::Scroll { pane: Some(handle), down: verb == Verb::PaneDown }
            }
            (Verb::DoubleClick, _) => Input::Point(handle, Pointer::DoubleClick),
            (Verb::RightClick, _) => Input::Point(handle, Pointer::RightClick),
            (Verb::Hover, _) => Input::Point(handle, Pointer::Hover),
            _ => Input::Point(handle, Pointer::Click),
        };
        Self { work: Work::Perform(input), ..self }
    }
}

/// Control `index`, unless it may take no input, or no Enter when it `enters`.
fn permitted(page: &Page, index: usize, enters: bool) -> Result<&Control, String> {
    let control = &page.controls[index];
    if !control.usable() {
        return Err(format!("{control} is disabled, covered or out of scope"));
    }
    if enters && page.forbids_enter_in(control) {
        return Err(format!("the form of {control} is out of scope"));
    }
    Ok(control)
}

fn recorded_argument(
    verb: Verb,
    record: &Record,
    page: &Page,
    control: &Control,
    values: &mut Values,
) -> Result<Argument, String> {
    let value = || record.value.as_deref().ok_or("the record has no value");
    Ok(match verb {
        Verb::Type | Verb::TypeEdge => {
            let recipe = record.recipe.clone().unwrap_or_default();
            match value()? {
                MASK => Argument::Text(values.plausible(page, control)),
                value => Argument::Text(Value { text: values.remake(&recipe, value, page, control), recipe }),
            }
        }
        Verb::Select => {
            let value = value()?;
            let index = match control.role {
                Role::Slider => SLIDER_MOVES.iter().position(|(text, _)| *text == value),
                _ => control.options.iter().position(|option| option.text == value && !option.disabled),
            };
            Argument::Choice(index.ok_or_else(|| format!("{control} has no option {}", quote(value)))?)
        }
        Verb::Drag => {
            Argument::Onto(record.onto.as_ref().ok_or("the record has no drop target")?.locate(page)?)
        }
        _ => Argument::None,
    })
}

fn page_input(verb: PageVerb, page: &Page) -> Input {
    match verb {
        PageVerb::Wait => Input::Wait { for_requests: page.loading },
        PageVerb::ScrollDown | PageVerb::ScrollUp => {
            Input::Scroll { pane: None, down: verb == PageVerb::ScrollDown }
        }
        PageVerb::Back => Input::Back,
        PageVerb::Reload => Input::Reload,
        PageVerb::Escape => Input::Press(None, "Escape"),
        PageVerb::Tab => Input::Press(None, "Tab"),
        PageVerb::ArrowDown => Input::Press(None, "ArrowDown"),
        PageVerb::ArrowUp => Input::Press(None, "ArrowUp"),
        PageVerb::ArrowLeft => Input::Press(None, "ArrowLeft"),
        PageVerb::ArrowRight => Input::Press(None, "ArrowRight"),
    }
}
