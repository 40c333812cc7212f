//! Where the agent may go, and what it must leave alone.

use itertools::Itertools;
use regex::{RegexSet, RegexSetBuilder};
use url::{Host, Url};

use crate::address::{is_local, join_url, origin_of, parse_url};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::page::{Control, Flag, Page};

pub(crate) const ENDING_AN_ACCOUNT: &str = concat!(
    r"(delete|close|deactivate|remove|cancel|disable|terminate|erase|destroy|suspend)[ _-]?((my|your|this) )?",
    r"(user )?account|account (deletion|removal|deactivation)",
    r"|(konto|account|profil) (\w+ )?(löschen|deaktivieren|schließen|kündigen|verwijderen|opheffen)",
    r"|(supprimer|désactiver|fermer|clôturer) (mon |votre |le )?compte",
    r"|(eliminar|borrar|cerrar|desactivar|cancelar|excluir|apagar|encerrar|desativar) (mi |tu |la |(a )?minha |a )?(cuenta|conta)\b",
    r"|(elimina|cancella|disattiva)(re)? (il mio |il tuo |l.)?account|verwijder (mijn )?account|usuń (moje )?konto",
    r"|удалить (мой |мою )?(аккаунт|уч[её]тную запись)|アカウント[をの]?削除|退会|계정 ?삭제|회원 ?탈퇴|(删除|注销|停用)(我的)?[账帐][户号]"
);
/// Signing out, changing a password, deleting an account: each would end the login for good.
const DEFAULT_AVOID: [&str; 5] = [
    r"(^|[^a-z])(log|sign)[ _-]?(out|off)($|[^a-z])|退出登录|^退出$|登出|注销",
    r"abmelden|ausloggen|déconne(xion|cter)|cerrar sesión|uitloggen|wyloguj|^(sair|esci|выйти)$|ログアウト|로그아웃",
    r"(change|update)[ _-]?((my|your) )?password|password[ _/-]?change|(修改|更改)密码",
    r"(delete|close|deactivate|remove)[ _-]?((my|your|this) )?(account|profile)|删除[账帐][户号]",
    ENDING_AN_ACCOUNT,
];

/// The origins, paths and controls that the settings allow.
#[derive(Debug, Clone)]
pub struct Scope {
    /// There is at least one.
    start_pages: Vec<Url>,
    origins: Vec<String>,
    /// Those of them that the app may call and log in at, but whose pages may be in production.
    unexplored: Vec<String>,
    include: Vec<String>,
    avoid: RegexSet,
    /// Whether the app is in a sandbox, where all that is local is its own.
    is_confined: bool,
}

impl Scope {
    pub(crate) fn new(config: &Config) -> Result<Self> {
        let start = parse_url(&config.url)?;
        let mut origins = twin_origins(&start);
        let mut unexplored = Vec::new();
        for allowed in &config.allow {
            let allowed = parse_url(allowed)?;
            origins.push(origin_of(&allowed));
            unexplored.extend((!config.may_explore(&allowed, &start)).then(|| origin_of(&allowed)));
        }
        let mut start_pages = vec![start];
        for page in &config.start_pages {
            let joined = join_url(&start_pages[0], page)?;
            // `localhost:3000` reads as a scheme and a path.
            let is_whole = joined.has_host() || joined.scheme() == "file";
            let url = parse_url(if is_whole { joined.as_str() } else { page })?;
            origins.extend(twin_origins(&url));
            start_pages.push(url);
        }
        if let Some(page) = start_pages.iter().find(|page| !config.may_explore(page, &start_pages[0])) {
            return Err(Error::NotLocal { origin: origin_of(page) });
        }
        if let Some(path) = config.include.iter().find(|path| !path.starts_with('/')) {
            return Err(Error::InvalidSetting(format!(
                "include takes paths that start with /, not {path:?}"
            )));
        }
        // A pattern copied from a page may have no-break spaces, which no name keeps.
        let given = config.avoid.iter().map(|pattern| pattern.replace('\u{a0}', " "));
        let defaults = DEFAULT_AVOID.into_iter().filter(|_| config.avoid_defaults);
        let avoid = RegexSetBuilder::new(given.chain(defaults.map(str::to_owned)))
            .case_insensitive(true)
            .build()
            .map_err(|error| Error::InvalidSetting(format!("avoid has a wrong pattern: {error}")))?;
        let (include, is_confined) = (config.include.clone(), !config.is_served());
        Ok(Self { start_pages, origins, unexplored, include, avoid, is_confined })
    }

