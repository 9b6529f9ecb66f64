//! Reads the proxy variables as curl does. reqwest's own reading goes direct, in silence, if it
//! cannot use one.

use std::env;

use reqwest::{NoProxy, Proxy, Url};

use crate::error::LocalError;

const SCHEMES: [&str; 6] = ["http", "https", "socks4", "socks4a", "socks5", "socks5h"];
/// Plain HTTP is trusted on loopback, which it could not be through a proxy.
const LOOPBACK: &str = "localhost,127.0.0.0/8,::1";

/// The proxies for `http://` and for `https://`. As in curl, `HTTP_PROXY` in upper case is not read.
pub fn from_environment() -> Result<Vec<Proxy>, LocalError> {
    let excepted = first_set(&["no_proxy", "NO_PROXY"])
        .map(|(_, hosts)| hosts)
        .unwrap_or_default();
    if excepted.trim() == "*" {
        return Ok(Vec::new());
    }
    let excepted = NoProxy::from_string(&format!("{LOOPBACK},{excepted}"));
    let plain = read(&["http_proxy", "all_proxy", "ALL_PROXY"], Proxy::http)?;
    let secure = read(
        &["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"],
        Proxy::https,
    )?;
    let proxies = plain.into_iter().chain(secure);
    Ok(proxies
        .map(|proxy| proxy.no_proxy(excepted.clone()))
        .collect())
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
