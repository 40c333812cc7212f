//! Connects to a browser that somebody else runs, by its debugging port.

use std::collections::VecDeque;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use async_tungstenite::tungstenite::Message;
use async_tungstenite::tungstenite::protocol::WebSocketConfig;
use futures_util::StreamExt;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::net::unix::pipe;
use tokio::sync::oneshot;
use url::Url;

use crate::driver::chromium::protocol::{Connection, Pipe};
use crate::error::{Error, Result};

const LIMIT: Duration = Duration::from_secs(10);
const LONGEST_VERSION_PAGE: u64 = 1 << 16;

type Socket = async_tungstenite::WebSocketStream<async_tungstenite::tokio::TokioAdapter<TcpStream>>;
type Failure = Box<dyn std::error::Error + Send + Sync>;

/// `address` is a port, `host:port`, or the browser's own `ws://` address.
pub(crate) async fn connect(address: &str) -> Result<Connection> {
    let full = match address.trim() {
        port if port.parse::<u16>().is_ok() => format!("http://127.0.0.1:{port}"),
        other if other.contains("://") => other.to_owned(),
        other => format!("http://{other}"),
    };
    let url = Url::parse(&full).ok().filter(|url| matches!(url.scheme(), "http" | "ws"));
    let url = url.ok_or(Error::InvalidSetting("attach must be an address such as 127.0.0.1:9222".into()))?;
    let place = url[url::Position::BeforeHost..url::Position::AfterPort].to_owned();
    let failed = |cause: String| Error::Attach { place: place.clone(), cause };
    let (report, outcome) = oneshot::channel();
    let run = async |commands, events| {
        let opened = tokio::time::timeout(LIMIT, open_socket(url)).await;
        match opened.unwrap_or(Err("it does not answer".into())) {
            Ok(socket) => {
                let _ = report.send(Ok(()));
                let _ = relay(socket, commands, events).await;
            }
            Err(error) => drop(report.send(Err(error))),
        }
    };
    let start = || {
        let ((commands, we_write), (we_read, events)) = (std::io::pipe()?, std::io::pipe()?);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        // The browser's other tabs wait for the relay, so it must run while the driver does not.
        std::thread::Builder::new().spawn(move || runtime.block_on(run(commands.into(), events.into())))?;
        Connection::new(Arc::new(Pipe::new(we_read.into(), we_write.into()).into()))
    };
    let connection = start().map_err(|error| failed(error.to_string()))?;
    outcome.await.map_err(|error| failed(error.to_string()))?.map_err(|error| failed(error.to_string()))?;
    Ok(connection)
}

async fn open_socket(mut url: Url) -> Result<Socket, Failure> {
    let addresses = url.socket_addrs(|| None)?;
    if url.scheme() == "http" {
        url = socket_address(TcpStream::connect(&*addresses).await?, &url).await?;
    }
    let stream = TcpStream::connect(&*addresses).await?;
    stream.set_nodelay(true)?;
    let unlimited = WebSocketConfig::default().max_message_size(None).max_frame_size(None);
    Ok(async_tungstenite::tokio::client_async_with_config(url.as_str(), stream, Some(unlimited)).await?.0)
}

/// Joins the browser's WebSocket to a pair of pipes, so that the driver has one kind of connection.
///
/// When either side closes so does the other, and the browser then undoes what this client set up.
async fn relay(socket: Socket, commands: OwnedFd, events: OwnedFd) -> Result<(), Failure> {
    let mut commands = BufReader::new(pipe::Receiver::from_owned_fd(commands)?).split(0);
    let (mut events, (mut sender, mut receiver)) = (pipe::Sender::from_owned_fd(events)?, socket.split());
    let (mut unread, mut contexts) = (VecDeque::<u8>::new(), Vec::new());
    loop {
        tokio::select! {
            command = commands.next_segment() => {
                let Some(command) = command? else { return Ok(()) };
                sender.send(Message::text(String::from_utf8(command)?)).await?;
            }
            written = events.write(unread.as_slices().0), if !unread.is_empty() => drop(unread.drain(..written?)),
            message = receiver.next() => {
                let Message::Text(message) = message.ok_or("it closed")?? else { continue };
                match release(&message, &mut contexts) {
                    Some(commands) => {
                        for command in commands {
                            sender.send(Message::text(command.to_string())).await?;
                        }
                    }
                    None => unread.extend([message.as_bytes(), &[0]].concat()),
                }
            }
        }
    }
}

/// The commands that let go of a tab, if `message` says that one of somebody else's waits for us. It notes
/// our own `contexts` as they are made.
fn release(message: &str, contexts: &mut Vec<String>) -> Option<[Value; 2]> {
    let message: Value =
        serde_json::from_str(Some(message).filter(|it| it.contains("\"browserContextId\""))?).ok()?;
    contexts.extend(message["result"]["browserContextId"].as_str().map(str::to_owned));
    let is_ours =
        contexts.iter().any(|context| message["params"]["targetInfo"]["browserContextId"] == *context);
    let session = &message["params"]["sessionId"];
    // No command of the driver's has the id 0.
    (message["params"]["waitingForDebugger"] == true && !is_ours).then(|| {
        [
            json!({"id": 0, "method": "Runtime.runIfWaitingForDebugger", "sessionId": session}),
            json!({"id": 0, "method": "Target.detachFromTarget", "params": {"sessionId": session}}),
        ]
    })
}

async fn socket_address(mut stream: TcpStream, url: &Url) -> Result<Url, Failure> {
    let host = &url[url::Position::BeforeHost..url::Position::AfterPort];
    let request = format!("GET /json/version HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n");
    stream.write_all(request.as_bytes()).await?;
    let mut lines = BufReader::new(stream.take(LONGEST_VERSION_PAGE)).lines();
    while let Some(line) = lines.next_line().await? {
        if let Some(address) = line.split('"').find(|part| part.starts_with("ws://")) {
            return Ok(address.parse()?);
        }
    }
    Err("what answers there is no browser's debugging port".into())
}
