//! What a field is for, from its type, `autocomplete`, label, name and placeholder.

use std::sync::LazyLock;

use regex::{RegexSet, regex};

use super::{dates, field_of};
use crate::page::Control;

named_enum! {
    "kebab-case",
    /// What a field is for. The name is the recipe of its values.
    pub enum Meaning {
        Text,
        Prose,
        Search,
        Email,
        Password,
        Username,
        Slug,
        Identifier,
        Phone,
        Url,
        Domain,
        IpAddress,
        Name,
        GivenName,
        FamilyName,
        Company,
        Street,
        City,
        Region,
        Country,
        PostalCode,
        Card,
        CardCode,
        CardExpiry,
        Iban,
        OneTimeCode,
        Color,
        Json,
        Number,
        Amount,
        Age,
        Year,
        Month,
        Port,
        Date,
        Birthday,
        Time,
    }
}

/// English words, which must stand alone, and Chinese ones. The first row that matches wins.
const WORDS: &[(Meaning, &str, &str)] = &[
    (Meaning::Search, "search|filter|find|query|keywords?|^q$", "搜索|查询|查找|筛选|关键[词字]"),
    (Meaning::CardCode, "cvv|cvc|csc|(card )?security code", "安全码"),
    (
        Meaning::OneTimeCode,
        "otp|pin|captcha|(verification|confirmation|one time|sms|2 fa) code",
        "验证码|校验码",
    ),
    (Meaning::Password, "pass ?(word|phrase)|passwd|pwd", "密码|口令"),
    (Meaning::Prose, "(e ?mail|mail) (body|text|message|content|signature)", "邮件(内容|正文)"),
    (Meaning::Text, "subject|title|(file|display|event|project|product) ?name", "标题|主题"),
    (Meaning::Email, "e ?mails?|mail|recipients?|b?cc", "邮箱|邮件"),
    (
        Meaning::Username,
        "user ?(name|id)|login|handle|nick ?name|account name|^user$",
        "用户名|[账帐]号|昵称",
    ),
    (Meaning::Phone, "(tele|cell)?phone|mobile|tel|fax", "手机|电话|传真"),
    (Meaning::Slug, "slug|subdomain|permalink|alias", "别名"),
    (Meaning::Url, "url|uri|web ?site|home ?page|link|webhook|endpoint", "网址|链接|网站|主页"),
    (Meaning::IpAddress, "ip|ipv 4", "ip地址"),
    (Meaning::Port, "port", "端口"),
    (Meaning::Domain, "domain|host ?name|host|server( address)?$", "域名|主机|服务器"),
    (Meaning::CardExpiry, "(card|cc) exp[a-z]*|mm yy", "卡片?有效期"),
    (Meaning::Name, "name on (the )?card|card ?holder", "持卡人"),
    (Meaning::Card, "card ?(number|no|num)|(credit|debit) card", "卡号|信用卡|银行卡"),
    (Meaning::Iban, "iban", "国际银行账"),
    (Meaning::Year, "year|^yyyy$", "年份|年度|^年$"),
    (Meaning::Month, "month|^mm$", "月份|^月$"),
    (Meaning::Number, "day$|^dd$", "^日$"),
    (Meaning::Birthday, "birth ?(day|date)|date of birth|dob|born", "生日|出生(日期|年月)"),
    (Meaning::Date, "dates?|deadline|due$|expir(y|es|ation)|check (in|out)$", "日期|有效期"),
    (Meaning::Time, "time$", "时间"),
    (Meaning::PostalCode, "zip|zipcode|post(al)? ?code|postal", "邮编|邮政编码"),
    (Meaning::Color, "colou?r", "颜色"),
    (Meaning::Json, "json", "json格式"),
    (Meaning::Age, "age", "年龄"),
    (Meaning::Amount, "amount|price|cost|total|salary|budget|fee|balance", "金额|价格|单价|费用|预算|工资"),
    (
        Meaning::Number,
        "quantity|qty|count|number of|how many|seats|guests|weight|height|width|percent(age)?|rating|score|hours|days",
        "数量|人数|个数|库存|重量|高度|宽度|排序|天数",
    ),
    (Meaning::Country, "country$", "国家"),
    (Meaning::Identifier, "code|sku|id|key|reference|number|serial|coupon", "编号|编码|代码|单号|标识"),
    (Meaning::GivenName, "(first|given|middle|fore) ?name|fname", "^名$|名字"),
    (Meaning::FamilyName, "(last|family|sur) ?name|lname", "^姓$|姓氏"),
    (Meaning::Company, "company|organi[sz]ation|employer|business", "公司|单位名称|企业"),
    (Meaning::Name, "(full|your|real|contact|customer) ?name|author", "姓名|联系人|收[件货]人"),
    (Meaning::City, "city|town", "城市"),
    (Meaning::Region, "state|province|region|county", "省份|^省$"),
    (Meaning::Street, "address|street", "地址|街道"),
    (
        Meaning::Prose,
        "description|comments?|message|notes?|bio|about|summary|details|feedback|reason",
        "描述|备注|评论|留言|简介|内容|说明|原因",
    ),
];

