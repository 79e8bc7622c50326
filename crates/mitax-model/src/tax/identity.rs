//! Holds the readable name of a pod or a container, whose cgroup has only an ID.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Identity {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The name that replacements and replicas share. Outside Kubernetes, it is the container's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workload: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub container: Option<String>,
}

impl Identity {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn labels(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let all = [
            ("namespace", &self.namespace),
            ("workload", &self.workload),
            ("pod", &self.pod),
            ("container", &self.container),
        ];
        all.into_iter()
            .filter_map(|(label, value)| Some((label, value.as_deref()?)))
    }

    /// Returns a name such as `shop/web-5d9f8c7b6-x2x7q/nginx`.
    pub fn title(&self) -> Option<String> {
        let parts = [&self.namespace, &self.pod, &self.container];
        let parts: Vec<_> = parts.into_iter().flatten().map(String::as_str).collect();
        (!parts.is_empty())
            .then(|| parts.join("/"))
            .or_else(|| self.workload.clone())
    }
}
