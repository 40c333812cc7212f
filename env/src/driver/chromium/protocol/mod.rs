//! The DevTools protocol: the connection, and how its replies and events are read.
//!
//! Events are read loosely, field by field: the generated types reject a whole event for one value
//! that a newer browser has added.

mod connection;
mod frames;
mod message;
mod pipe;
mod routes;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

pub(crate) use self::connection::Connection;
pub(crate) use self::message::{AnyCommand, Command, Message, replace_lone_surrogates};
pub(crate) use self::pipe::Pipe;
use crate::error::Error;

pub(crate) type Result<T, E = Interrupt> = std::result::Result<T, E>;

/// What cut a wait short.
#[derive(Debug)]
pub(crate) enum Interrupt {
    /// The command was refused, or what it was meant for has gone: a normal part of navigating.
    Stale(String),
    Hung(String),
    Crashed,
    Failed(Error),
}

impl Interrupt {
    pub fn stale(cause: &str) -> Self {
        Self::Stale(cause.to_owned())
    }

    pub fn into_error(self, method: &str) -> Error {
        let message = match self {
            Self::Failed(error) => return error,
            Self::Stale(message) | Self::Hung(message) => message,
            Self::Crashed => "the tab crashed".to_owned(),
        };
        Error::Protocol { method: method.to_owned(), message }
    }
}

impl From<Error> for Interrupt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// `None` if what the command was meant for has gone.
pub(crate) fn unless_stale<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Interrupt::Stale(_)) => Ok(None),
        result => result.map(Some),
    }
}

/// A page that has moved on, frozen or crashed since the step is the next step's to report.
pub(crate) fn unless_gone<T>(answer: Result<T>, otherwise: T) -> Result<T, Error> {
    match answer {
        Err(Interrupt::Failed(error)) => Err(error),
        answer => Ok(answer.unwrap_or(otherwise)),
    }
}

/// A field of an event as text, or "" if it is missing.
pub(crate) fn text<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

/// The elements of an array, or none if it is missing.
pub(crate) fn items(array: &Value) -> std::slice::Iter<'_, Value> {
    array.as_array().map_or(&[][..], Vec::as_slice).iter()
}

/// The bytes in a reply's `field`. The browser gives as text only the types that it knows, and all others,
/// GraphQL's own among them, in base 64.
pub(crate) fn bytes(reply: &Value, field: &str) -> Option<Vec<u8>> {
    let data = reply[field].as_str()?;
    if reply["base64Encoded"] == true { BASE64_STANDARD.decode(data).ok() } else { Some(data.into()) }
}
