//! Calls Prometheus's query API. An answer that is partial or not finite is an error.

use std::collections::BTreeMap;

use anyhow::{Context, bail, ensure};
use serde::Deserialize;
use ureq::http::StatusCode;

use crate::commands::http::HttpClient;

const MAX_MIB: u64 = 256;
/// A query of more hosts could outgrow a proxy's limit on the URL, or the server's on its time.
const MAX_HOSTS_IN_QUERY: usize = 40;
const REGEX_SYNTAX: &str = r"\.+*?()|[]{}^$";

pub type Labels = BTreeMap<String, String>;

pub struct Prometheus(pub HttpClient);

pub struct QuerySeries {
    pub labels: Labels,
    /// Each sample is a time in Unix seconds, and a value. An instant vector's series has one.
    pub samples: Vec<(f64, f64)>,
}

/// Prometheus 3 also sends `infos`, which are remarks on the query and leave the answer whole.
#[derive(Deserialize)]
struct Reply {
    data: Option<Data>,
    error: Option<String>,
    warnings: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Data {
    result: Vec<SeriesText>,
}

#[derive(Deserialize)]
struct SeriesText {
    metric: Labels,
    value: Option<(f64, String)>,
    #[serde(default)]
    values: Vec<(f64, String)>,
}

impl Prometheus {
    /// Evaluates `query` at `time`, in Unix seconds.
    pub fn ask(&self, query: &str, time: u64) -> anyhow::Result<Vec<QuerySeries>> {
        let Self(server) = self;
        let request = server.get("/api/v1/query");
        let mut response = request
            .query_pairs([("query", query), ("time", &time.to_string())])
            .call()?;
        let status = response.status();
        let reader = response.body_mut().with_config().limit(MAX_MIB << 20);
        let body = reader.read_to_vec()?;
        ensure!(
            !status.is_redirection(),
            "it answers {status}, and mitax follows no redirect: \
             give the final address, or the credentials that it wants"
        );
        let reply = serde_json::from_slice::<Reply>(&body).ok();
        let Some(Reply {
            data: Some(data),
            error: None,
            warnings,
        }) = reply
        else {
            let said = reply.and_then(|it| it.error);
            let said = server.quote(&said.unwrap_or_else(|| String::from_utf8_lossy(&body).into()));
            let hint = match status {
                StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                    ". Check --user and --password-file, --bearer-token-file or --header"
                }
                _ => "",
            };
            bail!("it answers {status} with no result, and says \"{said}\"{hint}");
        };
        if let Some(warnings) = warnings.filter(|it| !it.is_empty()) {
            let said = server.quote(&warnings.join("; "));
            bail!("its answer may be partial, since it warns \"{said}\"");
        }
        data.result.into_iter().map(|it| self.parse(it)).collect()
    }

    fn parse(&self, series: SeriesText) -> anyhow::Result<QuerySeries> {
        let sample = |(time, text): &(f64, String)| {
            let value = text.parse().ok().filter(|it: &f64| it.is_finite());
            value.map(|it| (*time, it)).with_context(|| {
                let said = self.0.quote(&format!("{text} for {:?}", series.metric));
                format!("it answers with no finite number: {said}")
            })
        };
        let samples = series.values.iter().chain(&series.value).map(sample);
        Ok(QuerySeries {
            samples: samples.collect::<anyhow::Result<_>>()?,
            labels: series.metric,
        })
    }
}

/// Returns a label's value. To Prometheus, an absent label is an empty one.
pub fn label<'a>(labels: &'a Labels, name: &str) -> &'a str {
    labels.get(name).map_or("", String::as_str)
}

/// Returns label matchers that between them select each of these instances once.
pub fn matchers<'a>(instances: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let literal = |instance: &str| {
        let escaped = |it| REGEX_SYNTAX.contains(it).then_some('\\');
        instance
            .chars()
            .flat_map(|it| escaped(it).into_iter().chain([it]))
            .collect::<String>()
    };
    let literals: Vec<_> = instances.into_iter().map(literal).collect();
    literals
        .chunks(MAX_HOSTS_IN_QUERY)
        .map(|chunk| format!("instance=~{}", quoted(&chunk.join("|"))))
        .collect()
}

/// Writes a list of labels for `by`. Only Prometheus 3 has names that need quotes, or accepts them.
pub fn grouping<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let written = |name: &str| {
        let is_plain = name
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || it == '_');
        if is_plain && !name.starts_with(|it: char| it.is_ascii_digit()) {
            name.to_owned()
        } else {
            quoted(name)
        }
    };
    let names: Vec<_> = names.into_iter().map(written).collect();
    names.join(", ")
}

/// Quotes a string as JSON, whose escapes all mean the same in a query.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
