//! Checks basic authentication against bcrypt hashes, without paying for bcrypt on every scrape.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, ensure};
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use bcrypt::HashParts;
use tokio::sync::Mutex;

use super::credentials;

/// These bcrypt costs are allowed. Each step doubles the time, and 14 is about a second.
const COSTS: RangeInclusive<u32> = 4..=14;
/// This pause bounds both the rate of guessing and the CPU time that it takes.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

pub struct Passwords {
    users: BTreeMap<String, User>,
    /// The digests have a secret key, so that neither memory nor timing gives a cached password
    /// away.
    digests: RandomState,
    turn: Arc<Mutex<()>>,
}

struct User {
    hash: String,
    /// The digest of the last password that matched.
    accepted: AtomicU64,
}

impl Passwords {
    pub fn new(hashes: BTreeMap<String, String>) -> anyhow::Result<Self> {
        let mut users = BTreeMap::new();
        for (name, hash) in hashes {
            ensure!(!name.contains(':'), "{name:?}: a name cannot have a colon");
            let parts = hash.parse::<HashParts>().ok().with_context(|| {
                format!("{name:?}: expected a bcrypt hash, as from `htpasswd -nBC 10 NAME`")
            })?;
            ensure!(
                COSTS.contains(&parts.get_cost()),
                "{name:?}: the bcrypt cost has to be from {} to {}",
                COSTS.start(),
                COSTS.end()
            );
            let accepted = AtomicU64::default();
            users.insert(name, User { hash, accepted });
        }
        Ok(Self {
            users,
            digests: RandomState::new(),
            turn: Arc::default(),
        })
    }

    async fn admits(&self, name: &str, password: Vec<u8>) -> bool {
        let user = self.users.get(name);
        // A digest is never 0, which stands for none.
        let digest = self.digests.hash_one(&password) | 1;
        if user.is_some_and(|user| user.accepted.load(Ordering::Relaxed) == digest) {
            return true;
        }
        // An unknown name takes as long as a known one.
        let Some(User { hash, accepted }) = user.or(self.users.values().next()) else {
            return false;
        };
        let (hash, is_known) = (hash.clone(), user.is_some());
        // The lock moves into the blocking task, which a client that hangs up cannot cancel.
        let turn = self.turn.clone().lock_owned().await;
        let check = tokio::task::spawn_blocking(move || {
            let matches = bcrypt::verify(password, &hash).unwrap_or(false) && is_known;
            if !matches {
                std::thread::sleep(PAUSE_AFTER_FAILURE);
            }
            drop(turn);
            matches
        });
        let matches = check.await.unwrap_or(false);
        if matches {
            accepted.store(digest, Ordering::Relaxed);
        }
        matches
    }
}

pub async fn require(
    State(passwords): State<Arc<Passwords>>,
    request: Request,
    next: Next,
) -> Response {
    let given = request.headers().get(header::AUTHORIZATION);
    if let Some((name, password)) = given.and_then(|given| credentials::parse(given.as_bytes()))
        && passwords.admits(&name, password).await
    {
        return next.run(request).await;
    }
    let challenge = [(header::WWW_AUTHENTICATE, "Basic realm=\"mitax\"")];
    let why = "this needs a user and a password from mitax's web config\n";
    (StatusCode::UNAUTHORIZED, challenge, why).into_response()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn two_users() -> Passwords {
        let user = |name: &str, password| (name.to_owned(), bcrypt::hash(password, 4).unwrap());
        Passwords::new([user("first", "one"), user("second", "two")].into()).unwrap()
    }

    #[tokio::test]
    async fn a_password_admits_its_own_user_only_even_once_it_is_remembered() {
        let passwords = two_users();
        assert!(passwords.admits("first", "one".into()).await);
        for (name, password) in [("first", ""), ("second", "one"), ("unknown", "one")] {
            assert!(!passwords.admits(name, password.into()).await, "{name}");
        }
    }

    #[tokio::test]
    async fn a_remembered_password_does_not_wait_behind_guesses() {
        let passwords = two_users();
        assert!(passwords.admits("first", "one".into()).await);
        let _guess = passwords.turn.lock().await;
        let at_once = |name, password: &str| {
            tokio::time::timeout(Duration::ZERO, passwords.admits(name, password.into()))
        };
        assert_eq!(at_once("first", "one").await, Ok(true));
        assert!(at_once("second", "two").await.is_err());
    }

    #[test]
    fn a_password_may_have_any_bytes_and_other_schemes_are_not_credentials() {
        let read = |header: &str| credentials::parse(header.as_bytes());
        assert_eq!(read("basic YTpiOmM="), Some(("a".into(), "b:c".into())));
        assert_eq!(read("Basic YTrp"), Some(("a".into(), vec![0xe9])));
        for header in ["Bearer YTpiOmM=", "Basic YQ==", "Basic !", "Basic"] {
            assert_eq!(read(header), None, "{header}");
        }
    }
}
