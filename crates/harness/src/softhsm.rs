//! A SoftHSM2 token of a sandbox's own.

use std::{env, fs, path::PathBuf};

use crate::Sandbox;

pub struct SoftHsm {
    pub module: PathBuf,
    /// The value for `SOFTHSM2_CONF`.
    pub config: PathBuf,
    pub pin_file: PathBuf,
    /// Where the token's files are.
    pub tokens: PathBuf,
}

impl SoftHsm {
    pub const TOKEN: &str = "signer";
    /// It guards nothing, so it may be on a command line.
    pub const PIN: &str = "throwaway-pin";

    /// Programs that the sandbox runs from now on see the token.
    pub fn new(sandbox: &mut Sandbox) -> Self {
        let module = env::var_os("SOFTHSM2_MODULE")
            .map_or("/usr/lib/softhsm/libsofthsm2.so".into(), PathBuf::from);
        let config = sandbox.path("softhsm2.conf");
        let pin_file = sandbox.path("token.pin");
        let tokens = sandbox.path("tokens");
        fs::create_dir(&tokens).unwrap();
        fs::write(
            &config,
            format!(
                "directories.tokendir = {}\nlog.level = ERROR\n",
                tokens.display()
            ),
        )
        .unwrap();
        sandbox.write_secret("token.pin", Self::PIN);
        sandbox.set_env("SOFTHSM2_CONF", &config);
        sandbox
            .run(&format!(
                "softhsm2-util --init-token --free --label {} --so-pin {1} --pin {1}",
                Self::TOKEN,
                Self::PIN
            ))
            .ok();
        Self {
            module,
            config,
            pin_file,
            tokens,
        }
    }

    /// Each half of a pair is a file, and so is the token itself.
    pub fn key_pairs(&self) -> usize {
        let files_in = |folder| {
            fs::read_dir(folder)
                .unwrap()
                .map(|file| file.unwrap().path())
        };
        let files = files_in(self.tokens.clone()).flat_map(files_in);
        files
            .filter(|path| path.extension().is_some_and(|end| end == "object"))
            .count()
            / 2
    }

    /// Its table for the daemon's settings.
    pub fn settings(&self) -> String {
        format!(
            "[pkcs11]\nmodule = {:?}\ntoken = {:?}\npin_file = {:?}\n",
            self.module,
            Self::TOKEN,
            self.pin_file
        )
    }
}
