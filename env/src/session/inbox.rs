//! The mail of one episode, and the steps that use it.
//!
//! A link or a code is of use only once, and must reach no output. So a record holds the link with its tokens
//! masked, or only that a code was typed, and whoever takes the step finds the real one in a fresh mail.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};
use url::Url;

use super::Session;
use super::app::Mailbox;
use crate::action::{Interaction, Value};
use crate::address::{address_shape, origin_of};
use crate::error::Result;
use crate::mail::{Mail, MailLink};
use crate::secrets::totp;

const MOST_MAILS: usize = 1000;
const LATE_LIMIT: Duration = Duration::from_secs(5);
/// For an app whose mail has always come before the answer to the write.
const PROMPT_LIMIT: Duration = Duration::from_millis(300);
const POLL: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(super) struct Inbox {
    pub mailbox: Option<Arc<Mailbox>>,
    seen: BTreeSet<String>,
    pub mails: Vec<Arc<Mail>>,
    /// How many of them the oracles have had, and how many have been [taken](Session::take_unread_mail).
    examined: usize,
    read: usize,
    /// Whether all mail so far has come during the step that wrote.
    is_prompt: Option<bool>,
}

/// What an explorer may do about a new mail.
#[derive(Debug, Default)]
pub struct UnreadMail {
    /// Each link in scope as an [`Interaction::OpenMail`] names it, and whether it has a token.
    pub links: Vec<(String, bool)>,
    /// The origin of a link with a token, if all such links are out of scope.
    pub foreign_origin: Option<String>,
    /// Whether the present page has a field for its code.
    pub is_code_wanted: bool,
}

impl Inbox {
    pub fn of(mailbox: Option<Arc<Mailbox>>) -> Self {
        Self { mailbox, ..Self::default() }
    }

    pub fn code(&self) -> Option<&String> {
        self.mails.iter().rev().find_map(|mail| mail.code.as_ref())
    }
}

impl Session {
    /// The mail that has come since the app was reset for this episode, or `None` without `app.mail`.
    pub async fn mails(&mut self) -> Result<Option<&[Arc<Mail>]>> {
        self.collect_mail(false).await?;
        Ok(self.inbox.mailbox.is_some().then_some(&self.inbox.mails))
    }

    /// Gives mail that the last step may have sent some time to come. False if there is still none unread.
    pub async fn await_mail(&mut self) -> Result<bool> {
        let unread = |session: &Self| (session.inbox.read < session.inbox.mails.len()).then_some(());
        Ok(self.await_in_mail(unread).await?.is_some())
    }

    /// The latest mail that has come since the last call, unless a step has used it.
    pub fn take_unread_mail(&mut self) -> Option<UnreadMail> {
        let read = std::mem::replace(&mut self.inbox.read, self.inbox.mails.len());
        let mail = self.inbox.mails[read..].iter().rfind(|mail| !self.may_end_login(mail))?;
        let (own, others): (Vec<_>, Vec<_>) = mail.links.iter().partition(|link| self.may_follow(link));
        let foreign = others.iter().filter(|link| link.has_token() && !own.iter().any(|it| it.has_token()));
        let mut foreign = foreign.filter_map(|link| Url::parse(&link.address).ok());
        let takes_code = |control| crate::values::takes_mailed_code(control);
        Some(UnreadMail {
            links: own.iter().map(|link| (self.masked_link(link), link.has_token())).collect(),
            foreign_origin: foreign
                .find(|url| url.has_host() && !self.scope.owns(url))
                .as_ref()
                .map(origin_of),
            is_code_wanted: mail.code.is_some() && self.page.controls.iter().any(takes_code),
        })
    }

    /// Makes `mails` the episode's, and forgets whatever else the mailbox holds.
    pub(super) async fn reset_inbox(&mut self, mails: &[Arc<Mail>]) -> Result<()> {
        let Some(mailbox) = &self.inbox.mailbox else { return Ok(()) };
        self.inbox.seen = mailbox.list().await?.into_iter().collect();
        mails.iter().for_each(|mail| self.learn_secrets(mail));
        (self.inbox.mails, self.inbox.examined, self.inbox.read) = (mails.to_vec(), mails.len(), mails.len());
        Ok(())
    }

    /// The mail that the oracles have yet to see, at the end of a step.
    pub(super) async fn take_unexamined_mail(&mut self, has_written: bool) -> Result<Option<Vec<Arc<Mail>>>> {
        if self.inbox.mailbox.is_none() {
            return Ok(None);
        }
        Box::pin(self.collect_mail(has_written)).await?;
        let examined = std::mem::replace(&mut self.inbox.examined, self.inbox.mails.len());
        Ok(Some(self.inbox.mails[examined..].to_vec()))
    }

