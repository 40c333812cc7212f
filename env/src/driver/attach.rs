//! Reaches a browser that somebody else runs, by its debugging port, and joins one of its tabs.

use std::time::Duration;

use async_tungstenite::tungstenite::Message;
use async_tungstenite::tungstenite::protocol::WebSocketConfig;
use chromiumoxide::cdp::browser_protocol::{page, target};
use futures_util::StreamExt;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::net::unix::pipe;
use url::Url;

use super::browser::{Browser, Halt};
use super::connection::Connection;
use super::events::text;
use super::tabs::{Frame, Tab};
use crate::error::{Error, Result};

const LIMIT: Duration = Duration::from_secs(10);
const LONGEST_GREETING: u64 = 1 << 16;

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// `address` is a port, `host:port`, or the browser's own `ws://` address.
pub(super) async fn connect(address: &str) -> Result<Connection> {
    let full = match address.trim() {
        port if port.parse::<u16>().is_ok() => format!("http://127.0.0.1:{port}"),
        other if other.contains("://") => other.to_owned(),
        other => format!("http://{other}"),
    };
    let url = Url::parse(&full).ok().filter(|url| matches!(url.scheme(), "http" | "ws"));
    let url = url.ok_or(Error::InvalidSetting("attach must be an address such as 127.0.0.1:9222".into()))?;
    let place = url[url::Position::BeforeHost..url::Position::AfterPort].to_owned();
    match tokio::time::timeout(LIMIT, relay(url, &place)).await {
        Ok(Ok(connection)) => Ok(connection),
        Ok(Err(error)) => Err(Error::Attach { place, cause: error.to_string() }),
        Err(_) => Err(Error::Attach { place, cause: format!("no answer in {} s", LIMIT.as_secs()) }),
    }
}

/// Joins the browser's WebSocket to a pair of pipes, so that the driver has one kind of connection.
async fn relay(mut url: Url, place: &str) -> Result<Connection, Failure> {
    let addresses = url.socket_addrs(|| None)?;
    if url.scheme() == "http" {
        url = socket_address(TcpStream::connect(&*addresses).await?, place).await?;
    }
    let stream = TcpStream::connect(&*addresses).await?;
    stream.set_nodelay(true)?;
    let unlimited = WebSocketConfig::default().max_message_size(None).max_frame_size(None);
    let (socket, _) =
        async_tungstenite::tokio::client_async_with_config(url.as_str(), stream, Some(unlimited)).await?;
    let ((commands, we_write), (we_read, events)) = (std::io::pipe()?, std::io::pipe()?);
    let mut commands = BufReader::new(pipe::Receiver::from_owned_fd(commands.into())?).split(0);
    let (mut events, (mut sender, mut receiver)) =
        (pipe::Sender::from_owned_fd(events.into())?, socket.split());
    let outward = async move {
        while let Some(command) = commands.next_segment().await? {
            sender.send(Message::text(String::from_utf8(command)?)).await?;
        }
        Ok::<_, Failure>(())
    };
    let inward = async move {
        while let Some(message) = receiver.next().await {
            if let Message::Text(text) = message? {
                events.write_all(&[text.as_bytes(), &[0]].concat()).await?;
            }
        }
        Ok::<_, Failure>(())
    };
    // When either side closes so does the other, and the browser then undoes what this client set up.
    tokio::spawn(async move {
        tokio::select! {
            _ = outward => {}
            _ = inward => {}
        }
    });
    Ok(Connection::new(we_read.into(), we_write.into())?)
}

async fn socket_address(mut stream: TcpStream, place: &str) -> Result<Url, Failure> {
    stream
        .write_all(
            format!("GET /json/version HTTP/1.1\r\nHost: {place}\r\nConnection: close\r\n\r\n").as_bytes(),
        )
        .await?;
    let mut lines = BufReader::new(stream.take(LONGEST_GREETING)).lines();
    while let Some(line) = lines.next_line().await? {
        if let Some(address) = line.split('"').find(|part| part.starts_with("ws://")) {
            return Ok(address.parse()?);
        }
    }
    Err("what answers there is no browser's debugging port".into())
}

impl Browser {
    /// Makes a tab that is already showing a page the active one.
    pub(super) async fn join_tab(&mut self, id: &str) -> Result<(), Halt> {
        let command = target::AttachToTargetParams { target_id: id.to_owned().into(), flatten: Some(true) };
        let session = match self.command_browser::<_, Value>(&command).await {
            Err(Halt::Stale(cause)) => {
                return Err(Error::BrowserLost(format!("its tab has gone: {cause}")).into());
            }
            attached => text(&attached?, "/sessionId").to_owned(),
        };
        self.tabs.push(Tab::new(session.clone(), id.to_owned()));
        // The frames must be known before their worlds are announced.
        let tree: Value = self.command(&page::GetFrameTreeParams::default()).await?;
        let mut waiting = vec![&tree["frameTree"]];
        while let Some(node) = waiting.pop() {
            if let Some(parent) = node["frame"]["parentId"].as_str() {
                let (id, parent) = (text(node, "/frame/id").to_owned(), Some(parent.to_owned()));
                self.tabs[0].frames.push(Frame { id, parent, ..Frame::default() });
            }
            self.on_commit(0, &node["frame"]);
            waiting.extend(node["childFrames"].as_array().into_iter().flatten());
        }
        self.tabs[0].loading = false;
        self.set_up_tab(&session);
        Ok(())
    }
}
