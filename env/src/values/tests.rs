use jiff::civil::date;
use proptest::prelude::*;
use serde_json::{Value as Json, json};

use super::*;
use crate::page::Role;
use crate::testing::seeded;

const TODAY: Date = date(2030, 6, 15);

/// A form being filled in, as a page would report it.
struct Sheet {
    page: Page,
    values: Values,
}

impl Sheet {
    fn new(seed: u64, fields: &[(&str, Json)]) -> Self {
        Self { page: page(fields), values: Values::new(seed, &DataSets::new(), TODAY) }
    }

    fn labelled(seed: u64, labels: &[&str], kind: &str) -> Self {
        Self::new(seed, &labels.iter().map(|label| (*label, json!({"kind": kind}))).collect::<Vec<_>>())
    }

    fn fill(&mut self, index: usize) -> String {
        let text = self.values.plausible(&self.page, &self.page.controls[index]).text;
        self.show(index, text)
    }

    fn replay(&mut self, index: usize, recipe: &str, recorded: &str) -> String {
        let text = self.values.remake(recipe, recorded, &self.page, &self.page.controls[index]);
        self.show(index, text)
    }

    fn show(&mut self, index: usize, text: String) -> String {
        let control = &mut self.page.controls[index];
        let hidden = field_of(control).kind == "password";
        control.value = if hidden { "•".repeat(text.len()) } else { text.clone() };
        control.flags.set(Flag::Invalid, false);
        text
    }

    fn refuse(&mut self, index: usize, message: &str) {
        let control = &mut self.page.controls[index];
        control.flags.set(Flag::Invalid, true);
        control.field.as_mut().unwrap().message = message.into();
    }
}

fn page(fields: &[(&str, Json)]) -> Page {
    let control = |(name, field): &(&str, Json)| Control {
        id: ControlId(crate::text::hash(&format!("{name}{field}")) as u32),
        role: if field.is_null() { Role::Button } else { Role::Textbox },
        name: (*name).into(),
        field: serde_json::from_value(field.clone()).unwrap(),
        ..Control::default()
    };
    Page { controls: fields.iter().map(control).collect(), ..Page::default() }
}

/// Asserts that what `make` gives matches all of `expected`, for several seeds.
#[track_caller]
fn check(case: impl std::fmt::Debug, expected: &str, make: impl Fn(u64) -> String) {
    let expected = regex::Regex::new(&format!("^(?:{expected})$")).unwrap();
    for text in (0..12).map(make) {
        assert!(expected.is_match(&text), "{case:?} gave {text:?}, not {expected}");
    }
}

#[test]
fn labels_say_what_to_type() {
    let email = r"test[a-z]{8}@example\.com";
    for (label, expected) in [
        ("E-mail address", email),
        ("邮箱", email),
        ("Email subject", "Test [a-z]{6}"),
        ("User name", "test[a-z]{6}"),
        ("Phone number", r"\d{3}55501\d\d"),
        ("手机号", "13800138000"),
        ("Website", r"https://example\.com/test[a-z]+"),
        ("IP address", r"192\.0\.2\.\d\d"),
        ("Street address", r"\d\d Test Street"),
        ("ZIP code", "12345"),
        ("Card number", "4242424242424242"),
        ("Name on card", "Test User"),
        ("姓名", "测试."),
        ("Last name", "Tester"),
        ("Quantity", "[2-9]"),
        ("Rating (11-13)", "1[123]"),
        ("金额", r"\d\d"),
        ("Year of birth", r"19[89]\d|200[0-5]"),
        ("Date of birth", r"(19[89]\d|200[0-5])-\d\d-\d\d"),
        ("Due (DD.MM.YYYY)", r"[0-3]\d\.0[678]\.2030"),
        ("请输入6位验证码", r"\d{6}"),
        ("Add a task", "Test [a-z]{6}"),
    ] {
        check(label, expected, |seed| Sheet::labelled(seed, &[label], "text").fill(0));
    }
}

