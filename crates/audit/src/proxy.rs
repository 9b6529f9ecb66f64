//! Reads the proxy variables as curl does. reqwest's own reading goes direct, in silence, if it
//! cannot use one.

use std::env;

use pith_signer_core::host::is_loopback;
use reqwest::{NoProxy, Proxy, Url};

use crate::error::LocalError;

const SCHEMES: [&str; 6] = ["http", "https", "socks4", "socks4a", "socks5", "socks5h"];
/// Plain HTTP is trusted on loopback, which it could not be through a proxy.
const LOOPBACK: &str = "localhost,127.0.0.0/8,::1";

/// The proxies for a site, and for any HTTPS site that it redirects to. As in curl, `HTTP_PROXY` in
/// upper case is not read. A variable that cannot be used is an error if this site would need it.
pub fn from_environment(site: &Url) -> Result<Vec<Proxy>, LocalError> {
    let excepted = first_set(&["no_proxy", "NO_PROXY"])
        .map(|(_, hosts)| hosts)
        .unwrap_or_default();
    if excepted.trim() == "*" {
        return Ok(Vec::new());
    }
    let excepted = NoProxy::from_string(&format!("{LOOPBACK},{excepted}"));
    let plain = read(&["http_proxy", "all_proxy", "ALL_PROXY"], Proxy::http);
    let secure = read(
        &["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"],
        Proxy::https,
    );
    let is_local = site.host_str().is_some_and(is_loopback);
    let mut proxies = Vec::new();
    for (scheme, proxy) in [("http", plain), ("https", secure)] {
        match proxy {
            Ok(proxy) => proxies.extend(proxy.map(|proxy| proxy.no_proxy(excepted.clone()))),
            Err(_) if is_local || (scheme == "http" && site.scheme() == "https") => {}
            Err(error) => return Err(error),
        }
    }
    Ok(proxies)
}

fn read(
    variables: &[&'static str],
    proxy: fn(Url) -> reqwest::Result<Proxy>,
) -> Result<Option<Proxy>, LocalError> {
    let Some((variable, mut address)) = first_set(variables) else {
        return Ok(None);
    };
    if !address.contains("://") {
        address.insert_str(0, "http://");
    } else if let Some(rest) = address.strip_prefix("socks://") {
        address = format!("socks4://{rest}");
    }
    // The error names only the variable, whose value may hold a password.
    let url = Url::parse(&address)
        .ok()
        .filter(|url| SCHEMES.contains(&url.scheme()) && url.has_host());
    let proxy = url.and_then(|url| proxy(url).ok());
    proxy.map(Some).ok_or(LocalError::Proxy { variable })
}

fn first_set(variables: &[&'static str]) -> Option<(&'static str, String)> {
    variables.iter().find_map(|&variable| {
        let value = env::var_os(variable).filter(|value| !value.is_empty())?;
        Some((variable, value.to_string_lossy().into_owned()))
    })
}
