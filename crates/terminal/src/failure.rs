//! Why a command stops, and the exit status that says so.

use std::fmt;

use pith_signer_audit as audit;
use pith_signer_files::FileError;
use pith_signer_secrets::key_file::KeyFileError;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Refused = 1,
    Usage = 2,
    Undecided = 3,
    Unreachable = 4,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub exit: Exit,
    pub message: String,
}

impl Exit {
    pub fn because(self, message: impl fmt::Display) -> Failure {
        Failure {
            exit: self,
            message: message.to_string(),
        }
    }

    /// The status of a run with both outcomes. A definite "no" outranks everything.
    pub fn and(self, other: Self) -> Self {
        let ranked = [
            Self::Refused,
            Self::Unreachable,
            Self::Usage,
            Self::Undecided,
        ];
        ranked
            .into_iter()
            .find(|exit| [self, other].contains(exit))
            .unwrap_or(Self::Done)
    }
}

/// Returns a [`Failure`] with the named [`Exit`] and a formatted message.
#[macro_export]
macro_rules! fail {
    ($exit:ident, $($format:tt)+) => {
        return Err($crate::Exit::$exit.because(format_args!($($format)+)))
    };
}

/// Says what an error is about, and how to exit.
pub trait Context<T> {
    fn or_exit(self, exit: Exit, subject: impl fmt::Display) -> Result<T>;
}

impl<T, E: fmt::Display> Context<T> for Result<T, E> {
    fn or_exit(self, exit: Exit, subject: impl fmt::Display) -> Result<T> {
        self.map_err(|error| exit.because(format_args!("{subject}: {error}")))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

impl From<FileError> for Failure {
    fn from(error: FileError) -> Self {
        if error.is_about_writing() {
            Exit::Refused.because(error)
        } else {
            Exit::Usage.because(error)
        }
    }
}

impl From<audit::Error> for Failure {
    fn from(error: audit::Error) -> Self {
        let exit = match &error {
            audit::Error::Misbehaviour(_) => Exit::Refused,
            audit::Error::Undecided(_) => Exit::Undecided,
            audit::Error::Outage(_) => Exit::Unreachable,
            audit::Error::Local(local) if local.is_bad_input() => Exit::Usage,
            audit::Error::Local(_) => Exit::Refused,
        };
        exit.because(error)
    }
}

impl From<KeyFileError> for Failure {
    fn from(error: KeyFileError) -> Self {
        Exit::Usage.because(error)
    }
}