    /// `interaction` as a replay needs it, if it uses a link or a code from the episode's mail.
    pub(super) fn by_mail<C: Clone>(&self, interaction: &Interaction<C>) -> Interaction<C> {
        let mut mails = self.inbox.mails.iter();
        let found = match interaction {
            Interaction::Open(address) => {
                let is_it =
                    |link: &&MailLink| Url::parse(&link.address).is_ok_and(|url| url.as_str() == address);
                let link = mails.flat_map(|mail| &mail.links).filter(|link| link.has_token()).find(is_it);
                link.map(|link| Interaction::OpenMail(self.masked_link(link)))
            }
            Interaction::Type(field, value) if mails.any(|mail| mail.code.as_ref() == Some(&value.text)) => {
                Some(Interaction::Type(field.clone(), Value::mailed_code()))
            }
            _ => None,
        };
        found.unwrap_or_else(|| interaction.clone())
    }

    /// Puts in the link or the one-time code that `interaction` stands for. Gives the obstacle, if there is none.
    pub(super) async fn fill_in_secret<C>(
        &mut self,
        interaction: &mut Interaction<C>,
    ) -> Result<Option<String>> {
        let found = match interaction {
            Interaction::OpenMail(link) => {
                let found = Box::pin(self.await_in_mail(|it| it.link_like(link))).await?;
                found.map(|address| *link = address).ok_or("no mail with such a link has come".to_owned())
            }
            Interaction::Type(_, value) if value.is_mailed_code() => {
                let found = Box::pin(self.await_in_mail(|it| it.inbox.code().cloned())).await?;
                found.map(|code| value.text = code).ok_or("no mail with a code has come".to_owned())
            }
            Interaction::Type(_, value) if value.is_totp() => totp::code_of(&value.text).map(|(code, _)| {
                self.secrets.lock().add_one_time(&code);
                value.text = code;
            }),
            _ => return Ok(None),
        };
        self.inbox.read = self.inbox.mails.len();
        Ok(found.err())
    }

    async fn collect_mail(&mut self, ends_write: bool) -> Result<()> {
        let Some(mailbox) = &self.inbox.mailbox else { return Ok(()) };
        for mail in mailbox.fetch(&mut self.inbox.seen).await? {
            self.learn_secrets(&mail);
            tracing::info!(
                "a mail has come: {}",
                crate::text::printable(&self.secrets.masked(&mail.subject))
            );
            *self.inbox.is_prompt.get_or_insert(true) &= ends_write;
            self.inbox.mails.extend((self.inbox.mails.len() < MOST_MAILS).then(|| mail.into()));
        }
        Ok(())
    }

    async fn await_in_mail<T>(&mut self, find: impl Fn(&Self) -> Option<T>) -> Result<Option<T>> {
        let limit = match self.inbox.is_prompt {
            _ if self.inbox.mailbox.is_none() || !self.journal.has_written() => Duration::ZERO,
            Some(true) => PROMPT_LIMIT,
            _ => LATE_LIMIT,
        };
        let deadline = Instant::now() + limit;
        loop {
            self.collect_mail(false).await?;
            match find(self) {
                None if Instant::now() < deadline => sleep(POLL).await,
                found => return Ok(found),
            }
        }
    }

    fn learn_secrets(&self, mail: &Mail) {
        let mut masker = self.secrets.lock();
        mail.secrets().for_each(|secret| masker.add_one_time(secret));
    }

    /// The address of the latest link that is `wanted` but for its tokens and ids.
    fn link_like(&self, wanted: &str) -> Option<String> {
        let links = self.inbox.mails.iter().flat_map(|mail| mail.links.iter().rev());
        let rated = links.filter(|link| self.may_follow(link)).filter_map(|link| {
            let own = self.masked_link(link);
            let is_alike = are_alike(&address_shape(&own), &address_shape(wanted));
            is_alike.then(|| (std::cmp::Reverse(strsim::levenshtein(&own, wanted)), link))
        });
        rated.max_by_key(|(likeness, _)| *likeness).map(|(_, link)| link.address.clone())
    }

    fn may_follow(&self, link: &MailLink) -> bool {
        Url::parse(&link.address).is_ok_and(|url| self.scope.may_visit(&url))
    }

    fn masked_link(&self, link: &MailLink) -> String {
        self.secrets.masked(self.scope.relative(&link.address))
    }

    /// Whether it may reset the password of the account that the settings log in with, or close that.
    fn may_end_login(&self, mail: &Mail) -> bool {
        let words = regex::regex!(
            r"(?i)passwor[dt]|mot de passe|contraseña|密码|(delet|clos|deactivat)\w+ (\w+ )?account"
        );
        let is_guarded = self.config.avoid_defaults && (self.login.is_some() || self.may_be_logged_in);
        let is_ours = |address: &String| self.values.as_ref().is_some_and(|it| it.has_signed_up(address));
        is_guarded
            && (words.is_match(&mail.subject) || words.is_match(&mail.text))
            && !mail.to.iter().any(is_ours)
    }
}

/// One segment after the first may differ, since it may encode the user's id or name.
fn are_alike(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|shape| shape.split(['/', '?']).collect::<Vec<_>>());
    let is_masked = |parts: &[&str]| parts.contains(&crate::secrets::MASK);
    let differing = one.iter().zip(&other).filter(|(a, b)| a != b).count();
    one.len() == other.len()
        && one.get(1) == other.get(1)
        && differing <= usize::from(is_masked(&one) && is_masked(&other))
}
