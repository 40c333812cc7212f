//! Asks an OpenAI-compatible chat endpoint for one tool call.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use domgym_env::files::from_json;
use domgym_env::network::client;
use domgym_env::text::{printable, quote, shorten};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::Url;

use crate::error::{Error, Result};
use crate::evidence::{body_of, in_full};
use crate::schema::schema_of;

const ATTEMPTS: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// A server that asks for a longer pause is not waited for.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub struct Endpoint {
    url: Url,
    pub key: Option<String>,
    pub model: String,
    limit: Duration,
    /// Whether the server takes `tool_choice: required`, as far as is known.
    can_require: AtomicBool,
}

/// An enum with a variant for each function that the model may call. The model reads their doc comments.
pub trait Tools: DeserializeOwned + JsonSchema {}
impl<T: DeserializeOwned + JsonSchema> Tools for T {}

pub struct Question<'a> {
    /// Ours alone: nothing from a page ever goes here.
    pub instructions: &'static str,
    pub data: Value,
    pub picture: Option<&'a [u8]>,
    /// The name of a tool that is not offered this time.
    pub without: Option<&'static str>,
}

enum Failure {
    /// With the pause that the server asks for.
    Transient(String, Option<Duration>),
    Final(String),
    /// The server does not take `tool_choice: required`.
    ToolChoice,
}

impl Endpoint {
    pub fn new(base: &str, key: Option<String>, model: String, limit: Duration) -> Result<Self, String> {
        let url = Url::parse(base).ok().filter(|url| url.scheme().starts_with("http"));
        let mut url = url.ok_or("`endpoint` must be an address such as http://127.0.0.1:8080/v1")?;
        let path = url.path().trim_end_matches('/').trim_end_matches("/chat/completions").to_owned();
        url.set_path(&format!("{path}/chat/completions"));
        Ok(Self { url, key: key.map(|key| key.trim().to_owned()), model, limit, can_require: true.into() })
    }

    /// The inner error says what is wrong with the model's reply, in words that can be sent back to it.
    pub async fn ask<T: Tools>(&self, question: &Question<'_>) -> Result<Result<T, String>> {
        let (tools, mut attempt) = (definitions::<T>(question.without), 1);
        let cause = loop {
            match self.post(question, &tools).await {
                Err(Failure::ToolChoice) => self.can_require.store(false, Ordering::Relaxed),
                Ok(reply) => return Ok(call_in(&reply, &tools)),
                Err(Failure::Transient(_, asked)) if attempt < ATTEMPTS && asked <= Some(LONGEST_PAUSE) => {
                    let jittered =
                        (FIRST_PAUSE * (1 << (attempt - 1))).mul_f32(rand::random_range(0.75..1.0));
                    tokio::time::sleep(asked.unwrap_or(jittered)).await;
                    attempt += 1;
                }
                Err(Failure::Transient(cause, _) | Failure::Final(cause)) => break cause,
            }
        };
        // Some servers quote the key that they refuse.
        let cause = self.key.iter().fold(cause, |cause, key| cause.replace(key, domgym_env::MASK));
        let (model, origin) = (quote(&self.model), self.url.origin().ascii_serialization());
        let cause = printable(&shorten(&cause, 400));
        Err(Error::could_not_run(format!("the model {model} at {origin} failed: {cause}")))
    }

    async fn post(&self, question: &Question<'_>, tools: &[Value]) -> Result<Value, Failure> {
        let requires = self.can_require.load(Ordering::Relaxed);
        let body = question.body(&self.model, tools, requires).to_string();
        let request =
            client(&self.url, false).map_err(|error| Failure::Final(in_full(&error)))?.post(self.url.clone());
        let request = self.key.iter().fold(request, |request, key| request.bearer_auth(key));
        let sent =
            request.header("Content-Type", "application/json").timeout(self.limit).body(body).send().await;
        let mut response = sent.map_err(|error| match error.is_timeout() {
            true => Failure::Final(format!("no answer in {}", humantime::format_duration(self.limit))),
            false => Failure::Transient(in_full(&error.without_url()), None),
        })?;
        let header = |name: &str, unit: f64| {
            let number: f64 = response.headers().get(name)?.to_str().ok()?.trim().parse().ok()?;
            Duration::try_from_secs_f64(number * unit).ok()
        };
        let (status, pause) =
            (response.status().as_u16(), header("retry-after-ms", 0.001).or(header("retry-after", 1.0)));
        let text = body_of(&mut response).await.map_err(|cause| Failure::Transient(cause, None))?;
        let reply: Value = serde_json::from_str(&text).unwrap_or_default();
        let said =
            reply["error"]["message"].as_str().or(reply["error"].as_str()).or(reply["detail"].as_str());
        let cause = format!("it answered {status}: {}", said.unwrap_or(text.trim()));
        let is_out_of_credit =
            [&reply["error"]["code"], &reply["error"]["type"]].contains(&&json!("insufficient_quota"));
        match status {
            200 if reply["choices"][0]["message"].is_object() => Ok(reply),
            200 => {
                Err(Failure::Transient(format!("its answer is no chat completion: {}", text.trim()), None))
            }
            // Servers refuse it with 400, 404, 422 and even 501, but all name it.
            400.. if requires && text.to_lowercase().replace(['_', ' '], "").contains("toolchoice") => {
                Err(Failure::ToolChoice)
            }
            408 | 409 | 429 | 500.. if !is_out_of_credit => Err(Failure::Transient(cause, pause)),
            _ => Err(Failure::Final(cause)),
        }
    }
}

