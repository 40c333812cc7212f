//! Gives a test the browser and the login that the run had.

use std::collections::BTreeMap;

use domgym_env::locator::Locator;
use domgym_env::steps::Instruction;
use domgym_env::{Config, Dialogs, HttpAuth, Interaction, LoginStep, Verb};
use itertools::Itertools;
use url::Url;

use super::script::{Script, object, string};

/// A login's steps may give part of a name.
const LOOSELY: &str = "{ exact: false }";

/// The keys and values for `test.use`.
pub fn options(script: &mut Script, settings: &Config) -> Vec<(&'static str, String)> {
    let [width, height] = settings.screen().map(|side| side.to_string());
    let base = base_url(script);
    let credentials = settings.http_auth.as_ref().map(|HttpAuth { username, password }| {
        let mut fields = vec![
            ("username", script.setting(username, "HTTP username")),
            ("password", script.setting(password, "HTTP password")),
        ];
        fields.extend(base.as_ref().map(|base| ("origin", format!("new URL({base}).origin"))));
        object(fields)
    });
    // With a state that is logged in already, the login's steps would find no form.
    let state = settings.storage_state.as_ref().filter(|_| settings.login.is_none());
    let state =
        state.map(|path| format!("process.env.DOMGYM_STORAGE_STATE || {}", string(&path.to_string_lossy())));
    let flags = settings.browser_args.iter().map(|flag| string(flag)).join(", ");
    let launch = [("executablePath", "process.env.DOMGYM_BROWSER".into()), ("args", format!("[{flags}]"))];
    let device = settings.device();
    let options = [
        ("baseURL", base),
        ("viewport", Some(object([("width", width), ("height", height)]))),
        ("userAgent", device.as_ref().map(|it| string(&it.user_agent()))),
        ("deviceScaleFactor", device.as_ref().map(|it| it.scale.to_string())),
        ("isMobile", device.as_ref().map(|_| "true".into())),
        ("hasTouch", device.as_ref().map(|_| "true".into())),
        ("locale", Some(string(&settings.locale))),
        ("timezoneId", settings.timezone.as_deref().map(string)),
        ("ignoreHTTPSErrors", settings.ignore_certificate_errors.then(|| "true".into())),
        ("httpCredentials", credentials),
        ("storageState", state),
        ("launchOptions", (!flags.is_empty()).then(|| object(launch))),
    ];
    options.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

pub fn base_url(script: &Script) -> Option<String> {
    script.origin().map(|origin| format!("process.env.DOMGYM_URL || {}", string(&origin)))
}

/// The statements that come before the start page is opened.
pub fn preparations(script: &mut Script, settings: &Config, seed: u64) -> Vec<String> {
    let mut calls = vec![format!("seedRandom({seed})")];
    let absolute = settings.start_pages.iter().filter(|page| page.contains("://"));
    let others = settings.allow.iter().chain(absolute).filter_map(|other| origin(other)).join(", ");
    let others = if others.is_empty() { others } else { format!("[{others}]") };
    if !settings.cookies.is_empty() {
        calls.push(format!("setCookies({})", secrets(script, &settings.cookies, "cookie")));
    }
    if !settings.headers.is_empty() {
        let others = if others.is_empty() { String::new() } else { format!(", {others}") };
        calls.push(format!("sendHeaders({}{others})", secrets(script, &settings.headers, "header")));
    }
    if let Some(time) = &settings.start_time {
        calls.push(format!("context.clock.setSystemTime({})", string(time)));
    }
    if let Some(login) = &settings.login {
        calls.push(format!("goto({})", script.address(login.url.as_deref().unwrap_or_default())));
        calls.extend(login.steps.iter().map(|step| login_call(script, step)));
        calls.push("finishLogin()".into());
    }
    calls.push(if settings.read_only {
        "blockWrites()".into()
    } else {
        format!("blockForeignWrites({others})")
    });
    let dismissal = (settings.dialogs == Dialogs::Dismiss).then(|| "app.dismissDialogs();".into());
    dismissal.into_iter().chain(calls.iter().map(|call| format!("await app.{call};"))).collect()
}

/// Whether the helpers can take a login's `step`.
pub fn can_export(step: &LoginStep) -> bool {
    let Instruction::Interact(interaction) = step.instruction() else {
        return matches!(step.instruction(), Instruction::See(_));
    };
    interaction.control().is_none_or(|locator| locator.css.is_none())
        && match interaction {
            Interaction::Type(_, value) => !value.is_totp(),
            Interaction::On(_, verb) => matches!(verb, Verb::Click | Verb::Enter | Verb::Hover),
            other => matches!(other, Interaction::Select(..) | Interaction::Keys(..)),
        }
}

fn login_call(script: &mut Script, step: &LoginStep) -> String {
    let interaction = match step.instruction() {
        Instruction::Interact(interaction) => interaction,
        Instruction::See(text) => return format!("see({})", string(text)),
        other => unreachable!("a login that would {other} is not exported"),
    };
    let argument = interaction.argument().unwrap_or_default();
    let Some(name) = interaction.control().map(Locator::name) else {
        return format!("press({})", string(&argument));
    };
    let (by, call) = match interaction {
        Interaction::On(_, Verb::Enter) => ("Label", "press(\"Enter\")".into()),
        Interaction::On(_, Verb::Hover) => ("Text", "hover()".into()),
        Interaction::Type(..) => ("Label", format!("fill({})", script.setting(&argument, name))),
        Interaction::Select(..) => ("Label", format!("selectOption({})", string(&argument))),
        Interaction::Keys(..) => ("Label", format!("press({})", string(&argument))),
        _ => ("Text", "click()".into()),
    };
    format!("getBy{by}({}, {LOOSELY}).{call}", string(name))
}

fn secrets(script: &mut Script, values: &BTreeMap<String, String>, kind: &str) -> String {
    object(values.iter().map(|(name, text)| (string(name), script.setting(text, &format!("{kind} {name}")))))
}

fn origin(allowed: &str) -> Option<String> {
    let scheme = if allowed.contains("://") { "" } else { "http://" };
    Some(string(&Url::parse(&format!("{scheme}{allowed}")).ok()?.origin().ascii_serialization()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_step_that_a_login_accepts_has_its_call() {
        for (step, call) in [
            ("type: {into: A, text: '${PIN}'}", "getByLabel('A', *).fill(variable('PIN'))"),
            ("select: {from: A, option: B}", "getByLabel('A', *).selectOption('B')"),
            ("click: A", "getByText('A', *).click()"),
            ("hover: A", "getByText('A', *).hover()"),
            ("enter: A", "getByLabel('A', *).press('Enter')"),
            ("press: {key: tab, in: A}", "getByLabel('A', *).press('Tab')"),
            ("press: Space", "press('Space')"),
            ("see: A", "see('A')"),
        ] {
            let step = domgym_env::files::parse_yaml(step).unwrap();
            assert_eq!(
                login_call(&mut Script::new(None), &step),
                call.replace('\'', "\"").replace('*', LOOSELY)
            );
        }
    }
}
