//! Where the app's mail arrives: in a sink of our own, or in the user's Mailpit.

mod mailpit;
mod sink;
mod smtp;

use std::collections::BTreeSet;
use std::path::PathBuf;

use self::mailpit::Mailpit;
use self::sink::Sink;
use super::sharing::stem;
use crate::address::parse_url;
use crate::config::{Config, MAIL_PORT, MailServer};
use crate::error::{Error, Result};
use crate::mail::Mail;
use crate::secrets::Secrets;

pub(crate) enum Mailbox {
    Sink(Sink),
    Mailpit(Mailpit),
}

impl Mailbox {
    /// `claim` is the same for all environments that use this copy of the app.
    pub(super) fn new(config: &Config, claim: PathBuf, secrets: &Secrets) -> Result<Option<Self>> {
        let sink = |stem: PathBuf, port| Self::Sink(Sink::new(stem.with_extension("mail"), port));
        Ok(match config.app.as_ref().map_or(&MailServer::None, |app| &app.mail) {
            MailServer::None => None,
            MailServer::Sink(0) => Some(sink(claim, 0)),
            MailServer::Sink(port) => Some(sink(stem(&format!("mail port {port}")), *port)),
            MailServer::Mailpit(address) => {
                let address = parse_url(&secrets.lock().expand(address)?)?;
                Some(Self::Mailpit(
                    Mailpit::new(address, config.ignore_certificate_errors).map_err(Error::Mail)?,
                ))
            }
        })
    }

    pub(super) fn open(&self) -> Result<()> {
        let Self::Sink(sink) = self else { return Ok(()) };
        sink.open().map_err(|error| Error::Mail(format!("the sink cannot listen on its port: {error}")))
    }

    pub(super) fn close(&self) {
        if let Self::Sink(sink) = self {
            sink.close();
        }
    }

    /// One of the app's commands, with the sink's port in it.
    pub(super) fn fill(&self, command: &str) -> String {
        let port = if let Self::Sink(sink) = self { sink.port() } else { None };
        command.replace(MAIL_PORT, &port.unwrap_or_default().to_string())
    }

    /// The ids of the latest mails, the latest first.
    pub async fn list(&self) -> Result<Vec<String>> {
        match self {
            Self::Sink(sink) => Ok(sink.list()),
            Self::Mailpit(mailpit) => mailpit.list().await.map_err(Error::Mail),
        }
    }

    /// The mails that have come after those that were `seen`, in order.
    pub async fn fetch(&self, seen: &mut BTreeSet<String>) -> Result<Vec<Mail>> {
        let new: Vec<_> = self.list().await?.into_iter().take_while(|id| !seen.contains(id)).collect();
        let mut mails = Vec::new();
        for id in new.iter().rev() {
            let raw = match self {
                // Its sink may have been closed just now.
                Self::Sink(_) => std::fs::read(id).ok(),
                Self::Mailpit(mailpit) => Some(mailpit.read(id).await.map_err(Error::Mail)?),
            };
            mails.extend(raw.as_deref().map(Mail::parse));
        }
        seen.extend(new);
        Ok(mails)
    }
}