#[test]
fn a_text_area_for_mail_addresses_gets_one() {
    let (email, street) = (r"test[a-z]{8}@example\.com", r"\d\d Test Street");
    let fill = |seed, label, context: &str| {
        let mut sheet = Sheet::labelled(seed, &[label], "textarea");
        sheet.page.controls[0].context = context.into();
        sheet.fill(0)
    };
    for (label, context, expected) in [
        ("Email addresses", "", email),
        ("Recipients", "", email),
        ("One address per line", "Other e-mail addresses One address per line", email),
        ("Address", "E-mail address Address", street),
        ("Email footer", "", "[^@]+"),
    ] {
        check(label, expected, |seed| fill(seed, label, context));
    }
}

#[test]
fn a_field_with_suggestions_gets_a_letter_and_after_a_refusal_a_word() {
    let suggests = json!({"suggests": true});
    let mut sheet = Sheet::new(1, &[("Category", suggests.clone()), ("Amount", suggests)]);
    assert!(COMMON_LETTERS.contains(&sheet.fill(0).as_str()));
    sheet.refuse(0, "");
    assert!(sheet.fill(0).to_lowercase().starts_with("test"));
    assert!(sheet.fill(1).parse::<f32>().is_ok());
}

#[test]
fn the_login_of_an_account_that_exists_is_left_alone() {
    let secret = || json!({"kind": "password"});
    let fields = [("User name", json!({})), ("Town", json!({})), ("Password", secret()), ("Again", secret())];
    let guarded = |prepare: fn(&mut Sheet)| {
        let mut sheet = Sheet::new(1, &fields);
        sheet.show(0, "admin".into());
        prepare(&mut sheet);
        sheet.values.guard_accounts(&mut sheet.page);
        sheet.page.controls.iter().map(|control| control.is(Flag::Forbidden)).collect::<Vec<_>>()
    };
    assert_eq!(guarded(|_| {}), [true, false, true, true]);
    let harmless: [fn(&mut Sheet); 5] = [
        |sheet| drop(sheet.fill(0)),
        |sheet| drop(sheet.show(0, String::new())),
        |sheet| sheet.page.controls[2].flags.set(Flag::Required, true),
        |sheet| sheet.page.controls[2].name = "Current password".into(),
        |sheet| drop(sheet.page.controls.pop()),
    ];
    for (case, prepare) in harmless.into_iter().enumerate() {
        assert!(!guarded(prepare).contains(&true), "case {case}");
    }
}