impl Meaning {
    pub fn of(control: &Control) -> Self {
        let field = field_of(control);
        let hinted = Self::of_autocomplete(&field.autocomplete).or_else(|| Self::of_words(control));
        let numeric = hinted.filter(|hinted| hinted.is_number() || hinted.is_digits());
        match (field.kind.as_str(), field.input_mode.as_str()) {
            ("password", _) => hinted.filter(|hinted| *hinted == Self::OneTimeCode).unwrap_or(Self::Password),
            ("number" | "range", _) => numeric.unwrap_or(Self::Number),
            ("date" | "datetime-local" | "month" | "week", _) => hinted
                .filter(|hinted| matches!(hinted, Self::Birthday | Self::CardExpiry))
                .unwrap_or(Self::Date),
            ("time", _) => Self::Time,
            ("color", _) => Self::Color,
            ("email", _) | (_, "email") => Self::Email,
            ("url", _) | (_, "url") => Self::Url,
            ("search", _) | (_, "search") => Self::Search,
            ("textarea", _) if lists_emails(control, hinted) => Self::Email,
            ("textarea" | "richtext", _) => hinted
                .filter(|hinted| matches!(hinted, Self::Json | Self::Street | Self::Url))
                .unwrap_or(Self::Prose),
            _ if !hinted.is_some_and(Self::is_moment) && dates::shows_format(control) => Self::Date,
            // Pages use both only to get a keypad, for card numbers and dates too.
            ("tel", _) | (_, "tel") => {
                numeric.or(hinted.filter(|hinted| hinted.is_moment())).unwrap_or(Self::Phone)
            }
            (_, "numeric" | "decimal") => {
                numeric.or(hinted.filter(|hinted| hinted.is_moment())).unwrap_or(Self::Number)
            }
            _ => hinted.unwrap_or(Self::Text),
        }
    }

    /// Whether a server is likely to refuse a value that it has had before.
    pub fn is_unique(self) -> bool {
        matches!(self, Self::Email | Self::Username | Self::Slug | Self::Identifier | Self::Phone)
    }

    pub fn is_credential(self) -> bool {
        matches!(self, Self::Email | Self::Username | Self::Phone | Self::Password)
    }

