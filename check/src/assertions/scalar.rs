//! One value, with the type that its source gives it.

use domgym_env::text::quote;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Scalar {
    pub text: String,
    pub kind: Kind,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Kind {
    /// Or a value whose source has no types, such as a page or a log.
    Text,
    /// An exact number. Its point is a decimal point, as that of the next two is.
    Number,
    /// A binary floating-point number of 64 bits, whose last digits may be rounding errors.
    Double,
    /// One of 32 bits.
    Single,
    Boolean,
    Null,
    Bytes(Vec<u8>),
}

impl Scalar {
    pub fn new(kind: Kind, value: impl ToString) -> Self {
        Self { text: value.to_string(), kind }
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), kind: Kind::Text }
    }

    pub fn number(number: impl ToString) -> Self {
        Self::new(Kind::Number, number)
    }

    pub fn null() -> Self {
        Self::new(Kind::Null, "null")
    }

    /// Its text is what the bytes read, without the zeros that pad a column, or else their hex digits.
    pub fn bytes(bytes: &[u8]) -> Self {
        let text = str::from_utf8(bytes).ok().map(|text| text.trim_end_matches('\0'));
        let is_readable =
            |text: &&str| !text.is_empty() && text.chars().all(|c| c.is_whitespace() || !c.is_control());
        let text = text.filter(is_readable).map_or_else(|| hex(bytes), str::to_owned);
        Self { text, kind: Kind::Bytes(bytes.to_vec()) }
    }

    /// From one JSON value. A number keeps its digits as they were written.
    pub fn of_json(json: &str) -> Self {
        if let Ok(string) = serde_json::from_str::<String>(json) {
            return Self::text(string);
        }
        let kind = match (json, json.parse::<f64>()) {
            ("null", _) => Kind::Null,
            ("true" | "false", _) => Kind::Boolean,
            (_, Ok(_)) if !json.contains(['.', 'e', 'E']) => Kind::Number,
            // More digits than a double prints are those of an exact number.
            (_, Ok(number)) if json.contains(['e', 'E']) || number.to_string() == json => Kind::Double,
            (_, Ok(_)) => Kind::Number,
            _ => Kind::Text,
        };
        Self::new(kind, json)
    }

    pub fn is_number(&self) -> bool {
        matches!(self.kind, Kind::Number | Kind::Double | Kind::Single)
    }

    /// As a message shows it.
    pub fn shown(&self) -> String {
        if matches!(self.kind, Kind::Text | Kind::Bytes(_)) { quote(&self.text) } else { self.text.clone() }
    }
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
