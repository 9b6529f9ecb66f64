// Logclient checks a tiled log with the Go checksum database's libraries, which share no code
// with the signer.
//
//	logclient LOG_URL VERIFIER_KEY [FILE...]
//
// It rebuilds the tree from the entry bundles, and holds the checkpoint and every tile to it. Each
// file is an earlier checkpoint or a tlog-proof, which must be consistent with the log.
package main

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

const proofHeader = "c2sp.org/tlog-proof@v1"

func main() {
	if len(os.Args) < 3 {
		fmt.Fprintln(os.Stderr, "usage: logclient LOG_URL VERIFIER_KEY [FILE...]")
		os.Exit(2)
	}
	if err := run(site(os.Args[1]), os.Args[2], os.Args[3:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(log site, key string, files []string) error {
	verifier, err := note.NewVerifier(key)
	if err != nil {
		return err
	}
	signed, err := log.get("checkpoint")
	if err != nil {
		return err
	}
	tree, err := openCheckpoint(signed, verifier)
	if err != nil {
		return err
	}
	if err := log.checkTiles(tree); err != nil {
		return err
	}
	fmt.Printf("log of %d\n", tree.N)

	hashes := tlog.TileHashReader(tree, log)
	for _, file := range files {
		if err := checkFile(file, verifier, tree, hashes); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	return nil
}

func openCheckpoint(signed []byte, verifier note.Verifier) (tlog.Tree, error) {
	opened, err := note.Open(signed, note.VerifierList(verifier))
	if err != nil {
		return tlog.Tree{}, fmt.Errorf("checkpoint: %w", err)
	}
	lines := strings.Split(opened.Text, "\n")
	if len(lines) != 4 || lines[0] != verifier.Name() {
		return tlog.Tree{}, errors.New("a checkpoint is the origin, a size and a root")
	}
	size, err := decimal(lines[1], "")
	if err != nil {
		return tlog.Tree{}, err
	}
	root, err := tlog.ParseHash(lines[2])
	return tlog.Tree{N: size, Hash: root}, err
}

func checkFile(file string, verifier note.Verifier, tree tlog.Tree, hashes tlog.HashReader) error {
	signed, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var proof []byte
	if bytes.HasPrefix(signed, []byte(proofHeader+"\n")) {
		proof, signed, _ = bytes.Cut(signed, []byte("\n\n"))
	}
	earlier, err := openCheckpoint(signed, verifier)
	if err != nil {
		return err
	}
	consistency, err := tlog.ProveTree(tree.N, earlier.N, hashes)
	if err != nil {
		return err
	}
	if err := tlog.CheckTree(consistency, tree.N, tree.Hash, earlier.N, earlier.Hash); err != nil {
		return fmt.Errorf("not consistent: %w", err)
	}
	if proof == nil {
		fmt.Printf("consistent with %d\n", earlier.N)
		return nil
	}
	return checkProof(strings.Split(string(proof), "\n")[1:], earlier, hashes)
}

// checkProof checks the path in a tlog-proof, and the one that follows from the tiles.
func checkProof(lines []string, tree tlog.Tree, hashes tlog.HashReader) error {
	if len(lines) < 2 || !strings.HasPrefix(lines[0], "extra ") {
		return errors.New("a proof has its entry as extra, and then an index")
	}
	entry, err := base64.StdEncoding.Strict().DecodeString(strings.TrimPrefix(lines[0], "extra "))
	if err != nil {
		return err
	}
	index, err := decimal(lines[1], "index ")
	if err != nil {
		return err
	}
	given := make(tlog.RecordProof, len(lines)-2)
	for i := range given {
		if given[i], err = tlog.ParseHash(lines[2+i]); err != nil {
			return err
		}
	}
	fromTiles, err := tlog.ProveRecord(tree.N, index, hashes)
	if err != nil {
		return err
	}
	for _, path := range []tlog.RecordProof{given, fromTiles} {
		if err := tlog.CheckRecord(path, tree.N, tree.Hash, index, tlog.RecordHash(entry)); err != nil {
			return fmt.Errorf("not included: %w", err)
		}
	}
	fmt.Printf("entry %d is in %d\n", index, tree.N)
	return nil
}

// decimal reads the number after a prefix, in its one spelling.
func decimal(line, prefix string) (int64, error) {
	number, err := strconv.ParseUint(strings.TrimPrefix(line, prefix), 10, 63)
	if err != nil || line != fmt.Sprint(prefix, number) {
		return 0, fmt.Errorf("%q is not %sN", line, prefix)
	}
	return int64(number), nil
}
