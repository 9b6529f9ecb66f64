//! Gives each of the library's errors its exit status, and the options that put it right.

use pith_signer::{
    custody::{CustodyError, SetupError},
    daemon::{DaemonError, Listener},
    installation::LockError,
    ledger::{ChangeError, HeadFileError, LedgerError, clock::ClockJump, recovery::RecoveryError},
    publish::ContactsError,
    reason::Reason,
    settings::SettingsError,
    store::{ServerError, StoreError},
    tls::TlsError,
};
use pith_signer_audit as audit;
use pith_signer_files::FileError;
use pith_signer_secrets::key_file::KeyFileError;
use pith_signer_terminal::{Exit, Failure};

pub type Result<T, E = CommandError> = std::result::Result<T, E>;

/// A type of this program's own, so that `?` can make one of any library's error.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct CommandError(#[from] Failure);

/// Returns a [`CommandError`] with the named [`Exit`] and a formatted message.
macro_rules! fail {
    ($exit:ident, $($format:tt)+) => {
        return Err(pith_signer_terminal::Exit::$exit.because(format_args!($($format)+)).into())
    };
}

pub(crate) use fail;

/// Each line is `Error => how to make a Failure of it`.
macro_rules! convert {
    ($($error:ty => $to_failure:expr),+ $(,)?) => {
        $(impl From<$error> for CommandError {
            fn from(error: $error) -> Self {
                Self($to_failure(error))
            }
        })+
    };
}

convert!(
    FileError => Failure::from,
    KeyFileError => Failure::from,
    SettingsError => usage,
    ServerError => usage,
    TlsError => usage,
    ContactsError => usage,
    SetupError => usage,
    LockError => refused,
    RecoveryError => of_recovery,
    ClockJump => refused,
    CustodyError => |error: CustodyError| of_ledger(error.into()),
    StoreError => |error: StoreError| of_ledger(error.into()),
    HeadFileError => |error: HeadFileError| of_ledger(error.into()),
    LedgerError => of_ledger,
    DaemonError => of_daemon,
    audit::Error => of_audit,
);

impl From<CommandError> for Failure {
    fn from(error: CommandError) -> Self {
        error.0
    }
}

fn usage(error: impl std::error::Error) -> Failure {
    Exit::Usage.because(error)
}

fn refused(error: impl std::error::Error) -> Failure {
    Exit::Refused.because(error)
}

fn of_ledger(error: LedgerError) -> Failure {
    let is_about_the_pin = error
        .of_custody()
        .is_some_and(CustodyError::is_about_the_pin);
    let exit = match error.reason() {
        // The shipped unit does not restart after this status, as each start would try the PIN.
        _ if is_about_the_pin => Exit::Usage,
        Reason::StoreUnavailable => Exit::Unreachable,
        _ => Exit::Refused,
    };
    let advice = match &error {
        LedgerError::Store(StoreError::Missing { .. }) => {
            "; check --data and --config, restore a backup, or make a new registry with `signerd init`"
        }
        LedgerError::Change(ChangeError::NoSuchKey { .. }) => "; see `signerctl key list`",
        LedgerError::Change(ChangeError::NeverSigned { .. }) => "; leave it out of --revoke",
        LedgerError::Change(ChangeError::SinceInFuture { .. }) => " of --since",
        _ => "",
    };
    exit.because(format_args!("{error}{advice}"))
}

fn of_recovery(error: RecoveryError) -> Failure {
    match error {
        RecoveryError::Ledger(error) => of_ledger(error),
        RecoveryError::Custody(error) => of_ledger(error.into()),
        _ => refused(error),
    }
}

/// A restore gives no verdict, so files that disagree are a refusal whatever the cause.
fn of_audit(error: audit::Error) -> Failure {
    match error {
        audit::Error::Undecided(_) => refused(error),
        _ => error.into(),
    }
}

fn of_daemon(error: DaemonError) -> Failure {
    let advice = match error {
        DaemonError::Tls(error) => return usage(error),
        DaemonError::Contacts(error) => return usage(error),
        DaemonError::Ledger(error) => return of_ledger(error),
        DaemonError::Port { listener, .. } => match listener {
            Listener::Http => "; stop what is using it, or change --http",
            Listener::Grpc => "; stop what is using it, or change grpc.listen",
            Listener::Metrics => "; stop what is using it, or change metrics.listen",
        },
        DaemonError::Socket { .. } => "; try a shorter --data, such as a symlink to that folder",
        DaemonError::Threads(_) | DaemonError::Signals(_) => "",
    };
    Exit::Refused.because(format_args!("{error}{advice}"))
}
