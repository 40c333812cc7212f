//! Circumstances that an experiment sets up for the steps that follow.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::printable;

pub(crate) const DELAY: std::time::Duration = std::time::Duration::from_secs(5);

/// Something that can happen to any user, and that an app must cope with.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Condition {
    /// The writes that scripts send in the next step never leave the browser, and are answered with status 500.
    FailingWrites,
    /// The reads that scripts send in the next step are held back until the next `wait`.
    LateAnswers,
    /// The answers to the next step's writes come only once all of its input has been given.
    SlowConnection,
    /// The browser is in this time zone for the rest of the episode.
    TimeZone(String),
    /// The steps that follow are taken by this one of the [roles](crate::Config::roles), or else by the main user.
    Role(Option<String>),
    /// Until the user changes, the writes that some role is denied never leave the browser, and are kept.
    WithheldWrites,
    /// The present role sends the last of the main user's withheld writes that it is denied, as its own.
    RepeatedWrite,
    /// The present user sends, as its own, the GET for this address that the main user's page has sent.
    RepeatedRead(String),
    /// Five real seconds pass, as some forms demand of whoever fills them.
    Delay,
}

impl Condition {
    /// As a record stores it, such as `time-zone Asia/Tokyo`.
    pub fn name(&self) -> String {
        match self {
            Self::FailingWrites => "failing-writes".into(),
            Self::LateAnswers => "late-answers".into(),
            Self::SlowConnection => "slow-connection".into(),
            Self::TimeZone(zone) => format!("time-zone {zone}"),
            Self::Role(Some(role)) => format!("role {role}"),
            Self::Role(None) => "main-user".into(),
            Self::Delay => "delay".into(),
            Self::WithheldWrites => "withheld-writes".into(),
            Self::RepeatedWrite => "repeated-write".into(),
            Self::RepeatedRead(address) => format!("repeated-read {address}"),
        }
    }

    /// Whether it is a step of an experiment on what a role may do.
    pub fn involves_roles(&self) -> bool {
        matches!(self, Self::Role(_) | Self::WithheldWrites | Self::RepeatedWrite | Self::RepeatedRead(_))
    }

    /// The inverse of [`name`](Self::name).
    pub fn parse(name: &str) -> Option<Self> {
        match name.split_once(' ') {
            Some(("time-zone", zone)) => Some(Self::TimeZone(zone.to_owned())),
            Some(("role", role)) => Some(Self::Role(Some(role.to_owned()))),
            Some(("repeated-read", address)) => Some(Self::RepeatedRead(address.to_owned())),
            _ => [Self::FailingWrites, Self::LateAnswers, Self::SlowConnection, Self::Delay]
                .into_iter()
                .chain([Self::Role(None), Self::WithheldWrites, Self::RepeatedWrite])
                .find(|condition| condition.name() == name),
        }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::FailingWrites => f.write_str("make the next step's writes fail with status 500"),
            Self::LateAnswers => f.write_str("hold back the next step's answers until the next wait"),
            Self::SlowConnection => f.write_str("slow down the connection for the next step"),
            Self::TimeZone(zone) => write!(f, "set the time zone to {}", printable(zone)),
            Self::Role(Some(role)) => write!(f, "go on as {}", printable(role)),
            Self::Role(None) => f.write_str("go on as the main user"),
            Self::Delay => write!(f, "wait {} s", DELAY.as_secs()),
            Self::WithheldWrites => f.write_str("keep the writes that follow from reaching the server"),
            Self::RepeatedWrite => f.write_str("send the withheld write with this user's own credentials"),
            Self::RepeatedRead(address) => write!(f, "request {}", printable(address)),
        }
    }
}
