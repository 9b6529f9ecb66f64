//! `signerd restore --drill`: a restore into a temporary folder, which is never let sign. A real one
//! beside production would be a second signer, and so a fork.

use pith_signer::{
    installation::Installation,
    ledger::Offline,
    store::{Location, Store},
};
use pith_signer_audit::Site;
use pith_signer_core::text::count;
use pith_signer_terminal::{self as terminal, Context, Exit};

use super::{catch_up, check};
use crate::error::Result;

/// Of the installation it uses only the seal, the token or the key service.
pub fn run(installation: &Installation, backup: &mut Store, site: Option<&Site>) -> Result<()> {
    let folder = tempfile::Builder::new().prefix("signerd-drill-").tempdir();
    let folder = folder.or_exit(Exit::Refused, "cannot make a temporary folder; set TMPDIR")?;
    // A copy is behind, so even one that a crash leaves here cannot sign.
    let store = backup.copy_to(&Location::Sqlite(folder.path().join("store.sqlite")))?;
    let mut ledger = Offline::open(store, folder.path().join("head"))?;
    let restored = ledger.state().head.size;
    terminal::print(format_args!("ok      backup  {}", count(restored, "entry")))?;

    match site {
        Some(site) => {
            let published = site.published()?;
            let older = published.head().size < restored;
            ledger = catch_up::take_missing(ledger, site, &published)?.0;
            let added = count(ledger.state().head.size - restored, "entry");
            let note = if older {
                ", and is older than the backup"
            } else {
                ""
            };
            terminal::print(format_args!(
                "ok      mirror  continues it with {added}{note}"
            ))?;
        }
        None => terminal::note("warning: no mirror was tried, and a restore needs one. Add --log."),
    }

    let history = ledger.state().history.clone();
    let custody = installation.custody()?;
    catch_up::find_later_keys(&custody, &mut ledger)?;
    let keys = check::live_keys(&custody, ledger.store(), &history);
    let keys = keys.or_exit(
        Exit::Refused,
        "a restore from this backup could not sign; take a new one, or check the seal key",
    )?;
    terminal::print(format_args!("ok      keys    {keys}"))?;
    terminal::note("The drill has passed, and has left nothing behind.");
    Ok(())
}
