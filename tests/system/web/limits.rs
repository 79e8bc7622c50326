//! The stated limits on connections, headers and time.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use anyhow::Result;

use crate::daemon::{Daemon, TLS};

fn slow_client(daemon: &Daemon, so_far: &str) -> Result<TcpStream> {
    let mut stream = TcpStream::connect(&daemon.address)?;
    stream.set_read_timeout(Some(Duration::from_secs(120)))?;
    stream.write_all(so_far.as_bytes())?;
    Ok(stream)
}

/// Waits for the answer, unless the stream has been set not to block.
fn is_closed(mut stream: &TcpStream) -> bool {
    !matches!(stream.read_to_end(&mut Vec::new()), Err(error) if error.kind() == ErrorKind::WouldBlock)
}

fn open_among(streams: &[TcpStream]) -> usize {
    let is_open = |stream: &&TcpStream| stream.set_nonblocking(true).is_ok() && !is_closed(stream);
    streams.iter().filter(is_open).count()
}

#[test]
fn slow_clients_do_not_stall_a_scrape_even_past_the_limit_of_connections() -> Result<()> {
    for (web_config, scheme, so_far) in [("", "http", "GET /metr"), (TLS, "https", "")] {
        let daemon = Daemon::start(web_config)?;
        let mut slow = Vec::new();
        for clients in [200, 300] {
            while slow.len() < clients {
                slow.push(slow_client(&daemon, so_far)?);
            }
            assert_eq!(daemon.status(scheme, "")?, Some(200));
            // Had the scrape waited for them, they would all have timed out by now.
            let open = open_among(&slow);
            assert!((1..=256).contains(&open), "{open} of {clients} are open");
        }
    }
    Ok(())
}

#[test]
fn a_client_that_never_finishes_its_request_or_its_handshake_is_dropped() -> Result<()> {
    let (plain, tls) = (Daemon::start("")?, Daemon::start(TLS)?);
    let clients = [
        slow_client(&plain, "")?,
        slow_client(&plain, "GET /metrics HTTP/1.1\r\n")?,
        slow_client(&tls, "")?,
    ];
    assert!(clients.iter().all(is_closed));
    Ok(())
}

#[test]
fn headers_over_the_limit_are_refused() -> Result<()> {
    let daemon = Daemon::start("")?;
    let with_header =
        |kib: usize| daemon.status("http", &format!("--header A:{}", "a".repeat(kib * 1024)));
    assert_eq!([with_header(15)?, with_header(16)?], [Some(200), Some(431)]);
    Ok(())
}
