//! What a field accepts, read from the app's labels, help and error text in English or Chinese.

use std::ops::RangeInclusive;

use jiff::civil::Date;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::dates::Format;
use super::expression;
use super::grid::Bounds;
use super::numbers::{self, ONE};
use crate::page::Field;

/// No value is longer, whatever a page asks for.
pub(super) const LONGEST: usize = 10_000;

patterns! { expression:
    CLAUSE_END = r"[;!。；！，\n]|\.(?: |$)";
    ABBREVIATION = r"\b(min|max)\.";
    SO_MANY_OR_MORE = r"(\d+)(?: or more|\+)";
    SO_MANY_OR_FEWER = r"(\d+) or (?:fewer|less)";
    DATE = r"\d{4}-\d\d-\d\d";
    QUANTITY = concat!(
        r"(-?\d+(?:,\d{3})*(?:\.\d+)?)(?: ?(?:-|–|~|～|to|and|到|至|和|与) ?[$€£¥]?(-?\d+(?:,\d{3})*(?:\.\d+)?))?",
        r"[ -]?((?:alphanumeric )?(?:characters?|chars?|letters?|digits?|words?)\b|个?字符|个?字母?|位)?"
    );
    // The groups are: at least, at most, more than, less than.
    COMPARISON = concat!(
        r"(?:(at least|\bmin(?:imum)?\b|>=|≥|至少|最[少小低短]|大于或?等于)",
        r"|(at most|\bmax(?:imum)?\b|up to|exceeds?|limit(?:ed)?\b|<=|≤|最[多大高长]|至多|超过|小于或?等于)",
        r"|((?:more|greater|longer|larger|higher|later) than|\b(?:above|over|after)\b|>|[大多高晚]于)",
        r"|((?:less|fewer|shorter|smaller|lower|earlier) than|\b(?:below|under|before)\b|<|[小少低早]于))",
        r"( or equal to)?[^0-9,]{0,24}$"
    );
    NEGATION = r"(\b(not|no|cannot|never)\b|n['’]t\b)( be| have| contain)? ?$|不[能得可应要]?以?$";
    OR_MORE = r"^ ?(long )?(or (more|longer|greater|higher|later|above|older)|min(imum)?\b|及?或?以上)";
    OR_LESS = r"^ ?(long )?(or (less|fewer|shorter|lower|earlier|below)|max(imum)?\b|及?或?以[内下])";
    EXACTLY = r"(\b(exactly|be|contain|have|enter|an?|the|your)|[为是]|输入) ?$";
    SPAN = r"\b(between|from|range|be)\b|[(（]$|介于|范围|[在为]";
    LENGTH = r"\blength\b|too (short|long)|长度";
    KIND_OF_CHARACTER = r"^ ?(upper|lower|capital|special|symbol|number|numeric|non|of\b|decimal|[个种]|小数)";
    ONLY = r"\b(only|alphanumeric|alphabetic)\b|只能|只允许|只可|仅|组成|必须[为是](?:英文|字母|中文|汉字)";
    LETTERS = r"letter|alpha|a-z|lower ?case|upper ?case|字母|英文";
    DIGITS = r"number|digit|numer|0-9|数字";
    CHINESE = r"chinese|中文|汉字";
    NUMBER = concat!(
        r"(\bbe|\bnot|\benter|\bexpected)( an?)?( valid| whole| positive)? (number|integer|numeric|decimal)\b",
        r"|(必须[为是]|请输入|应为|不是)(有效的?)?(数字|数值|正?整数)"
    );
    NO_SPACES = r"(\b(no|not|cannot|without)\b|n['’]t\b).{0,24}spaces?\b|spaces? (is|are) not|不.{0,6}空格";
    NO_SYMBOLS = r"(\b(no|not|cannot|without)\b|n['’]t\b).{0,16}(special|symbol)|invalid char|不.{0,6}(特殊|符号)|非法字符";
    LOWER_CASE = r"\b(only|be|in|all) lower ?case|lower ?case( letters)? only|(只能|仅|必须[为是]).{0,4}小写";
    UPPER_CASE = r"\b(only|be|in|all) (upper ?case|capital)|upper ?case( letters)? only|(只能|仅|必须[为是]).{0,4}大写";
    TAKEN = r"\balready\b|\btaken\b|\bin use\b|\bunique\b|\bduplicate\b|已存在|已经存在|已被|已注册|不能重复|唯一";
    NOT_FUTURE = r"(not|n['’]t) be (in the future|after today)|不.{1,2}(晚于|超过|大于)(今天|当前)";
    NOT_PAST = r"(not|n['’]t) be (in the past|before today)|不.{1,2}(早于|小于)(今天|当前)";
    PAST = r"\bpast\b|before today|早于今天|过去";
    FUTURE = r"\bfuture\b|after today|晚于今天|未来|将来";
    EMAIL = r"valid e-?mail|邮箱格式|[效确]的(电子)?邮";
    URL = r"valid (url|link|web)|start with http|[效确]的 ?(网址|链接|url)";
}

