//! The proxy variables. `0.0.0.0` is this machine, but is not loopback, for which no proxy is used.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    thread,
};

use pith_signer_harness::{Run, free_port};

use crate::{registry::Registry, static_server::StaticServer};

const VARIABLES: [&str; 4] = ["http_proxy", "https_proxy", "all_proxy", "no_proxy"];

/// A SOCKS5 server that takes every connection to one address. Returns its own.
fn socks_proxy(target: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for client in listener.incoming() {
            let target = target.clone();
            thread::spawn(move || relay(client?, &target));
        }
    });
    address
}

/// RFC 1928, with no authentication, for a request that names an IPv4 address.
fn relay(mut client: TcpStream, target: &str) -> io::Result<()> {
    client.read_exact(&mut [0; 3])?;
    client.write_all(&[5, 0])?;
    client.read_exact(&mut [0; 10])?;
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    let server = TcpStream::connect(target)?;
    thread::scope(|scope| {
        scope.spawn(|| io::copy(&mut &client, &mut &server));
        io::copy(&mut &server, &mut &client)?;
        client.shutdown(Shutdown::Both)
    })
}

#[test]
fn proxy_variables_mean_what_they_mean_to_curl() {
    let registry = Registry::trial();
    registry.ctl("log audit SITE --mirror mirror").ok();
    let server = StaticServer::of(registry.path("mirror"));
    let address = server.url.trim_start_matches("http://");
    let socks = format!("socks5://{}", socks_proxy(address.into()));
    let dead = format!("http://127.0.0.1:{}", free_port());
    let only_by_proxy = format!("http://0.0.0.0:{}", free_port());
    let direct = server.url.replace("127.0.0.1", "0.0.0.0");
    let audit = |url: &str, variables: &[(&str, &str)]| {
        let mut command = registry.command(&format!("signerctl log audit {url} --keys mirror"));
        for name in VARIABLES {
            command.env_remove(name).env_remove(name.to_uppercase());
        }
        Run::of(command.envs(variables.iter().copied()), b"")
    };

    audit(&only_by_proxy, &[]).exits(4);
    audit(&only_by_proxy, &[("ALL_PROXY", &socks)]).ok();
    audit(
        &only_by_proxy,
        &[("http_proxy", address), ("ALL_PROXY", &dead)],
    )
    .ok();
    audit(&direct, &[("all_proxy", &dead)]).exits(4);
    audit(&direct, &[("https_proxy", &dead), ("HTTP_PROXY", &dead)]).ok();
    for excepted in ["*", "example.org, 0.0.0.0"] {
        audit(&direct, &[("all_proxy", &dead), ("NO_PROXY", excepted)]).ok();
    }
    audit(
        &server.url,
        &[("all_proxy", &dead), ("https_proxy", "gopher://x")],
    )
    .ok();
    let refused = audit(
        &direct,
        &[("ALL_PROXY", "gopher://user:hunter2@127.0.0.1:1")],
    );
    assert!(
        !refused
            .exits(2)
            .says("ALL_PROXY is not")
            .stderr
            .contains("hunter2")
    );
}
