//! Private keys as the store holds them: wrapped by custody, and opaque here.

use pith_signer_core::public_key::PublicKey;

use super::{Result, Store, damaged, database::Param};

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct StoredKey {
    pub public: PublicKey,
    pub wrapped: Vec<u8>,
}

impl Store {
    pub fn keys(&mut self) -> Result<Vec<StoredKey>> {
        let rows = self
            .database
            .query("SELECT public_key, wrapped FROM private_keys", &[])?;
        let key = |row: &super::database::Row| {
            Ok(StoredKey {
                public: PublicKey::from_slice(row.bytes(0)?).map_err(damaged)?,
                wrapped: row.bytes(1)?.into(),
            })
        };
        rows.iter().map(key).collect()
    }

    pub fn key(&mut self, public: PublicKey) -> Result<Option<StoredKey>> {
        Ok(self.keys()?.into_iter().find(|key| key.public == public))
    }

    /// Adds a key, or replaces its wrapping.
    pub fn put_key(&mut self, key: &StoredKey) -> Result<()> {
        let sql = "INSERT INTO private_keys VALUES ($1, $2) ON CONFLICT (public_key) DO UPDATE SET wrapped = excluded.wrapped";
        self.database
            .execute(
                sql,
                &[Param::Bytes(key.public.bytes()), Param::Bytes(&key.wrapped)],
            )
            .map(drop)
    }

    pub fn delete_key(&mut self, public: PublicKey) -> Result<()> {
        self.database
            .execute(
                "DELETE FROM private_keys WHERE public_key = $1",
                &[Param::Bytes(public.bytes())],
            )
            .map(drop)
    }

    /// Outside a transaction: clears deleted keys out of the files. `false` means: try again later.
    pub fn scrub(&mut self) -> Result<bool> {
        self.database.scrub()
    }
}
