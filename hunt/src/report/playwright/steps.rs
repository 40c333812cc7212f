//! A recorded action as a statement of a test.

use domgym_env::reenact::Gesture;
use domgym_env::{PageVerb, Record, Role, Target, Verb, reenact};

use super::script::{Script, object, string};

const FRAME: &str = "iframe>";
/// Further up, a path tells little and breaks with any change of layout.
const PATH_LENGTH: usize = 3;
const LINE_LENGTH: usize = 108;

pub fn statement(script: &mut Script, record: &Record) -> String {
    let value = record.value.as_deref().unwrap_or_default();
    if record.verb == "visit" {
        return format!("await app.goto({});", script.address(value));
    }
    if let Some(verb) = PageVerb::ALL.iter().find(|verb| verb.name() == record.verb) {
        return format!("await app.{};", page_call(*verb));
    }
    let verb = Verb::ALL.iter().find(|verb| verb.name() == record.verb);
    let calls = match (Gesture::of(record), &record.target) {
        (Some(Ok(gesture)), None) => return format!("await app.{};", gesture_call(&gesture)),
        (Some(Ok(gesture @ Gesture::Keys(_))), Some(target)) => {
            Some((locator(target), gesture_call(&gesture)))
        }
        (_, target) => verb
            .zip(target.as_ref())
            .and_then(|(verb, target)| Some((locator(target), control_call(script, *verb, record, target)?))),
    };
    let Some((locator, call)) = calls else {
        return format!(
            "throw new Error({});",
            string(&format!("cannot be exported: {}", record.description))
        );
    };
    let line = format!("await app.{locator}.{call};");
    if line.chars().count() <= LINE_LENGTH { line } else { format!("await app\n  .{locator}\n  .{call};") }
}

fn gesture_call(gesture: &Gesture) -> String {
    let (method, parts): (_, Vec<_>) = match gesture {
        Gesture::Keys(chords) => ("press", chords.iter().map(|chord| string(&chord.to_string())).collect()),
        Gesture::Stroke(points) => ("stroke", points.iter().map(|[x, y]| format!("[{x}, {y}]")).collect()),
    };
    format!("{method}({})", parts.join(", "))
}

fn page_call(verb: PageVerb) -> &'static str {
    match verb {
        PageVerb::Wait => "wait()",
        PageVerb::ScrollDown => r#"scroll("down")"#,
        PageVerb::ScrollUp => r#"scroll("up")"#,
        PageVerb::Back => "goBack()",
        PageVerb::Reload => "reload()",
        PageVerb::Escape => r#"press("Escape")"#,
        PageVerb::Tab => r#"press("Tab")"#,
        PageVerb::ArrowDown => r#"press("ArrowDown")"#,
        PageVerb::ArrowUp => r#"press("ArrowUp")"#,
        PageVerb::ArrowLeft => r#"press("ArrowLeft")"#,
        PageVerb::ArrowRight => r#"press("ArrowRight")"#,
    }
}

fn control_call(script: &mut Script, verb: Verb, record: &Record, target: &Target) -> Option<String> {
    Some(match verb {
        Verb::Click => "click()".into(),
        Verb::Type | Verb::TypeEdge => {
            let fresh = if reenact::must_be_fresh(record) { ", { fresh: true }" } else { "" };
            format!("fill({}{fresh})", script.typed(record.value.as_deref()?, &target.name))
        }
        Verb::Enter => r#"press("Enter")"#.into(),
        Verb::Select => match reenact::slider_key(record) {
            Some(key) => format!("press({})", string(key)),
            None => format!("selectOption({})", string(record.value.as_deref()?)),
        },
        Verb::DoubleClick => "dblclick()".into(),
        Verb::RightClick => r#"click({ button: "right" })"#.into(),
        Verb::Hover => "hover()".into(),
        Verb::Clear => "clear()".into(),
        Verb::Upload => "upload()".into(),
        Verb::Drag => format!("dragTo(app.{})", locator(record.onto.as_ref()?)),
        Verb::PaneDown => r#"scroll("down")"#.into(),
        Verb::PaneUp => r#"scroll("up")"#.into(),
        // A record bears the verb that its second pick completed.
        Verb::Pick => return None,
    })
}

fn locator(target: &Target) -> String {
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

/// `Place` in `domgym/locate.js`: no more than it takes to tell the control from the others.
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
