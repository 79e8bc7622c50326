//! A loopback server that gives every request the same bytes.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;

pub struct FakeDaemon {
    pub address: String,
    answer: Arc<Mutex<String>>,
}

impl FakeDaemon {
    pub fn answering(answer: String) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let answer = Arc::new(Mutex::new(answer));
        let current = Arc::clone(&answer);
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                assert_eq!(request[0], "GET /live.json HTTP/1.1");
                drop(stream.write_all(current.lock().unwrap().as_bytes()));
            }
        });
        Self { address, answer }
    }

    pub fn answer(&self, answer: String) {
        *self.answer.lock().unwrap() = answer;
    }
}

pub fn response(status: &str, body: &str) -> String {
    let length = body.len();
    format!("HTTP/1.1 {status}\r\ncontent-length: {length}\r\n\r\n{body}")
}