    /// Whether the value may have to be one that the app knows already.
    pub fn names_a_thing(self) -> bool {
        use Meaning::{City, Company, Country, Identifier, Name, Region, Search, Street, Text, Username};
        matches!(
            self,
            Text | Search | Identifier | Username | Name | Company | Street | City | Region | Country
        )
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Number | Self::Amount | Self::Age | Self::Year | Self::Month | Self::Port)
    }

    pub fn is_moment(self) -> bool {
        matches!(self, Self::Date | Self::Birthday | Self::Time | Self::CardExpiry)
    }

    /// Written in digits, but no quantity.
    fn is_digits(self) -> bool {
        matches!(self, Self::Phone | Self::PostalCode | Self::Card | Self::CardCode | Self::OneTimeCode)
    }

    fn of_autocomplete(tokens: &str) -> Option<Self> {
        tokens.to_ascii_lowercase().split_whitespace().rev().find_map(|token| {
            Some(match token {
                "email" => Self::Email,
                "username" | "nickname" => Self::Username,
                "tel" | "tel-national" => Self::Phone,
                "url" | "photo" => Self::Url,
                "name" | "cc-name" => Self::Name,
                "given-name" | "additional-name" | "cc-given-name" => Self::GivenName,
                "family-name" | "cc-family-name" => Self::FamilyName,
                "organization" => Self::Company,
                "street-address" | "address-line1" | "address-line2" => Self::Street,
                "address-level2" => Self::City,
                "address-level1" => Self::Region,
                "country" | "country-name" => Self::Country,
                "postal-code" => Self::PostalCode,
                "cc-number" => Self::Card,
                "cc-csc" => Self::CardCode,
                "cc-exp" => Self::CardExpiry,
                "cc-exp-month" | "bday-month" => Self::Month,
                "cc-exp-year" | "bday-year" => Self::Year,
                "bday-day" => Self::Number,
                "bday" => Self::Birthday,
                "one-time-code" => Self::OneTimeCode,
                "transaction-amount" => Self::Amount,
                // `new-password` is left out: pages put it on any field to turn autofill off.
                "current-password" => Self::Password,
                _ => return None,
            })
        })
    }

    fn of_words(control: &Control) -> Option<Self> {
        static ROWS: LazyLock<RegexSet> = LazyLock::new(|| {
            let rows =
                WORDS.iter().map(|(_, english, chinese)| format!(r"(?-u:\b)(?:{english})(?-u:\b)|{chinese}"));
            RegexSet::new(rows).expect("the built-in words are valid")
        });
        let field = field_of(control);
        let of_text = |text: &str| ROWS.matches(&spaced(text)).iter().next().map(|row| WORDS[row].0);
        let of_example = |text: &str| match text {
            _ if text.starts_with("http://") || text.starts_with("https://") => Some(Self::Url),
            _ => regex!(r"[a-z0-9]@[a-z0-9-]+\.[a-z]").is_match(text).then_some(Self::Email),
        };
        // Nearly every generated `id` would read as an identifier.
        let of_key = |key| of_text(key).filter(|meaning| *meaning != Self::Identifier);
        of_example(&field.placeholder)
            .or_else(|| of_text(&control.name))
            .or_else(|| field.key.split_whitespace().find_map(of_key))
            .or_else(|| of_text(&field.placeholder))
            .or_else(|| of_text(if control.name.is_empty() { &control.context } else { "" }))
    }
}

/// Whether a text area takes mail addresses, as for invitations, and not the text of a mail.
fn lists_emails(control: &Control, hinted: Option<Meaning>) -> bool {
    let list = regex!(r"\b(e ?mails|e?mail address(es)?|recipients?)\b|邮箱|收件人");
    match hinted {
        Some(Meaning::Email) => {
            let placeholder = &field_of(control).placeholder;
            placeholder.contains('@') || list.is_match(&spaced(&format!("{} {placeholder}", control.name)))
        }
        // A label may end with a line such as "One address per line". The singular may be another field's.
        Some(Meaning::Street) => spaced(&control.context).contains("mail addresses"),
        _ => false,
    }
}

/// `text` in lower case, with one space between words: `billingZip_2` becomes `billing zip 2`.
pub(super) fn spaced(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len());
    let mut previous = ' ';
    for c in text.chars() {
        let begins_word = !previous.is_alphanumeric()
            || (previous.is_lowercase() && c.is_uppercase())
            || (previous.is_ascii_digit() != c.is_ascii_digit());
        if c.is_alphanumeric() {
            if begins_word && !spaced.is_empty() {
                spaced.push(' ');
            }
            spaced.extend(c.to_lowercase());
        }
        previous = c;
    }
    spaced
}
