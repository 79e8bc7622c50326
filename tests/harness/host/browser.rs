//! A real browser, driven through `tests/harness/browser/src/driver.ts`.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Value, json};

pub struct Browser {
    driver: Child,
    answers: BufReader<ChildStdout>,
}

impl Browser {
    /// `program` is `chromium` or `firefox-esr`.
    pub fn start(program: &str) -> Result<Self> {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("harness/browser/build/driver.js");
        ensure!(
            script.exists(),
            "`make lint-browser` builds the browser's driver"
        );
        let mut node = Command::new("node");
        let mut driver = node
            .arg(script)
            .arg(program)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let answers = BufReader::new(driver.stdout.take().context("it is piped")?);
        Ok(Self { driver, answers })
    }

    /// The driver lists the actions.
    pub fn act(&mut self, action: &str, argument: &str) -> Result<Value> {
        writeln!(
            self.driver.stdin.as_ref().context("it is piped")?,
            "{}",
            json!([action, argument])
        )?;
        let mut line = String::new();
        self.answers.read_line(&mut line)?;
        let answer: Result<Value, String> =
            serde_json::from_str(&line).context("the browser has gone")?;
        answer.map_err(|cause| anyhow!("cannot {action} {argument}: {cause}"))
    }

    pub fn open_file(&mut self, path: &Path) -> Result<()> {
        self.act("open", &format!("file://{}", path.display()))
            .map(drop)
    }

    /// As a reader sees it.
    pub fn text(&mut self) -> Result<String> {
        Ok(serde_json::from_value(
            self.act("evaluate", "document.body.innerText")?,
        )?)
    }

    pub fn wait_for_text(&mut self, text: &str) -> Result<()> {
        self.act(
            "wait",
            &format!("document.body.innerText.includes({})", json!(text)),
        )
        .map(drop)
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // That ends its input, and with it the browser.
        let _ = self.driver.wait();
    }
}
