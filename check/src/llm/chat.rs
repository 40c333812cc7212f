//! Asks an OpenAI-compatible chat endpoint for one tool call.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use domgym_env::network::client;
use domgym_env::text::{printable, quote, shorten};
use serde_json::{Value, json};
use url::Url;

use crate::error::{Error, Result};
use crate::evidence::{body_of, in_full};

const ATTEMPTS: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// A server that asks for a longer pause is not waited for.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub struct Endpoint {
    url: Url,
    key: Option<String>,
    pub model: String,
    limit: Duration,
    /// Whether the server takes `tool_choice: required`, as far as is known.
    can_require: AtomicBool,
}

/// A function that the model may call. All its parameters are required.
pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    /// Each with its JSON type.
    pub parameters: &'static [(&'static str, &'static str)],
}

pub struct Question<'a> {
    /// Ours alone: nothing from a page ever goes here.
    pub instructions: &'static str,
    pub text: String,
    pub picture: Option<&'a [u8]>,
    pub tools: &'a [Tool],
}

/// The tool's name, and arguments that have its parameters with the right types.
pub type ToolCall = (&'static str, Value);

enum Trouble {
    /// With the pause that the server asks for.
    Passing(String, Option<Duration>),
    Final(String),
    /// The server does not take `tool_choice: required`.
    ToolChoice,
}

impl Endpoint {
    pub fn new(base: &str, key: Option<String>, model: String, limit: Duration) -> Result<Self, String> {
        let mut url = Url::parse(base).ok().filter(|url| url.scheme().starts_with("http"));
        let url = url.as_mut().ok_or("`endpoint` must be an address such as http://127.0.0.1:8080/v1")?;
        let path = url.path().trim_end_matches('/').trim_end_matches("/chat/completions").to_owned();
        url.set_path(&format!("{path}/chat/completions"));
        Ok(Self {
            url: url.clone(),
            key: key.map(|key| key.trim().to_owned()),
            model,
            limit,
            can_require: true.into(),
        })
    }

    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    /// The inner error says what is wrong with the model's reply, in words that it can be told.
    pub async fn ask(&self, question: &Question<'_>) -> Result<Result<ToolCall, String>> {
        let mut attempt = 1;
        let cause = loop {
            match self.post(question).await {
                Err(Trouble::ToolChoice) => self.can_require.store(false, Ordering::Relaxed),
                Ok(reply) => return Ok(call_in(&reply, question.tools)),
                Err(Trouble::Passing(_, asked)) if attempt < ATTEMPTS && asked <= Some(LONGEST_PAUSE) => {
                    let jittered =
                        (FIRST_PAUSE * (1 << (attempt - 1))).mul_f32(rand::random_range(0.75..1.0));
                    tokio::time::sleep(asked.unwrap_or(jittered)).await;
                    attempt += 1;
                }
                Err(Trouble::Passing(cause, _) | Trouble::Final(cause)) => break cause,
            }
        };
        // Some servers quote the key that they refuse.
        let cause = self.key.iter().fold(cause, |cause, key| cause.replace(key, domgym_env::MASK));
        let (model, origin) = (quote(&self.model), self.url.origin().ascii_serialization());
        Err(Error::could_not_run(format!(
            "the model {model} at {origin} failed: {}",
            printable(&shorten(&cause, 400))
        )))
    }

    async fn post(&self, question: &Question<'_>) -> Result<Value, Trouble> {
        let requires = self.can_require.load(Ordering::Relaxed);
        let body = question.body(&self.model, requires).to_string();
        let request =
            client(&self.url, false).map_err(|error| Trouble::Final(in_full(&error)))?.post(self.url.clone());
        let request = self.key.iter().fold(request, |request, key| request.bearer_auth(key));
        let sent =
            request.header("Content-Type", "application/json").timeout(self.limit).body(body).send().await;
        let mut response = sent.map_err(|error| match error.is_timeout() {
            true => Trouble::Final(format!("no answer in {}", humantime::format_duration(self.limit))),
            false => Trouble::Passing(in_full(&error.without_url()), None),
        })?;
        let header = |name: &str, unit: f64| {
            let number: f64 = response.headers().get(name)?.to_str().ok()?.trim().parse().ok()?;
            Duration::try_from_secs_f64(number * unit).ok()
        };
        let (status, pause) =
            (response.status().as_u16(), header("retry-after-ms", 0.001).or(header("retry-after", 1.0)));
        let text = body_of(&mut response).await.map_err(|cause| Trouble::Passing(cause, None))?;
        let reply: Value = serde_json::from_str(&text).unwrap_or_default();
        let said = [&reply["error"]["message"], &reply["error"], &reply["detail"]]
            .into_iter()
            .find_map(Value::as_str);
        let cause = format!("it answered {status}: {}", said.unwrap_or(text.trim()));
        let is_out_of_credit =
            [&reply["error"]["code"], &reply["error"]["type"]].contains(&&json!("insufficient_quota"));
        match status {
            200 if reply["choices"][0]["message"].is_object() => Ok(reply),
            200 => Err(Trouble::Passing(format!("its answer is no chat completion: {}", text.trim()), None)),
            // Servers refuse it with 400, 404, 422 and even 501, but all name it.
            400.. if requires && text.to_lowercase().replace(['_', ' '], "").contains("toolchoice") => {
                Err(Trouble::ToolChoice)
            }
            408 | 409 | 429 | 500.. if !is_out_of_credit => Err(Trouble::Passing(cause, pause)),
            _ => Err(Trouble::Final(cause)),
        }
    }
}

impl Question<'_> {
    fn body(&self, model: &str, requires_call: bool) -> Value {
        let content = self.picture.map_or(json!(self.text), |png| {
            let url = format!("data:image/png;base64,{}", BASE64_STANDARD.encode(png));
            json!([{"type": "text", "text": self.text}, {"type": "image_url", "image_url": {"url": url}}])
        });
        let tool = |Tool { name, description, parameters }: &Tool| {
            let properties: Value =
                parameters.iter().map(|(name, kind)| (*name, json!({"type": kind}))).collect();
            let required: Vec<_> = parameters.iter().map(|(name, _)| name).collect();
            let schema = json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
            json!({"type": "function", "function": {"name": name, "description": description, "parameters": schema}})
        };
        // Neither a temperature nor a limit of tokens, since models differ in which of them they refuse.
        let mut body = json!({
            "model": model,
            "messages": [{"role": "system", "content": self.instructions}, {"role": "user", "content": content}],
            "tools": self.tools.iter().map(tool).collect::<Vec<_>>(),
        });
        if requires_call {
            body["tool_choice"] = "required".into();
        }
        body
    }
}

