// Torchwood_client puts a command line on torchwood's policy parser, proof verifier and log client.
// Every check is torchwood's own.
//
//	torchwood_client proof POLICY_FILE PROOF_FILE
//	torchwood_client log POLICY_FILE LOG_URL
//
// It exits 1 if torchwood refuses the proof or the log, and 2 if it refuses the policy.
package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"filippo.io/torchwood"
	"golang.org/x/mod/sumdb/tlog"
)

const usage = "usage: torchwood_client proof POLICY_FILE PROOF_FILE | log POLICY_FILE LOG_URL"

var commands = map[string]func(torchwood.Policy, string) error{
	"proof": verifyProof,
	"log":   readLog,
}

func main() {
	if len(os.Args) != 4 || commands[os.Args[1]] == nil {
		exit(2, usage)
	}
	policy, err := readPolicy(os.Args[2])
	if err != nil {
		exit(2, err)
	}
	command := commands[os.Args[1]]
	if err := command(policy, os.Args[3]); err != nil {
		exit(1, err)
	}
}

func exit(status int, reason any) {
	fmt.Fprintln(os.Stderr, reason)
	os.Exit(status)
}

func readPolicy(file string) (torchwood.Policy, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return torchwood.ParsePolicy(text)
}

// verifyProof takes the proof's extra data for the leaf, and prints it in hex once it is proved.
func verifyProof(policy torchwood.Policy, file string) error {
	proof, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	entry, err := torchwood.ProofExtraData(proof)
	if err != nil {
		return err
	}
	if err := torchwood.VerifyProof(policy, tlog.RecordHash(entry), proof); err != nil {
		return err
	}
	fmt.Printf("proved the entry %x\n", entry)
	return nil
}

// readLog holds the checkpoint to the policy, and every entry to the checkpoint.
func readLog(policy torchwood.Policy, url string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	fetcher, err := torchwood.NewTileFetcher(url)
	if err != nil {
		return err
	}
	signed, err := fetcher.ReadEndpoint(ctx, "checkpoint")
	if err != nil {
		return err
	}
	checkpoint, _, err := torchwood.VerifyCheckpoint(signed, policy)
	if err != nil {
		return err
	}
	client, err := torchwood.NewClient(fetcher)
	if err != nil {
		return err
	}
	count := 0
	for range client.AllEntries(ctx, checkpoint.Tree, 0) {
		count++
	}
	if err := client.Err(); err != nil {
		return err
	}
	fmt.Printf("read %d entries\n", count)
	return nil
}