/// What the app has said that a field accepts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Constraints {
    pub length: Bounds<usize>,
    pub words: usize,
    /// In the fixed point of [`numbers`].
    pub number: Bounds<i128>,
    #[serde(serialize_with = "write_dates", deserialize_with = "read_dates")]
    pub date: Bounds<Date>,
    pub date_format: Option<Format>,
    pub past: bool,
    pub alphabet: Option<Alphabet>,
    pub case: Option<Case>,
    pub no_spaces: bool,
    pub kind: Option<Kind>,
    /// Whether a value must be one that the app has not had.
    pub taken: bool,
}

/// The only characters that are allowed.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Alphabet {
    Letters,
    Digits,
    Alphanumeric,
    Chinese,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Case {
    Lower,
    Upper,
}

/// A kind of value that the text asks for outright.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Kind {
    Number,
    Email,
    Url,
}

fn write_dates<S: Serializer>(dates: &Bounds<Date>, serializer: S) -> Result<S::Ok, S::Error> {
    [dates.low, dates.high].map(|date| date.map(|date| date.to_string())).serialize(serializer)
}

fn read_dates<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Bounds<Date>, D::Error> {
    let [low, high] = <[Option<String>; 2]>::deserialize(deserializer)?.map(|date| date?.parse().ok());
    Ok(Bounds { low, high })
}

impl Constraints {
    /// Adds what `text` asks for. Where it contradicts earlier text, it wins.
    pub fn read(&mut self, text: &str) {
        let text = text.to_lowercase();
        self.date_format =
            Format::of_mask(&text).or(self.date_format.take()).or_else(|| Format::of_example(&text));
        let text = ABBREVIATION.replace_all(&text, "$1");
        let text = SO_MANY_OR_MORE.replace_all(&text, "at least $1");
        let text = SO_MANY_OR_FEWER.replace_all(&text, "at most $1");
        for clause in CLAUSE_END.split(&text).filter(|clause| !clause.is_empty()) {
            self.read_dates(clause);
            self.read_quantities(&DATE.replace_all(clause, ""));
            self.read_characters(clause);
            let kinds = [(&NUMBER, Kind::Number), (&EMAIL, Kind::Email), (&URL, Kind::Url)];
            self.kind =
                kinds.iter().find(|(words, _)| words.is_match(clause)).map(|(_, kind)| *kind).or(self.kind);
            self.taken |= TAKEN.is_match(clause);
        }
    }

    /// These constraints, giving way to the lengths that the browser enforces.
    pub fn within(&self, field: &Field) -> Self {
        let enforced = Bounds { low: field.min_length, high: field.max_length };
        Self { length: enforced.narrowed(self.length), ..self.clone() }
    }

    /// The lengths that a value may have. Never empty.
    pub fn lengths(&self) -> RangeInclusive<usize> {
        let longest = self.length.high.unwrap_or(LONGEST).min(LONGEST);
        self.length.low.unwrap_or(1).max(1).min(longest)..=longest
    }

    fn read_quantities(&mut self, clause: &str) {
        let mut read_to = 0;
        for found in QUANTITY.captures_iter(clause) {
            let whole = found.get_match();
            let (before, after) = (&clause[read_to..whole.start()], &clause[whole.end()..]);
            read_to = whole.end();
            let number = |group| numbers::parse(&found.get(group)?.as_str().replace(',', ""));
            let unit = found.get(3).map_or("", |unit| unit.as_str());
            let Some(first) = number(1) else { continue };
            // "At least 1 digit" and "2 special characters" count a part of the value.
            let counts_part = unit.starts_with(['d', 'l']) || unit.ends_with('母');
            if (counts_part && number(2).unwrap_or(first) <= 2 * ONE)
                || (unit.is_empty() && KIND_OF_CHARACTER.is_match(after))
                || after.starts_with("小数")
            {
                continue;
            }
            let is_length = !unit.is_empty() || LENGTH.is_match(clause);
            let bounds = match (number(2), Relation::around(before, after)) {
                (Some(second), _) if first < second && (is_length || SPAN.is_match(before)) => {
                    Bounds::between(first, second)
                }
                (None, Some(relation)) => {
                    let margin =
                        if first % ONE == 0 && (is_length || first != ONE) { ONE } else { ONE / 100 };
                    relation.bounds(first, first - margin, first + margin)
                }
                (None, None)
                    if is_length && (EXACTLY.is_match(before) || unit == "位" || unit == "digit") =>
                {
                    Bounds::between(first, first)
                }
                _ => continue,
            };
            let count = bounds.map(|count| (count / ONE).clamp(1, LONGEST as i128) as usize);
            if unit.starts_with("word") {
                self.words = count.low.unwrap_or(self.words);
            } else if is_length {
                self.length = count.narrowed(self.length);
            } else {
                self.number = bounds.narrowed(self.number);
            }
            if unit.starts_with("digit")
                || (unit == "位" && after.starts_with("数字") && !LETTERS.is_match(after))
            {
                self.alphabet = Some(Alphabet::Digits);
            }
        }
    }

