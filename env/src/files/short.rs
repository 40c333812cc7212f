//! A value that users may write in short.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// Asked for a newtype of this name, our reader gives the spelling of a number as bytes.
pub(super) const AS_WRITTEN: &str = "$domgym::AsWritten";

/// One value, or a map that says more.
#[derive(Debug, Clone, PartialEq)]
pub enum Short<T> {
    /// The one value.
    Scalar(Scalar),
    /// The map.
    Full(T),
}

/// A text, a number or a truth value.
#[derive(Debug, Clone, PartialEq)]
pub struct Scalar {
    /// Exactly as it was written, such as `1.10`.
    pub text: String,
    /// Whether it is a number without quotes.
    pub is_number: bool,
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Short<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(AS_WRITTEN, ShortVisitor(PhantomData))
    }
}

struct ShortVisitor<T>(PhantomData<T>);

impl<T> ShortVisitor<T> {
    fn scalar<E>(value: impl ToString, is_number: bool) -> Result<Short<T>, E> {
        Ok(Short::Scalar(Scalar { text: value.to_string(), is_number }))
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for ShortVisitor<T> {
    type Value = Short<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a text (in quotes if it begins with #), or `key: value` pairs")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, deserializer: D) -> Result<Short<T>, D::Error> {
        deserializer.deserialize_any(self)
    }

    fn visit_bytes<E>(self, number: &[u8]) -> Result<Short<T>, E> {
        Self::scalar(String::from_utf8_lossy(number), true)
    }

    fn visit_str<E>(self, text: &str) -> Result<Short<T>, E> {
        Self::scalar(text, false)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Short<T>, E> {
        Self::scalar(value, false)
    }

    fn visit_i64<E>(self, number: i64) -> Result<Short<T>, E> {
        Self::scalar(number, true)
    }

    fn visit_u64<E>(self, number: u64) -> Result<Short<T>, E> {
        Self::scalar(number, true)
    }

    fn visit_f64<E>(self, number: f64) -> Result<Short<T>, E> {
        Self::scalar(number, true)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Short<T>, A::Error> {
        T::deserialize(MapAccessDeserializer::new(map)).map(Short::Full)
    }
}
