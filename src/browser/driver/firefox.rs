//! Firefox, over WebDriver BiDi, which needs no driver program.

use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;

use super::input::Gesture;
use super::rpc::{Rpc, Wire, command, text};
use super::{Observed, Reply, Trouble, announcement, decode_png, failed_start};
use crate::browser::Settings;
use crate::config::Device;
use crate::error::Result;
use crate::files::write;
use crate::process::{Service, Spec, Stream, Worker};
use crate::text::pattern;

const PREFERENCES: &str = include_str!("firefox.prefs");
const EVENTS: [&str; 7] = [
    "browsingContext.navigationCommitted",
    "log.entryAdded",
    "network.beforeRequestSent",
    "network.responseStarted",
    "network.responseCompleted",
    "network.fetchError",
    "browsingContext.userPromptOpened",
];

pub struct Firefox {
    rpc: Rpc,
    context: Value,
    subscription: Value,
    _process: Service,
}

impl Firefox {
    pub async fn launch(settings: &Settings) -> Result<Self> {
        let mut worker = Worker::default();
        let scratch = worker.scratch()?.to_owned();
        let agent = settings
            .device
            .mobile
            .map(|agent| format!("user_pref(\"general.useragent.override\", \"{agent}\");\n"));
        write::text(
            &scratch.join("profile/user.js"),
            &(PREFERENCES.to_owned() + &agent.unwrap_or_default()),
        )?;
        let mut spec = Spec::new(&settings.program, &scratch)
            .args(["--no-remote", "--remote-debugging-port", "0", "--profile"])
            .args([scratch.join("profile")])
            .env("TMPDIR", scratch.join("tmp"))
            .env("MOZ_CRASHREPORTER_DISABLE", "1")
            .env("MOZ_REMOTE_SETTINGS_DEVTOOLS", "1");
        if !settings.headed {
            // It makes folders in the home whatever profile it is given.
            spec = spec.args(["--headless"]).env("HOME", &scratch);
        }
        let process = Service::start(worker, spec)?;
        let address = announcement(
            "Firefox",
            &process,
            Stream::Stderr,
            pattern!(r"BiDi listening on ws://(\S+)\s"),
        )
        .await?;
        match connect(&address).await {
            Some(rpc) => {
                Ok(Self { rpc, context: Value::Null, subscription: Value::Null, _process: process })
            }
            None => Err(failed_start("Firefox", &process).await),
        }
    }

    async fn call(&mut self, method: &str, mut params: Value) -> Reply<Value> {
        params["context"] = self.rpc.observed.page.as_str().into();
        self.rpc.call(command(method, params)).await
    }

    pub async fn open(&mut self, device: Device) -> Reply<()> {
        self.context =
            self.rpc.call(command("browser.createUserContext", json!({}))).await?["userContext"]
                .take();
        let tab = json!({"type": "tab", "userContext": self.context});
        let page = self.rpc.call(command("browsingContext.create", tab)).await?["context"].take();
        self.rpc.observed.page = text(&page).into();
        let events = json!({"events": EVENTS, "contexts": [page]});
        self.subscription =
            self.rpc.call(command("session.subscribe", events)).await?["subscription"].take();
        let viewport = json!({"width": device.width, "height": device.height});
        let screen = json!({"viewport": viewport, "devicePixelRatio": device.scale});
        self.call("browsingContext.setViewport", screen).await.map(drop)
    }

    pub async fn close(&mut self) -> Reply<()> {
        self.rpc
            .post(command("session.unsubscribe", json!({"subscriptions": [self.subscription]})))
            .await?;
        self.rpc
            .call(command("browser.removeUserContext", json!({"userContext": self.context})))
            .await
            .map(drop)
    }

    pub async fn goto(&mut self, url: &str) -> Reply<()> {
        match self
            .call("browsingContext.navigate", json!({"url": url, "wait": "interactive"}))
            .await
        {
            // The page sent itself elsewhere while it loaded.
            Err(Trouble::Refused(why)) if why.contains("NS_BINDING_ABORTED") => Ok(()),
            other => other.map(drop),
        }
    }

    pub async fn eval(&mut self, expression: &str) -> Reply<Value> {
        let target = json!({"context": self.rpc.observed.page});
        let params = json!({"expression": expression, "target": target, "awaitPromise": true});
        let mut reply = self.rpc.call(command("script.evaluate", params)).await?;
        match reply["exceptionDetails"]["text"].as_str() {
            Some(why) => Err(Trouble::Refused(why.into())),
            None => Ok(reply["result"]["value"].take()),
        }
    }

    pub async fn perform(&mut self, gesture: &Gesture<'_>) -> Reply<()> {
        self.call("input.performActions", json!({"actions": gesture.as_actions()})).await.map(drop)
    }

    pub async fn screenshot(&mut self, page: Option<[f64; 2]>) -> Reply<Vec<u8>> {
        let origin = if page.is_some() { "document" } else { "viewport" };
        let shot =
            self.call("browsingContext.captureScreenshot", json!({"origin": origin})).await?;
        decode_png(&shot["data"])
    }

    pub fn observed(&mut self) -> &mut Observed {
        &mut self.rpc.observed
    }
}

async fn connect(address: &str) -> Option<Rpc> {
    let stream = TcpStream::connect(address).await.ok()?;
    stream.set_nodelay(true).ok()?;
    // A tall page's screenshot is one large frame.
    let limits = WebSocketConfig::default().max_frame_size(None).max_message_size(None);
    let url = format!("ws://{address}/session");
    let (socket, _) =
        tokio_tungstenite::client_async_with_config(url, stream, Some(limits)).await.ok()?;
    let mut rpc = Rpc::new(Wire::Socket(Box::new(socket)), observe);
    let wanted = json!({"alwaysMatch": {"unhandledPromptBehavior": {"default": "accept"}}});
    rpc.call(command("session.new", json!({"capabilities": wanted}))).await.ok()?;
    Some(rpc)
}

fn observe(observed: &mut Observed, event: &Value) -> Option<Value> {
    let (params, request) = (&event["params"], &event["params"]["request"]);
    let id = text(&request["request"]);
    match text(&event["method"]) {
        "log.entryAdded" if params["type"] == "javascript" => {
            observed.console("uncaught", &format!("Uncaught {}", text(&params["text"])));
        }
        "log.entryAdded" => observed.console(text(&params["level"]), text(&params["text"])),
        "network.beforeRequestSent" => {
            observed.request(id, text(&request["method"]), text(&request["url"]));
            if !params["navigation"].is_null() {
                observed.navigation(id);
            }
        }
        "network.responseStarted" | "network.responseCompleted" => {
            observed.response(id, params["response"]["status"].as_u64())
        }
        "network.fetchError" => {
            observed.response(id, (!text(&params["errorText"]).contains("ABORT")).then_some(0))
        }
        "browsingContext.navigationCommitted" => {
            observed.replaced = params["context"] == *observed.page
        }
        "browsingContext.userPromptOpened" => observed.console("dialog", text(&params["message"])),
        _ => {}
    }
    None
}
