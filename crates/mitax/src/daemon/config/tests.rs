use super::*;
use crate::example;

const EXAMPLE: &str = include_str!("../../../../../config/mitax.toml");

fn read(content: impl AsRef<[u8]>) -> Result<Config, String> {
    example::read_back(content, Config::read)
}

#[test]
fn the_example_and_an_empty_file_give_the_defaults() {
    assert_eq!(read(EXAMPLE).unwrap(), Config::default());
    assert_eq!(read("").unwrap().settings(), Settings::default());
}

#[test]
fn each_key_reaches_its_setting() {
    let config = read(
        "interval_seconds = 1.5\nbudget_percent = 2\nwindows = false\ncalibration = false\n\
         excluded_cpus = [1]\ncalibration_excluded_cpus = [2, 3]\ncgroup_depth = 4\nsplit_cgroups = ['/a/*/']\nmax_cgroups = 0\n",
    );
    let expected = Settings {
        interval: Duration::from_millis(1500),
        budget_ratio: Ratio(0.02),
        windows: Some(false),
        excluded_cpus: Some(vec![1]),
        calibration: false,
        calibration_excluded_cpus: vec![2, 3],
        cgroup_depth: 4,
        split_cgroups: vec!["/a/*".parse().unwrap()],
        max_cgroups: 0,
        sampler: true,
    };
    assert_eq!(config.unwrap().settings(), expected);
    assert!(!read("sampler = false").unwrap().settings().sampler);
    for level in ["log_level = 'warn'", "log_level = 'WARN'"] {
        assert_eq!(read(level).unwrap().log_level, logs::Level::Warn);
    }
}

#[test]
fn relative_paths_start_at_the_config() {
    let text = "calibration = false\nprofile = 'on.json'\nreference = '/srv/off.json'";
    let config = read(text).unwrap();
    assert_eq!(
        config.profile().unwrap(),
        std::env::temp_dir().join("on.json")
    );
    assert_eq!(config.reference.unwrap(), Path::new("/srv/off.json"));
    let state_dir = read("state_dir = 'state'").unwrap().state_dir;
    assert_eq!(state_dir.unwrap(), std::env::temp_dir().join("state"));
}

#[test]
fn a_bad_config_names_the_key_and_the_line() {
    for (bad, key, advice) in [
        ("budget_percent = 0.5%", "budget_percent", "invalid"),
        ("sampler = false", "sampler", "duplicate key"),
        ("budget = 1", "budget", "`budget_percent`"),
        ("[web]\nport = 1", "web", "`listen_address`"),
        ("windows = 'no'", "windows", "expected a boolean"),
        ("log_level = 'loud'", "log_level", "`debug`"),
        ("log_format = 'xml'", "log_format", "`json`"),
        ("listen_address = '80'", "listen_address", "127.0.0.1:15753"),
        ("budget_percent = 0", "budget_percent", "0.01 to 100"),
        ("budget_percent = nan", "budget_percent", "0.01 to 100"),
        ("interval_seconds = '5s'", "interval_seconds", "1 to 300"),
        ("split_cgroups = ['a']", "split_cgroups", "list of services"),
        ("cgroup_depth = 1.5", "cgroup_depth", "whole number"),
        ("max_cgroups = -1", "max_cgroups", "0 to 10000"),
        ("calibration_excluded_cpus = [\n-1]", "_cpus", "[2, 3]"),
        ("profile = 'on.json'", "profile", "calibration = false"),
    ] {
        let message = read(format!("# é\nsampler = true\n{bad}\n")).unwrap_err();
        for part in ["line 3", key, advice] {
            assert!(message.contains(part), "no {part:?} in {message}");
        }
    }
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let from_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let good = "max_cgroups = 7\n# note\nwindows = false\n";
    assert_eq!(read(from_windows(good)).unwrap(), read(good).unwrap());
    let message = read(from_windows("\nmax_cgroups = -7\n")).unwrap_err();
    assert!(message.contains("line 2: max_cgroups"), "{message}");
}

#[test]
fn a_file_that_is_no_config_is_refused_with_the_reason() {
    assert!(read("#".repeat(64 * 1024)).is_ok());
    let too_large = read("#".repeat(64 * 1024 + 1));
    assert!(too_large.unwrap_err().contains("64 KiB"));
    assert!(read(b"\xff\xfe#\0").unwrap_err().contains("UTF-8"));
}
