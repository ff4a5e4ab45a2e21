//! Headless Chromium, driven through ChromeDriver's WebDriver protocol.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use base64::Engine;
use reqwest::blocking::Client;
use serde_json::{Value, json};

pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";

pub struct Browser {
    driver: Child,
    client: Client,
    session: String,
}

impl Browser {
    pub fn start() -> Self {
        let mut command = Command::new("chromedriver");
        command.arg("--port=0").stdout(Stdio::piped()).stderr(Stdio::null());
        let mut driver = command.spawn().expect("no chromedriver: run tests/setup/chromium");
        let mut lines = BufReader::new(driver.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let port = lines
            .find_map(|line| Some(line.split_once("successfully on port ")?.1.replace('.', "")))
            .unwrap();
        let client = Client::builder().no_proxy().timeout(Duration::from_secs(120)).build().unwrap();
        let mut browser = Self { driver, client, session: format!("http://127.0.0.1:{port}/session") };
        #[cfg_attr(not(unix), allow(unused_mut))]
        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--disable-component-update",
            "--disable-dev-shm-usage",
            "--hide-scrollbars",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ];
        // As root, Chromium starts only without its sandbox.
        #[cfg(unix)]
        flags.extend(nix::unistd::geteuid().is_root().then_some("--no-sandbox"));
        let wanted = json!({"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "WARNING"}, "timeouts": {"implicit": 20_000}});
        let opened = browser.call("", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.session = format!("{}/{}", browser.session, opened["sessionId"].as_str().unwrap());
        browser.look(1360, "light");
        browser
    }

    #[track_caller]
    fn call(&self, path: &str, body: Value) -> Value {
        let response = self.client.post(format!("{}{path}", self.session)).json(&body).send().unwrap();
        assert!(response.status().is_success(), "{path} {body}: {}", response.text().unwrap());
        response.json::<Value>().unwrap()["value"].take()
    }

    fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.call("/goog/cdp/execute", json!({"cmd": command, "params": parameters}))
    }

    /// Sets the window's width, and `light` or `dark`.
    pub fn look(&self, width: u32, scheme: &str) {
        let screen = json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", screen);
        self.devtools(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
    }

    pub fn open(&self, url: &str) {
        self.call("/url", json!({"url": url}));
    }

    pub fn reload(&self) {
        self.call("/refresh", json!({}));
    }

    /// Opens an address in a new tab, and comes back to this one.
    pub fn in_another_tab(&self, url: &str) {
        let this: Value = self.client.get(format!("{}/window", self.session)).send().unwrap().json().unwrap();
        self.call("/window", json!({"handle": self.call("/window/new", json!({}))["handle"]}));
        self.open(url);
        self.call("/window", json!({"handle": this["value"]}));
    }

    /// Clicks the checkbox with that value.
    #[track_caller]
    pub fn tick(&self, value: &str) {
        self.call(&format!("{}/click", self.find(&format!("//input[@value = '{value}']"))), json!({}));
    }

    /// The value of a JavaScript expression.
    pub fn eval(&self, expression: &str) -> Value {
        self.call("/execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    /// Waits for the element that an XPath finds.
    #[track_caller]
    pub fn find(&self, xpath: &str) -> String {
        let found = self.call("/element", json!({"using": "xpath", "value": xpath}));
        format!("/element/{}", found.as_object().unwrap().values().next().unwrap().as_str().unwrap())
    }

    /// Waits for those words in the page's main part.
    #[track_caller]
    pub fn see(&self, words: &str) {
        self.find(&format!("//main[contains(., \"{words}\")]"));
    }

    /// Clicks the link, button or summary with those words.
    #[track_caller]
    pub fn click(&self, words: &str) {
        let element = self
            .find(&format!("//*[self::a or self::button or self::summary][normalize-space() = \"{words}\"]"));
        self.call(&format!("{element}/click"), json!({}));
    }

    /// Types into the field of that name in the page's main part.
    #[track_caller]
    pub fn fill(&self, name: &str, text: &str) {
        self.call(
            &format!("{}/value", self.find(&format!("//main//*[@name = '{name}']"))),
            json!({"text": text}),
        );
    }

    /// Presses keys, wherever the focus is.
    pub fn press(&self, keys: &str) {
        let strokes: Vec<_> = keys
            .chars()
            .flat_map(|key| ["keyDown", "keyUp"].map(|way| json!({"type": way, "value": key})))
            .collect();
        self.call("/actions", json!({"actions": [{"type": "key", "id": "keyboard", "actions": strokes}]}));
    }

    /// The warnings and errors since the last call, such as a request that was blocked or failed.
    pub fn complaints(&self) -> Value {
        self.call("/se/log", json!({"type": "browser"}))
    }

    /// Saves the page to `target/tmp/screenshots/NAME.png`.
    pub fn screenshot(&self, name: &str) {
        let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("screenshots");
        std::fs::create_dir_all(&folder).unwrap();
        let picture = self.devtools("Page.captureScreenshot", json!({}));
        let bytes =
            base64::engine::general_purpose::STANDARD.decode(picture["data"].as_str().unwrap()).unwrap();
        std::fs::write(folder.join(format!("{name}.png")), bytes).unwrap();
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        drop(self.client.delete(&self.session).send());
        drop(self.driver.kill().and_then(|()| self.driver.wait()));
    }
}
