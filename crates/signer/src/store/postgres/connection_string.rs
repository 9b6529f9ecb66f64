//! Splits a libpq connection string, a URI or `keyword=value` pairs, into its parameters.

use percent_encoding::percent_decode_str;

use super::error::ServerError;

type Result<T> = std::result::Result<T, ServerError>;

/// Names and values, in order. A URI's other parts are given as the parameters that they stand for.
type Pairs = Vec<(String, String)>;

pub fn split(text: &str) -> Result<Pairs> {
    match text.split_once("://") {
        Some(("postgresql" | "postgres", rest)) => split_uri(rest),
        Some((scheme, _)) if !scheme.contains('=') => Err(ServerError::Syntax(
            "has a scheme other than postgresql or postgres",
        )),
        _ => split_keywords(text),
    }
}

fn split_uri(text: &str) -> Result<Pairs> {
    // First, since a password may hold a `?` or a `/`, and must not be echoed as something else.
    // After both, an `@` is in a parameter's value.
    let is_in_query = |before: &str| before.contains('/') && before.contains('?');
    let (credentials, rest) = match text.split_once('@') {
        Some((credentials, rest)) if !is_in_query(credentials) => (credentials, rest),
        _ => ("", text),
    };
    let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (authority, database) = address.split_once('/').unwrap_or((address, ""));
    let mut hosts = Vec::new();
    let mut ports = Vec::new();
    for place in authority.split(',') {
        let (host, port) = split_place(place)?;
        hosts.push(host);
        ports.push(port);
    }
    let hosts = hosts.join(",");
    let ports = ports.join(",");
    let mut pairs = vec![("user", user), ("password", password), ("dbname", database)];
    if !authority.is_empty() {
        pairs.extend([("host", hosts.as_str()), ("port", ports.as_str())]);
    }
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        pairs.push(pair.split_once('=').ok_or(NO_VALUE)?);
    }
    let decoded = |(name, value)| Ok((decode(name)?, decode(value)?));
    pairs.into_iter().map(decoded).collect()
}

const NO_VALUE: ServerError = ServerError::Syntax("has a parameter with no `=`");

/// A host and a port. Either may be empty.
fn split_place(place: &str) -> Result<(&str, &str)> {
    let Some(bracketed) = place.strip_prefix('[') else {
        return Ok(place.split_once(':').unwrap_or((place, "")));
    };
    let parts = bracketed.split_once("]:");
    let parts = parts.or_else(|| Some((bracketed.strip_suffix(']')?, "")));
    parts.ok_or(ServerError::Syntax("has a malformed IPv6 address"))
}

fn decode(text: &str) -> Result<String> {
    let decoded = percent_decode_str(text).decode_utf8();
    let decoded = decoded.map_err(|_| ServerError::Syntax("has an escape that is not UTF-8"))?;
    Ok(decoded.into())
}

fn split_keywords(text: &str) -> Result<Pairs> {
    let mut pairs = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let (name, after_name) = rest.split_once('=').ok_or(NO_VALUE)?;
        let name = name.trim_end();
        if name.contains(char::is_whitespace) {
            return Err(NO_VALUE);
        }
        let (value, after_value) = take_value(after_name.trim_start())?;
        pairs.push((name.into(), value));
        rest = after_value.trim_start();
    }
    Ok(pairs)
}

/// A value, bare or in single quotes, and what follows it. A backslash escapes any character.
fn take_value(text: &str) -> Result<(String, &str)> {
    let quoted = text.strip_prefix('\'');
    let mut letters = quoted.unwrap_or(text).chars();
    let mut value = String::new();
    while let Some(letter) = letters.next() {
        let is_end = match quoted {
            Some(_) => letter == '\'',
            None => letter.is_whitespace(),
        };
        match letter {
            _ if is_end => return Ok((value, letters.as_str())),
            '\\' => value.extend(letters.next()),
            _ => value.push(letter),
        }
    }
    match quoted {
        Some(_) => Err(ServerError::Syntax("has a quote that is not closed")),
        None => Ok((value, "")),
    }
}