impl Question<'_> {
    fn body(&self, model: &str, tools: &[Value], requires_call: bool) -> Value {
        let text = self.data.to_string();
        let content = self.picture.map_or(json!(text), |png| {
            let url = format!("data:image/png;base64,{}", BASE64_STANDARD.encode(png));
            json!([{"type": "text", "text": text}, {"type": "image_url", "image_url": {"url": url}}])
        });
        // Neither a temperature nor a limit of tokens, since models differ in which of them they refuse.
        let mut body = json!({
            "model": model,
            "messages": [{"role": "system", "content": self.instructions}, {"role": "user", "content": content}],
            "tools": tools,
        });
        if requires_call {
            body["tool_choice"] = "required".into();
        }
        body
    }
}

/// A function for each variant of `T`.
fn definitions<T: JsonSchema>(without: Option<&str>) -> Vec<Value> {
    let define = |variant: &Value| {
        let name = variant["required"][0].as_str().filter(|name| Some(*name) != without)?;
        let mut parameters = json!({"properties": {}, "required": []});
        parameters.as_object_mut()?.extend(variant["properties"][name].as_object()?.clone());
        let function = json!({"name": name, "description": variant["description"], "parameters": parameters});
        Some(json!({"type": "function", "function": function}))
    };
    schema_of::<T>()["oneOf"].as_array().into_iter().flatten().filter_map(define).collect()
}

/// Only the first call counts: any other was planned for a page that the first will change.
fn call_in<T: DeserializeOwned>(reply: &Value, tools: &[Value]) -> Result<T, String> {
    let (choice, message) = (&reply["choices"][0], &reply["choices"][0]["message"]);
    // A server that does not parse its model's calls passes them on as text.
    let in_text = message["content"].as_str().and_then(|text| {
        serde_json::Deserializer::from_str(&text[text.find('{')?..]).into_iter::<Value>().next()?.ok()
    });
    let function =
        Some(&message["tool_calls"][0]["function"]).filter(|it| it.is_object()).or(in_text.as_ref());
    let Some((name, function)) = function.and_then(|function| Some((function["name"].as_str()?, function)))
    else {
        return Err(match (message["refusal"].as_str(), choice["finish_reason"].as_str()) {
            (Some(refusal), _) => format!("the model refused: {}", quote(refusal)),
            (_, Some("length")) => "the reply was cut off before it called a tool".into(),
            (_, Some("content_filter")) => "the reply was withheld by a content filter".into(),
            _ => "the reply called no tool".into(),
        });
    };
    if tools.iter().all(|tool| tool["function"]["name"] != name) {
        return Err(format!("there is no tool {}", quote(name)));
    }
    let arguments = match &function["arguments"] {
        Value::String(text) if text.trim().is_empty() => json!({}),
        Value::String(text) => {
            serde_json::from_str(text).map_err(|_| format!("the arguments of {name} are not JSON"))?
        }
        other => other.clone(),
    };
    from_json(&json!({name: arguments}))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[derive(Debug, PartialEq, serde::Deserialize, JsonSchema)]
    #[serde(rename_all = "snake_case")]
    #[schemars(deny_unknown_fields)]
    enum Tool {
        /// Types.
        Type { control: u64, text: String },
        /// Ends.
        Done {},
    }

    fn read(message: Value) -> Result<Tool, String> {
        call_in(&json!({"choices": [{"message": message}]}), &definitions::<Tool>(Some("done")))
    }

    #[test]
    fn each_variant_is_a_function() {
        let parameters =
            json!({"type": "object", "properties": {}, "required": [], "additionalProperties": false});
        let done = json!({"name": "done", "description": "Ends.", "parameters": parameters});
        let tools = definitions::<Tool>(None);
        assert_eq!(tools[1], json!({"type": "function", "function": done}));
        assert_eq!(tools[0]["function"]["parameters"]["required"], json!(["control", "text"]));
    }

    fn called(name: &str, arguments: Value) -> Value {
        json!({"tool_calls": [{"function": {"name": name, "arguments": arguments}}]})
    }

    #[test]
    fn a_call_is_read_however_the_server_passes_it_on() {
        for message in [
            called("type", json!(r#"{"control": 2, "text": "7"}"#)),
            called("type", json!({"control": "2", "text": 7, "why": "extra"})),
            json!({"content": r#"<tool_call>[{"name": "type", "arguments": {"control": 2, "text": "7"}}]</tool_call>"#}),
        ] {
            assert_eq!(read(message), Ok(Tool::Type { control: 2, text: "7".into() }));
        }
    }

    #[test]
    fn a_wrong_reply_says_what_is_wrong() {
        for (message, cause) in [
            (json!({"content": "Sure!"}), "the reply called no tool"),
            (json!({"refusal": "No."}), "the model refused: \"No.\""),
            (called("fly", json!("{}")), "there is no tool \"fly\""),
            (called("type", json!("{\"control\": ")), "the arguments of type are not JSON"),
            (
                called("type", json!({"control": -1, "text": ""})),
                "type.control: expected a whole number of 0 or more, but found -1",
            ),
            (called("type", json!({"control": 1})), "type: `text` is missing"),
            (called("done", json!({})), "there is no tool \"done\""),
        ] {
            assert_eq!(read(message), Err(cause.into()));
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn any_arguments_give_a_whole_call_or_a_message(text in r#"("control"|"text"|null|[-{}\[\]:,1"]){0,12}"#) {
            prop_assert!(read(called("type", json!(text))).is_err() || text.contains("control"));
        }
    }
}
