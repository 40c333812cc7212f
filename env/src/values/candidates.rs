//! The values that each meaning can take, the likeliest first. All are plainly test data, and none
//! names a host, mailbox or card that belongs to anyone.

use itertools::Itertools;
use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use regex::regex;

use super::constraints::{Alphabet, Case, Constraints, Kind};
use super::dates::Format;
use super::grid::{Bounds, Grid};
use super::meaning::{Meaning, spaced};
use super::numbers::{self, DECIMALS, ONE};
use super::{Request, copying, is_parsed};
use crate::page::Flag;
use crate::text::{is_ideograph, word_spans};

/// Without vowels, random letters spell no word.
const LETTERS: &str = "bcdfghjkmnpqrstvwxz";
const DIGITS: &str = "123456789";
const HANZI: &str = "甲乙丙丁戊己庚辛壬癸子丑寅卯辰巳午未申酉";
const DOMAINS: [&str; 4] = ["example.com", "example.org", "example.net", "example.test"];
/// The numbers that payment providers publish for tests.
const CARDS: [&str; 5] =
    ["4242424242424242", "4242 4242 4242 4242", "4111-1111-1111-1111", "5555555555554444", "378282246310005"];

/// At least one value for the field. Those that can be stretched or cut have an allowed length.
pub(super) fn candidates(request: &Request, rng: &mut ChaCha8Rng) -> Vec<String> {
    let Request { control, field, constraints, .. } = request;
    let chinese = control.name.chars().chain(field.placeholder.chars()).any(is_ideograph);
    let meaning = asked_for(request);
    if meaning.is_moment() {
        return date_candidates(request, rng);
    }
    let mut candidates = match meaning {
        _ if meaning.is_number() => return number_candidates(request, rng),
        Meaning::Email => return addresses(constraints, rng, |tag, domain| format!("test{tag}@{domain}")),
        Meaning::Url => {
            return addresses(constraints, rng, |tag, domain| format!("https://{domain}/test{tag}"));
        }
        Meaning::Domain => return addresses(constraints, rng, |tag, domain| format!("test{tag}.{domain}")),
        Meaning::Color if is_parsed(field) => return vec![format!("#{:06x}", rng.random_range(0..1 << 24))],
        Meaning::Phone => phones(request, chinese, rng),
        Meaning::Card => CARDS.map(String::from).into(),
        _ => match fixed_templates(meaning, chinese) {
            [] => free_text(request, meaning, chinese, rng),
            templates => templates.iter().map(|template| fill(template, rng)).collect(),
        },
    };
    if constraints.alphabet == Some(Alphabet::Digits) || field.kind == "number" {
        candidates.retain(|text| text.bytes().all(|byte| byte.is_ascii_digit()));
    }
    let fits = |text: &String| constraints.lengths().contains(&text.len());
    if matches!(meaning, Meaning::OneTimeCode | Meaning::PostalCode) && !candidates.iter().any(fits) {
        candidates.push(random(DIGITS, *constraints.lengths().start(), rng));
    }
    if field.kind == "number" {
        let allowed = numbers::grid(control);
        candidates.retain(|text| numbers::parse(text).is_some_and(|number| allowed.holds(number)));
    }
    if candidates.is_empty() { number_candidates(request, rng) } else { candidates }
}

/// Whether random `text` is safe to hand to an app that may write to it, fetch it or charge it.
pub(super) fn is_harmless(text: &str, meaning: Meaning) -> bool {
    let host = regex!(r"(?:@[^@./]+\.|://)[^/@]*");
    let reserved = regex!(r"(\.test|[@./]example\.(com|org|net))$");
    let text = text.to_lowercase();
    match meaning {
        Meaning::Card | Meaning::Iban | Meaning::IpAddress => false,
        Meaning::Domain => reserved.is_match(&text),
        Meaning::Email | Meaning::Url if !host.is_match(&text) => false,
        _ => host.find_iter(&text).all(|found| reserved.is_match(found.as_str())),
    }
}

