//! Opens the listening socket. `[::]` means every interface, IPv4 and IPv6, as for other exporters.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};

use nix::libc::EAFNOSUPPORT;
use nix::sys::socket::{setsockopt, sockopt};
use tokio::net::{TcpListener, TcpSocket};

const BACKLOG: u32 = 1024;
/// The kernel doubles this size. By default it would hold megabytes for a client that does not
/// read. With room for only one of loopback's segments, an answer waits 40 ms for a delayed ACK.
const SEND_BUFFER_BYTES: u32 = 64 * 1024;

/// Takes the forms that Prometheus's exporters take: `HOST:PORT` and `:PORT`.
pub fn listen_address(text: &str) -> Result<SocketAddr, String> {
    let default_host = if text.starts_with(':') { "[::]" } else { "" };
    let found = format!("{default_host}{text}").to_socket_addrs();
    // IPv4 sorts first, so `localhost` means the same on every host.
    found.ok().and_then(Iterator::min).ok_or_else(|| {
        "expected an address and a port, such as 127.0.0.1:15753, [::1]:15753 or :15753".into()
    })
}

pub fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = match address {
        SocketAddr::V4(_) => TcpSocket::new_v4()?,
        SocketAddr::V6(_) if address.ip() != Ipv6Addr::UNSPECIFIED => TcpSocket::new_v6()?,
        SocketAddr::V6(_) => match TcpSocket::new_v6() {
            // The kernel was booted with `ipv6.disable=1`.
            Err(error) if error.raw_os_error() == Some(EAFNOSUPPORT) => {
                return bind((Ipv4Addr::UNSPECIFIED, address.port()).into());
            }
            socket => {
                let socket = socket?;
                setsockopt(&socket, sockopt::Ipv6V6Only, &false)?;
                socket
            }
        },
    };
    socket.set_reuseaddr(true)?;
    socket.set_send_buffer_size(SEND_BUFFER_BYTES)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

#[cfg(test)]
mod tests {
    use std::net::{self, TcpStream};

    use super::*;

    #[tokio::test]
    async fn a_connection_can_have_two_of_loopbacks_segments_in_flight() {
        let listener = bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        let _client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (connection, _) = listener.accept().await.unwrap();
        let room = nix::sys::socket::getsockopt(&connection, sockopt::SndBuf).unwrap();
        assert!(room >= 2 * usize::from(u16::MAX), "{room}");
    }

    #[test]
    fn addresses_are_spelled_as_for_other_exporters() {
        let read = |text| listen_address(text).map(|address| address.to_string());
        assert_eq!(read(":9100").unwrap(), "[::]:9100");
        assert_eq!(read("localhost:9100").unwrap(), "127.0.0.1:9100");
        assert_eq!(read("[::1]:9100").unwrap(), "[::1]:9100");
        assert!(read("9100").is_err());
    }

    #[tokio::test]
    async fn a_bare_port_answers_on_each_protocol_that_the_host_has() -> io::Result<()> {
        let listener = bind(listen_address(":0").unwrap())?;
        let port = listener.local_addr()?.port();
        TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
        let has_ipv6 = net::TcpListener::bind((Ipv6Addr::LOCALHOST, 0)).is_ok();
        assert_eq!(
            TcpStream::connect((Ipv6Addr::LOCALHOST, port)).is_ok(),
            has_ipv6
        );
        Ok(())
    }
}
