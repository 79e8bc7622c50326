//! Finds the names of Docker's and Podman's containers by short ID, and of libvirt's machines.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::Path;

use mitax_model::tax::Identity;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::cgroups::label::short_id;
use crate::printable;

pub fn docker(containers: &Path, wanted: &[&str]) -> io::Result<BTreeMap<String, Identity>> {
    #[derive(Deserialize)]
    struct DockerConfig {
        #[serde(rename = "Name")]
        name: String,
    }
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(containers)? {
        let entry = entry?;
        let id =
            short_id(&entry.file_name().to_string_lossy()).filter(|it| wanted.contains(&&**it));
        if let Some(id) = id {
            // A container that is starting or stopping must not fail the others' lookups.
            let config = read::<DockerConfig>(&entry.path().join("config.v2.json"));
            found.extend(config.map(|it| (id, container(it.name.trim_start_matches('/')))));
        }
    }
    Ok(found)
}

pub fn podman(lists: &Path) -> io::Result<BTreeMap<String, Identity>> {
    #[derive(Deserialize)]
    struct PodmanContainer {
        id: String,
        #[serde(default)]
        names: Vec<String>,
    }
    let named = |it: PodmanContainer| Some((short_id(&it.id)?, container(it.names.first()?)));
    // The second file lists the containers that run with --rm.
    let files = ["containers.json", "volatile-containers.json"];
    match files.map(|name| read::<Vec<PodmanContainer>>(&lists.join(name))) {
        [Err(cause), Err(_)] => Err(cause),
        either => Ok(either
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(named)
            .collect()),
    }
}

/// libvirt puts the name in the cgroup, after a number that changes at each start.
pub fn virtual_machine(service: &str) -> Option<Identity> {
    let numbered = service.split('/').find_map(|level| {
        let under_systemd = || level.strip_prefix("machine-qemu-")?.strip_suffix(".scope");
        under_systemd().or_else(|| level.strip_prefix("qemu-")?.strip_suffix(".libvirt-qemu"))
    })?;
    Some(Identity {
        workload: Some(numbered.split_once('-')?.1.to_owned()),
        ..Identity::default()
    })
}

fn container(name: &str) -> Identity {
    Identity {
        workload: Some(printable(name)),
        container: Some(printable(name)),
        ..Identity::default()
    }
}

fn read<Content: DeserializeOwned>(path: &Path) -> io::Result<Content> {
    Ok(serde_json::from_reader(BufReader::new(File::open(path)?))?)
}
