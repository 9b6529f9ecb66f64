//! How large the store is, and whether a backup holds its keys.

use pith_signer_core::{
    digest::Digest,
    log::{decode_hashes, encode_hashes},
    public_key::PublicKey,
};

use super::{error::Result, keys::StoredKey, transaction::Store, vouchers::Duty};

/// Of the key as it is wrapped, since an earlier backup is of no use with the seal key after a reseal.
fn hash_of(key: &StoredKey) -> Digest {
    Digest::of(&key.wrapped)
}

impl Store {
    /// With its indexes, and without its write-ahead log.
    pub fn bytes(&mut self) -> Result<u64> {
        let sql = self.database.dialect().count_bytes;
        self.database.number(sql, &[])
    }

    /// Call it once a backup with these keys is whole.
    pub fn note_backup(&mut self, keys: &[StoredKey]) -> Result<()> {
        let hashes: Vec<_> = keys.iter().map(hash_of).collect();
        self.write(|store, _| store.set_duty(Duty::Backup, &encode_hashes(&hashes)))
    }

    /// The keys that the last backup held, as they are now.
    pub fn backed_up_keys(&mut self) -> Result<Vec<PublicKey>> {
        if !self.has_vouchers()? {
            return Ok(Vec::new());
        }
        let held = decode_hashes(&self.duty(Duty::Backup)?);
        let keys = self.keys()?;
        let keys = keys.iter().filter(|key| held.contains(&hash_of(key)));
        Ok(keys.map(|key| key.public).collect())
    }
}
