use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;

use mitax_host::cgroups::Names;

use crate::FixtureTree;

fn unified() -> FixtureTree {
    FixtureTree::with(&[("sys/fs/cgroup/cgroup.controllers", "")])
}

/// Returns the new cgroup's id.
fn create(tree: &FixtureTree, path: impl AsRef<[u8]>) -> u64 {
    let path = tree
        .path("sys/fs/cgroup")
        .join(OsStr::from_bytes(path.as_ref()));
    fs::create_dir_all(&path).unwrap();
    fs::metadata(path).unwrap().ino()
}

fn next_batch(names: &mut Names, id: u64) -> Option<String> {
    names.begin_batch();
    names.resolve(id)
}

/// Depth, directory and name. `ID` is a container's id, and `UID` a pod's in systemd's spelling.
const NAMES: &str = r"
2 . /
0 system.slice/redis.service /
1 system.slice/redis.service /system.slice
2 system.slice/redis.service/worker /system.slice/redis.service
2 system.slice/system-systemd\x2dfsck.slice /system.slice/system-systemd-fsck.slice
2 caf\xc3\xa9.slice /café.slice
2 a\x2fb\x0a.slice /a\\x2fb\\x0a.slice
2 system.slice/docker-ID.scope /system.slice/docker-0123456789ab
2 docker/ID /docker/0123456789ab
2 machine.slice/libpod-ID.scope/container /machine.slice/libpod-0123456789ab
2 kubepods.slice/kubepods-podUID.slice/crio-ID.scope /kubepods/pod-1a-2b
2 kubepods.slice/kubepods-burstable.slice/kubepods-burstable-podUID.slice /kubepods/pod-1a-2b
2 kubepods/besteffort/pod1a-2b/ID /kubepods/pod-1a-2b
2 kubepods/besteffort /kubepods
2 kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-podUID.slice /kubepods/pod-1a-2b
3 kubepods/burstable/pod1a-2b/ID /kubepods/pod-1a-2b/0123456789ab
3 kubepods.slice/kubepods-podUID.slice/cri-containerd-ID.scope /kubepods/pod-1a-2b/cri-containerd-0123456789ab
";

#[test]
fn names_are_readable_and_cut_at_the_depth() {
    for case in NAMES.trim().lines() {
        let [depth, path, expected] = case.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{case}");
        };
        let tree = unified();
        let id = create(
            &tree,
            path.replace("UID", "1a_2b")
                .replace("ID", &"0123456789abcdef".repeat(4)),
        );
        let mut names = Names::new(&tree.roots, depth.parse().unwrap());
        assert_eq!(
            next_batch(&mut names, id).as_deref(),
            Some(expected),
            "{path}"
        );
    }
}

#[test]
fn awkward_names_stay_text_and_stay_apart() {
    let tree = unified();
    let awkward: [&[u8]; 9] = [
        b"a\xff",
        b"a\xfe",
        br"a\xff",
        b"a\n",
        br"a\n",
        br"a\x0a",
        b"a-b-c",
        br"a\x2db-c",
        br"a-b\x2dc",
    ];
    for name in awkward {
        create(&tree, name);
    }
    let live = Names::new(&tree.roots, 2).live();
    assert_eq!(live.len(), awkward.len() + 1, "{live:?}");
    assert!(!live.iter().any(|name| name.contains(char::is_control)));
}

#[test]
fn a_cgroup_that_ends_keeps_its_name_until_the_next_rescan() {
    let tree = unified();
    let id = create(&tree, "job");
    let mut names = Names::new(&tree.roots, 2);
    assert_eq!(names.live(), ["/".to_owned(), "/job".to_owned()].into());
    fs::remove_dir(tree.path("sys/fs/cgroup/job")).unwrap();
    assert_eq!(next_batch(&mut names, id).as_deref(), Some("/job"));
    assert_eq!(names.live(), ["/".to_owned()].into());
    assert_eq!(next_batch(&mut names, id), None);
}

#[test]
fn among_short_jobs_a_batch_walks_once_and_never_again_for_an_id_that_is_gone() {
    let tree = unified();
    let parent = create(&tree, "jobs");
    let mut names = Names::new(&tree.roots, 2);
    assert_eq!(next_batch(&mut names, u64::MAX), None);
    assert_eq!(names.adopt(u64::MAX, &[parent]).as_deref(), Some("/jobs"));
    let late = create(&tree, "late");
    assert_eq!(names.resolve(late), None);
    // Had the id that is gone used up this batch's walk, `new` would be missed.
    assert_eq!(next_batch(&mut names, u64::MAX).as_deref(), Some("/jobs"));
    let new = create(&tree, "new");
    assert_eq!(names.resolve(new).as_deref(), Some("/new"));
    assert_eq!(names.resolve(late).as_deref(), Some("/late"));
}

