//! Keys in a token or a key service: one suite for every backend, and then what is particular to each.

/// A test of that name for each of the backends, in a module that is named for the function.
macro_rules! for_each {
    ($test:ident: $($name:ident = $place:ident $(, $argument:expr)*;)+) => {
        mod $test {
            #[allow(unused_imports)]
            use super::*;
            $(
                #[test]
                #[ignore = "needs PostgreSQL, SoftHSM2, Vault, MiniStack and the feature aws-kms"]
                fn $name() {
                    pith_signer_harness::isolated(|| super::$test(Place::$place $(, $argument)*));
                }
            )+
        }
    };
}

mod aws_kms;
mod life;
mod moving;
mod outages;
mod registry;
mod service;
mod spares;
mod token;
mod vault;
