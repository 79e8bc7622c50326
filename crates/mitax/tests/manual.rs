//! Keeps the output that the README and the manual show current.
//!
//! Each `console` block is run on a copy of `manual/`, and a line of `...` stands for any number of
//! lines. The files there are real. The links lead to samples from emulated hosts, and the rest are
//! from a Zen 5 virtual machine that ran Redis, less the boot flags that are not for mitigations.

#[expect(dead_code, reason = "the answer never changes here")]
#[path = "top/stand_in.rs"]
mod stand_in;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use self::stand_in::{FakeDaemon, response};

const CRATE: &str = env!("CARGO_MANIFEST_DIR");

fn files_in(directory: &str) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(Path::new(CRATE).join(directory)).unwrap();
    entries.map(|entry| entry.unwrap().path())
}

/// Returns each command of the `console` blocks, with the output that is shown for it.
fn examples(page: &str) -> impl Iterator<Item = (&str, &str)> {
    let blocks = page.split("```console\n$ ").skip(1);
    blocks
        .flat_map(|block| block.split_once("\n```").unwrap().0.split("\n$ "))
        .map(|example| example.split_once('\n').unwrap_or((example, "")))
}

/// The files and the daemon that the examples read, in place of this host's own.
struct ExampleHost {
    directory: TempDir,
    daemon: FakeDaemon,
}

impl ExampleHost {
    fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        for file in files_in("tests/manual") {
            fs::copy(&file, directory.path().join(file.file_name().unwrap())).unwrap();
        }
        let live = fs::read_to_string(directory.path().join("live.json")).unwrap();
        let daemon = FakeDaemon::answering(response("200 OK", &live));
        Self { directory, daemon }
    }

    fn check(&self, command: &str, shown: &str) {
        let words = shell_words::split(command.trim_start_matches("sudo ")).unwrap();
        let words: Vec<_> = words.iter().skip(1).map(String::as_str).collect();
        let redirection: &[&str] = match words[..] {
            ["record", .., "--output", file] => return self.check_report(file, shown),
            ["trial", ..] => return self.check_report("trial.json", shown),
            ["top", ..] => &["--daemon", &self.daemon.address],
            ["advise"] => &["host.json"],
            ["history"] => &["--state-dir", "."],
            _ => &[],
        };
        let printed = self.mitax(&[&words, redirection].concat());
        snapbox::assert_data_eq!(printed, format!("{shown}\n"));
    }

    /// `record` and `trial` need privileges, but a report on their result draws the same document.
    fn check_report(&self, file: &str, shown: &str) {
        let html = self.mitax(&["report", file, "--output", "/dev/stdout"]);
        assert!(html.starts_with("<!doctype html>"), "{file}: {html}");
        let text = html.split('<').filter_map(|it| Some(it.split_once('>')?.1));
        let report = comparable(&text.collect::<String>().replace("&#39;", "'"));
        let lines = shown.trim_start_matches("mitax: ").lines();
        for line in lines.filter(|&line| line != "...") {
            assert!(report.contains(&comparable(line)), "{file} lacks: {line}");
        }
    }

    fn mitax(&self, arguments: &[&str]) -> String {
        let mut mitax = Command::new(env!("CARGO_BIN_EXE_mitax"));
        mitax.current_dir(&self.directory).env_clear();
        let output = mitax.args(arguments).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    }
}

/// Drops what differs between text and HTML: spacing, case, and the parentheses of a subtitle.
fn comparable(text: &str) -> String {
    text.to_lowercase().replace([' ', '\n', '(', ')'], "")
}

#[test]
fn each_command_prints_what_the_manual_shows() {
    let host = ExampleHost::new();
    let pages = files_in("../../docs").filter(|it| it.extension().is_some_and(|it| it == "md"));
    let mut checked = 0;
    for page in pages.chain([Path::new(CRATE).join("../../README.md")]) {
        for (command, shown) in examples(&fs::read_to_string(&page).unwrap()) {
            println!("{}: {command}", page.display());
            host.check(command, shown);
            checked += 1;
        }
    }
    assert!(checked > 0, "no page has a console block");
}

#[test]
fn the_table_of_metrics_gives_each_family_its_type_and_labels() {
    const IMPLIED: [&str; 6] = [
        "le",
        "mitigation_mode",
        "namespace",
        "workload",
        "pod",
        "container",
    ];
    let read = |path| fs::read_to_string(Path::new(CRATE).join(path)).unwrap();
    let table = read("../../docs/metrics.md");
    let scrape = read("src/render/metrics/golden.prom");
    for family in scrape.split("# TYPE ").skip(1) {
        let (name, kind) = family.lines().next().unwrap().split_once(' ').unwrap();
        let start = format!("| `{name}` | {kind} |");
        let row = table.lines().find_map(|line| line.strip_prefix(&start));
        let (listed, _) = row.expect(&start).split_once('|').unwrap();
        for (end, _) in family.match_indices("=\"") {
            let label = family[..end].rsplit(['{', ',']).next().unwrap();
            let is_given = IMPLIED.contains(&label) || listed.contains(&format!("`{label}`"));
            assert!(is_given, "{name} also has {label}");
        }
    }
}