/// The meaning, unless the label said little and the app's text says more.
fn asked_for(request: &Request) -> Meaning {
    let vague = matches!(request.meaning, Meaning::Text | Meaning::Identifier | Meaning::Username);
    let Constraints { kind, number, length, .. } = request.constraints;
    let has_range = number != Bounds::default() && length.high.is_none();
    match kind {
        Some(Kind::Email) if vague => Meaning::Email,
        Some(Kind::Url) if vague || request.meaning == Meaning::Street => Meaning::Url,
        Some(Kind::Number) if vague => Meaning::Number,
        _ if vague && has_range => Meaning::Number,
        _ => request.meaning,
    }
}

/// Templates for [`fill`] of values whose form is fixed, and which cannot be cut or stretched.
fn fixed_templates(meaning: Meaning, chinese: bool) -> &'static [&'static str] {
    match meaning {
        Meaning::PostalCode if chinese => &["100000", "12345"],
        Meaning::PostalCode => &["12345", "SW1A 1AA", "K1A 0B1", "1234", "123456", "12345-6789", "1234 AB"],
        Meaning::Country if chinese => &["中国", "CN"],
        Meaning::Country => &["United States", "US", "USA"],
        Meaning::CardCode => &["123", "1234"],
        Meaning::OneTimeCode => &["~~~~~~", "~~~~", "~~~~~~~~"],
        Meaning::Iban => &["GB82WEST12345698765432", "DE89370400440532013000"],
        // Reserved for documentation.
        Meaning::IpAddress => &["192.0.2.~~", "192.0.2.0/24", "2001:db8::~~"],
        Meaning::Color => &["#~~~~~~", "teal", "~~~~~~"],
        Meaning::Json => &[r#"{"test": "^^^^^^"}"#, r#"["test"]"#],
        _ => &[],
    }
}

fn free_text(request: &Request, meaning: Meaning, chinese: bool, rng: &mut ChaCha8Rng) -> Vec<String> {
    let templates: &[&str] = match meaning {
        _ if request.constraints.alphabet == Some(Alphabet::Digits) => &["~~~~~~"],
        _ if request.constraints.alphabet == Some(Alphabet::Chinese) => &["测试¤¤"],
        Meaning::Password => {
            &["Test~!^^*~#^^^", "Test~@^^*~@^^^", "Test~^^*~^^^", "Test~!^*", "Test~!^^*~#^^^-^^*~^^^^^"]
        }
        Meaning::Username => &["test^^^^^^", "test^^^~~~", "test_^^^^^^", "test^^^^^^@example.com"],
        Meaning::Slug => &["test-^^^^^^", "test^^^^^^", "test_^^^^^^"],
        Meaning::Identifier => &["TEST~~~~~~", "~~~~~~", "test^^^^^^", "TEST******", "TEST-~~~~"],
        Meaning::Name if chinese => &["测试¤", "Test User"],
        Meaning::Name => &["Test User", "Testuser"],
        Meaning::GivenName => &["Test", "测试"],
        Meaning::FamilyName => &["Tester", "测试"],
        Meaning::Company if chinese => &["测试公司¤¤¤", "Test Company ^^^^^^"],
        Meaning::Company => &["Test Company ^^^^^^", "Test^^^^^^"],
        Meaning::Street if chinese => &["测试市测试路~~号", "~~ Test Street"],
        Meaning::Street => &["~~ Test Street", "Test Street ~~", "https://example.com/test^^^^^^"],
        Meaning::City if chinese => &["测试市", "Testville"],
        Meaning::City => &["Testville"],
        Meaning::Region if chinese => &["测试省", "北京"],
        Meaning::Region if *request.constraints.lengths().end() < 10 => &["CA"],
        Meaning::Region => &["Test State", "CA", "California"],
        Meaning::Search => &["test"],
        Meaning::Prose if chinese => &["这是一段自动填写的测试内容 ^^^^^^", "This is test text ^^^^^^"],
        Meaning::Prose => {
            &["This is test text, typed to try the form ^^^^^^", "Test ^^^^^^", r#"{"test": "^^^^^^"}"#]
        }
        _ => &[
            "Test ^^^^^^",
            "test^^^^^^",
            "~~",
            "test^^^^^^@example.com",
            "https://example.com/test^^^^^^",
            "TEST~~~~",
            "test^^^^^^.example.com",
            "TEST******",
            "测试¤¤",
            "This is test text typed to try the form ^^^^^^",
        ],
    };
    let mut texts: Vec<_> = templates.iter().map(|template| fill(template, rng)).collect();
    match meaning {
        Meaning::Search if rng.random_ratio(3, 4) => {
            texts.splice(..0, word_of_page(request, rng)).for_each(drop)
        }
        Meaning::Text | Meaning::Identifier => texts.splice(..0, like_example(request, rng)).for_each(drop),
        _ if request.constraints.taken => texts.iter_mut().for_each(|text| *text += &random(LETTERS, 6, rng)),
        _ => {}
    }
    // Cutting an address could make it somebody's.
    let is_address = |text: &str| text.contains("example.com");
    let fitted = texts.into_iter().filter_map(|text| match is_address(&text) {
        true => request.constraints.alphabet.is_none().then_some(text),
        false => Some(fit(&text, &request.constraints, rng)),
    });
    fitted.collect()
}

/// `text` with only allowed characters, and stretched or cut to an allowed length.
fn fit(text: &str, constraints: &Constraints, rng: &mut ChaCha8Rng) -> String {
    let allowed = |c: &char| match constraints.alphabet {
        Some(Alphabet::Letters) => c.is_ascii_alphabetic(),
        Some(Alphabet::Digits) => c.is_ascii_digit(),
        Some(Alphabet::Alphanumeric) => c.is_ascii_alphanumeric(),
        Some(Alphabet::Chinese) => is_ideograph(*c),
        None => !(constraints.no_spaces && *c == ' '),
    };
    let missing_words = constraints.words.saturating_sub(text.split(' ').count());
    let mut chars: Vec<_> =
        text.chars().chain(" test".repeat(missing_words).chars()).filter(allowed).collect();
    let padding = match constraints.alphabet {
        Some(Alphabet::Chinese) => HANZI,
        Some(Alphabet::Digits) => DIGITS,
        None if chars.iter().all(char::is_ascii_digit) => DIGITS,
        _ if chars.iter().any(char::is_ascii_uppercase) && !chars.iter().any(char::is_ascii_lowercase) => {
            "TESX"
        }
        _ => LETTERS,
    };
    let (shortest, longest) = constraints.lengths().into_inner();
    while chars.contains(&' ') && chars.len() < shortest {
        chars.extend(" test".chars());
    }
    chars.extend(random(padding, shortest.saturating_sub(chars.len()), rng).chars());
    if chars.len() > longest {
        // The end is what makes a value fresh, but a password needs the mix at its start.
        let mixed = chars.iter().any(|c| "!@".contains(*c));
        let kept_end = if mixed { 0 } else { longest.div_ceil(2).min(4) };
        chars.drain(longest - kept_end..chars.len() - kept_end);
    }
    let text: String = chars.into_iter().collect();
    match constraints.case {
        Some(Case::Lower) => text.to_ascii_lowercase(),
        Some(Case::Upper) => text.to_ascii_uppercase(),
        None => text,
    }
}

/// An address at each reserved domain, with a random tag as long as the lengths need.
fn addresses(
    constraints: &Constraints,
    rng: &mut ChaCha8Rng,
    write: fn(&str, &str) -> String,
) -> Vec<String> {
    let (shortest, longest) = constraints.lengths().into_inner();
    let address = |domain: &str| {
        let fixed = write("", domain).len();
        let tag = shortest.saturating_sub(fixed).max(8).min(longest.saturating_sub(fixed));
        write(&random(LETTERS, tag, rng), domain)
    };
    DOMAINS.into_iter().chain(["a.test"]).map(address).collect()
}

/// Numbers kept for fiction: 555-0100 to 555-0199 in North America, and 07700 900xxx in Britain.
fn phones(request: &Request, chinese: bool, rng: &mut ChaCha8Rng) -> Vec<String> {
    let area =
        ["202", "212", "213", "305", "312", "404", "415", "503", "617", "702"].choose(rng).unwrap_or(&"202");
    let (line, british) = (rng.random_range(100..200), rng.random_range(900_000..901_000));
    let digits = format!("{area}5550{line}");
    let mut phones = vec![
        digits.clone(),
        format!("+1{digits}"),
        format!("{area}-555-0{line}"),
        format!("({area}) 555-0{line}"),
        format!("{area} 555 0{line}"),
        format!("07700{british}"),
        format!("+447700{british}"),
        format!("555-0{line}"),
    ];
    let mask = request.field.placeholder.trim();
    let is_slot = |c: char| c.is_ascii_digit() || "xX#_".contains(c);
    if mask.starts_with('+') {
        phones.swap(0, 1);
    } else if mask.matches(is_slot).count() == digits.len()
        && mask.chars().all(|c| is_slot(c) || "()-. ".contains(c))
    {
        let mut digits = digits.chars();
        phones.insert(
            0,
            mask.chars().filter_map(|c| if is_slot(c) { digits.next() } else { Some(c) }).collect(),
        );
    }
    // China keeps no range for fiction. This is the number that examples there use by custom.
    phones.insert(if chinese { 0 } else { phones.len() }, "13800138000".into());
    phones
}

/// A word of the page's rows, or else any outside its navigation, so that a search finds something.
fn word_of_page(request: &Request, rng: &mut ChaCha8Rng) -> Option<String> {
    const MOST_WORDS: usize = 2000;
    let Request { page, control, .. } = request;
    let menus = page.controls.iter().filter(|other| other.is(Flag::Navigation) || other.is(Flag::Submit));
    let excluded: Vec<_> = menus.chain([*control]).map(|other| other.name.as_str()).collect();
    let listed = copying::listed_texts(page).take(MOST_WORDS).join(" ");
    let text = if listed.contains(char::is_alphabetic) { &listed } else { &page.text };
    let words = word_spans(text).take(MOST_WORDS).filter_map(|(start, word)| {
        if word.starts_with(is_ideograph) {
            let next = text[start + word.len()..].chars().next().filter(|next| is_ideograph(*next))?;
            return Some(&text[start..start + word.len() + next.len_utf8()]);
        }
        ((4..=24).contains(&word.len()) && word.chars().all(char::is_alphabetic)).then_some(word)
    });
    let words: Vec<_> = words.collect();
    let mut draws = (0..8).filter_map(|_| words.choose(rng));
    draws.find(|word| !excluded.iter().any(|name| name.contains(**word))).map(|word| (*word).to_owned())
}

/// A code shaped like the example or mask that the field shows, such as `AB-1234` or `XXX-###`.
fn like_example(request: &Request, rng: &mut ChaCha8Rng) -> Option<String> {
    let pattern = regex!(
        r#"(?:^|(?i:e\.g\.|example|like|format|such as)|如|格式为?)[:：,， "“]*([A-Z0-9#]+(?:[-/_][A-Z0-9#]+)*)(?:$|[ )）"”,，.。])"#
    );
    let Request { field, control, .. } = request;
    let example = [&field.message, &field.placeholder, &control.name].into_iter().find_map(|hint| {
        let mut found = pattern.captures_iter(hint).filter_map(|found| found.get(1));
        let coded = |text: &str| text.len() > 3 && text.contains(|c: char| !c.is_ascii_uppercase());
        found.find(|code| coded(code.as_str()) && (code.start() > 0 || code.end() == hint.len()))
    })?;
    // Letters other than a mask's are often a prefix that the app requires.
    let is_mask = |part: &str| part.chars().all(|c| c == 'X');
    let parts = example.as_str().split_inclusive(['-', '/', '_']).map(|part| {
        match part.trim_end_matches(['-', '/', '_']) {
            letters if is_mask(letters) => part.replace('X', "*"),
            _ => part.replace(|c: char| c.is_ascii_digit() || c == '#', "~"),
        }
    });
    Some(fill(&parts.collect::<String>(), rng))
}

/// `template` with a random letter for each `^`, capital for `*`, digit for `~` and Chinese character for `¤`.
fn fill(template: &str, rng: &mut ChaCha8Rng) -> String {
    let filled = template.chars().map(|c| match c {
        '^' => random(LETTERS, 1, rng),
        '*' => random(LETTERS, 1, rng).to_ascii_uppercase(),
        '~' => random(DIGITS, 1, rng),
        '¤' => random(HANZI, 1, rng),
        _ => c.into(),
    });
    filled.collect()
}

fn random(alphabet: &str, length: usize, rng: &mut ChaCha8Rng) -> String {
    let size = alphabet.chars().count();
    (0..length).filter_map(|_| alphabet.chars().nth(rng.random_range(0..size))).collect()
}

/// The moment in each format that the field may want, the likeliest first.
fn date_candidates(request: &Request, rng: &mut ChaCha8Rng) -> Vec<String> {
    let layouts: &[&str] = match request.meaning {
        Meaning::Time => &["%H:%M", "%Y-%m-%d %H:%M:%S", "%H:%M:%S", "%I:%M %p", "%Y-%m-%d"],
        Meaning::CardExpiry => &["%m/%y", "%m/%Y", "%m%y"],
        _ => &["%Y-%m-%d", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%Y/%m/%d", "%Y%m%d", "%Y-%m-%d %H:%M"],
    };
    let stated = Format::native(request.field).or_else(|| request.constraints.date_format.clone());
    let formats = match stated.or_else(|| Format::shown(request.control)) {
        Some(format) => vec![format],
        None => layouts.iter().map(|layout| Format::new(layout)).collect(),
    };
    let days = match request.meaning {
        Meaning::Birthday => (-50 * 365, -25 * 365),
        Meaning::CardExpiry => (400, 1200),
        _ if request.constraints.past => (-60, -2),
        _ => (2, 60),
    };
    // Many fields take only the past, or only the future, without saying so.
    let ranges = [days, (-60, -2)];
    let tries = ranges.iter().flat_map(|days| formats.iter().map(move |format| (format, *days)));
    tries.map(|(format, days)| format.write(format.pick(request, days, rng))).collect()
}

/// A usual number for the field first, then a small one and a large one in case that is refused.
fn number_candidates(request: &Request, rng: &mut ChaCha8Rng) -> Vec<String> {
    let Request { control, field, constraints, .. } = request;
    let mut grid = numbers::grid(control);
    if field.step == "any" || (field.kind != "number" && field.step.is_empty()) {
        // Any number will do, so take the roundest that there is room for.
        let bounds = grid.bounds.narrowed(constraints.number);
        let mut grids =
            (0..=DECIMALS as u32).rev().map(|power| Grid { bounds, base: 0, step: 10_i128.pow(power) });
        grid = grids.find(|grid| !grid.is_empty()).unwrap_or(grid);
    }
    let digits = constraints.length.map(|length| 10_i128.pow(length.clamp(1, 18) as u32) * ONE);
    let of_length = Bounds {
        low: digits.low.map(|low| low / 10).filter(|low| *low > ONE),
        high: digits.high.map(|high| high - ONE),
    };
    let grid = grid.preferring(constraints.number).preferring(of_length);
    let usual = if constraints.taken { (1000, 999_999) } else { usual_numbers(request) };
    let mut pick =
        |(low, high)| numbers::write(grid.pick((low * ONE, high * ONE), request.side, numbers::parse, rng));
    let mut candidates = vec![pick(usual), pick((1, 1)), pick((100, 999))];
    match request.meaning {
        _ if is_parsed(field) => {}
        Meaning::Amount if !candidates[0].contains('.') => {
            candidates.insert(1, format!("{}.00", candidates[0]))
        }
        Meaning::Month => candidates[0] = format!("{:0>2}", candidates[0]),
        Meaning::Year if constraints.lengths().end() == &2 => {
            candidates[0] = format!("{:02}", usual.0.rem_euclid(100));
        }
        _ => {}
    }
    candidates
}

fn usual_numbers(request: &Request) -> (i128, i128) {
    let year = i128::from(request.today.year());
    let words =
        spaced(&format!("{} {} {}", request.control.name, request.field.key, request.field.autocomplete));
    let mentions = |parts: &[&str]| parts.iter().any(|part| words.contains(part));
    match request.meaning {
        Meaning::Age => (25, 60),
        Meaning::Amount => (10, 99),
        Meaning::Month => (1, 12),
        Meaning::Port => (8000, 8999),
        Meaning::Year if mentions(&["birth", "bday", "dob", "出生"]) => (year - 50, year - 25),
        Meaning::Year if mentions(&["exp", "有效"]) => (year + 1, year + 3),
        Meaning::Year => (year - 1, year),
        _ => (2, 9),
    }
}