#[test]
fn attributes_are_met() {
    for (field, expected) in [
        (json!({"autocomplete": "billing postal-code"}), "12345"),
        (json!({"key": "user[firstName] id_7"}), "Test"),
        (json!({"kind": "email", "max_length": 18}), r"test[a-z]{2}@example\.com"),
        (json!({"kind": "email", "pattern": r".+\.org"}), r"test[a-z]+@example\.org"),
        (json!({"kind": "email", "pattern": r"[a-z]+@corp\.com"}), r"test[a-z]+@example\.com"),
        (json!({"kind": "tel", "pattern": r"\d{3}-\d{3}-\d{4}"}), r"\d{3}-555-01\d\d"),
        (json!({"kind": "tel", "placeholder": "(___) ___-____"}), r"\(\d{3}\) 555-01\d\d"),
        (json!({"kind": "password", "min_length": 20}), r"Test\d![^ ]{14}"),
        (json!({"kind": "password", "max_length": 6}), r"Test\d!"),
        (json!({"kind": "number", "min": "12", "max": "20", "step": "4"}), "12|16|20"),
        (json!({"kind": "number", "min": "0.1", "max": "0.35", "step": "0.1"}), r"0\.[123]"),
        (json!({"kind": "number", "min": "0.01", "max": "0.04", "step": "any"}), r"0\.0[1-4]"),
        (json!({"kind": "number", "max": "-1e3"}), r"-100\d"),
        (
            json!({"kind": "date", "min": "2031-03-01", "max": "2031-03-20", "step": "7"}),
            "2031-03-(01|08|15)",
        ),
        (json!({"kind": "month", "min": "1969-11", "max": "1970-02", "step": "2"}), "1969-11|1970-01"),
        (json!({"kind": "week", "min": "2026-W53", "max": "2027-W01"}), "2026-W53|2027-W01"),
        (json!({"kind": "time", "min": "22:00", "max": "06:00", "step": "3600"}), "2[23]:00"),
        (json!({"kind": "time", "min": "08:00:30", "max": "08:02"}), "08:0[01]:30"),
        (
            json!({"kind": "datetime-local", "min": "2020-01-01T10:15", "max": "2020-01-01T10:16"}),
            "2020-01-01T10:1[56]",
        ),
        (json!({"kind": "color"}), "#[0-9a-f]{6}"),
        (json!({"placeholder": "MM/DD/YYYY"}), r"0[678]/\d\d/2030"),
        (json!({"placeholder": "yyyy年mm月dd日"}), r"2030年0[678]月\d\d日"),
        (json!({"placeholder": "YYYY-MM-DD HH:mm:ss"}), r"2030-0[678]-\d\d \d\d:\d\d:00"),
        (json!({"placeholder": "hh:mm AM"}), r"(0\d|1[012]):\d\d [AP]M"),
        (json!({"key": "date", "placeholder": "e.g. 31/12/2024"}), r"\d\d/0[678]/2030"),
        (json!({"placeholder": "MM / YY"}), r"\d\d / 3[123]"),
        (json!({"placeholder": "e.g. INV-2024"}), r"INV-\d{4}"),
        (json!({"message": "Use the format XXX-###."}), r"[A-Z]{3}-\d{3}"),
        (json!({"input_mode": "numeric", "min_length": 5}), r"\d{5}"),
    ] {
        check(&field, expected, |seed| Sheet::new(seed, &[("", field.clone())]).fill(0));
    }
}

#[test]
fn patterns_are_met_or_given_up() {
    let given_up = "Test [a-z]{6}";
    for (pattern, expected) in [
        (r"[A-Z]{3}-\d{4}", "[A-Z]{3}-[0-9]{4}"),
        (r"^[\w-.]+$", "test[a-z]{6}"),
        (r"x{\d}[+-]\/[^\s]", r"x\{[0-9]\}[+-]/[0-9A-Za-z]"),
        (r"[\u4e00-\u9fa5]{5}", r"\p{Han}{5}"),
        (r"[\p{Lu}--[A-Y]]{2}", "ZZ"),
        (r"^((?=.*1)(?=.*a)[1a]{2})$", "1a|a1"),
        (r"(?!0)[01]{2}(?<!1)", "10"),
        (r"(?=.*[@$])(?!.*(.)\1{3})\S{4}", "[!-~]*[@$][!-~]*"),
        (r"(?=.*~)\S{10}", "[!-~]*~[!-~]*"),
        (r"\p{L}{20,50}", "[A-Za-z]{20,50}"),
        (r"(x+x+)+y", "x+y"),
        (r"(a)\1", given_up),
        (r"([a-", given_up),
        (r"((\d{999}){999}){999}", given_up),
        (r"(?=a)b", given_up),
        (r"[]", given_up),
        (&"(".repeat(900), given_up),
    ] {
        check(pattern, expected, |seed| Sheet::new(seed, &[("", json!({"pattern": pattern}))]).fill(0));
    }
}

