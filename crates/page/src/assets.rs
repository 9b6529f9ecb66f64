//! What is the same in every page, and the policy that allows nothing else.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use pith_signer_core::digest::Digest;

pub const STYLE: &str = include_str!("../templates/page.css");
pub const SCRIPT: &str = include_str!(concat!(env!("OUT_DIR"), "/page.js"));
pub const AUDITORS_GUIDE: &str = include_str!("../auditors.md");
pub const AUDITORS_GUIDE_PATH: &str = "log/auditors.txt";
/// In the head of every page, so that a mirror can tell ours from its operator's own.
pub const GENERATOR: &str = r#"<meta name="generator" content="pith-signer">"#;

/// The page has it too, since a mirror's server and a saved file send no header.
pub fn security_policy() -> &'static str {
    static POLICY: LazyLock<String> = LazyLock::new(|| {
        let [style, script] =
            [STYLE, SCRIPT].map(|text| BASE64_STANDARD.encode(Digest::of(text).0));
        format!(
            "default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; \
             connect-src 'self'; form-action 'self'; base-uri 'none'; require-trusted-types-for 'script'"
        )
    });
    &POLICY
}
