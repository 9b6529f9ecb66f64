//! What one commit adds to the log, and the compare-and-swap that moves the head.

use std::fmt::Write;

use pith_signer_core::{
    history::SignedStatement,
    json::Canonical,
    log::{Entry, EntryKind, Head, Node, TILE_WIDTH, Tree, leaf_hash},
    retractions::List,
};

use super::{
    database::Param,
    error::{Result, StoreError},
    keys::StoredKey,
    log::node_id,
    transaction::Store,
};

pub struct Append {
    pub(super) from: Head,
    tree: Tree,
    entries: Vec<Entry>,
    pub(super) chunks: Vec<Chunk>,
    pub(super) nodes: Vec<Node>,
    statements: Vec<SignedStatement>,
    keys: Vec<StoredKey>,
    retractions: Option<List>,
}

pub(super) struct Chunk {
    pub start: u64,
    pub entries: Vec<u8>,
    callers: Vec<(u64, String)>,
}

impl Append {
    pub fn after(tree: Tree) -> Self {
        Self {
            from: tree.head(),
            tree,
            entries: Vec::new(),
            chunks: Vec::new(),
            nodes: Vec::new(),
            statements: Vec::new(),
            keys: Vec::new(),
            retractions: None,
        }
    }

    /// The tree with all that was pushed.
    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn keys(&self) -> &[StoredKey] {
        &self.keys
    }

    /// `caller` has no line feed.
    pub fn push(&mut self, entry: Entry, caller: &str) {
        let start = self.tree.size();
        let bytes = entry.encode();
        if self.chunks.is_empty() || start.is_multiple_of(TILE_WIDTH) {
            self.chunks.push(Chunk {
                start,
                entries: Vec::new(),
                callers: Vec::new(),
            });
        }
        let chunk = self.chunks.last_mut().expect("a chunk was just ensured");
        chunk.entries.extend(bytes);
        match chunk.callers.last_mut() {
            Some((count, last)) if last == caller => *count += 1,
            _ => chunk.callers.push((1, caller.into())),
        }
        self.tree
            .push(leaf_hash(&bytes), |node| self.nodes.push(node));
        self.entries.push(entry);
    }

    /// The statement's entry is pushed apart.
    pub fn add_statement(&mut self, statement: SignedStatement) {
        self.statements.push(statement);
    }

    /// Its receipts are pushed apart.
    pub fn set_retractions(&mut self, list: List) {
        self.retractions = Some(list);
    }

    pub fn add_key(&mut self, key: StoredKey) {
        self.keys.push(key);
    }

    pub(super) fn has_only_entries(&self) -> bool {
        self.statements.is_empty() && self.keys.is_empty() && self.retractions.is_none()
    }

    pub(super) fn adopted(&self) -> u64 {
        let is_adopted = |entry: &&Entry| entry.kind == EntryKind::Adopted;
        self.entries.iter().filter(is_adopted).count() as u64
    }
}

impl Chunk {
    pub fn callers_column(&self) -> String {
        let mut column = String::new();
        for (count, name) in &self.callers {
            writeln!(column, "{count} {name}").expect("a string takes any text");
        }
        column
    }
}

impl Store {
    /// Inside [`Store::write`]: adds it all, if the head is still the one that `append` follows.
    /// Apart from a whole copy, only the ledger's `Draft` calls it.
    pub(crate) fn append(&mut self, append: &Append) -> Result<()> {
        let from = append.from;
        let to = append.tree.head();
        let callers: Vec<_> = append.chunks.iter().map(Chunk::callers_column).collect();
        let texts: Vec<_> = append.statements.iter().map(Canonical::of).collect();
        let mut writes = vec![(
            "UPDATE head SET size = $1, root = $2, statements = statements + $3, adopted = adopted + $4
             WHERE size = $5 AND root = $6",
            vec![
                to.size.into(),
                Param::Bytes(&to.root.0),
                (append.statements.len() as u64).into(),
                append.adopted().into(),
                from.size.into(),
                Param::Bytes(&from.root.0),
            ],
        )];
        for (chunk, callers) in append.chunks.iter().zip(&callers) {
            let entries = Param::Bytes(&chunk.entries);
            let row = vec![chunk.start.into(), entries, callers.as_bytes().into()];
            writes.push(("INSERT INTO chunks VALUES ($1, $2, $3)", row));
        }
        for node in &append.nodes {
            let id = node_id(node.level, node.index);
            let row = vec![id.into(), Param::Bytes(&node.hash.0)];
            writes.push(("INSERT INTO nodes VALUES ($1, $2)", row));
        }
        for (signed, json) in append.statements.iter().zip(&texts) {
            let json = json.as_str().as_bytes();
            let row = vec![signed.statement.sequence.into(), json.into()];
            writes.push(("INSERT INTO statements VALUES ($1, $2)", row));
        }
        if !self.database.execute_all(&writes)? {
            return Err(StoreError::HeadMoved);
        }
        if let Some(list) = &append.retractions {
            self.put_retractions(list)?;
        }
        append.keys.iter().try_for_each(|key| self.put_key(key))
    }
}
