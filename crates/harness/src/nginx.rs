//! An nginx of a test's own, on loopback. It is killed when it is dropped.

use std::{
    env,
    net::TcpStream,
    path::{Path, PathBuf},
    process::Child,
};

use crate::{Sandbox, eventually, free_port};

/// One process in the foreground, with every file in its sandbox.
const PREAMBLE: &str = "daemon off; master_process off; pid nginx.pid; events {}";
const FILES: &str = "access_log off; client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; scgi_temp_path scgi; uwsgi_temp_path uwsgi;";

pub struct Nginx {
    child: Child,
    /// Such as `http://127.0.0.1:20001`.
    pub url: String,
    sandbox: Sandbox,
}

impl Nginx {
    /// Takes turns between these sites, and caches what they allow. `directives` go in its `server`.
    pub fn caching(sites: &[String], directives: &str) -> Self {
        let mut servers = String::new();
        for site in sites {
            let address = site.strip_prefix("http://").unwrap();
            servers += &format!("server {address};");
        }
        Self::start(
            &format!("upstream sites {{ {servers} }} proxy_cache_path cache keys_zone=site:1m;"),
            &format!("{directives} location / {{ proxy_pass http://sites; proxy_cache site; }}"),
        )
    }

    /// `http` goes in its `http` block, and `server` in the block of the server at its `url`.
    pub fn start(http: &str, server: &str) -> Self {
        let sandbox = Sandbox::new();
        let address = format!("127.0.0.1:{}", free_port());
        let server = format!("server {{ listen {address}; {server} }}");
        let settings = format!("{PREAMBLE}\nhttp {{\n{FILES}\n{http}\n{server}\n}}\n");
        sandbox.write("nginx.conf", settings);
        let line = format!("{} -e error.log -c nginx.conf -p", program().display());
        let child = sandbox
            .command(&line)
            .arg(sandbox.path(""))
            .spawn()
            .unwrap();
        let mut nginx = Self {
            child,
            url: format!("http://{address}"),
            sandbox,
        };
        eventually("nginx listens", || {
            let has_ended = nginx.child.try_wait().unwrap().is_some();
            assert!(!has_ended, "{}", nginx.sandbox.read("error.log"));
            TcpStream::connect(&address).is_ok()
        });
        nginx
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Debian's is in a folder that only root has on `PATH`.
fn program() -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path)
        .chain([Path::new("/usr/sbin").into()])
        .map(|folder| folder.join("nginx"))
        .find(|program| program.is_file())
        .expect("nginx is not installed; run scripts/test")
}
