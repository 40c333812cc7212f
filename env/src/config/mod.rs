//! The settings of an environment: the same names in Rust, in Python and in `domgym.yaml`.

mod choices;
mod device;
mod login;
mod mail;
mod program;
mod roles;
mod scenario_texts;

use std::collections::BTreeMap;
use std::path::PathBuf;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

pub use self::choices::{Clock, Detail, Dialogs, Extent, InputMode, Novelty};
pub use self::device::Device;
pub use self::login::{HttpAuth, Login, LoginStep};
pub(crate) use self::mail::MAIL_PORT;
pub use self::mail::MailServer;
pub use self::program::Program;
pub use self::roles::{Protected, UserRole};
pub use self::scenario_texts::ScenarioTexts;
use crate::error::{Error, Result};
use crate::layout::Layout;
use crate::reward::Reward;

const VIEWPORT: [u32; 2] = [1280, 800];
const VIEWPORT_SIDE: std::ops::RangeInclusive<u32> = 100..=8192;

/// How an environment sees, acts and rewards. `Config::default()` is set for exploring.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The start page. Without a scheme, `http://` is assumed.
    pub url: String,
    /// In the place of `url`: the command of a Linux desktop app, such as `mousepad`. It runs in a sandbox.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub desktop: Option<Program>,
    /// In the place of `url`: the command of an Electron app, such as `electron .`. It runs in a sandbox.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub electron: Option<Program>,
    /// More files and folders that such an app may read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub readable: Vec<PathBuf>,
    /// The folder at which its command starts; the working folder if left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub program_folder: Option<PathBuf>,
    /// More start pages, in full or relative to `url`. Episodes begin on each in turn.
    pub start_pages: Vec<String>,
    /// Origins that may be visited and acted on, besides the start page's.
    pub allow: Vec<String>,
    /// Path prefixes, such as `/admin`, to which navigation is limited. Empty means the whole site.
    pub include: Vec<String>,
    /// Regular expressions for the names and addresses of controls that must never be used.
    pub avoid: Vec<String>,
    /// Whether to avoid, besides those, whatever would end the login: signing out, changing a password, and
    /// deleting or demoting the account.
    pub avoid_defaults: bool,
    /// Declares that the app's data may be destroyed. An address that is not local needs this or `read_only`.
    pub test_copy: bool,
    /// Whether to block every request that may change data.
    pub read_only: bool,
    /// The steps that log in.
    pub login: Option<Login>,
    /// Whether to take those steps again when the login page comes back during an episode.
    pub relogin: bool,
    /// The names under which the app lists the account that is logged in, besides those in the login.
    pub account: Vec<String>,
    /// A file of cookies, local storage and IndexedDB, saved by `domgym login` or by Playwright.
    pub storage_state: Option<PathBuf>,
    /// Cookies for the start page's host. Values may hold `${VARIABLE}`.
    pub cookies: BTreeMap<String, String>,
    /// Headers for requests to origins in scope, and to no others. Values may hold `${VARIABLE}`.
    pub headers: BTreeMap<String, String>,
    /// The answer when an origin in scope asks for HTTP authentication.
    pub http_auth: Option<HttpAuth>,
    /// Other users by name, each with a login and with what it is denied. The login above is the main user's.
    pub roles: BTreeMap<String, UserRole>,
    /// Commands that start and reset the app.
    pub app: Option<App>,
    /// What must be so on every page.
    pub invariants: Vec<Invariant>,
    /// How `confirm()` and `prompt()` are answered.
    pub dialogs: Dialogs,
    /// Values to type, by words of the field's label or name.
    pub data: BTreeMap<String, Vec<String>>,
    /// What a hunt's scenarios type, for replaying their steps.
    #[serde(skip)]
    pub scenario_texts: ScenarioTexts,
    /// The steps after which an episode is truncated.
    pub max_steps: u32,
    /// The [version](Layout::version) of the observation's columns and of the verbs. If left out, it is 1, but
    /// the commands take that of their model, or else the latest.
    pub layout: Option<u32>,
    /// The [groups of columns](Layout::groups) that are always 0, such as `visits` and `time`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub without: Vec<String>,
    /// What each step is to tell about itself in its [`Details`](crate::Details).
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub info: Vec<Detail>,
    /// Whether the content has a coarse grid of colours for each canvas.
    pub canvas_grid: bool,
    /// Whether pages are read with their content even if the layout has no use for it.
    #[serde(skip)]
    pub reads_content: bool,
    /// The rows of the element layer.
    pub slots: usize,
    /// Which controls get slots: those of the whole page, or only those in view.
    pub extent: Extent,
    /// Whether observations have a layer of pixels. It costs more than all the rest of a step.
    pub screenshot: bool,
    /// The names of the verbs that the mask may allow; all of them if left out. `wait` always is.
    pub verbs: Option<Vec<String>>,
    /// The weight of each part of the reward.
    pub reward: Reward,
    /// For how long code, states and findings count as seen.
    pub novelty: Novelty,
    /// Whether to count the JavaScript functions, and the lines of `app.source`, that run.
    pub coverage: bool,
    /// How the page's time passes.
    pub clock: Clock,
    /// How clicks and text reach the page.
    pub input: InputMode,
    /// An RFC 3339 time at which the page's clock starts; the present if left out.
    pub start_time: Option<String>,
    /// Tells apart the random streams of environments that share a seed.
    pub worker: u32,
    /// The path of Chromium or Chrome. If left out: `DOMGYM_BROWSER`, then a search of `PATH`.
    pub browser: Option<PathBuf>,
    /// The debugging address of a running browser, such as `127.0.0.1:9222`, to use instead of starting one.
    /// Episodes get contexts of their own there, with its cookies.
    pub attach: Option<String>,
    /// The tab of that browser to work in instead. See [`join_tab`](Self::join_tab).
    #[serde(skip)]
    pub tab: Option<String>,
    /// Whether episodes go without that browser's cookies. See [`anonymous`](Self::anonymous).
    #[serde(skip)]
    pub is_guest: bool,
    /// Whether to share the browser with no other env. A browser has one clipboard, which a key press can paste.
    #[serde(skip)]
    pub own_browser: bool,
    /// More flags for the browser.
    pub browser_args: Vec<String>,
    /// Whether to show the browser's window.
    pub headed: bool,
    /// Whether to turn off the browser's sandbox, as some containers need. It is off for root anyway.
    pub no_sandbox: bool,
    /// The viewport's width and height in CSS pixels.
    pub viewport: [u32; 2],
    /// A phone or a tablet, such as `Pixel 7`. Pages get its screen, its user agent and touch input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device: Option<String>,
    /// If set, text is typed key by key, with this long between two.
    #[serde(skip)]
    pub key_interval: Option<std::time::Duration>,
    /// Whether to keep [how long the app takes](crate::Network::take_timings) for each request.
    #[serde(skip)]
    pub times_requests: bool,
    /// The browser's language, such as `zh-CN`.
    pub locale: String,
    /// The browser's time zone, such as `Europe/Paris`; the system's if left out.
    pub timezone: Option<String>,
    /// Whether to accept certificates that the browser does not trust.
    pub ignore_certificate_errors: bool,
}

