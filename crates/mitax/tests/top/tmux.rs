//! A terminal of 80 by 24, on a tmux server of its own.

use std::process::{Command, Output};
use std::thread;
use std::time::{Duration, Instant};

use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Tmux(TempDir);

impl Tmux {
    pub fn run(script: &str) -> Self {
        let tmux = Self(tempfile::tempdir().unwrap());
        let session = ["new-session", "-d", "-x80", "-y24", "sh", "-c", script];
        let started = tmux.command(&session);
        assert!(started.status.success(), "{started:?}");
        tmux
    }

    pub fn press(&self, keys: &[&str]) {
        let sent = self.command(&[&["send-keys"], keys].concat());
        assert!(sent.status.success(), "{sent:?}");
    }

    pub fn wait_for(&self, text: &str) {
        self.wait_until(|screen| screen.contains(text));
    }

    pub fn wait_until(&self, is_right: impl Fn(&str) -> bool) {
        let start = Instant::now();
        loop {
            let screen = String::from_utf8(self.command(&["capture-pane", "-p"]).stdout).unwrap();
            if is_right(&screen) {
                return;
            }
            assert!(start.elapsed() < PATIENCE, "the screen stays at:\n{screen}");
            thread::sleep(Duration::from_millis(100));
        }
    }

    fn command(&self, arguments: &[&str]) -> Output {
        let mut tmux = Command::new("tmux");
        tmux.args(["-u", "-f", "/dev/null", "-S"]);
        tmux.arg(self.0.path().join("socket")).args(arguments);
        tmux.output().expect("`make test-tools` installs tmux")
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        self.command(&["kill-server"]);
    }
}
