use super::*;

/// Returns the line of a user whose password is "secret".
fn user() -> String {
    format!("  prometheus: {}\n", bcrypt::hash("secret", 4).unwrap())
}

fn read(text: &str) -> Result<WebConfig, String> {
    crate::example::read_back(text, WebConfig::read)
}

fn refusal(text: &str) -> String {
    read(text).err().unwrap_or_else(|| panic!("took {text}"))
}

#[test]
fn empty_sections_as_deployment_tools_write_them_mean_plain_http() {
    for text in [
        "",
        "---\n# nothing yet\n",
        "tls_server_config: {}\nhttp_server_config: {}\nbasic_auth_users: {}\n",
        "tls_server_config:\nhttp_server_config:\n  http2: false\nbasic_auth_users:\n",
        "tls_server_config:\n  cert_file: ''\n  client_auth_type: ''\n",
    ] {
        let web = read(text).unwrap();
        assert!(web.tls.is_none() && web.passwords.is_none(), "{text}");
    }
}

#[test]
fn a_byte_order_mark_and_crlf_keep_the_users() {
    let text = format!("\u{feff}basic_auth_users:\n{}", user()).replace('\n', "\r\n");
    assert!(read(&text).unwrap().passwords.is_some());
}

#[test]
fn a_setting_that_would_be_ignored_is_refused_by_name() {
    let tls = "tls_server_config:\n  ";
    for (section, setting, reason) in [
        ("", "rate_limit: {burst: 1}", "unknown field `rate_limit`"),
        ("", "Basic_Auth_Users: {}", "`basic_auth_users`"),
        (tls, "cipher_suites: []", "`cipher_suites`"),
        (tls, "client_allowed_sans: [a]", "at line 2"),
        (tls, "min_version: TLS11", "`TLS12` or `TLS13`"),
        (tls, "min_version: TLS13", "cert_file is missing"),
        (tls, "{min_version: TLS13, max_version: TLS12}", "is above"),
        (
            tls,
            "client_auth_type: RequestClientCert",
            "RequireAndVerify",
        ),
        (tls, "{cert: a, cert_file: b}", "both set"),
        (tls, "cert: text", "expected certificates in PEM"),
        (tls, "cert_file: /missing.crt", "cannot read /missing.crt"),
        ("http_server_config: ", "{http2: true}", "HTTP/1 only"),
        (
            "http_server_config: ",
            "{headers: {Server: a}}",
            "\"Server\"",
        ),
    ] {
        let message = refusal(&format!("{section}{setting}\n"));
        assert!(message.contains(reason), "no {reason:?} in {message}");
    }
}

#[test]
fn a_bad_user_is_refused_without_showing_the_password() {
    for (users, reason) in [
        ("  prometheus: secret\n".to_owned(), "a bcrypt hash"),
        ("  prometheus:\n".to_owned(), "a bcrypt hash"),
        (user().replace("$04$", "$15$"), "from 4 to 14"),
        (user().replace("prometheus", "a:b"), "colon"),
        (user() + &user(), "duplicate entry"),
    ] {
        let message = refusal(&format!("basic_auth_users:\n{users}"));
        assert!(message.contains(reason), "no {reason:?} in {message}");
        assert!(!message.contains("secret"), "{message}");
    }
}