/// Shell commands that start and reset the app. In them and in the addresses, `{port}` stands for a
/// free port and `{worker}` for the environment's number, so that each can have its own copy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct App {
    /// Runs the app in the foreground. It is an error if something else already answers there.
    pub start: Option<String>,
    /// Whether to use whatever already answers, and skip `start`.
    pub reuse: bool,
    /// Puts the app's data back as it was. It is run before each episode.
    pub reset: Option<String>,
    /// The files, folders and database addresses that hold the app's data. They are restored before each
    /// episode, and end as they were found. Paths start at `folder`. Entries may hold `${VARIABLE}`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub data: Vec<String>,
    /// The files and folders of the server's code, whose lines and exceptions are then measured. Paths start
    /// at `folder`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub source: Vec<String>,
    /// Where its mail arrives. With a sink, `{mail_port}` in the commands stands for that one's port.
    #[serde(skip_serializing_if = "MailServer::is_none")]
    pub mail: MailServer,
    /// The address that answers with a status below 500 once the app is ready; the start page if left out.
    pub ready: Option<String>,
    /// The seconds that each command, and the wait after it, may take.
    pub timeout: u32,
    /// The folder in which the commands run; the working folder if left out.
    pub folder: Option<PathBuf>,
    /// Whether `test_copy` was set by [`Config::anywhere`], and so says nothing about the databases.
    #[serde(skip)]
    pub is_undeclared: bool,
}