    fn read_dates(&mut self, clause: &str) {
        if NOT_FUTURE.is_match(clause) || NOT_PAST.is_match(clause) {
            self.past = NOT_FUTURE.is_match(clause);
        } else if PAST.is_match(clause) || FUTURE.is_match(clause) {
            self.past = PAST.is_match(clause);
        }
        let dates =
            DATE.find_iter(clause).filter_map(|found| Some((found.as_str().parse::<Date>().ok()?, found)));
        let bounds = match dates.collect::<Vec<_>>()[..] {
            [(first, _), (last, _)] if first <= last => Some(Bounds::between(first, last)),
            [(date, found)] => {
                Relation::around(&clause[..found.start()], &clause[found.end()..]).map(|relation| {
                    relation.bounds(date, date.yesterday().unwrap_or(date), date.tomorrow().unwrap_or(date))
                })
            }
            _ => None,
        };
        self.date = bounds.unwrap_or_default().narrowed(self.date);
    }

    fn read_characters(&mut self, clause: &str) {
        if ONLY.is_match(clause) {
            self.alphabet = match (LETTERS.is_match(clause), DIGITS.is_match(clause)) {
                (true, true) => Some(Alphabet::Alphanumeric),
                (true, false) => Some(Alphabet::Letters),
                (false, _) if CHINESE.is_match(clause) => Some(Alphabet::Chinese),
                (false, true) => Some(Alphabet::Digits),
                (false, false) => self.alphabet,
            };
        }
        if NO_SYMBOLS.is_match(clause) {
            self.alphabet.get_or_insert(Alphabet::Alphanumeric);
        }
        self.no_spaces |= NO_SPACES.is_match(clause);
        let names = |english, chinese| clause.contains(english) || clause.contains(chinese);
        let limits_letters = ONLY.is_match(clause) && LETTERS.is_match(clause);
        self.case = match (names("lower", "小写"), names("upper", "大写") || clause.contains("大小写"))
        {
            (true, false) if limits_letters || LOWER_CASE.is_match(clause) => Some(Case::Lower),
            (false, true) if limits_letters => Some(Case::Upper),
            (false, _) if UPPER_CASE.is_match(clause) => Some(Case::Upper),
            _ => self.case,
        };
    }
}

/// How a value must compare with a number or date in the text.
#[derive(Clone, Copy)]
enum Relation {
    AtLeast,
    AtMost,
    Above,
    Below,
}

impl Relation {
    fn around(before: &str, after: &str) -> Option<Self> {
        if OR_MORE.is_match(after) {
            return Some(Self::AtLeast);
        }
        if OR_LESS.is_match(after) {
            return Some(Self::AtMost);
        }
        let found = COMPARISON.captures(before)?;
        let lead = &before[..found.get_match().start()];
        let or_equal = found.get(5).is_some() || lead.ends_with("on or ");
        Some(match ((1..=4).find(|group| found.get(*group).is_some())?, NEGATION.is_match(lead)) {
            (1, _) | (4, true) => Self::AtLeast,
            (2, _) | (3, true) => Self::AtMost,
            (3, _) if or_equal => Self::AtLeast,
            (3, _) => Self::Above,
            _ if or_equal => Self::AtMost,
            _ => Self::Below,
        })
    }

    fn bounds<T>(self, limit: T, just_below: T, just_above: T) -> Bounds<T> {
        match self {
            Self::AtLeast => Bounds { low: Some(limit), high: None },
            Self::Above => Bounds { low: Some(just_above), high: None },
            Self::AtMost => Bounds { low: None, high: Some(limit) },
            Self::Below => Bounds { low: None, high: Some(just_below) },
        }
    }
}
