//! A recorded action as a statement of a test.

use domgym_env::{Condition, Interaction, PageVerb, Record, Role, Target, Verb, slider_key};

use itertools::Itertools;

use super::script::{Script, object, string};

const FRAME: &str = "iframe>";
/// Further up, a path adds little and breaks with any change of layout.
const PATH_LENGTH: usize = 3;
const LINE_LENGTH: usize = 108;

pub fn statement(script: &mut Script, record: &Record) -> String {
    let Some(call) = call(script, &record.interaction) else {
        let message = string(&format!("cannot be exported: {}", record.description));
        return format!("throw new Error({message});");
    };
    let Some(locator) = record.target().map(locator) else { return format!("await app.{call};") };
    let line = format!("await app.{locator}.{call};");
    if line.chars().count() <= LINE_LENGTH {
        line
    } else {
        format!("await app\n    .{locator}\n    .{call};")
    }
}

/// The method of the control, or of the app, that does `interaction`.
fn call(script: &mut Script, interaction: &Interaction<Target>) -> Option<String> {
    use Interaction::*;
    let press = |key: &str| format!("press({})", string(key));
    Some(match interaction {
        On(_, Verb::Click) => "click()".into(),
        On(_, Verb::DoubleClick) => "dblclick()".into(),
        On(_, Verb::RightClick) => r#"click({ button: "right" })"#.into(),
        On(_, Verb::Hover) => "hover()".into(),
        On(_, Verb::LongPress) => "longPress()".into(),
        On(_, verb) if Verb::TOUCHES.contains(verb) => {
            let (gesture, direction) = verb.name().split_once('_')?;
            format!("{gesture}({})", string(direction))
        }
        On(_, Verb::Enter) => press("Enter"),
        On(_, Verb::Clear) => "clear()".into(),
        On(_, Verb::Upload) => "upload()".into(),
        On(_, Verb::PaneDown) | Page(PageVerb::ScrollDown) => r#"scroll("down")"#.into(),
        On(_, Verb::PaneUp) | Page(PageVerb::ScrollUp) => r#"scroll("up")"#.into(),
        // These never touched the page.
        On(..) | Masked(_) => return None,
        // No record holds the first, and domgym replays the second.
        Upload(..) | OpenMail(_) => return None,
        SetUp(condition) => set_up(condition)?,
        Type(field, value) => {
            let fresh = if value.must_be_fresh() { ", { fresh: true }" } else { "" };
            format!("fill({}{fresh})", script.typed(&value.text, &field.name))
        }
        Select(list, option) => match slider_key(&option.text).filter(|_| list.role == Role::Slider) {
            Some(key) => press(key),
            None => format!("selectOption({})", string(&option.text)),
        },
        Drag(_, onto) => format!("dragTo(app.{})", locator(onto)),
        Page(PageVerb::Wait) | Wait(_) => "wait()".into(),
        Page(PageVerb::Back) => "goBack()".into(),
        Page(PageVerb::Reload) => "reload()".into(),
        Page(verb) => press(verb.key()?),
        Keys(_, chords) => format!("press({})", chords.iter().map(|it| string(&it.to_string())).join(", ")),
        Stroke(points) => format!("stroke({})", points.iter().map(|[x, y]| format!("[{x}, {y}]")).join(", ")),
        Open(address) => format!("goto({})", script.address(address)),
    })
}

/// The method of the app that sets up `condition`, if it has one.
pub fn set_up(condition: &Condition) -> Option<String> {
    if let Condition::TimeZone(zone) = condition {
        return Some(format!("setTimeZone({})", string(zone)));
    }
    let method = match condition {
        Condition::FailingWrites => "failNextWrites",
        Condition::LateAnswers => "holdNextReads",
        Condition::SlowConnection => "slowDownNextStep",
        _ => return None,
    };
    Some(format!("{method}()"))
}

pub fn locator(target: &Target) -> String {
    let (name, place) = (string(&target.name), place(target));
    let by_name = |method| match place.as_slice() {
        [] => format!("{method}({name})"),
        _ => format!("{method}({name}, {})", object(place.clone())),
    };
    let role = match target.role {
        Role::Textbox | Role::Select | Role::File | Role::Pane => return by_name("getByLabel"),
        Role::Clickable => return by_name("getByText"),
        Role::MenuItem => "menuitem",
        role => role.name(),
    };
    format!("getByRole({}, {})", string(role), object([("name", name)].into_iter().chain(place)))
}

/// `Place` in `domgym/locate.js`: no more than it takes to distinguish the control from the others.
fn place(target: &Target) -> Vec<(&'static str, String)> {
    let mut place = Vec::new();
    let is_ambiguous = !target.unique || target.name.is_empty();
    if is_ambiguous && !target.context.is_empty() {
        place.push(("near", string(&target.context)));
    }
    // These can be any element, so their role does not say where to look.
    if target.name.is_empty() || matches!(target.role, Role::Clickable | Role::Pane | Role::File) {
        let tags: Vec<_> = target.path.trim_start_matches(FRAME).split('>').collect();
        place.push(("path", string(&tags[tags.len().saturating_sub(PATH_LENGTH)..].join(">"))));
    }
    if is_ambiguous {
        let [x, y, ..] = target.rect;
        place.push(("at", format!("[{x:.0}, {y:.0}]")));
    }
    place
}