impl Default for App {
    fn default() -> Self {
        let (start, reuse, reset, data, source, mail, ready, folder, is_undeclared) = Default::default();
        Self { start, reuse, reset, data, source, mail, ready, timeout: 60, folder, is_undeclared }
    }
}

impl App {
    /// Whether each episode begins with the same data.
    pub fn is_reset(&self) -> bool {
        self.reset.is_some() || !self.data.is_empty()
    }
}

/// Something that must be so on every page. Exactly one of `holds` and `never` is set.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Invariant {
    /// What findings call it.
    pub name: Option<String>,
    /// A JavaScript expression that must be truthy. Where it throws, it does not apply.
    pub holds: Option<String>,
    /// Text that must never show, in this case.
    pub never: Option<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            url: String::new(),
            desktop: None,
            electron: None,
            readable: Vec::new(),
            program_folder: None,
            start_pages: Vec::new(),
            allow: Vec::new(),
            include: Vec::new(),
            avoid: Vec::new(),
            avoid_defaults: true,
            test_copy: false,
            read_only: false,
            login: None,
            relogin: true,
            account: Vec::new(),
            storage_state: None,
            cookies: BTreeMap::new(),
            headers: BTreeMap::new(),
            http_auth: None,
            roles: BTreeMap::new(),
            app: None,
            invariants: Vec::new(),
            dialogs: Dialogs::Accept,
            data: BTreeMap::new(),
            scenario_texts: ScenarioTexts::default(),
            max_steps: 100,
            layout: None,
            without: Vec::new(),
            info: Vec::new(),
            canvas_grid: false,
            reads_content: false,
            slots: 128,
            extent: Extent::Page,
            screenshot: false,
            verbs: None,
            reward: Reward::default(),
            novelty: Novelty::Episode,
            coverage: true,
            clock: Clock::Virtual,
            input: InputMode::Trusted,
            start_time: None,
            worker: 0,
            browser: None,
            attach: None,
            tab: None,
            is_guest: false,
            own_browser: false,
            browser_args: Vec::new(),
            headed: false,
            no_sandbox: false,
            viewport: VIEWPORT,
            device: None,
            key_interval: None,
            times_requests: false,
            locale: "en-US".into(),
            timezone: None,
            ignore_certificate_errors: false,
        }
    }
}

impl Config {
    /// The limit of [`slots`](Self::slots).
    pub const MOST_SLOTS: usize = 4096;

    /// The settings for exploring the app at `url`.
    pub fn new(url: impl Into<String>) -> Self {
        Self { url: url.into(), ..Self::default() }
    }

    /// The same settings for steps that the user wrote. They may go to any address, and may sign out for good.
    pub fn scripted(self) -> Self {
        Self { avoid_defaults: false, relogin: false, ..self.anywhere() }
    }

    /// The same settings for a browser that may go to any address. The databases in `app.data` must still be
    /// local, unless the user has set `test_copy`.
    pub fn anywhere(mut self) -> Self {
        self.app.iter_mut().for_each(|app| app.is_undeclared |= !self.test_copy);
        Self { test_copy: true, ..self }
    }

    /// The same settings with no way of logging in.
    pub fn anonymous(self) -> Self {
        let (login, storage_state, cookies, headers, http_auth, account, roles) = Default::default();
        let url = crate::address::hide_password(&self.url);
        Self {
            url,
            login,
            storage_state,
            cookies,
            headers,
            http_auth,
            account,
            roles,
            is_guest: true,
            ..self
        }
    }

