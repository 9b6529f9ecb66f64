//! Private keys as the store holds them: wrapped by custody, and opaque here.

use pith_signer_core::public_key::PublicKey;

use super::{
    database::{Param, Row},
    error::{Damage, Result},
    transaction::Store,
};

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct StoredKey {
    pub public: PublicKey,
    pub wrapped: Vec<u8>,
}

impl Store {
    pub fn keys(&mut self) -> Result<Vec<StoredKey>> {
        let sql = "SELECT public_key, wrapped FROM private_keys";
        self.database.query(sql, &[])?.iter().map(read).collect()
    }

    /// Adds a key, or replaces its wrapping.
    pub fn put_key(&mut self, key: &StoredKey) -> Result<()> {
        self.change_keys(
            "INSERT INTO private_keys VALUES ($1, $2)
             ON CONFLICT (public_key) DO UPDATE SET wrapped = excluded.wrapped",
            &[Param::Bytes(key.public.bytes()), Param::Bytes(&key.wrapped)],
        )
    }

    pub fn delete_key(&mut self, public: PublicKey) -> Result<()> {
        self.change_keys(
            "DELETE FROM private_keys WHERE public_key = $1",
            &[Param::Bytes(public.bytes())],
        )
    }

    fn change_keys(&mut self, sql: &'static str, params: &[Param]) -> Result<()> {
        self.database.restart_scrub();
        self.database.execute(sql, params)?;
        Ok(())
    }

    /// Outside a transaction: clears deleted keys out of the files. `false` means: try again later.
    pub fn scrub(&mut self) -> Result<bool> {
        self.database.scrub()
    }
}

fn read(row: &Row) -> Result<StoredKey> {
    let expected = "a public key";
    let public = PublicKey::from_slice(row.bytes(0)?).map_err(|_| Damage::Column { expected })?;
    Ok(StoredKey {
        public,
        wrapped: row.bytes(1)?.into(),
    })
}
