//! What mitax sends to a server that stands in for Thanos or a proxy, and which answers it refuses.

use std::fs;
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use anyhow::Result;

use super::report;

const TOKEN: &str = "sha256~hunter2hunter2";

/// Answers each request alike, and passes on the requests' headers.
fn serve(head: &str, body: &str) -> Result<(String, Receiver<String>)> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}", listener.local_addr()?);
    let reply = format!(
        "HTTP/1.1 {head}\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
    let (sender, headers) = mpsc::channel();
    thread::spawn(move || {
        for stream in listener.incoming() {
            let mut stream = stream?;
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            for line in lines.take_while(|it| !it.is_empty()) {
                sender.send(line)?;
            }
            stream.write_all(reply.as_bytes())?;
        }
        anyhow::Ok(())
    });
    Ok((url, headers))
}

/// The error of a report that must fail, write nothing and show no secret.
fn refusal(url: &str, options: &str) -> Result<String> {
    let directory = tempfile::tempdir()?;
    for (name, text) in [
        ("token", format!("\u{feff}{TOKEN}\r\n")),
        (
            "headers",
            "X-Api-Key: key-hunter2\r\n\rX-Other: 1\r".to_owned(),
        ),
        ("prose", format!("{TOKEN}\nis the token\n")),
        ("empty", String::new()),
    ] {
        fs::write(directory.path().join(name), text)?;
    }
    let said = report(directory.path(), url, options)?.unwrap_err();
    assert!(
        !said.contains("hunter2") && !said.contains('\x1b'),
        "{said}"
    );
    assert!(!directory.path().join("fleet.html").exists());
    Ok(said)
}

#[test]
fn a_partial_or_infinite_answer_is_refused_in_the_servers_words() -> Result<()> {
    for (value, more, reason) in [
        (
            "1",
            r#","warnings":["store eu-1 is down\u001b[2J"]"#,
            "store eu-1 is down",
        ),
        ("NaN", "", r#"NaN for {"instance": "a"}"#),
        ("+Inf", "", "+Inf for"),
        // These two answers are whole, so the report goes on until it lacks a second sample.
        ("1", r#","infos":["might not be a counter"]"#, "twice"),
        ("1", r#","warnings":[]"#, "twice"),
    ] {
        let series = format!(r#"{{"metric":{{"instance":"a"}},"value":[1,"{value}"]}}"#);
        let body = format!(r#"{{"status":"success","data":{{"result":[{series}]}}{more}}}"#);
        let (url, _headers) = serve("200 OK", &body)?;
        let said = refusal(&url, "--span 30m")?;
        assert!(said.contains(reason), "{said}");
    }
    Ok(())
}

#[test]
fn a_token_and_headers_reach_the_server_and_no_error() -> Result<()> {
    let (url, headers) = serve(
        "403 Forbidden",
        &format!("{TOKEN} and key-hunter2 have expired"),
    )?;
    let options = "--bearer-token-file token --header X-Scope-OrgID:a --header-file headers";
    let said = refusal(&url, options)?;
    assert!(
        said.contains("[hidden] and [hidden] have expired"),
        "{said}"
    );
    let sent: Vec<_> = headers.try_iter().collect();
    let bearer = format!("authorization: Bearer {TOKEN}");
    for header in [&bearer, "x-scope-orgid: a", "x-api-key: key-hunter2"] {
        assert!(sent.iter().any(|it| it == header), "{sent:?}");
    }
    Ok(())
}

#[test]
fn a_redirect_is_not_followed() -> Result<()> {
    let other = TcpListener::bind("127.0.0.1:0")?;
    other.set_nonblocking(true)?;
    let head = format!("302 Found\r\nlocation: http://{}/", other.local_addr()?);
    let (url, _headers) = serve(&head, "")?;
    let said = refusal(&url, "--bearer-token-file token --header-file headers")?;
    assert!(said.contains("follows no redirect"), "{said}");
    assert_eq!(other.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    Ok(())
}

#[test]
fn bad_credentials_are_refused_before_any_request_and_not_repeated() -> Result<()> {
    let (url, headers) = serve("200 OK", "")?;
    for (url, options, reason) in [
        (&url, "--bearer-token-file prose", "one token"),
        (&url, "--bearer-token-file empty", "one token"),
        (&url, "--header-file prose", "line 1 of"),
        (&url, "--header hunter2", "expected a header"),
        (&url, "--header Authorization:hunter2", "--header-file"),
        (&url.replace("//", "//me:hunter2@"), "", "--password-file"),
    ] {
        let said = refusal(url, options)?;
        assert!(said.contains(reason), "{said}");
    }
    assert_eq!(headers.try_iter().count(), 0);
    Ok(())
}