#[test]
fn constant_churn_in_a_large_tree_spaces_the_walks_out() {
    let tree = unified();
    for number in 0..2_000 {
        create(&tree, format!("system.slice/{number}.service"));
    }
    let mut names = Names::new(&tree.roots, 2);
    let named_at_once = (0..50)
        .filter_map(|number| next_batch(&mut names, create(&tree, format!("job{number}"))))
        .count();
    assert!((6..=9).contains(&named_at_once), "{named_at_once}");
    let id = create(&tree, "lasting");
    assert!((0..12).any(|_| next_batch(&mut names, id).is_some()));
}

#[test]
fn each_layout_works_or_names_its_limit() {
    let hybrid = FixtureTree::with(&[("sys/fs/cgroup/unified/cgroup.controllers", "")]);
    let id = create(&hybrid, "unified/init.scope");
    let mut names = Names::new(&hybrid.roots, 2);
    assert_eq!(next_batch(&mut names, id).as_deref(), Some("/init.scope"));
    assert_eq!(names.limit(), None);

    let mut names = Names::new(
        &FixtureTree::with(&[("sys/fs/cgroup/cpu/tasks", "")]).roots,
        2,
    );
    assert_eq!(next_batch(&mut names, 1).as_deref(), Some("/"));
    assert!(names.limit().unwrap().contains("no cgroup v2"));

    let container = unified();
    container.write("sys/fs/cgroup/cgroup.type", "domain");
    assert!(
        Names::new(&container.roots, 2)
            .limit()
            .unwrap()
            .contains("namespace")
    );
}

#[test]
fn one_that_has_gone_takes_the_name_of_its_nearest_living_ancestor() {
    let tree = unified();
    let [slice, service] = ["a.slice", "a.slice/ci.service"].map(|path| create(&tree, path));
    let (mut names, job) = (Names::new(&tree.roots, 3), u64::MAX);
    assert_eq!(next_batch(&mut names, job), None);
    assert_eq!(names.adopt(job, &[0; 4]), None);
    assert_eq!(
        names.adopt(job, &[slice, service, job - 1, 0]).unwrap(),
        "/a.slice/ci.service"
    );
    assert_eq!(next_batch(&mut names, job).unwrap(), "/a.slice/ci.service");
}

#[test]
fn among_short_jobs_a_newcomer_gets_its_own_name_once_it_has_lasted() {
    let tree = unified();
    let [ci, _] = ["ci.service", "a.slice"].map(|path| create(&tree, path));
    let mut names = Names::new(&tree.roots, 2);
    names.live();
    names.adopt(u64::MAX, &[ci]).unwrap();
    let [job, elsewhere] = ["ci.service/job", "a.slice/web"].map(|path| create(&tree, path));
    assert_eq!(next_batch(&mut names, job).unwrap(), "/ci.service");
    assert_eq!(names.resolve(job).unwrap(), "/ci.service");
    assert_eq!(names.resolve(elsewhere).unwrap(), "/a.slice/web");
    assert_eq!(next_batch(&mut names, job).unwrap(), "/ci.service/job");
}

#[test]
fn a_pattern_gives_one_more_level_to_what_it_matches_and_to_nothing_else() {
    let patterns = [
        "/system.slice/system-*.slice",
        "/nomad.slice/*",
        "/system.slice/slurmstepd.scope",
    ];
    let tree = unified();
    for (service, below) in [
        ("/system.slice/system-pg.slice/pg@16-main.service", "worker"),
        ("/nomad.slice/share.slice/1a2b.web.scope", "worker"),
        ("/system.slice/slurmstepd.scope/job_9", "step_0"),
        ("/system.slice/redis.service", "worker"),
    ] {
        let id = create(&tree, format!("{}/{below}", &service[1..]));
        let mut names =
            Names::new(&tree.roots, 2).splitting(&patterns.map(|it| it.parse().unwrap()));
        assert_eq!(next_batch(&mut names, id).as_deref(), Some(service));
    }
}

#[test]
fn a_service_that_starts_just_after_another_has_its_own_name_at_once() {
    let tree = unified();
    let mut names = Names::new(&tree.roots, 2);
    for name in ["/system.slice/first.service", "/system.slice/next.service"] {
        let id = create(&tree, &name[1..]);
        assert_eq!(names.resolve(id).as_deref(), Some(name));
    }
}
