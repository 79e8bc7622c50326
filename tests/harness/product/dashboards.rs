//! The shipped dashboards' queries, with the variables filled in as Grafana would.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

pub const DASHBOARDS: [&str; 3] = ["fleet", "host", "update"];

#[derive(Deserialize)]
struct Dashboard {
    panels: Vec<DashboardPanel>,
    annotations: List<Annotation>,
    templating: List<Variable>,
}

#[derive(Deserialize)]
struct List<T> {
    list: Vec<T>,
}

#[derive(Deserialize)]
struct DashboardPanel {
    title: String,
    targets: Vec<PanelTarget>,
}

#[derive(Deserialize)]
struct PanelTarget {
    expr: String,
    #[serde(default)]
    instant: bool,
}

#[derive(Deserialize)]
struct Annotation {
    name: String,
    expr: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Variable {
    name: String,
    query: String,
    all_value: Option<String>,
}

pub struct Query {
    /// The title of its panel, or the name of its annotation or variable.
    pub panel: String,
    pub promql: String,
    pub instant: bool,
}

pub struct DashboardQueries {
    pub panels: Vec<Query>,
    pub annotations: Vec<Query>,
    pub variables: Vec<Query>,
}

impl DashboardQueries {
    /// `chosen` sets variables. The others are "All", or a text box's default.
    pub fn read(name: &str, chosen: &[(&str, &str)]) -> Result<Self> {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../dashboards/{name}.json"));
        let dashboard: Dashboard = serde_json::from_slice(&fs::read(&path)?)
            .with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(!dashboard.panels.is_empty(), "{name} has no panels");
        let variables = &dashboard.templating.list;
        let defaults = variables.iter().map(|variable| {
            let value = variable.all_value.as_ref().unwrap_or(&variable.query);
            (variable.name.as_str(), value.as_str())
        });
        let values: Vec<_> = chosen.iter().copied().chain(defaults).collect();
        let query = |panel: &str, expr: &str, instant| Query {
            panel: panel.to_owned(),
            promql: (values.iter()).fold(expr.to_owned(), |expr, (name, value)| {
                expr.replace(&format!("${name}"), value)
            }),
            instant,
        };

        let panels = dashboard.panels.iter().flat_map(|panel| {
            (panel.targets.iter()).map(|target| query(&panel.title, &target.expr, target.instant))
        });
        let annotations = (dashboard.annotations.list.iter())
            .map(|annotation| query(&annotation.name, &annotation.expr, false));
        let choices = variables.iter().filter_map(|variable| {
            let arguments = variable.query.strip_prefix("label_values(")?;
            let (series, label) = arguments.strip_suffix(')')?.rsplit_once(", ")?;
            let expr = format!("count by ({label}) ({series})");
            Some(query(&variable.name, &expr, true))
        });
        Ok(Self {
            panels: panels.collect(),
            annotations: annotations.collect(),
            variables: choices.collect(),
        })
    }

    pub fn all(&self) -> impl Iterator<Item = &Query> {
        (self.panels.iter().chain(&self.annotations)).chain(&self.variables)
    }
}
