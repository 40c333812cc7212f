//! Sends a request of the main user's page again, as the present user.

use std::time::Duration;

use jiff::Timestamp;
use url::Url;

use super::Session;
use crate::action::{Condition, Interaction};
use crate::address::{address_shape, origin_of};
use crate::driver::{Driver, Reaction, Repeated};
use crate::error::Result;
use crate::network::{Answer, Exchange, Place, Purpose, Repeat, Tokens, client};
use crate::secrets::tokens_in;
use crate::text::percent_decoded;

const ANSWER_LIMIT: Duration = Duration::from_secs(10);
/// The rest of a body is not read.
const LONGEST_ANSWER: usize = 1 << 20;

impl Session {
    /// The request that `condition` repeats, or why it cannot be sent.
    pub(super) fn request_to_repeat(&self, condition: &Condition) -> Result<Exchange, String> {
        let main = self.roles.waiting.get(&None).map_or(&*self.driver, |user| &*user.driver);
        let request = match condition {
            Condition::RepeatedRead(address) => {
                let shown = |read: &Exchange| self.secrets.masked(self.scope.relative(&read.url));
                let reads = main.calls().iter().rev().filter(|call| call.method == "GET");
                // An address may hold the time, to get past caches.
                let alike =
                    || reads.clone().find(|read| address_shape(&shown(read)) == address_shape(address));
                let same = reads.clone().find(|read| shown(read) == *address);
                same.or_else(alike).ok_or("the main user's page has not sent that request")?
            }
            _ if self.config.read_only => return Err("read-only mode blocks it".into()),
            _ => {
                let role = self.role().and_then(|name| self.config.roles.get(name));
                let is_denied = |write: &&Exchange| {
                    role.is_some_and(|it| {
                        it.may_not_change.iter().any(|it| it.matches(&write.method, &write.url))
                    })
                };
                let write = main.withheld().iter().rfind(is_denied);
                write.ok_or("no write has been withheld that this user is denied")?
            }
        };
        match Url::parse(&request.url) {
            _ if request.body.is_none() => Err("the browser has not kept its body".into()),
            Ok(url) if self.scope.may_request(&url) => Ok(request.clone()),
            url => {
                let origin = url.as_ref().map(origin_of).unwrap_or_default();
                Err(format!("it is out of scope: {origin} is not allowed, or `avoid` has its address"))
            }
        }
    }

    /// No redirect is followed, and the page stays as it is.
    pub(super) async fn repeat(&mut self, condition: &Condition) -> Result<Reaction> {
        let mut reaction = self.driver.perform(&Interaction::SetUp(condition.clone())).await?;
        let request = match self.request_to_repeat(condition) {
            Ok(request) => request,
            Err(obstacle) => return Ok(Reaction { obstacle: Some(obstacle), ..reaction }),
        };
        let repeat = match self.roles.waiting.get_mut(&None) {
            Some(main) => {
                let own = tokens_of(&mut *self.driver, &request.url).await?;
                tokens_of(&mut *main.driver, &request.url).await?.exchange(&request, &own)
            }
            None => Repeat::unchanged(&request),
        };
        let (method, lacks_token) = (&request.method, repeat.lacks_token);
        let (status, body) = match self.send(method, repeat).await? {
            Ok(answer) => answer,
            Err(obstacle) => return Ok(Reaction { obstacle: Some(obstacle), ..reaction }),
        };
        let answer = Answer::Response { status, headers: Vec::new(), body: None, time: Timestamp::now() };
        let sent = Exchange::new(Purpose::Call, method, &request.url, &reaction.page.url);
        reaction.exchanges.push(Exchange { answer: Some(answer), ..sent });
        reaction.activity.repeated = Some(Repeated { status, body: self.secrets.masked(&body), lacks_token });
        let address = self.scope.relative(&request.url);
        reaction.activity.write_addresses.extend((method != "GET").then(|| format!("{method} {address}")));
        reaction.had_effect = true;
        Ok(reaction)
    }

    /// Gives the answer's status and body, or why there is none.
    async fn send(&mut self, method: &str, repeat: Repeat) -> Result<Result<(u16, String), String>> {
        let url = Url::parse(&repeat.url).ok().filter(|url| self.scope.may_request(url));
        let Some((url, method)) = url.zip(method.parse::<reqwest::Method>().ok()) else {
            return Ok(Err("it is out of scope".into()));
        };
        let Some(own) = self.driver.headers_for(&url).await? else {
            return Ok(Err("the browser did not give its cookies".into()));
        };
        let Repeat { mut headers, body, .. } = repeat;
        headers.retain(|(name, _)| own.iter().all(|(other, _)| !other.eq_ignore_ascii_case(name)));
        headers.extend(own);
        let trusts_all = self.config.ignore_certificate_errors;
        let answer = async move {
            let mut request = client(&url, trusts_all)?.request(method, url).timeout(ANSWER_LIMIT);
            for (name, value) in headers {
                request = request.header(name, value);
            }
            let (mut response, mut read) = (request.body(body).send().await?, Vec::new());
            while read.len() < LONGEST_ANSWER
                && let Some(chunk) = response.chunk().await?
            {
                read.extend_from_slice(&chunk);
            }
            Ok::<_, reqwest::Error>((response.status().as_u16(), String::from_utf8_lossy(&read).into_owned()))
        };
        Ok(answer.await.map_err(|error| format!("the app did not answer: {}", error.without_url())))
    }
}

/// Those that a user's browser has for the origin of `url`.
async fn tokens_of(driver: &mut dyn Driver, url: &str) -> Result<Tokens> {
    let origin = |url: &str| Url::parse(url).ok().map(|url| url.origin());
    let mut tokens = Tokens::default();
    for call in driver.calls().iter().rev().filter(|call| origin(&call.url) == origin(url)) {
        tokens.add_headers(call);
    }
    for field in driver.hidden_fields().await? {
        tokens.add(Place::Field(field.name), &field.value);
    }
    for cookie in driver.cookies().await? {
        tokens.add(Place::Cookie(cookie.name), &percent_decoded(&cookie.value));
    }
    for item in driver.stored_items().await? {
        for (number, token) in tokens_in(&item.name, &item.value, false).iter().enumerate() {
            tokens.add(Place::Storage(format!("{} {number}", item.name)), token);
        }
    }
    Ok(tokens)
}
