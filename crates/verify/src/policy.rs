//! What a verifier asks for beyond a good signature.

/// What a verdict requires. By default, giving a log or a proof requires logging.
#[derive(Clone, Copy, Debug, Default)]
pub struct Policy {
    pub(crate) require_logged: Option<bool>,
}

impl Policy {
    /// Says whether every signature must be shown to be in the log. Whoever steals a key can sign
    /// without logging, so only this keeps a forgery from being valid until the key is revoked.
    #[must_use]
    pub fn require_logged(mut self, required: bool) -> Self {
        self.require_logged = Some(required);
        self
    }
}
