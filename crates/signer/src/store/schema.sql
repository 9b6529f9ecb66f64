-- INT and BYTES are replaced by each database's own types.

-- One row. A trial store is one that `signerd dev` made.
CREATE TABLE format (version INT NOT NULL, trial INT NOT NULL);

-- One row, which every commit locks and moves.
CREATE TABLE head (
    size INT NOT NULL,
    root BYTES NOT NULL,
    statements INT NOT NULL,
    adopted INT NOT NULL,   -- how many entries are adopted
    indexed INT NOT NULL,   -- how many entries `digests` covers
    standing INT NOT NULL,  -- 0 live, 1 read-only until caught up, 2 moved away; 16 more with retractions
    probes INT NOT NULL     -- counts writes that only test whether writing works
);

CREATE TABLE statements (sequence INT PRIMARY KEY, json BYTES NOT NULL);

-- Each is sealed, or is the label of a key in a token.
CREATE TABLE private_keys (public_key BYTES PRIMARY KEY, wrapped BYTES NOT NULL);

-- Consecutive entries of one commit, never across a multiple of 256. `callers` has a line
-- "COUNT NAME" for each run of them.
CREATE TABLE chunks (start INT PRIMARY KEY, entries BYTES NOT NULL, callers BYTES NOT NULL);

-- The tile hashes above the leaves, at level * 2^56 + index. Leaf hashes are computed.
CREATE TABLE nodes (id INT PRIMARY KEY, hash BYTES NOT NULL);

-- Derived: the index from digest to entry, at bucket * 2^40 + segment.
CREATE TABLE digests (id INT PRIMARY KEY, slots BYTES NOT NULL);
