//! A service's name, built level by level.
//!
//! Kubernetes is flattened to `/kubepods/pod-UID/CONTAINER`, whatever the cgroup driver, the
//! quality-of-service class and the kubelet's `--cgroup-root`.

use glob::{MatchOptions, Pattern};

pub(super) const ROOT: &str = "/";
const PODS: &str = "/kubepods";

/// Where names end.
#[derive(Debug)]
pub(super) struct Cut {
    pub depth: usize,
    /// A service that one of these matches has a level more.
    pub split: Vec<Pattern>,
}

#[derive(Clone, Debug)]
pub(super) struct Service<'a> {
    path: String,
    levels: usize,
    cut: &'a Cut,
}

impl<'a> Service<'a> {
    pub(super) fn root(cut: &'a Cut) -> Self {
        Self {
            path: String::new(),
            levels: 0,
            cut,
        }
    }

    pub(super) fn child(&self, label: &str) -> Self {
        let by_level = MatchOptions {
            require_literal_separator: true,
            ..MatchOptions::new()
        };
        let is_split = |it: &Pattern| it.matches_with(self.name(), by_level);
        if self.levels >= self.cut.depth && !self.cut.split.iter().any(is_split) {
            return self.clone();
        }
        if slice_leaf(label) == "kubepods" {
            return Self::root(self.cut).below("kubepods");
        }
        if self.path == PODS {
            let leaf = slice_leaf(label);
            if matches!(leaf, "burstable" | "besteffort") {
                return self.clone();
            }
            if let Some(uid) = leaf.strip_prefix("pod") {
                // The whole UID, so that it joins with the `uid` label of kube-state-metrics.
                return self.below(&format!("pod-{}", uid.replace('_', "-")));
            }
        }
        self.below(label)
    }

    pub(super) fn name(&self) -> &str {
        if self.path.is_empty() {
            ROOT
        } else {
            &self.path
        }
    }

    fn below(&self, label: &str) -> Self {
        Self {
            path: format!("{}/{label}", self.path),
            levels: self.levels + 1,
            cut: self.cut,
        }
    }
}

/// A systemd slice repeats its ancestors: `a-b-c.slice` is what cgroupfs calls `c`.
fn slice_leaf(label: &str) -> &str {
    let slice = label.strip_suffix(".slice");
    slice
        .and_then(|stem| stem.rsplit('-').next())
        .unwrap_or(label)
}
