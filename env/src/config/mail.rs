//! Where the app's mail goes.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::files::Short;

/// What stands for the sink's port in the app's commands.
pub(crate) const MAIL_PORT: &str = "{mail_port}";

/// The value of `app.mail`.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(try_from = "Short<IgnoredAny>")]
pub enum MailServer {
    /// Mail is not read.
    #[default]
    None,
    /// A sink of our own on this port of loopback. 0, which is written as `true`, is any free one.
    Sink(u16),
    /// The address of a Mailpit's web interface. It may hold `${VARIABLE}`.
    Mailpit(String),
}

impl MailServer {
    pub(crate) fn is_none(&self) -> bool {
        *self == Self::None
    }

    /// Checks that an app with these `commands` can know where to send its mail.
    pub(super) fn validate<'a>(&self, mut commands: impl Iterator<Item = &'a String>) -> Result<(), String> {
        match (self, commands.any(|command| command.contains(MAIL_PORT))) {
            (Self::Sink(0), false) => Err(format!(
                "app.mail is true, but no command gives the app the port; put {MAIL_PORT} in app.start, or set \
                 app.mail to the port that the app sends to"
            )),
            (Self::None | Self::Mailpit(_), true) => Err(format!("{MAIL_PORT} needs `app.mail: true`")),
            _ => Ok(()),
        }
    }
}

impl TryFrom<Short<IgnoredAny>> for MailServer {
    type Error = &'static str;

    fn try_from(written: Short<IgnoredAny>) -> Result<Self, Self::Error> {
        const WRONG: &str =
            "it must be true, a port, or the address of a Mailpit such as http://localhost:8025";
        let Short::Scalar(value) = written else { return Err(WRONG) };
        match value.text.trim().to_lowercase().as_str() {
            "true" | "yes" | "on" => Ok(Self::Sink(0)),
            "false" | "no" | "off" => Ok(Self::None),
            text if text.contains([':', '$']) => Ok(Self::Mailpit(value.text)),
            port => port.parse().map(Self::Sink).map_err(|_| WRONG),
        }
    }
}

impl Serialize for MailServer {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::None | Self::Sink(0) => serializer.serialize_bool(!self.is_none()),
            Self::Sink(port) => serializer.serialize_u16(*port),
            Self::Mailpit(address) => serializer.serialize_str(address),
        }
    }
}
