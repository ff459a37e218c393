//! Chromium, over the DevTools protocol on a pipe, which opens no port.

use serde_json::{Value, json};
use tokio::io::BufReader;

use super::input::{Chord, Gesture, MODIFIERS};
use super::rpc::{Rpc, Wire, command, text};
use super::{Observed, Reply, Trouble, decode_png, failed_start};
use crate::browser::Settings;
use crate::config::Device;
use crate::error::Result;
use crate::process::{Input, Service, Spec, Worker};

const FLAGS: [&str; 20] = [
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--no-default-browser-check",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-extensions",
    "--disable-breakpad",
    "--disable-dev-shm-usage",
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--disable-back-forward-cache",
    // Each attempt has a context of its own, which a spare process would not belong to.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,Translate,PaintHolding,\
     RenderDocument,SpareRendererForSitePerProcess",
    "--password-store=basic",
    "--use-mock-keychain",
    // Screenshots must not depend on the display, or on what was painted before.
    "--force-color-profile=srgb",
    "--disable-partial-raster",
];
const HEADLESS: [&str; 4] = ["--headless", "--disable-gpu", "--hide-scrollbars", "--mute-audio"];

pub struct Chromium {
    rpc: Rpc,
    context: Value,
    _process: Service,
}

impl Chromium {
    pub async fn launch(settings: &Settings) -> Result<Self> {
        let mut worker = Worker::default();
        let (pipe, scratch) = (worker.link()?, worker.scratch()?.to_owned());
        // It reads commands from descriptor 3 and answers on 4.
        let spec = Spec::new("/bin/sh", &scratch)
            .args(["-c", r#"exec "$0" "$@" 3<&0 4>&0 </dev/null"#])
            .args([&settings.program])
            .args(FLAGS)
            .args(if settings.headed { &[][..] } else { &HEADLESS })
            // Its sandbox refuses to start as root.
            .args(rustix::process::geteuid().is_root().then_some("--no-sandbox"))
            .args([format!("--user-data-dir={}", scratch.join("profile").display())])
            .env("TMPDIR", scratch.join("tmp"))
            .input(Input::Link);
        let process = Service::start(worker, spec)?;
        let mut rpc =
            Rpc::new(Wire::Pipe(BufReader::with_capacity(1 << 16, pipe), Vec::new()), observe);
        match rpc.call(command("Browser.getVersion", json!({}))).await {
            Ok(_) => Ok(Self { rpc, context: Value::Null, _process: process }),
            Err(_) => Err(failed_start("Chromium", &process).await),
        }
    }

    fn for_page(&self, method: &str, params: Value) -> Value {
        on_page(&self.rpc.observed, method, params)
    }

    async fn call(&mut self, method: &str, params: Value) -> Reply<Value> {
        self.rpc.call(self.for_page(method, params)).await
    }

    /// Sends commands at once, and waits only for the last.
    async fn batch(&mut self, mut commands: Vec<(&str, Value)>) -> Reply<()> {
        let Some((method, params)) = commands.pop() else { return Ok(()) };
        for (method, params) in commands {
            self.rpc.post(self.for_page(method, params)).await?;
        }
        self.call(method, params).await.map(drop)
    }

    pub async fn open(&mut self, device: Device) -> Reply<()> {
        let mut made = self.rpc.call(command("Target.createBrowserContext", json!({}))).await?;
        self.context = made["browserContextId"].take();
        let blank = json!({"url": "about:blank", "browserContextId": self.context});
        let target = self.rpc.call(command("Target.createTarget", blank)).await?;
        let attach = json!({"targetId": target["targetId"], "flatten": true});
        let session = self.rpc.call(command("Target.attachToTarget", attach)).await?;
        self.rpc.observed.page = text(&session["sessionId"]).into();

        let mut commands = vec![
            ("Page.enable", json!({})),
            ("Runtime.enable", json!({})),
            ("Network.enable", json!({"maxTotalBufferSize": 0, "maxResourceBufferSize": 0})),
            ("Emulation.setFocusEmulationEnabled", json!({"enabled": true})),
        ];
        if let Some(agent) = device.mobile {
            commands.push(("Emulation.setUserAgentOverride", json!({"userAgent": agent})));
            commands.push(("Emulation.setTouchEmulationEnabled", json!({"enabled": true})));
        }
        let Device { width, height, scale, mobile } = device;
        let metrics = json!({
            "width": width,
            "height": height,
            "deviceScaleFactor": scale,
            "mobile": mobile.is_some(),
        });
        commands.push(("Emulation.setDeviceMetricsOverride", metrics));
        self.batch(commands).await
    }

    pub async fn close(&mut self) -> Reply<()> {
        self.rpc
            .post(command(
                "Target.disposeBrowserContext",
                json!({"browserContextId": self.context}),
            ))
            .await
    }

    pub async fn goto(&mut self, url: &str) -> Reply<()> {
        match text(&self.call("Page.navigate", json!({"url": url})).await?["errorText"]) {
            "" => Ok(()),
            why => Err(Trouble::Refused(why.into())),
        }
    }

    pub async fn eval(&mut self, expression: &str) -> Reply<Value> {
        let params = json!({"expression": expression, "awaitPromise": true, "returnByValue": true});
        let mut reply = self.call("Runtime.evaluate", params).await?;
        match &reply["exceptionDetails"] {
            Value::Null => Ok(reply["result"]["value"].take()),
            details => Err(Trouble::Refused(describe_exception(details))),
        }
    }

    pub async fn perform(&mut self, gesture: &Gesture<'_>) -> Reply<()> {
        let mouse = |kind: &str, [x, y]: [f64; 2], button: &str| {
            let clicks = u8::from(button != "none");
            let event =
                json!({"type": kind, "x": x, "y": y, "button": button, "clickCount": clicks});
            ("Input.dispatchMouseEvent", event)
        };
        self.batch(match gesture {
            Gesture::Move(at) => vec![mouse("mouseMoved", *at, "none")],
            Gesture::Click(at) => vec![
                mouse("mouseMoved", *at, "none"),
                mouse("mousePressed", *at, "left"),
                mouse("mouseReleased", *at, "left"),
            ],
            Gesture::Type(text) => vec![("Input.insertText", json!({"text": text}))],
            Gesture::Press(chord) => key_events(chord),
        })
        .await
    }

    pub async fn screenshot(&mut self, page: Option<[f64; 2]>) -> Reply<Vec<u8>> {
        let mut params = json!({"optimizeForSpeed": true, "captureBeyondViewport": page.is_some()});
        if let Some([width, height]) = page {
            params["clip"] = json!({"x": 0, "y": 0, "width": width, "height": height, "scale": 1});
        }
        decode_png(&self.call("Page.captureScreenshot", params).await?["data"])
    }

    pub fn observed(&mut self) -> &mut Observed {
        &mut self.rpc.observed
    }
}

fn key_events(Chord(keys): &Chord) -> Vec<(&'static str, Value)> {
    const SHIFT: u8 = 8;
    let strokes =
        keys.iter().map(|key| (key, true)).chain(keys.iter().rev().map(|key| (key, false)));
    let (mut modifiers, mut events) = (0_u8, Vec::new());
    for (key, down) in strokes {
        modifiers ^= MODIFIERS.iter().position(|name| *name == key.name).map_or(0, |bit| 1 << bit);
        let (typed, code) = match &*key.name {
            "Enter" => ("\r", key.name.clone()),
            " " => (" ", "Space".into()),
            name if name.chars().count() > 1 => {
                ("", name.to_owned() + if MODIFIERS.contains(&name) { "Left" } else { "" })
            }
            name if key.webdriver.is_ascii_alphabetic() => {
                (name, format!("Key{}", name.to_ascii_uppercase()))
            }
            name if key.webdriver.is_ascii_digit() => (name, format!("Digit{name}")),
            name => (name, String::new()),
        };
        let typed = if down && modifiers & !SHIFT == 0 { typed } else { "" };
        let kind = match (down, typed) {
            (false, _) => "keyUp",
            (true, "") => "rawKeyDown",
            (true, _) => "keyDown",
        };
        let event = json!({
            "type": kind, "key": key.name, "code": code, "text": typed,
            "windowsVirtualKeyCode": key.key_code, "modifiers": modifiers,
        });
        events.push(("Input.dispatchKeyEvent", event));
    }
    events
}

fn describe(object: &Value) -> String {
    let properties =
        object["preview"]["properties"].as_array().filter(|_| object["className"] == "Object");
    match (&object["value"], properties) {
        (Value::String(value), _) => value.clone(),
        (Value::Null, Some(properties)) => {
            let pairs = properties
                .iter()
                .map(|each| format!("{}: {}", text(&each["name"]), text(&each["value"])));
            format!("{{{}}}", pairs.collect::<Vec<_>>().join(", "))
        }
        (Value::Null, None) => ["description", "subtype", "type"]
            .iter()
            .find_map(|key| object[key].as_str())
            .unwrap_or_default()
            .into(),
        (value, _) => value.to_string(),
    }
}

fn describe_exception(details: &Value) -> String {
    format!("{} {}", text(&details["text"]), describe(&details["exception"])).trim().to_owned()
}

fn on_page(observed: &Observed, method: &str, params: Value) -> Value {
    json!({"method": method, "params": params, "sessionId": observed.page})
}

fn observe(observed: &mut Observed, event: &Value) -> Option<Value> {
    if event["sessionId"] != *observed.page {
        return None;
    }
    let params = &event["params"];
    let id = text(&params["requestId"]);
    match text(&event["method"]) {
        "Runtime.consoleAPICalled" => {
            let words: Vec<_> = params["args"].as_array()?.iter().map(describe).collect();
            observed.console(text(&params["type"]), &words.join(" "));
        }
        "Runtime.exceptionThrown" => {
            observed.console("uncaught", &describe_exception(&params["exceptionDetails"]))
        }
        // The response to a worker's script, which has no loader, is told to the worker alone.
        "Network.requestWillBeSent" if params["loaderId"] != "" => {
            let request = &params["request"];
            observed.request(id, text(&request["method"]), text(&request["url"]));
            if params["type"] == "Document" {
                observed.navigation(id);
            }
        }
        "Page.frameNavigated" if params["frame"]["parentId"].is_null() => observed.new_document(),
        "Network.responseReceived" => observed.response(id, params["response"]["status"].as_u64()),
        "Network.loadingFailed" => observed.response(id, (params["canceled"] != true).then_some(0)),
        "Inspector.targetCrashed" | "Inspector.detached" => observed.crashed = true,
        "Page.javascriptDialogOpening" => {
            observed.console("dialog", text(&params["message"]));
            let accept = json!({"accept": true, "promptText": text(&params["defaultPrompt"])});
            return Some(on_page(observed, "Page.handleJavaScriptDialog", accept));
        }
        _ => {}
    }
    None
}
