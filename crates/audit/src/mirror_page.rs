//! The page for people in a mirror's folder.

use std::{fs, io::ErrorKind, path::Path};

use pith_signer_page::{AUDITORS_GUIDE, AUDITORS_GUIDE_PATH, GENERATOR, Host, Page, cutoff_times};

use crate::{error::Error, evidence::write_if_changed, published::Published, site::Site};

/// For a mirror that has all of `published`. A page that its operator has put there is left alone.
pub fn write(root: &Path, published: &Published) -> Result<(), Error> {
    let path = root.join("index.html");
    let is_ours = match fs::read_to_string(&path) {
        Ok(html) => html.contains(GENERATOR),
        Err(error) => error.kind() == ErrorKind::NotFound,
    };
    if !is_ours {
        return Ok(());
    }
    let mirror = Site::in_folder(root);
    let history = published.history();
    let size = published.head().size;
    let time_of = |index| mirror.entry(index, size).map(|entry| entry.time);
    let page = Page {
        host: Host::Mirror {
            key_document: published.key_document().text(),
        },
        history,
        checkpoint: published.checkpoint(),
        site: &format!("https://{}", history.origin()),
        now: time_of(size - 1)?,
        cutoff_times: cutoff_times(history, |index| time_of(index).ok()),
    };
    write_if_changed(&root.join(AUDITORS_GUIDE_PATH), AUDITORS_GUIDE)?;
    write_if_changed(&path, &page.to_string())
}
