//! One suite, run against both databases.

/// Makes a test on each database of each function that takes a [`Location`](super::Location).
macro_rules! on_both_databases {
    ($($case:ident),+ $(,)?) => {
        mod sqlite {
            $(#[test]
            fn $case() {
                crate::store::tests::fixtures::on_sqlite(super::$case);
            })+
        }

        mod postgres {
            $(#[test]
            #[ignore = "needs PostgreSQL"]
            fn $case() {
                crate::store::tests::fixtures::on_postgres(super::$case);
            })+
        }
    };
}

pub(crate) use on_both_databases;

mod copy;
pub mod fixtures;
mod log;
mod migrations;
mod shortcuts;
mod time_limits;