    pub(crate) fn start(&self) -> &Url {
        &self.start_pages[0]
    }

    /// The start page's origin.
    pub(crate) fn origin(&self) -> String {
        origin_of(self.start())
    }

    /// `url` without the start page's origin, if it has that one, so that it fits any copy of the app.
    pub(crate) fn relative<'a>(&self, url: &'a str) -> &'a str {
        let origin = &self.start()[..url::Position::BeforePath];
        url.strip_prefix(origin).filter(|rest| rest.starts_with('/')).unwrap_or(url)
    }

    /// Undoes [`relative`](Self::relative).
    pub(crate) fn absolute(&self, address: &str) -> String {
        if address.starts_with('/') { self.origin() + address } else { address.to_owned() }
    }

    pub(crate) fn start_pages(&self) -> &[Url] {
        &self.start_pages
    }

    pub(crate) fn start_page(&self, number: usize) -> Result<&Url> {
        let missing = || Error::InvalidSetting(format!("there is no start page number {number}"));
        self.start_pages.get(number).ok_or_else(missing)
    }

    /// Whether `url` belongs to the app.
    pub(crate) fn owns(&self, url: &Url) -> bool {
        // A program may serve its pages under a scheme of its own.
        let is_inside =
            || if url.scheme().starts_with("http") { is_local(url) } else { !url.cannot_be_a_base() };
        self.origins.contains(&origin_of(url)) || (self.is_confined && is_inside())
    }

    /// Whether `url` is served by the app: it is in scope, or on another port of the start page's host.
    pub(crate) fn is_served_by_app(&self, url: &Url) -> bool {
        self.owns(url) || (url.has_host() && url.host() == self.start().host())
    }

    pub(crate) fn origins(&self) -> &[String] {
        &self.origins
    }

    /// Whether one of the app's hosts is `domain`, or lies under it.
    pub(crate) fn gets_cookies_of(&self, domain: &str) -> bool {
        let domain = format!(".{}", domain.trim_start_matches('.'));
        let mut origins = self.origins.iter().filter_map(|origin| Url::parse(origin).ok());
        origins.any(|origin| format!(".{}", origin.host_str().unwrap_or_default()).ends_with(&domain))
    }

    /// Whether a script at `address` is likely the app's own: it may come from another port or subdomain,
    /// or from a development server on this machine.
    pub(crate) fn is_near(&self, address: &str) -> bool {
        let site = |url: &Url| match url.domain() {
            Some(domain) => domain.rsplit('.').take(2).join("."),
            None => url.host_str().unwrap_or_default().to_owned(),
        };
        let is_bundled = |url: &Url| url.scheme().starts_with("webpack");
        let is_loopback = |url: &Url| match url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        };
        Url::parse(address).is_ok_and(|url| {
            self.owns(&url) || site(&url) == site(self.start()) || is_bundled(&url) || is_loopback(&url)
        })
    }

    /// Whether a tab may load `url`.
    pub fn may_visit(&self, url: &Url) -> bool {
        let included = self.include.is_empty() || self.include.iter().any(|path| is_under(url.path(), path));
        let is_start = |start: &Url| url[..url::Position::AfterQuery] == start[..url::Position::AfterQuery];
        self.start_pages.iter().any(is_start)
            || (included && self.may_request(url) && !self.unexplored.contains(&origin_of(url)))
    }

    /// The origin of `page`, if it is allowed but neither local nor a test copy.
    pub(crate) fn unexplored_origin(&self, page: &Page) -> Option<String> {
        let origin = Url::parse(&page.url).ok().as_ref().map(origin_of);
        origin.filter(|origin| self.unexplored.contains(origin))
    }

    /// Whether `url` is on one of the app's origins and matches no `avoid` pattern.
    pub fn may_request(&self, url: &Url) -> bool {
        self.owns(url) && !self.avoid.is_match(&url[url::Position::BeforePath..])
    }

    /// Flags the controls that lead out of scope or are to be avoided.
    pub(crate) fn mark_forbidden(&self, page: &mut Page) {
        let is_unexplored = self.unexplored_origin(page).is_some();
        for control in &mut page.controls {
            let forbidden = is_unexplored || self.forbids(control);
            control.flags.set(Flag::Forbidden, forbidden);
        }
    }

    fn forbids(&self, control: &Control) -> bool {
        let leaves_scope = |href: &String| match Url::parse(href) {
            Ok(url) => !matches!(url.scheme(), "javascript" | "blob" | "data") && !self.may_visit(&url),
            Err(_) => true,
        };
        self.avoid.is_match(&control.name) || control.href.as_ref().is_some_and(leaves_scope)
    }
}