#[test]
fn error_text_is_obeyed() {
    for (label, error, expected) in [
        ("Name", "Must be at least 30 characters.", "Test .{25,29}"),
        ("Name", "Must not be longer than 6 characters", ".{6}"),
        ("Name", "Must be less than 6 characters", ".{5}"),
        ("Name", "is too short (minimum is 15 characters)", ".{15,19}"),
        ("Name", "Write at least 5 words", r"\w+( \w+){4}"),
        ("Name", "Only lowercase letters and numbers", "test[a-z]{6}"),
        ("Name", "Can't contain spaces", "Test[a-z]{6}"),
        ("Name", "Enter a valid email address", r"\w+@example\.com"),
        ("Size", "Must be a number", r"\d"),
        ("Size", "Must be between 1,000 and 1,002", "100[012]"),
        ("Size", "Must be greater than 500", r"50[1-9]"),
        ("Price", "Cannot exceed $3. Min. 2", "[23]"),
        ("Code", "Must be exactly 9 digits", r"\d{9}"),
        ("Password", "Use 16 or more characters, with at least 1 digit", r"Test\d!.{10}"),
        ("Password", "8-10 characters, no special characters", r"Test\d[a-zA-Z0-9]{3,5}"),
        ("Date", "Use the format DD/MM/YYYY", r"\d\d/0[678]/2030"),
        ("Date", "Cannot be in the future", r"2030-0[456]-\d\d"),
        ("Date", "Must be between 2040-01-01 and 2040-01-02", "2040-01-0[12]"),
        ("名称", "只能包含字母", "Test[a-z]{6}"),
        ("名称", "长度在 3 到 5 个字符", ".{5}"),
        ("名称", "只能输入中文，不能少于6个字", r"测试\p{Han}{4}"),
        ("数量", "不能小于100", r"10\d"),
    ] {
        check(error, expected, |seed| {
            let mut sheet = Sheet::labelled(seed, &[label], "text");
            sheet.fill(0);
            sheet.refuse(0, error);
            sheet.fill(0)
        });
    }
}

#[test]
fn complaints_add_up_and_go_to_the_field_they_name() {
    let mut sheet = Sheet::labelled(1, &["Team", "Motto"], "text");
    sheet.page.errors = vec!["Team must have at least 20 characters".into()];
    assert_eq!(sheet.fill(1).len(), "Test abcdef".len());
    sheet.fill(0);
    sheet.page.errors.clear();
    sheet.refuse(0, "Letters only");
    let text = sheet.fill(0);
    assert!(text.len() == 20 && text.chars().all(char::is_alphabetic), "{text}");
}

#[test]
fn a_refusal_without_a_reason_brings_the_next_shape() {
    let mut sheet = Sheet::labelled(1, &["Thing"], "text");
    let mut retry = || {
        sheet.refuse(0, "Invalid");
        sheet.fill(0)
    };
    let texts = [retry(), retry(), retry()].join("|");
    check("retries", r"Test [a-z]{6}\|test[a-z]{6}\|\d\d", |_| texts.clone());
}

#[test]
fn a_taken_value_is_replaced_even_in_a_replay() {
    let mut sheet = Sheet::labelled(1, &["City"], "text");
    let first = sheet.fill(0);
    sheet.refuse(0, "That city already exists");
    let second = sheet.values.plausible(&sheet.page, &sheet.page.controls[0]);
    assert_eq!(second.recipe, "unique");
    assert_ne!(second.text, first);
    assert_ne!(sheet.replay(0, "unique", &second.text), second.text);
}

#[test]
fn repeats_match_whichever_is_filled_first() {
    for (labels, kind) in [
        (["Password", "Repeat password"], "password"),
        (["Password", "Confirm"], "password"),
        (["新密码", "确认新密码"], "password"),
        (["Email", "Confirm email"], "text"),
        (["Team", "Type the team again"], "text"),
    ] {
        for first in [0, 1] {
            let mut sheet = Sheet::labelled(1, &labels, kind);
            assert_eq!(sheet.fill(first), sheet.fill(1 - first), "{labels:?}");
        }
    }
    let mut sheet = Sheet::labelled(1, &["Old password", "New password", "Confirm password"], "password");
    let [old, new, again] = [0, 1, 2].map(|index| sheet.fill(index));
    assert!(old != new && new == again);
    sheet.refuse(1, "At least 20 characters");
    let [new, again] = [1, 2].map(|index| sheet.fill(index));
    assert!(new.len() == 20 && new == again);
    let mut sheet = Sheet::labelled(1, &["Email", "Backup email"], "email");
    assert_ne!(sheet.fill(0), sheet.fill(1));
}

