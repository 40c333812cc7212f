//! Knows the secrets, and replaces them in text, pages, signals and errors.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::LazyLock;

use itertools::chain;
use regex::Regex;

use super::tokens::{names_secret, tokens_in};
use crate::address::hide_password;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::page::{Page, Signal};
use crate::template::{self, Syntax};
use crate::text::{percent_decoded, shorten};

/// What stands for a secret in every output.
pub const MASK: &str = "[secret]";
/// A shorter one would be found inside ordinary words.
const SHORTEST_SECRET: usize = 4;
const SHORTEST_TOKEN: usize = 12;
const MOST_TOKENS: usize = 64;
const MOST_SAVED_TOKENS: usize = 256;
const MOST_ONE_TIME: usize = 256;
/// Texts are cut only after masking, so that no secret is left half shown.
const MESSAGE_LENGTH: usize = 500;
const EVIDENCE_LENGTH: usize = 4000;
/// The page cuts names and messages at this length or more, perhaps in the middle of a secret.
const SHORTEST_CUT_TEXT: usize = 60;

/// What is a secret by its look alone: a JSON web token, or a long value of a parameter such as `token`.
static RECOGNIZABLE: LazyLock<Regex> = LazyLock::new(|| {
    let parameter =
        r"[?&#;][\w.-]*(?:token|secret|password|session|sess(?:ion)?_?id|auth|signature|api_?key|sectok)=";
    Regex::new(&format!(r"(?-u:eyJ[\w-]{{8,}}\.[\w-]{{8,}}\.[\w-]*)|((?i-u:{parameter}))[^&#\s]{{8,}}"))
        .expect("a fixed pattern")
});

