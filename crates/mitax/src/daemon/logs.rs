//! Logs one line an event on standard error: time, level, message, then `key=value` fields, or the
//! same as JSON.

use std::io::{self, Stderr};

use serde::Deserialize;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::fmt::format::DefaultFields;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{fmt, reload};

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    #[serde(alias = "ERROR")]
    Error,
    #[serde(alias = "WARN")]
    Warn,
    #[default]
    #[serde(alias = "INFO")]
    Info,
    #[serde(alias = "DEBUG")]
    Debug,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Text,
    Json,
}

/// Starts logging, and returns a function that changes the level.
pub fn start(level: Level, format: Format) -> impl Fn(Level) {
    let (filter, handle) = reload::Layer::new(LevelFilter::from(level));
    let lines = match format {
        Format::Text => lines().boxed(),
        Format::Json => lines().json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry()
        .with(filter)
        .with(lines)
        .init();
    move |level| drop(handle.reload(level))
}

/// Logs only warnings, with no time, for an interactive command.
pub fn show_warnings() {
    let lines = lines().without_time();
    tracing_subscriber::registry()
        .with(LevelFilter::WARN)
        .with(lines)
        .init();
}

fn lines<Inner>() -> fmt::Layer<Inner, DefaultFields, fmt::format::Format, fn() -> Stderr> {
    fmt::layer()
        .with_writer(io::stderr as fn() -> Stderr)
        .with_target(false)
        // Reporting a failed write to standard error on standard error would panic.
        .log_internal_errors(false)
}

impl From<Level> for LevelFilter {
    fn from(level: Level) -> Self {
        match level {
            Level::Error => Self::ERROR,
            Level::Warn => Self::WARN,
            Level::Info => Self::INFO,
            Level::Debug => Self::DEBUG,
        }
    }
}
