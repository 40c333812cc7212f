//! Gives a test the browser and the login that the run had.

use std::collections::BTreeMap;

use domgym_env::{Config, Dialogs, HttpAuth, LoginStep, Selection, Typing};
use url::Url;

use super::script::{Script, object, string};

/// A login's steps may give part of a name.
const LOOSELY: &str = "{ exact: false }";

/// The keys and values for `test.use`.
pub fn options(script: &mut Script, settings: &Config) -> Vec<(&'static str, String)> {
    let [width, height] = settings.viewport.map(|side| side.to_string());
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
    let flags: Vec<_> = settings.browser_args.iter().map(|flag| string(flag)).collect();
    let launch = [
        ("executablePath", "process.env.DOMGYM_BROWSER".into()),
        ("args", format!("[{}]", flags.join(", "))),
    ];
    let options = [
        ("baseURL", base),
        ("viewport", Some(object([("width", width), ("height", height)]))),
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
    let others: Vec<_> = settings.allow.iter().chain(absolute).filter_map(|other| origin(other)).collect();
    let others = if others.is_empty() { String::new() } else { format!("[{}]", others.join(", ")) };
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
    }
    calls.push(if settings.read_only {
        "blockWrites()".into()
    } else {
        format!("blockForeignWrites({others})")
    });
    let dismissal = (settings.dialogs == Dialogs::Dismiss).then(|| "app.dismissDialogs();".into());
    dismissal.into_iter().chain(calls.iter().map(|call| format!("await app.{call};"))).collect()
}

fn login_call(script: &mut Script, step: &LoginStep) -> String {
    match step {
        LoginStep { r#type: Some(Typing { into, text }), .. } => {
            format!("getByLabel({}, {LOOSELY}).fill({})", string(into), script.setting(text, into))
        }
        LoginStep { select: Some(Selection { from, option }), .. } => {
            format!("getByLabel({}, {LOOSELY}).selectOption({})", string(from), string(option))
        }
        LoginStep { click: Some(name), .. } => format!("getByText({}, {LOOSELY}).click()", string(name)),
        LoginStep { enter: Some(name), .. } => {
            format!("getByLabel({}, {LOOSELY}).press(\"Enter\")", string(name))
        }
        LoginStep { see, .. } => format!("see({})", string(see.as_deref().unwrap_or_default())),
    }
}

fn secrets(script: &mut Script, values: &BTreeMap<String, String>, kind: &str) -> String {
    object(
        values.iter().map(|(name, value)| (string(name), script.setting(value, &format!("{kind} {name}")))),
    )
}

fn origin(allowed: &str) -> Option<String> {
    let scheme = if allowed.contains("://") { "" } else { "http://" };
    Some(string(&Url::parse(&format!("{scheme}{allowed}")).ok()?.origin().ascii_serialization()))
}