impl Page {
    /// Enter in a field presses the first submit control of its form.
    pub(crate) fn forbids_enter_in(&self, field: &Control) -> bool {
        field.form.is_some() && self.submit_button(field).is_some_and(|button| button.is(Flag::Forbidden))
    }
}

/// The origin of `url`, and those that sites redirect it to: over https, and with or without `www.`.
fn twin_origins(url: &Url) -> Vec<String> {
    let mut urls = vec![url.clone()];
    let mut other = url.clone();
    if let Some(domain) = url.domain() {
        let host = domain.strip_prefix("www.").map_or_else(|| format!("www.{domain}"), str::to_owned);
        urls.extend(other.set_host(Some(&host)).is_ok().then_some(other));
    }
    for mut secure in urls.clone() {
        urls.extend((url.scheme() == "http" && secure.set_scheme("https").is_ok()).then_some(secure));
    }
    urls.iter().map(origin_of).collect()
}

fn is_under(path: &str, prefix: &str) -> bool {
    path.strip_prefix(prefix.trim_end_matches('/'))
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

impl Config {
    /// Whether actions that nobody wrote may be taken at `url`, when the start page is `start`.
    fn may_explore(&self, url: &Url, start: &Url) -> bool {
        self.test_copy
            || self.read_only
            || is_local(url)
            || (self.starts_app() && url.origin() == start.origin())
    }

    /// Whether whatever answers at the start page was started by `app.start`.
    pub(crate) fn starts_app(&self) -> bool {
        self.app.as_ref().is_some_and(|app| app.start.is_some() && !app.reuse)
    }

    /// Whether `avoid` has patterns besides the built-in ones.
    pub fn avoids_more(&self) -> bool {
        self.avoid.iter().any(|pattern| !DEFAULT_AVOID.contains(&pattern.as_str()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn may_visit(config: &Config, url: &str) -> bool {
        let read_only = !is_local(&parse_url(&config.url).unwrap());
        Scope::new(&Config { read_only, ..config.clone() }).unwrap().may_visit(&Url::parse(url).unwrap())
    }

    #[test]
    fn scope_is_the_start_origin_its_twins_and_what_is_allowed() {
        let config = Config { allow: vec!["localhost:9000".into()], ..Config::new("example.com") };
        for url in ["http://example.com/a", "https://www.example.com/", "http://localhost:9000/b"] {
            assert!(may_visit(&config, url), "{url}");
        }
        for url in
            ["http://example.com:81/", "http://api.example.com/", "http://example.com.test/", "file:///a"]
        {
            assert!(!may_visit(&config, url), "{url}");
        }
        assert!(!may_visit(&Config::new("https://example.com"), "http://example.com/"));
    }

    #[test]
    fn include_limits_paths_by_whole_segments() {
        let config = Config { include: vec!["/admin/".into()], ..Config::new("localhost") };
        let visits = ["/", "/admin", "/admin/a", "/administer"]
            .map(|path| may_visit(&config, &format!("http://localhost{path}")));
        assert_eq!(visits, [true, true, true, false]);
    }

    #[test]
    fn signing_out_is_avoided_and_signing_up_is_not() {
        let scope = Scope::new(&Config::new("localhost")).unwrap();
        let forbids = |name: &str| scope.forbids(&Control { name: name.into(), ..Control::default() });
        for name in [
            "Log out",
            "Sign Out",
            "logout",
            "退出登录",
            "Déconnexion",
            "Change password",
            "Delete my account",
            "Cancel my account",
            "Disable my account",
            "Konto löschen",
            "Supprimer mon compte",
            "Eliminar mi cuenta",
        ] {
            assert!(forbids(name), "{name}");
        }
        for name in [
            "Eliminar contacto",
            "Cancel",
            "Sign up",
            "Log in",
            "Password",
            "Delete",
            "Catalog outline",
            "Blog outreach",
            "Account",
        ] {
            assert!(!forbids(name), "{name}");
        }
        assert!(!may_visit(&Config::new("localhost"), "http://localhost/index.php?do=logout"));
    }

    #[test]
    fn avoid_adds_to_the_built_in_patterns() {
        let config = Config { avoid: vec!["invoice".into()], ..Config::new("localhost") };
        let visits = |config: &Config| {
            ["invoice", "logout", "cart"].map(|path| may_visit(config, &format!("http://localhost/{path}")))
        };
        assert_eq!(visits(&config), [false, false, true]);
        assert_eq!(visits(&config.scripted()), [false, true, true]);
    }

    #[test]
    fn the_pages_of_an_allowed_origin_are_explored_only_in_a_test_copy() {
        let config = Config { allow: vec!["api.example.com".into()], ..Config::new("localhost") };
        assert!(Scope::new(&config).unwrap().owns(&parse_url("api.example.com").unwrap()));
        assert!(!may_visit(&config, "http://api.example.com/"));
        assert!(may_visit(&Config { test_copy: true, ..config }, "http://api.example.com/"));
    }

    #[test]
    fn a_development_server_on_this_machine_is_no_other_site() {
        let scope = Scope::new(&Config::new("127.0.0.1:8000")).unwrap();
        let hosts = ["localhost:5173", "[::1]:5173", "cdn.example.com"];
        assert_eq!(hosts.map(|host| scope.is_near(&format!("http://{host}/a.js"))), [true, true, false]);
    }

    #[test]
    fn another_address_must_be_declared_a_test_copy() {
        let is_refused = |yaml| match Scope::new(&crate::files::parse_yaml(yaml).unwrap()) {
            Ok(_) => false,
            Err(Error::NotLocal { .. }) => true,
            Err(error) => panic!("{error}"),
        };
        assert!(is_refused("url: shop.example.com"));
        assert!(is_refused("{url: localhost, start_pages: ['https://shop.example.com/a']}"));
        assert!(is_refused("{url: shop.example.com, app: {reset: seed}}"));
        assert!(is_refused("{url: shop.example.com, app: {start: serve, reuse: true}}"));
        assert!(!is_refused("{url: shop.example.com, app: {start: serve}}"));
        assert!(!is_refused("{url: shop.example.com, test_copy: true}"));
        assert!(!is_refused("{url: shop.example.com, read_only: true}"));
        assert!(!is_refused("{url: localhost, allow: [api.example.com]}"));
    }
}
