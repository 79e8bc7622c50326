use std::os::fd::AsRawFd;
use std::os::unix::fs::symlink;

use mitax_model::stored::{ProfileFile, RecordingFile};

use super::*;
use crate::daemon::server::gzip;
use crate::example;
use crate::render::document::html::ReportFile;
use crate::render::stacks::{self, Stacks};

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().mode() & 0o777
}

fn refusal(path: &Path, kind: Kind) -> String {
    let error = Output::prepare(path, kind).err();
    format!("{:#}", error.expect("it is refused"))
}

fn page() -> String {
    ReportFile(Vec::new()).to_string()
}

#[test]
fn a_result_replaces_only_an_empty_file_or_one_of_its_own_kind() -> anyhow::Result<()> {
    use Kind::{Completions, FlameGraph, ManPage, Pprof, Profile, Recording, Reference, Report};
    let all = [
        Recording,
        Profile,
        Reference,
        Report,
        FlameGraph,
        Pprof,
        ManPage,
        Completions,
    ];
    let recording = example::recording(&[(1.0, Some(1e5))]);
    let stacks = Stacks::of(&recording)?;
    let recording = json::render(&RecordingFile::from(recording))?;
    let mut unmitigated = example::profile();
    unmitigated.host.booted_unmitigated = true;
    unmitigated.host.mitigations.mode = "none".into();
    assert_eq!(Kind::profile_of(&unmitigated.host), Reference);
    let [profile, reference] =
        [example::profile(), unmitigated].map(|it| json::render(&ProfileFile::from(it)).unwrap());
    let cases: [(Vec<u8>, &[Kind]); _] = [
        (Vec::new(), &all),
        (recording.clone().into(), &[Recording]),
        (profile.into(), &[Profile, Reference]),
        (reference.into(), &[Reference]),
        (page().into(), &[Report]),
        (stacks::flamegraph(&stacks)?, &[FlameGraph]),
        (stacks::pprof(&stacks)?, &[Pprof]),
        (recording.repeat(2).into(), &[]),
        ("notes\n".into(), &[]),
        (r#"{"results": []}"#.into(), &[]),
        ("<!doctype html><title>Home</title>".into(), &[]),
        ("<?xml version=\"1.0\"?><svg>Flame Graph</svg>".into(), &[]),
        (".\\\" Written by hand\n.TH NOTES 1\n".into(), &[]),
        ("complete -F _longopt mitax\n".into(), &[]),
        (gzip::compress(b"etc/passwd\0\0\0ustar")?, &[]),
        (gzip::compress(b"")?, &[]),
        (
            gzip::compress(b"\x32\x00\x32\x03cpu\x32\x0bnanoseconds")?,
            &[],
        ),
    ];
    let file = NamedTempFile::new()?;
    for (index, (old, replacers)) in cases.into_iter().enumerate() {
        fs::write(&file, &old)?;
        let is_accepted = |&kind: &Kind| Output::prepare(file.path(), kind).is_ok();
        let accepted: Vec<_> = all.into_iter().filter(is_accepted).collect();
        assert_eq!(accepted, replacers, "case {index}");
        assert_eq!(fs::read(&file)?, old);
    }
    Ok(())
}

#[test]
fn a_new_file_appears_only_when_written_and_has_the_usual_mode() -> anyhow::Result<()> {
    let directory = tempfile::tempdir()?;
    let [path, usual] = ["new", "usual"].map(|name| directory.path().join(name));
    let output = Output::prepare(&path, Kind::Report)?;
    assert_eq!(fs::read_dir(&directory)?.count(), 0);
    output.write(&7)?;
    assert_eq!(fs::read_dir(&directory)?.count(), 1);
    assert_eq!(fs::read_to_string(&path)?, "7\n");
    File::create(&usual)?;
    assert_eq!(mode(&path), mode(&usual));
    Ok(())
}

#[test]
fn a_link_stays_a_link_and_an_old_file_keeps_its_mode() -> anyhow::Result<()> {
    let directory = tempfile::tempdir()?;
    let [path, link] = ["old", "link"].map(|name| directory.path().join(name));
    symlink("old", &link)?;
    Output::prepare(&link, Kind::Report)?.write_bytes(page().as_bytes())?;
    fs::set_permissions(&path, Permissions::from_mode(0o640))?;
    assert!(refusal(&link, Kind::Recording).contains("not a recording"));
    Output::prepare(&link, Kind::Report)?.write(&7)?;
    assert_eq!(fs::read_to_string(&path)?, "7\n");
    assert_eq!(mode(&path), 0o640);
    assert!(link.is_symlink());
    Ok(())
}

#[test]
fn a_file_that_appears_during_the_work_is_kept_and_so_is_the_result() -> anyhow::Result<()> {
    let directory = tempfile::tempdir()?;
    let path = directory.path().join("out.json");
    let output = Output::prepare(&path, Kind::Recording)?;
    fs::write(&path, "the benchmark's own")?;
    let message = format!("{:#}", output.write(&7).unwrap_err());
    assert_eq!(fs::read_to_string(&path)?, "the benchmark's own");
    let mut words = message.split(' ');
    let kept = words.find(|it| it.contains("/.mitax-")).expect(&message);
    assert_eq!(fs::read_to_string(kept)?, "7\n");
    Ok(())
}

#[test]
fn two_results_cannot_share_a_file_or_a_pipe_under_any_names() -> anyhow::Result<()> {
    let directory = tempfile::tempdir()?;
    fs::create_dir(directory.path().join("below"))?;
    symlink("new", directory.path().join("link"))?;
    let (_reader, writer) = io::pipe()?;
    let pipe = format!("/proc/self/fd/{}", writer.as_raw_fd());
    for (names, are_distinct) in [
        (["new", "other"], true),
        (["/dev/null", "/dev/null"], true),
        (["new", "below/../new"], false),
        (["new", "link"], false),
        ([&pipe, &pipe], false),
    ] {
        let [one, other] = names.map(|it| Output::prepare(&directory.path().join(it), Kind::Pprof));
        let outcome = Output::check_distinct([&one?, &other?]);
        assert_eq!(outcome.is_ok(), are_distinct, "{names:?}");
    }
    Ok(())
}

#[test]
fn a_pipe_is_written_to_rather_than_replaced() -> anyhow::Result<()> {
    let (reader, writer) = io::pipe()?;
    let path = format!("/proc/self/fd/{}", writer.as_raw_fd());
    Output::prepare(Path::new(&path), Kind::Recording)?.write(&7)?;
    drop(writer);
    assert_eq!(io::read_to_string(reader)?, "7\n");
    Ok(())
}

#[test]
fn a_place_that_cannot_take_a_file_is_refused_beforehand() -> anyhow::Result<()> {
    let directory = tempfile::tempdir()?;
    for (name, reason) in [
        ("missing/out.json", "No such file"),
        (".", "s a directory"),
        ("missing/", "s a directory"),
        ("/dev/zero", "is a device"),
    ] {
        let message = refusal(&directory.path().join(name), Kind::Report);
        assert!(message.contains(reason), "{message}");
    }
    Ok(())
}
