//! The daemon with its keys in Vault or SoftHSM, beside the same backend when it is called directly.

use std::{
    env,
    ops::Range,
    process::{self, Command},
    thread,
};

use cryptoki::{
    context::{CInitializeArgs, CInitializeFlags, Pkcs11},
    mechanism::{
        Mechanism,
        eddsa::{EddsaParams, EddsaSignatureScheme},
    },
    object::{Attribute, ObjectClass},
    session::UserType,
};
use pith_signer_harness::{self as harness, Run, Sandbox, SoftHsm};

use crate::{
    figure::{Target::*, Unit::*, row},
    load::{BATCHES, ONE_AT_A_TIME, SINGLES, Shape, measure},
    raw, rounds,
    signer::Signer,
    vault::Vault,
};

/// Names the module, to a process that is only to measure it. SoftHSM finds its files by a variable.
pub const DIRECT_MODULE: &str = "BENCH_DIRECT_MODULE";

const SHAPES: [(&str, Shape); 2] = [("single calls", SINGLES), ("batches", BATCHES)];

pub fn with_vault() {
    for (name, audit) in [("Vault with audit", true), ("Vault with no audit", false)] {
        let vault = Vault::start(audit);
        let signer = with_keys_in(&vault);
        in_vault(name, &signer, &vault);
        on_cores_apart(name, &signer, &vault);
    }
}

fn with_keys_in(vault: &Vault) -> Signer {
    let sandbox = Sandbox::new();
    let [policy, _] = harness::Vault::policies_in_the_manual();
    sandbox.write("vault.token", vault.server.token(&policy));
    let address = format!("http://127.0.0.1:{}", vault.server.port);
    let table = format!("[vault]\naddress = '{address}'\ntoken_file = 'vault.token'");
    Signer::start(sandbox, &format!("custody = 'vault'\n{table}"), false, 1)
}

fn in_vault(name: &str, signer: &Signer, vault: &Vault) {
    for (what, shape) in SHAPES {
        compare(&format!("{name}: {what}"), signer, shape, || {
            measure(vault, shape).rate
        });
    }
    let median = |_| {
        (
            measure(signer, ONE_AT_A_TIME).median,
            measure(vault, ONE_AT_A_TIME).median,
        )
    };
    row(
        &format!("{name}: one call at a time, median"),
        Milliseconds,
        Report,
        rounds().map(median),
    );
}

/// As if Vault had a machine of its own: it gets half the cores, and the daemon and the load the rest.
fn on_cores_apart(name: &str, signer: &Signer, vault: &Vault) {
    let cores = thread::available_parallelism().unwrap().get();
    let confine = |process: u32, cores: Range<usize>| {
        let line = format!(
            "taskset -a -p -c {}-{} {process}",
            cores.start,
            cores.end - 1
        );
        // It fails if a thread ends meanwhile.
        harness::eventually("every thread is confined", || {
            signer.sandbox.run(&line).code == 0
        });
    };
    confine(vault.server.id(), cores / 2..cores);
    confine(signer.daemons[0].id(), 0..cores / 2);
    confine(process::id(), 0..cores / 2);
    let round = |_| {
        let slower = measure(vault, BATCHES).rate.min(raw::verification());
        (measure(signer, BATCHES).rate, slower)
    };
    row(
        &format!("{name}, on cores of its own: batches"),
        PerSecond,
        AtLeast(0.8),
        rounds().map(round),
    );
    confine(process::id(), 0..cores);
}

pub fn in_a_token() {
    let mut sandbox = Sandbox::new();
    let token = SoftHsm::new(&mut sandbox);
    let signer = Signer::start(sandbox, &token.settings(), false, 1);
    let directly = || {
        let mut again = Command::new(env::current_exe().unwrap());
        again
            .env("SOFTHSM2_CONF", &token.config)
            .env(DIRECT_MODULE, &token.module);
        Run::of(&mut again, b"").ok().stdout.trim().parse().unwrap()
    };
    for (what, shape) in SHAPES {
        compare(&format!("SoftHSM: {what}"), &signer, shape, directly);
    }
}

/// The daemon verifies each signature, and here shares its cores with the backend. The second row is
/// against what those two jobs allow when they take turns on the cores and nothing else costs anything.
fn compare(what: &str, signer: &Signer, shape: Shape, directly: impl Fn() -> f64) {
    let round = |_| [measure(signer, shape).rate, directly(), raw::verification()];
    let rates: Vec<_> = rounds().map(round).collect();
    let slower = |&[ours, direct, verifying]: &[f64; 3]| (ours, direct.min(verifying));
    row(what, PerSecond, AtLeast(0.8), rates.iter().map(slower));
    let both =
        |&[ours, direct, verifying]: &[f64; 3]| (ours, 1.0 / (1.0 / direct + 1.0 / verifying));
    row(
        "The same, against signing there and then verifying",
        PerSecond,
        Report,
        rates.iter().map(both),
    );
}

/// The best of one, two and four sessions, each on a thread that does nothing else.
pub fn print_direct_rate(module: &str) {
    let module = Pkcs11::new(module).unwrap();
    module
        .initialize(CInitializeArgs::new(CInitializeFlags::OS_LOCKING_OK))
        .unwrap();
    let slot = module.get_slots_with_initialized_token().unwrap()[0];
    let first = module.open_ro_session(slot).unwrap();
    first
        .login(UserType::User, Some(&SoftHsm::PIN.into()))
        .unwrap();
    let key = first
        .find_objects(&[Attribute::Class(ObjectClass::PRIVATE_KEY)])
        .unwrap()[0];
    let open_a_session = || {
        let session = module.open_ro_session(slot).unwrap();
        let mechanism = Mechanism::Eddsa(EddsaParams::new(EddsaSignatureScheme::Pure));
        move || {
            drop(
                session
                    .sign(&mechanism, key, &rand::random::<[u8; 32]>())
                    .unwrap(),
            )
        }
    };
    let rates = [1, 2, 4].map(|sessions| raw::rate_on(sessions, open_a_session));
    println!("{}", rates.into_iter().fold(0.0, f64::max));
}
