use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;

use mitax_host::cgroups::Identities;

use crate::FixtureTree;

const UID: &str = "7d1f0c52-9a3e-4b7c-8d21-0123456789ab";

fn link(tree: &FixtureTree, pod: &str, uid: &str, id: char) {
    let links = tree.path("var/log/containers");
    fs::create_dir_all(&links).unwrap();
    let name = format!("{pod}_shop_nginx-{}.log", id.to_string().repeat(64));
    symlink(
        format!("/var/log/pods/shop_{pod}_{uid}/nginx/0.log"),
        links.join(name),
    )
    .unwrap();
}

fn titles(identities: &Identities, services: &[String]) -> Vec<String> {
    let title = |name| {
        identities
            .known()
            .get(name)
            .and_then(mitax_model::tax::Identity::title)
    };
    services
        .iter()
        .map(|it| title(it).unwrap_or_default())
        .collect()
}

#[test]
fn pods_containers_and_machines_get_their_names_as_text() {
    let [docker, podman] = ["d", "e"].map(|it| it.repeat(64));
    let tree = FixtureTree::with(&[
        (
            &format!("var/lib/docker/containers/{docker}/config.v2.json"),
            r#"{"Config": {}, "Name": "/db\u001b[2J"}"#,
        ),
        (
            "var/lib/containers/storage/overlay-containers/volatile-containers.json",
            &format!(r#"[{{"id": "1"}}, {{"id": "{podman}", "names": ["cache"]}}]"#),
        ),
    ]);
    link(&tree, "web-0", UID, 'a');
    let (services, expected): (Vec<_>, Vec<_>) = [
        ("/kubepods/pod-UID", "shop/web-0"),
        (
            "/kubepods/pod-UID/cri-containerd-aaaaaaaaaaaa",
            "shop/web-0/nginx",
        ),
        ("/kubepods/pod-UID/crio-conmon-aaaaaaaaaaaa", "shop/web-0"),
        ("/kubepods/pod-UID/bbbbbbbbbbbb", "shop/web-0"),
        ("/system.slice/docker-dddddddddddd", r"db\u{1b}[2J"),
        ("/docker/dddddddddddd", r"db\u{1b}[2J"),
        ("/machine.slice/libpod-eeeeeeeeeeee", "cache"),
        ("/machine.slice/machine-qemu-12-mail-1.scope", "mail-1"),
        ("/machine/qemu-3-mail.libvirt-qemu", "mail"),
        ("/system.slice/redis.service", ""),
    ]
    .into_iter()
    .map(|(name, title)| (name.replace("UID", UID), title))
    .unzip();
    let mut identities = Identities::new(&tree.roots);
    assert_eq!(
        identities.follow(&services.iter().cloned().collect()),
        [""; 0]
    );
    assert_eq!(titles(&identities, &services), expected);
    identities.follow(&BTreeSet::new());
    assert!(identities.known().is_empty());
}

#[test]
fn with_no_links_old_names_stay_and_new_ones_come_later_after_one_warning() {
    let tree = FixtureTree::with(&[]);
    let services = ["1", "2"].map(|uid| format!("/kubepods/pod-{uid}"));
    let mut identities = Identities::new(&tree.roots);
    link(&tree, "old", "1", 'a');
    identities.follow(&[services[0].clone()].into());
    fs::remove_dir_all(tree.path("var/log")).unwrap();

    let mut rounds = |count| {
        let warnings: Vec<_> = (0..count)
            .flat_map(|_| identities.follow(&services.clone().into()))
            .collect();
        (warnings.len(), titles(&identities, &services).join(" "))
    };
    assert_eq!(rounds(100), (1, "shop/old ".to_owned()));
    link(&tree, "new", "2", 'b');
    assert_eq!(rounds(16), (0, "shop/old shop/new".to_owned()));
}