#[test]
fn signing_in_uses_the_account_that_was_made() {
    let form =
        |button| [("Email", json!({})), ("Password", json!({"kind": "password"})), (button, Json::Null)];
    let mut sheet = Sheet::new(1, &form("Sign up"));
    let made = [sheet.fill(0), sheet.fill(1)];
    sheet.page = page(&form("Log in"));
    assert_eq!([sheet.fill(0), sheet.fill(1)], made);
    sheet.page = page(&form("Sign up"));
    assert_ne!(sheet.fill(0), made[0]);
}

#[test]
fn a_replay_renews_only_what_must_be_unique() {
    let labels = ["Email", "Confirm email", "Title"];
    let recorded = Sheet::labelled(1, &labels, "text").fill(0);
    let mut sheet = Sheet::labelled(1, &labels, "text");
    let fresh = sheet.replay(0, "email", &recorded);
    assert!(fresh != recorded && fresh.ends_with("@example.com"));
    assert_eq!(sheet.replay(1, "repeat", &recorded), fresh);
    for (index, recipe) in [(2, "text"), (0, "edge:long"), (0, "data:email"), (0, "goal")] {
        assert_eq!(sheet.replay(index, recipe, "as recorded"), "as recorded");
    }
}

#[test]
fn data_sets_come_first_and_keep_their_rows_together() {
    let data =
        json!({"name": ["Ada"], "username": ["ann", "bob"], "密码": ["a1", "b2"], "city": [], "": ["x"]});
    let mut sheet = Sheet::labelled(1, &["User name", "登录密码", "Full name", "City"], "text");
    sheet.values = Values::new(1, &serde_json::from_value(data).unwrap(), TODAY);
    assert_eq!([0, 0, 1, 2, 3].map(|index| sheet.fill(index)), ["ann", "bob", "b2", "Ada", "Testville"]);
}

#[test]
fn searches_mostly_use_the_pages_words() {
    for (text, word) in [("Search 12 of teapots", "teapots"), ("茶壶 12", "茶壶")] {
        let search = |seed| {
            let mut sheet = Sheet::labelled(seed, &["Search"], "text");
            sheet.page.text = text.into();
            sheet.fill(0)
        };
        check(text, &format!("{word}|test"), search);
        assert!((0..40).filter(|seed| search(*seed) == word).count() > 20);
    }
}

#[test]
fn every_edge_comes_once_before_any_comes_again() {
    let edges = |field: Json, count: usize| {
        let mut sheet = Sheet::new(1, &[("", field)]);
        let values = (0..count).map(|_| sheet.values.edge(&sheet.page.controls[0]));
        values.map(|value| (value.recipe["edge:".len()..].to_owned(), value.text)).collect::<BTreeMap<_, _>>()
    };
    let text = edges(json!({"kind": "email", "max_length": 20}), 9);
    let names =
        ["blank", "emoji", "empty", "long", "negative", "non-latin", "punctuation", "wrong-type", "zero"];
    assert_eq!(text.keys().collect::<Vec<_>>(), names);
    assert_eq!(text["long"], "testtest@example.com");
    let number = edges(json!({"kind": "number", "min": "2", "max": "9", "step": "2"}), 9);
    assert_eq!(["below-min", "min", "max", "above-max"].map(|name| &number[name]), ["0", "2", "8", "10"]);
    assert_eq!(edges(json!({"kind": "date", "min": "2031-03-01"}), 6)["below-min"], "2031-02-28");
}

#[test]
fn uploads_follow_accept() {
    for (accept, name, start) in [
        ("", "test.png", &b"\x89PNG"[..]),
        ("image/*", "test.png", b"\x89PNG"),
        (".heic, .JPEG", "test.jpeg", b"\xff\xd8"),
        ("video/mp4,application/pdf", "test.pdf", b"%PDF"),
        ("audio/*", "test.wav", b"RIFF"),
        (".xlsx", "test.xlsx", b"PK"),
        (".gpx", "test.gpx", b"This is"),
        ("./../../x", "test.txt", b"This is"),
    ] {
        let file = upload(accept);
        assert_eq!((file.name.as_str(), &file.bytes[..start.len()]), (name, start));
    }
}

