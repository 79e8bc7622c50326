//! Builds a service's name from its cgroup's path, level by level.
//!
//! Kubernetes is flattened to `/kubepods/pod-UID/CONTAINER`, whatever the cgroup driver, the
//! quality-of-service class and the kubelet's `--cgroup-root`.

use glob::{MatchOptions, Pattern};

pub(super) const ROOT: &str = "/";
const PODS: &str = "/kubepods";

/// The number of cgroup levels that a service's name keeps.
#[derive(Debug, Default)]
pub(super) struct DepthLimit {
    pub depth: usize,
    /// A service that matches one of these patterns keeps one more level.
    pub split: Vec<Pattern>,
}

#[derive(Clone, Debug)]
pub(super) struct ServicePath<'a> {
    path: String,
    levels: usize,
    limit: &'a DepthLimit,
}

impl<'a> ServicePath<'a> {
    pub(super) fn root(limit: &'a DepthLimit) -> Self {
        Self {
            path: String::new(),
            levels: 0,
            limit,
        }
    }

    pub(super) fn child(&self, label: &str) -> Self {
        let by_level = MatchOptions {
            require_literal_separator: true,
            ..MatchOptions::new()
        };
        let is_split = |it: &Pattern| it.matches_with(self.name(), by_level);
        if self.levels >= self.limit.depth && !self.limit.split.iter().any(is_split) {
            return self.clone();
        }
        if slice_leaf(label) == "kubepods" {
            return Self::root(self.limit).below("kubepods");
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
            limit: self.limit,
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