    /// Works in a tab that somebody else has open, as it is. A reset then loads nothing.
    pub fn join_tab(&mut self, address: String, tab: String) {
        (self.attach, self.tab, self.clock) = (Some(address), Some(tab), Clock::Real);
        (self.login, self.storage_state, self.app, self.start_time) = Default::default();
    }

    /// Whether it works in somebody else's tab.
    pub fn is_joined(&self) -> bool {
        self.tab.is_some()
    }

    /// The same settings for an environment that leaves that tab alone.
    pub fn apart(self) -> Self {
        if self.is_joined() { Self { attach: None, tab: None, clock: Clock::Virtual, ..self } } else { self }
    }

    /// The layout that `layout` names. [`Env::new`](crate::Env::new) refuses one that does not exist.
    pub fn layout(&self) -> &'static Layout {
        self.layout.and_then(Layout::get).unwrap_or_else(Layout::first)
    }

    pub(crate) fn allows_verb(&self, name: &str) -> bool {
        self.verbs.as_ref().is_none_or(|verbs| verbs.iter().any(|verb| verb == name))
    }

    /// `start_time` in milliseconds since 1970.
    pub(crate) fn start_millis(&self) -> Result<Option<i64>> {
        let parse = |text: &String| {
            text.parse::<jiff::Timestamp>().map(|time| time.as_millisecond()).map_err(|_| {
                Error::InvalidSetting(format!("start_time {text:?} is not a time like 2030-01-31T09:00:00Z"))
            })
        };
        self.start_time.as_ref().map(parse).transpose()
    }

    /// The date on the page's clock when an episode begins.
    pub(crate) fn today(&self) -> jiff::civil::Date {
        let fixed = self.start_time.as_ref().and_then(|time| time.parse().ok());
        jiff::tz::Offset::UTC.to_datetime(fixed.unwrap_or_else(jiff::Timestamp::now)).date()
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let invalid = |message: String| Err(Error::InvalidSetting(message));
        if !(2..=Self::MOST_SLOTS).contains(&self.slots) {
            return invalid(format!("slots is {}, but must be 2 to {}", self.slots, Self::MOST_SLOTS));
        }
        if self.max_steps == 0 {
            return invalid("max_steps must be at least 1".into());
        }
        if !self.viewport.iter().all(|side| VIEWPORT_SIDE.contains(side)) {
            let (least, most) = VIEWPORT_SIDE.into_inner();
            return invalid(format!(
                "viewport is {:?}, but each side must be {least} to {most}",
                self.viewport
            ));
        }
        if let Some((name, _)) = self.reward.parts().iter().find(|(_, weight)| !weight.is_finite()) {
            return invalid(format!("the reward weight {name} must be a finite number"));
        }
        if let Some(version) = self.layout.filter(|version| Layout::get(*version).is_none()) {
            return invalid(format!("layout is {version}, but must be 1 to {}", Layout::latest().version));
        }
        if self.canvas_grid && !self.layout().content {
            return invalid("canvas_grid needs layout 2, as in the envs that end in -v1".into());
        }
        let known: Vec<_> = self.layout().verb_names().collect();
        if let Some(unknown) = self.verbs.iter().flatten().find(|verb| !known.contains(&verb.as_str())) {
            return invalid(format!("unknown verb {unknown:?}; the verbs are {}", known.join(", ")));
        }
        let groups = self.layout().groups();
        if let Some(unknown) = self.without.iter().find(|name| !groups.contains_key(*name)) {
            return invalid(format!(
                "there is no group of columns {unknown:?}; there are {}",
                groups.keys().join(", ")
            ));
        }

        self.device.as_deref().map(Device::named).transpose()?;
        if self.device.is_some() && self.is_joined() {
            return invalid("somebody else's tab cannot be given a device".into());
        }
        if let Some(app) = &self.app {
            app.mail.validate(app.start.iter().chain(&app.reset)).map_err(Error::InvalidSetting)?;
        }
        self.validate_roles()?;
        self.start_millis().map(drop)
    }
}