#[test]
fn uploaded_pictures_archives_and_sounds_can_be_read() {
    for extension in [".png", ".jpg", ".gif", ".webp", ".ico"] {
        let picture = image::load_from_memory(&upload(extension).bytes).unwrap().into_luma8();
        assert_eq!(picture.dimensions(), (256, 256));
        assert!(picture.get_pixel(16, 16)[0] + 50 < picture.get_pixel(48, 16)[0], "{extension}");
    }
    for (extension, part) in [(".zip", "test.txt"), (".docx", "word/document.xml")] {
        let mut archive = zip::ZipArchive::new(std::io::Cursor::new(upload(extension).bytes)).unwrap();
        assert!(
            std::io::read_to_string(archive.by_name(part).unwrap()).unwrap().contains("This is a test file.")
        );
    }
    assert_eq!(hound::WavReader::new(&upload(".wav").bytes[..]).unwrap().duration(), 8000);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn numbers_lie_on_their_steps(seed: u64, min in -99_999..99_999_i64, span in 0..9999_i64, step in 1..999_i64) {
        let [low, high, stride] = [min, min + span, step].map(|cents| format!("{cents}e-2"));
        let field = json!({"kind": "number", "min": low, "max": high, "step": stride});
        let cents = (Sheet::new(seed, &[("", field)]).fill(0).parse::<f64>()? * 100.0).round() as i64;
        prop_assert!((min..=min + span).contains(&cents) && (cents - min) % step == 0);
    }

    #[test]
    fn ranges_of_dates_are_in_order(seed: u64, from in -900..900, span in 1..90, first in 0..2_usize) {
        let [min, max] = [from, from + span].map(|days| (TODAY + jiff::Span::new().days(days)).to_string());
        let field = json!({"kind": "date", "min": min, "max": max});
        let mut sheet = Sheet::new(seed, &[("Check-in", field.clone()), ("Check-out", field)]);
        for index in [first, 1 - first, first, 1 - first] {
            sheet.fill(index);
        }
        let [start, end] = [0, 1].map(|index| &sheet.page.controls[index].value);
        prop_assert!(min <= *start && start < end && *end <= max, "{start} to {end}");
    }

    #[test]
    fn text_has_an_allowed_length(
        seed: u64,
        label in "Title|Password|Username|Comment|姓名|Code|City|Search|PIN",
        pattern in r"|\[a-f\]\+|\\d\*",
        least in 1..60_usize,
        span in 0..20_usize,
    ) {
        let field = json!({"min_length": least, "max_length": least + span, "pattern": pattern});
        let text = Sheet::new(seed, &[(&label, field)]).fill(0);
        prop_assert!((least..=least + span).contains(&length_of(&text)), "{text}");
        prop_assert!(pattern.is_empty() || regex::Regex::new(&format!("^{pattern}$"))?.is_match(&text), "{text}");
    }

    #[test]
    fn any_field_gets_the_same_values_from_the_same_seed(
        seed: u64,
        kind in "text|email|password|number|range|date|time|week|month|datetime-local|color|textarea",
        label in r"|Date|Phone|Year|Card number|ZIP|\PC{0,9}",
        limits in prop::array::uniform3(r"|any|-?[0-9]{1,30}(e-?[0-9]{1,3})?|[0-9]{4}-[0W1][0-9](-[0-3][0-9])?"),
        lengths: [Option<u16>; 2],
        pattern in r"(\(\?[=!<]|[()\[\]{}\\|*+?^$,a9u-]){0,12}",
        message in r"(at least|max|between|and|-?[0-9]{1,25}|words|digits|位|dd/mm|yyyy|hh:mm|only| ){0,9}",
    ) {
        let field = json!({
            "kind": kind, "min": limits[0], "max": limits[1], "step": limits[2], "pattern": pattern,
            "min_length": lengths[0], "max_length": lengths[1], "message": message,
        });
        let run = || {
            let mut sheet = Sheet::new(seed, &[(&label, field.clone())]);
            [sheet.fill(0), sheet.values.edge(&sheet.page.controls[0]).text]
        };
        prop_assert_eq!(run(), run());
    }
}
