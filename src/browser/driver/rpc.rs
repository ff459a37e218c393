//! Commands, replies and events, in the shape that CDP and WebDriver BiDi share.
//!
//! There is no background task: events are handled while a reply is awaited.

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpStream, UnixStream};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;

use super::{Observed, Reply, Trouble};

pub enum Wire {
    /// Messages that end in NUL, and the part of one that has been read so far.
    Pipe(BufReader<UnixStream>, Vec<u8>),
    Socket(Box<WebSocketStream<TcpStream>>),
}

/// Takes note of an event. It may return a command to send, as for a dialog.
pub type Handler = fn(&mut Observed, &Value) -> Option<Value>;

pub struct Rpc {
    wire: Wire,
    last_id: u64,
    handler: Handler,
    pub observed: Observed,
}

pub fn command(method: &str, params: Value) -> Value {
    json!({"method": method, "params": params})
}

impl Rpc {
    pub fn new(wire: Wire, handler: Handler) -> Self {
        Self { wire, last_id: 0, handler, observed: Observed::default() }
    }

    /// Sends a command without waiting for its reply.
    pub async fn post(&mut self, mut command: Value) -> Reply<()> {
        self.last_id += 1;
        command["id"] = self.last_id.into();
        let sent = match &mut self.wire {
            Wire::Pipe(pipe, _) => pipe.write_all(format!("{command}\0").as_bytes()).await.is_ok(),
            Wire::Socket(socket) => socket.send(Message::text(command.to_string())).await.is_ok(),
        };
        if sent { Ok(()) } else { Err(gone()) }
    }

    pub async fn call(&mut self, command: Value) -> Reply<Value> {
        let needs_document = crate::text::pattern!(r"^(script\.|Runtime\.|Input\.|Page\.create)")
            .is_match(text(&command["method"]));
        self.post(command).await?;
        let id = self.last_id;
        while !self.observed.crashed {
            let mut message = self.receive().await?;
            if message["id"] == id {
                if message["error"].is_null() {
                    return Ok(message["result"].take());
                }
                let texts = [&message["error"]["message"], &message["message"], &message["error"]];
                let why = texts.into_iter().find_map(Value::as_str).unwrap_or_default();
                return Err(Trouble::Refused(why.to_owned()));
            }
            if let Some(response) = (self.handler)(&mut self.observed, &message) {
                self.post(response).await?;
            }
            if std::mem::take(&mut self.observed.replaced) && needs_document {
                return Err(Trouble::Refused("the page is navigating".into()));
            }
        }
        Err(Trouble::Lost("the page crashed".into()))
    }

    async fn receive(&mut self) -> Reply<Value> {
        let message = match &mut self.wire {
            Wire::Pipe(pipe, partial) => {
                pipe.read_until(0, partial).await.map_err(|_| gone())?;
                partial.pop_if(|last| *last == 0).ok_or_else(gone)?;
                crate::text::lenient_json(&std::mem::take(partial))
            }
            Wire::Socket(socket) => {
                let message = socket.next().await.and_then(Result::ok).ok_or_else(gone)?;
                crate::text::lenient_json(&message.into_data())
            }
        };
        Ok(message.unwrap_or_default())
    }
}

fn gone() -> Trouble {
    Trouble::Lost("the browser is gone".into())
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