/// Only the first call counts: any other was planned for a page that the first will change.
fn call_in(reply: &Value, tools: &[Tool]) -> Result<ToolCall, String> {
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
    let tool = tools
        .iter()
        .find(|tool| tool.name == name)
        .ok_or_else(|| format!("there is no tool {}", quote(name)))?;
    let mut arguments = match &function["arguments"] {
        Value::String(text) if text.trim().is_empty() => json!({}),
        Value::String(text) => {
            serde_json::from_str(text).map_err(|_| format!("the arguments of {name} are not JSON"))?
        }
        other => other.clone(),
    };
    for (parameter, kind) in tool.parameters {
        let given = arguments.get(parameter).cloned().unwrap_or_default();
        let unquoted =
            given.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(given.clone());
        arguments[parameter] = match (*kind, given, unquoted) {
            ("string", text @ Value::String(_), _) => text,
            ("string", Value::Number(number), _) => number.to_string().into(),
            ("integer", _, number) if number.is_u64() => number,
            ("number", _, number @ Value::Number(_)) | ("boolean", _, number @ Value::Bool(_)) => number,
            _ => return Err(format!("{name} needs `{parameter}`, of type {kind}")),
        };
    }
    Ok((tool.name, arguments))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const TOOLS: [Tool; 1] =
        [Tool { name: "type", description: "", parameters: &[("control", "integer"), ("text", "string")] }];

    fn read(message: Value) -> Result<Value, String> {
        call_in(&json!({"choices": [{"message": message}]}), &TOOLS).map(|(_, arguments)| arguments)
    }

    fn called(name: &str, arguments: Value) -> Value {
        json!({"tool_calls": [{"function": {"name": name, "arguments": arguments}}]})
    }

    #[test]
    fn a_call_is_read_however_the_server_passes_it_on() {
        for message in [
            called("type", json!(r#"{"control": 2, "text": "7"}"#)),
            called("type", json!({"control": "2", "text": 7})),
            json!({"content": r#"<tool_call>[{"name": "type", "arguments": {"control": 2, "text": "7"}}]</tool_call>"#}),
        ] {
            assert_eq!(read(message), Ok(json!({"control": 2, "text": "7"})));
        }
    }

    #[test]
    fn a_wrong_reply_says_what_is_wrong() {
        for (message, cause) in [
            (json!({"content": "Sure!"}), "the reply called no tool"),
            (json!({"refusal": "No."}), "the model refused: \"No.\""),
            (called("fly", json!("{}")), "there is no tool \"fly\""),
            (called("type", json!("{\"control\": ")), "the arguments of type are not JSON"),
            (called("type", json!({"control": -1, "text": ""})), "type needs `control`, of type integer"),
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
