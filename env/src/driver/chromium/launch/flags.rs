//! The browser's flags, preferences and environment.

use std::ffi::OsString;
use std::path::Path;

use crate::config::Config;
use crate::scope::Scope;

const FLAGS: &[&str] = &[
    // With a pipe the browser opens no port, and quits when we die, however that happens.
    "--remote-debugging-pipe",
    "--no-first-run",
    "--no-default-browser-check",
    "--no-startup-window",
    // Nothing but the app's own traffic.
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-component-extensions-with-background-pages",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-domain-reliability",
    "--disable-extensions",
    "--disable-quic",
    "--disable-sync",
    "--no-pings",
    // These services have no switch. Browsers refuse port 9, so a request to it opens no socket.
    "--component-updater=url-source=http://127.0.0.1:9",
    "--gaia-url=http://127.0.0.1:9",
    "--gcm-checkin-url=http://127.0.0.1:9",
    "--password-store=basic",
    "--use-mock-keychain",
    "--mute-audio",
    // Nothing that holds a page back, or makes it depend on the machine.
    "--allow-pre-commit-input",
    "--disable-back-forward-cache",
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-dev-shm-usage",
    // A frame that begins beside a frozen page's restarts that process. The sixth time would end the browser.
    "--disable-gpu-process-crash-limit",
    "--disable-hang-monitor",
    "--disable-ipc-flooding-protection",
    "--disable-popup-blocking",
    "--disable-prompt-on-repost",
    "--disable-renderer-backgrounding",
    "--disable-smooth-scrolling",
    // Otherwise `toBlob` encodes only while the page is idle, which can be seconds away.
    "--enable-blink-features=NoIdleEncodingForWebTests",
    // Frames of other sites stay in the tab's process, where one session reaches them all.
    "--disable-site-isolation-trials",
];
const DISABLED_FEATURES: &str = "IsolateOrigins,site-per-process,IsolateSandboxedIframes,\
    OriginAgentClusterDefaultEnabled,DeferRendererTasksAfterInput,PaintHolding,RenderDocument,Prerender2,\
    HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,SpareRendererForSitePerProcess,Translate,MediaRouter,\
    OptimizationHints,AutofillServerCommunication,PasswordLeakDetection,NetworkTimeServiceQuerying,AimEnabled,\
    PreconnectToSearch,OverscrollHistoryNavigation";
const HEADLESS_FLAGS: &[&str] = &[
    "--headless",
    "--disable-gpu",
    "--hide-scrollbars",
    // Without a mouse that can hover, style sheets give the page for touch screens.
    "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",
];

pub(super) fn flags(config: &Config) -> Vec<String> {
    let ours = FLAGS.iter().chain(if config.headed { &[] } else { HEADLESS_FLAGS }).copied();
    let ours = ours.chain(config.ignore_certificate_errors.then_some("--ignore-certificate-errors"));
    let mut flags: Vec<_> = ours.map(str::to_owned).chain(config.browser_args.iter().cloned()).collect();
    // Of several such flags only the last counts.
    let theirs = config.browser_args.iter().filter_map(|flag| flag.strip_prefix("--disable-features="));
    let disabled: Vec<_> = theirs.chain([DISABLED_FEATURES]).collect();
    flags.push(format!("--disable-features={}", disabled.join(",")));
    flags.push(format!("--accept-lang={}", config.locale));
    flags
}

/// This process's environment, followed by what `config` changes in it.
pub(super) fn variables(config: &Config) -> Vec<(OsString, OsString)> {
    let inherited = std::env::var("no_proxy").or_else(|_| std::env::var("NO_PROXY")).ok();
    let direct: Vec<_> = inherited.into_iter().chain(direct_hosts(config)).collect();
    std::env::vars_os().chain([("no_proxy".into(), direct.join(",").into())]).collect()
}

/// Fills the `profile` folder, and gives the flag that names it.
pub(super) fn prepare_profile(profile: &Path) -> std::io::Result<String> {
    // The full browser would download a dictionary, and ask its maker about addresses and passwords.
    let preferences = serde_json::json!({
        "browser": {"enable_spellchecking": false},
        "spellcheck": {"dictionaries": [], "dictionary": ""},
        "safebrowsing": {"enabled": false},
        "search": {"suggest_enabled": false},
        "alternate_error_pages": {"enabled": false},
        "credentials_enable_service": false,
    });
    std::fs::create_dir_all(profile.join("Default"))?;
    std::fs::write(profile.join("Default/Preferences"), preferences.to_string())?;
    Ok(format!("--user-data-dir={}", profile.display()))
}

/// The app's hosts that no proxy of the environment may stand in front of. The browser exempts only loopback.
fn direct_hosts(config: &Config) -> Vec<String> {
    let Ok(scope) = Scope::new(config) else { return Vec::new() };
    let origins = scope.origins().iter().filter_map(|origin| url::Url::parse(origin).ok());
    let local = origins.filter(crate::is_local).chain(config.starts_app().then(|| scope.start().clone()));
    local.filter_map(|url| url.host_str().map(str::to_owned)).collect()
}
