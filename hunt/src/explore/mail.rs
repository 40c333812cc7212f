//! Reads the mail that a worker's steps have caused, and chooses which of its links to open.

use std::collections::{HashMap, HashSet};

use domgym_check::error::Result;
use domgym_env::text::printable;
use domgym_env::{Record, Session, Step, UnreadMail, address_shape};
use domgym_policy::{Decision, Move, Source};
use itertools::Itertools;

use super::Exploration;
use crate::store::trajectory::accepted_writes;

const MOST_PLAIN_LINKS: usize = 5;
/// Later visits are left to the search, which by then knows the way.
const MOST_TRIES: u32 = 3;

/// What the workers know of the app's mail.
#[derive(Default)]
pub struct Reader {
    /// How often each shape of link has been opened.
    tries: HashMap<String, u32>,
    /// The writes after which mail was awaited in vain.
    silent_writes: HashSet<String>,
}

impl Exploration<'_> {
    /// Waits for mail, if `step` wrote and its page speaks of some.
    pub(super) async fn await_mail(&self, session: &mut Session, step: &Step) -> domgym_env::Result<()> {
        let writes = accepted_writes(step);
        let is_silent = writes.iter().all(|write| self.mail.borrow().silent_writes.contains(write));
        if !is_silent && announces_mail(&step.observation.view.page.text) && !session.await_mail().await? {
            self.mail.borrow_mut().silent_writes.extend(writes);
        }
        Ok(())
    }

    /// The steps that open links of the unread mail, if there is some.
    pub(super) fn read_mail(&self, session: &mut Session) -> Result<Vec<Decision<Move>>> {
        let Some(mail) = session.take_unread_mail() else { return Ok(Vec::new()) };
        if let Some(origin) = &mail.foreign_origin {
            self.warn(&format!(
                "a link in a mail leads to {}, and was not opened; set the app's own address in its settings",
                printable(origin)
            ))?;
        }
        let decision = |link: &str| Decision {
            action: Move::Replay(Record::open_mail(link).into()),
            source: Source::Mail,
            confidence: 1.0,
            reason: "a mail has come with this link".into(),
        };
        Ok(self.mail.borrow_mut().choose(&mail).into_iter().map(decision).collect())
    }
}

impl Reader {
    /// A link with a token comes last, since the episode goes on where it leads.
    fn choose<'m>(&mut self, mail: &'m UnreadMail) -> Vec<&'m str> {
        // The policy types the code, and needs the page to stay.
        if mail.is_code_wanted {
            return Vec::new();
        }
        let tries = |link: &str| self.tries.get(&address_shape(link)).copied().unwrap_or_default();
        let links = |has_token| mail.links.iter().filter(move |it| it.1 == has_token).map(|it| it.0.as_str());
        let plain = links(false).filter(|link| tries(link) == 0).unique_by(|link| address_shape(link));
        let with_token = links(true).filter(|link| tries(link) < MOST_TRIES).min_by_key(|link| tries(link));
        let chosen = plain.take(MOST_PLAIN_LINKS).chain(with_token).collect_vec();
        chosen.iter().for_each(|link| *self.tries.entry(address_shape(link)).or_default() += 1);
        chosen
    }
}

fn announces_mail(text: &str) -> bool {
    let is_about_mail = regex::regex!(r"(?i)mail|inbox|\blink\b|courriel|correo|邮件");
    let is_about_sending = regex::regex!(r"(?i)\bsent\b|\bcheck\b|receive|gesendet|envoyé|enviado|发送");
    text.split(['.', '\n', '。'])
        .any(|sentence| is_about_mail.is_match(sentence) && is_about_sending.is_match(sentence))
}
