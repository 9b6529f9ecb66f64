//! Why PostgreSQL cannot be used: what is wrong in the settings, and what has gone wrong since.

use std::{io, sync::Arc};

use pith_signer_certificates::{CertificateError, advise};
use pith_signer_core::text::{printable, with_causes};
use pith_signer_files::FileError;
use tokio_postgres::error::{DbError, Severity, SqlState};

use super::transaction::MAX_HOLD;
use crate::store::error::StoreError;

const LOOK: &str = "check the database and the [postgres] settings";

pub type Result<T, E = PostgresFailure> = std::result::Result<T, E>;

/// No value from the URL is repeated: a password may be anywhere in one that is mistyped.
#[derive(Debug, thiserror::Error)]
pub enum ServerError {
    #[error("postgres.url {0}; write it like \"postgresql://signer@db.example/signer\"")]
    Syntax(&'static str),
    #[error("postgres.url holds a password; move it to a file that postgres.password_file names")]
    PasswordInUrl,
    #[error("postgres.url has `{}`, which is no libpq parameter; take it out", printable(.0))]
    Unknown(String),
    #[error("postgres.url: {name} must be {expected}")]
    Value {
        name: String,
        expected: &'static str,
    },
    #[error("postgres.url: {name} is not supported; {remedy}")]
    Unsupported { name: String, remedy: &'static str },
    #[error("postgres.url: {0}")]
    Conflict(&'static str),
    #[error(
        "postgres.url has sslmode=disable, which is only for a database on this host with no ca_file or certificate"
    )]
    Unencrypted,
    #[error(transparent)]
    PasswordFile(#[from] FileError),
    #[error(transparent)]
    Tls(#[from] CertificateError),
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum PostgresFailure {
    #[error("{}", with_causes(&**.0))]
    Reported(Arc<tokio_postgres::Error>),
    #[error("its name cannot be resolved: {0}")]
    Unresolved(Arc<io::Error>),
    #[error("it does not answer")]
    NoAnswer,
    #[error("the connection was lost")]
    ConnectionLost,
    #[error("its version is too old")]
    TooOld,
    #[error("it does not allow writes")]
    ReadOnly,
    /// What each host did.
    #[error("no host takes writes ({})", .0.join("; "))]
    NoPrimary(Vec<String>),
    #[error("it does not answer in time, so a commit was given up after {MAX_HOLD:?}")]
    HeldTooLong,
    #[error("a commit was not confirmed: {}", printable(warning))]
    Unconfirmed { warning: String },
    #[error("the pooler is in statement mode, which allows no transactions")]
    StatementPooling,
    #[error("a publication covers a table that has no replica identity")]
    NoReplicaIdentity,
    #[error("spent keys stay in the files of {table}, as the role {role} may not vacuum it")]
    MayNotScrub { table: String, role: String },
}

impl PostgresFailure {
    pub fn remedy(&self) -> String {
        match self {
            Self::TooOld => "use PostgreSQL 12 or later".into(),
            Self::StatementPooling => "set its pool_mode to transaction or session".into(),
            Self::NoReplicaIdentity => {
                "as the tables' owner, run `ALTER TABLE head REPLICA IDENTITY FULL; \
                                        ALTER TABLE format REPLICA IDENTITY FULL`"
                    .into()
            }
            Self::MayNotScrub { table, role } => format!(
                "run `ALTER TABLE {table} OWNER TO {role}`, or on PostgreSQL 17 or later `GRANT MAINTAIN ON {table} TO {role}`"
            ),
            _ => advise(&self.to_string()).unwrap_or(LOOK).into(),
        }
    }

    pub fn is_forbidden(&self) -> bool {
        self.has_code(&SqlState::INSUFFICIENT_PRIVILEGE)
    }

    /// Whether the server stopped waiting for a lock. Several waits can add up to a statement's limit.
    pub(super) fn is_timeout(&self) -> bool {
        self.has_code(&SqlState::LOCK_NOT_AVAILABLE) || self.has_code(&SqlState::QUERY_CANCELED)
    }

    /// Anything that the server reports but an ordinary error ends the session.
    pub(super) fn closed_the_session(&self) -> bool {
        let Self::Reported(error) = self else {
            return false;
        };
        error.as_db_error().and_then(DbError::parsed_severity) != Some(Severity::Error)
    }

    fn has_code(&self, code: &SqlState) -> bool {
        matches!(self, Self::Reported(error) if error.code() == Some(code))
    }
}

impl From<tokio_postgres::Error> for PostgresFailure {
    fn from(error: tokio_postgres::Error) -> Self {
        match error.as_db_error() {
            Some(report) if report.routine() == Some("CheckCmdReplicaIdentity") => {
                Self::NoReplicaIdentity
            }
            // PgBouncer has one code for all its errors.
            Some(report) if report.message().contains("statement pooling") => {
                Self::StatementPooling
            }
            _ => Self::Reported(error.into()),
        }
    }
}

impl From<PostgresFailure> for StoreError {
    fn from(failure: PostgresFailure) -> Self {
        if failure.has_code(&SqlState::DISK_FULL) {
            return Self::DiskFull;
        }
        Self::Postgres(failure)
    }
}
