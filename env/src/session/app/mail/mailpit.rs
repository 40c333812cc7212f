//! Reads a Mailpit through its API. Nothing in it is changed or deleted.

use std::time::Duration;

use serde::Deserialize;
use url::Url;

use crate::address::hide_password;
use crate::database::in_full;

const LIMIT: Duration = Duration::from_secs(10);

pub(crate) struct Mailpit {
    address: Url,
    client: reqwest::Client,
}

#[derive(Deserialize)]
struct Listing {
    messages: Vec<Summary>,
}

#[derive(Deserialize)]
struct Summary {
    #[serde(rename = "ID")]
    id: String,
}

impl Mailpit {
    pub fn new(mut address: Url, trusts_all: bool) -> Result<Self, String> {
        address.set_path(&format!("{}/", address.path().trim_end_matches('/')));
        Ok(Self { client: crate::network::client(&address, trusts_all).map_err(|it| in_full(&it))?, address })
    }

    /// The ids of its latest mails, the latest first.
    pub async fn list(&self) -> Result<Vec<String>, String> {
        let listing: Listing = serde_json::from_slice(&self.get("api/v1/messages?limit=100").await?)
            .map_err(|_| self.failure("its answer is not a Mailpit's"))?;
        Ok(listing.messages.into_iter().map(|summary| summary.id).collect())
    }

    pub async fn read(&self, id: &str) -> Result<Vec<u8>, String> {
        self.get(&format!("api/v1/message/{id}/raw")).await
    }

    async fn get(&self, path: &str) -> Result<Vec<u8>, String> {
        let url = self.address.join(path).map_err(|error| self.failure(&error.to_string()))?;
        let body =
            async { self.client.get(url).timeout(LIMIT).send().await?.error_for_status()?.bytes().await };
        body.await.map(Vec::from).map_err(|error| self.failure(&in_full(&error.without_url())))
    }

    fn failure(&self, cause: &str) -> String {
        format!("the Mailpit at {} cannot be read: {cause}", hide_password(self.address.as_str()))
    }
}