/// In evidence, the value of whatever has a name such as `password`: a header, a JSON key, a form's field in
/// either encoding, a hidden input.
static NAMED: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    let name = r"(?i-u:[\w.\[\]%-]{0,40}(?:pass(?:word|wd)|pwd|token|secret|cookie|session|authorization|[cx]srf|api[_-]?key|sectok|credential)[\w.\[\]%-]{0,40})";
    [
        format!(r"(?m)(^{name}: ).+"),
        format!(r#"("{name}"\s*:\s*")(?:[^"\\]|\\.)+"#),
        format!(r"(?m)((?:^|[?&]){name}=)[^&\s]+"),
        format!(r#"(name="{name}"\r?\n\r?\n)[^\r\n]+"#),
        format!(r#"(name=["']?{name}["']?[^<>]*?(?:value|content)=["'])[^"']+"#),
    ]
    .map(|pattern| Regex::new(&pattern).expect("a fixed pattern"))
});

/// An address without its `name:password@` and the values of parameters such as `?token=`.
pub(crate) fn hide_in_address(address: &str) -> String {
    let mut address = hide_password(address);
    Masker::default().mask(&mut address);
    address
}

/// Masks a setting's value, unless it only says which variable holds the secret.
pub(crate) fn hide_literal(value: &mut String) {
    if template::names(value, Syntax::Setting).next().is_none() {
        *value = MASK.to_owned();
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Masker {
    /// The user's, longest first so that none is left half masked.
    given: Vec<(String, Regex)>,
    /// The latest cookies and tokens that the app issued.
    issued: VecDeque<String>,
    /// The tokens of a saved login, which no later ones push out.
    saved: Vec<String>,
    /// The latest codes, and tokens of links, that were sent by mail or made from a secret.
    one_time: VecDeque<String>,
    /// The addresses that the settings give, which every report shows.
    addresses: String,
}

impl Masker {
    pub fn new(config: &Config) -> Self {
        let paths = config.start_pages.iter().chain(&config.include);
        let login = config.login.iter().flat_map(|login| &login.url);
        let all = [&config.url].into_iter().chain(paths).chain(login);
        let bare =
            all.clone().map(|address| hide_password(address.split(['?', '#']).next().unwrap_or_default()));
        let mut secrets = Self { addresses: bare.collect::<Vec<_>>().join(" "), ..Self::default() };
        for found in all.flat_map(|address| RECOGNIZABLE.captures_iter(address)) {
            secrets.add(&found[0][found.get(1).map_or(0, |name| name.len())..]);
        }
        let data = config.data.iter().filter(|(key, _)| names_secret(key));
        data.flat_map(|(_, values)| values).for_each(|value| secrets.add(value));
        config.scenario_texts.secrets.iter().for_each(|value| secrets.add(value));
        secrets
    }

    /// `text` with each `${NAME}` replaced by that environment variable, which becomes a secret.
    /// `$${` stands for a plain `${`.
    pub fn expand(&mut self, text: &str) -> Result<String> {
        template::fill(text, Syntax::Setting, |name| {
            let unset = || Error::InvalidSetting(format!("the environment variable {name} is not set"));
            template::environment_variable(name).inspect(|value| self.add(value)).ok_or_else(unset)
        })
    }

    /// Keeps `secret` out of every output, however an address, JSON or HTML spells it.
    pub fn add(&mut self, secret: &str) {
        // To mask the password `admin` in `/admin/` would give it away, and break every address.
        let secret = secret.trim();
        let is_known = self.addresses.contains(secret) || self.given.iter().any(|(known, _)| known == secret);
        if is_known || secret.chars().count() < SHORTEST_SECRET {
            return;
        }
        match Regex::new(&secret.chars().map(spellings).collect::<String>()) {
            Ok(pattern) => self.given.push((secret.to_owned(), pattern)),
            // Too long for a pattern, and so a token.
            Err(_) => self.add_issued(secret),
        }
        self.given.sort_by_key(|(secret, _)| std::cmp::Reverse(secret.len()));
    }

    /// Notes the value of a cookie or header, if it looks like a token and not like a preference.
    pub fn add_issued(&mut self, value: &str) {
        let value = value.trim().trim_matches('"');
        let mixed_case = value.contains(char::is_uppercase) && value.contains(char::is_lowercase);
        let is_token = value.len() >= SHORTEST_TOKEN
            && !value.starts_with(['/', '{'])
            && !value.contains(' ')
            && (mixed_case || value.contains(char::is_numeric));
        if is_token && !self.issued.iter().any(|known| known == value) {
            self.issued.push_front(value.to_owned());
            let decoded = percent_decoded(value);
            if decoded != value {
                self.issued.push_front(decoded.into_owned());
            }
            self.issued.truncate(MOST_TOKENS);
        }
    }

    pub fn add_one_time(&mut self, secret: &str) {
        let decoded = percent_decoded(secret);
        let encoded: String = url::form_urlencoded::byte_serialize(decoded.as_bytes()).collect();
        for spelling in [&*decoded, &encoded, secret].into_iter().filter(|it| !self.addresses.contains(it)) {
            self.one_time.retain(|known| known != spelling);
            self.one_time.push_front(spelling.to_owned());
        }
        self.one_time.truncate(MOST_ONE_TIME);
    }

    pub fn add_saved(&mut self, token: &str) {
        if self.saved.len() < MOST_SAVED_TOKENS && !self.saved.iter().any(|known| known == token) {
            self.saved.push(token.to_owned());
        }
    }

    /// Notes the tokens in an item that the running app has stored.
    pub fn add_stored(&mut self, name: &str, value: &str) {
        for token in tokens_in(name, value, false) {
            self.issued.retain(|known| *known != token);
            self.issued.push_front(token);
        }
        self.issued.truncate(MOST_TOKENS);
    }

    pub fn mask(&self, text: &mut String) {
        for (_, pattern) in &self.given {
            if pattern.is_match(text) {
                *text = pattern.replace_all(text, MASK).into_owned();
            }
        }
        for secret in self.secrets() {
            if text.len() >= secret.len() && text.contains(secret.as_str()) {
                *text = text.replace(secret.as_str(), MASK);
            }
            if let Some(at) = cut_start(text, secret) {
                text.replace_range(at.., MASK);
            }
            if text.contains('…') {
                *text = text.split_inclusive('…').map(|piece| without_cut(piece, secret)).collect();
            }
        }
        if let Cow::Owned(masked) = RECOGNIZABLE.replace_all(text, format!("${{1}}{MASK}")) {
            *text = masked;
        }
    }

    pub fn secrets(&self) -> impl Iterator<Item = &String> {
        self.given
            .iter()
            .map(|(secret, _)| secret)
            .chain(&self.issued)
            .chain(&self.saved)
            .chain(&self.one_time)
    }

    pub fn mask_page(&self, page: &mut Page) {
        let lists = page.errors.iter_mut().chain(&mut page.notices).chain(&mut page.warnings);
        let overlays = page.overlays.iter_mut().map(|overlay| &mut overlay.text);
        let controls = page.controls.iter_mut().flat_map(|control| {
            let field =
                control.field.iter_mut().flat_map(|field| [&mut field.message, &mut field.placeholder]);
            let options = control.options.iter_mut().map(|option| &mut option.text);
            let own = [&mut control.name, &mut control.context, &mut control.value];
            chain!(own, &mut control.href, field, options)
        });
        let content = page.content.iter_mut().flat_map(|node| [&mut node.text, &mut node.picture]);
        let texts =
            chain!([&mut page.url, &mut page.title, &mut page.text], lists, overlays, controls, content);
        texts.filter(|text| !text.is_empty()).for_each(|text| self.mask(text));
    }

    pub fn mask_error(&self, mut error: Error) -> Error {
        use Error::*;
        match &mut error {
            Unreachable { url, .. } | Certificate { url, .. } => self.mask(url),
            StartPage { url, .. } | Redirected { url, .. } => self.mask(url),
            AppCommand(cause) | Login(cause) | Snapshot(cause) => self.mask(cause),
            _ => {}
        }
        error
    }

    pub fn mask_signal(&self, signal: &mut Signal) {
        let texts = [&mut signal.message, &mut signal.url, &mut signal.place];
        texts.into_iter().chain(&mut signal.stack).chain(&mut signal.typed).for_each(|text| self.mask(text));
        signal.code.iter_mut().for_each(|code| self.mask(&mut code.built_place));
        if let Some(exception) = &mut signal.exception {
            exception.message = shorten(&self.masked_document(&exception.message), MESSAGE_LENGTH);
            let texts = [&mut exception.class, &mut exception.file, &mut exception.function];
            texts.into_iter().for_each(|text| self.mask(text));
            if signal.kind == crate::page::SignalKind::ServerException {
                signal.message = exception.summary();
            }
        }
        signal.message = shorten(&signal.message, MESSAGE_LENGTH);
        for evidence in &mut signal.evidence {
            let content = self.masked_document(&shorten(&evidence.content, 2 * EVIDENCE_LENGTH));
            evidence.content = shorten(&content, EVIDENCE_LENGTH);
        }
    }

    /// `text` without secrets, nor the value of anything with a name such as `password`.
    pub fn masked_document(&self, text: &str) -> String {
        let mut text = text.to_owned();
        self.mask(&mut text);
        NAMED
            .iter()
            .fold(text, |text, pattern| pattern.replace_all(&text, format!("${{1}}{MASK}")).into_owned())
    }
}

/// A pattern for one character of a secret. Encoders differ in which characters they leave as they are.
fn spellings(character: char) -> String {
    let plain = character.to_string();
    if character.is_ascii_alphanumeric() {
        return plain;
    }
    let in_address: String = plain.bytes().map(|byte| format!("%(?:25)*{byte:02x}")).collect();
    let in_json: String = plain.encode_utf16().map(|unit| format!(r"\\u{unit:04x}")).collect();
    let plain = if character == ' ' { "[ +]".to_owned() } else { regex::escape(&plain) };
    format!(r"(?:(?i-u:{in_address}|{in_json}|&#?\w{{2,8}};)|\\?{plain})")
}

/// Where `secret` begins, if `text` has been cut off in the middle of it.
fn cut_start(text: &str, secret: &str) -> Option<usize> {
    begun_at(Some(text).filter(|text| text.len() >= SHORTEST_CUT_TEXT)?.trim_end_matches('…'), secret)
}

/// `piece` without the start of `secret` before its ellipsis, as a shortened quotation leaves it.
fn without_cut(piece: &str, secret: &str) -> String {
    let at = piece.strip_suffix('…').and_then(|piece| begun_at(piece, secret));
    at.map_or_else(|| piece.to_owned(), |at| format!("{}{MASK}", &piece[..at]))
}

fn begun_at(text: &str, secret: &str) -> Option<usize> {
    let from = text.ceil_char_boundary(text.len().saturating_sub(secret.len()));
    let head = secret.get(..secret.ceil_char_boundary(8))?;
    text[from..].match_indices(head).map(|(at, _)| from + at).find(|at| secret.starts_with(&text[*at..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(secrets: &Masker, text: &str) -> String {
        let mut text = text.to_owned();
        secrets.mask(&mut text);
        text
    }

    #[test]
    fn a_variable_is_expanded_and_becomes_a_secret() {
        let mut secrets = Masker::default();
        let path = std::env::var("PATH").unwrap();
        assert_eq!(
            secrets.expand("a ${PATH} $${PATH} $5 a${1}b").unwrap(),
            format!("a {path} ${{PATH}} $5 a${{1}}b")
        );
        assert_eq!(masked(&secrets, &format!("<{path}>")), "<[secret]>");
        let error = secrets.expand("${DOMGYM_NO_SUCH_VARIABLE}").unwrap_err();
        assert_eq!(error.to_string(), "the environment variable DOMGYM_NO_SUCH_VARIABLE is not set");
    }

    #[test]
    fn a_secret_is_masked_however_it_is_spelled() {
        let mut secrets = Masker::default();
        secrets.add("p@ss word");
        assert_eq!(masked(&secrets, "/a?p=p%40ss+word&q=p%40ss%20word"), "/a?p=[secret]&q=[secret]");
        secrets.add("é & <b>/");
        for spelling in
            ["%C3%A9%20&%20%3Cb%3E/", "%25c3%25a9+%2526+<b>%252F", r"\u00e9 & <b>\/", "é &amp; &lt;b&#62;/"]
        {
            assert_eq!(masked(&secrets, spelling), MASK, "{spelling}");
        }
    }

    #[test]
    fn a_secret_that_was_cut_off_is_masked() {
        let mut secrets = Masker::default();
        secrets.add("9f86d081884c7d65");
        let words = "word ".repeat(12);
        assert_eq!(masked(&secrets, &format!("{words}9f86d08188")), format!("{words}[secret]"));
        assert_eq!(masked(&secrets, "it is \"9f86d08188…\", and so"), "it is \"[secret]\", and so");
    }

    #[test]
    fn a_word_of_the_start_address_is_left_as_it_is() {
        let mut secrets = Masker::new(&Config::new("localhost/admin/?key=hunter2"));
        ["admin", "hunter2"].into_iter().for_each(|secret| secrets.add(secret));
        assert_eq!(masked(&secrets, "/admin/?key=hunter2"), "/admin/?key=[secret]");
    }

    #[test]
    fn evidence_hides_values_with_sensitive_names() {
        for text in [
            "X-CSRFToken: *\nAccept: all",
            r#"{"access_token": "*", "name": "Ann"}"#,
            "name=Ann&user%5Bpassword%5D=*&next=1",
            "form-data; name=\"csrf\"\r\n\r\n*\r\n--",
            r#"<input name="csrfmiddlewaretoken" type="hidden" value="*">"#,
        ] {
            let mut signal = Signal::new(crate::SignalKind::ServerError, "", "", "")
                .backed_by(crate::EvidenceSource::Request, text.replace('*', "abc"));
            Masker::default().mask_signal(&mut signal);
            assert_eq!(signal.evidence[0].content, text.replace('*', MASK));
        }
    }

    #[test]
    fn tokens_are_masked_and_preferences_are_not() {
        let mut secrets = Masker::default();
        ["9f86d081884c7d65", "english", "/reports/2031/march"]
            .into_iter()
            .for_each(|value| secrets.add_issued(value));
        assert_eq!(
            masked(&secrets, "9f86d081884c7d65 english /reports/2031/march"),
            "[secret] english /reports/2031/march"
        );
        assert_eq!(
            masked(&secrets, "/a?page=12345678&csrf_token=abcdefgh12#x"),
            "/a?page=12345678&csrf_token=[secret]#x"
        );
        assert_eq!(masked(&secrets, "bad eyJhbGciOiJIUzI1.eyJzdWIiOiIx.c2ln here"), "bad [secret] here");
    }

    #[test]
    fn a_token_of_the_start_address_and_a_password_of_the_data_are_secrets() {
        let data = crate::files::parse_yaml("{API key: [tulip], project key: [rose]}").unwrap();
        let secrets = Masker::new(&Config { data, ..Config::new("localhost/?token=abcdefgh") });
        assert_eq!(masked(&secrets, "abcdefgh tulip rose"), "[secret] [secret] rose");
        let error = Error::Unreachable { url: "/?token=abcdefgh".into(), cause: "refused".into() };
        assert_eq!(secrets.mask_error(error).to_string(), "nothing answers at /?token=[secret] (refused)");
    }
}
