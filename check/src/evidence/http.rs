//! Calls an API directly, past the page and whatever it may have cached.

use std::time::Duration;

use domgym_env::Session;
use domgym_env::network::{Call, client};
use url::Url;

use super::in_full;

const LIMIT: Duration = Duration::from_secs(10);
const LONGEST_BODY: usize = 4 << 20;
const MOST_REDIRECTS: usize = 5;

#[derive(Debug, Clone)]
pub struct Request {
    pub url: Url,
    pub headers: Vec<(String, String)>,
    /// With one it is a POST, and without a GET.
    pub body: Option<String>,
}

impl Request {
    /// On the app's own origins it has the browser's login. Only a GET follows redirects, and only there.
    pub async fn send(mut self, session: &mut Session) -> Result<Call, String> {
        let is_lenient = session.config().ignore_certificate_errors;
        let client = client(&self.url, is_lenient).map_err(|error| in_full(&error))?;
        for _ in 0..MOST_REDIRECTS {
            let login = session.network().headers_for(&self.url).await.map_err(|error| error.to_string())?;
            let call = self.send_once(&client, login.unwrap_or_default()).await?;
            let is_redirect = self.body.is_none() && (300..400).contains(&call.status);
            let next = call.location.as_ref().filter(|_| is_redirect).and_then(|to| self.url.join(to).ok());
            match next.filter(|next| next.origin() == self.url.origin() && session.scope().may_request(next))
            {
                Some(next) => self.url = next,
                None => return Ok(call),
            }
        }
        Err(format!("it redirects more than {MOST_REDIRECTS} times"))
    }

    async fn send_once(
        &self,
        client: &reqwest::Client,
        login: Vec<(String, String)>,
    ) -> Result<Call, String> {
        let method = if self.body.is_some() { reqwest::Method::POST } else { reqwest::Method::GET };
        let mut request = client.request(method.clone(), self.url.clone()).timeout(LIMIT);
        let usual = [("Accept".to_owned(), "application/json, */*;q=0.8".to_owned())];
        let is_free = |(name, _): &&(String, String)| {
            self.headers.iter().all(|(own, _)| !own.eq_ignore_ascii_case(name))
        };
        for (name, value) in login.iter().chain(&usual).filter(is_free).chain(&self.headers) {
            request = request.header(name, value);
        }
        let failed = |error: reqwest::Error| in_full(&error.without_url());
        let request = if let Some(body) = &self.body { request.body(body.clone()) } else { request };
        let mut response = request.send().await.map_err(failed)?;
        let body = body_of(&mut response).await?;
        let location = response.headers().get("location").and_then(|value| value.to_str().ok());
        let (request, status) = (self.body.clone().unwrap_or_default(), response.status().as_u16());
        Ok(Call {
            location: location.map(str::to_owned),
            response: Some(body),
            ..Call::new(method.to_string(), self.url.to_string(), request, status)
        })
    }
}

pub async fn body_of(response: &mut reqwest::Response) -> Result<String, String> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| in_full(&error.without_url()))? {
        body.extend(chunk);
        if body.len() > LONGEST_BODY {
            return Err(format!("its answer is longer than {} MB", LONGEST_BODY >> 20));
        }
    }
    Ok(String::from_utf8_lossy(&body).into_owned())
}
