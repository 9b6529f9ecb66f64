package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"golang.org/x/mod/sumdb/tlog"
)

const (
	height = 8
	width  = 1 << height
	// The level that tlog gives to entry bundles.
	entries = -1
)

// A site is a log's URL prefix or folder, with a final slash. It is a tlog.TileReader.
type site string

func (s site) get(path string) ([]byte, error) {
	if !strings.HasPrefix(string(s), "http://") {
		return os.ReadFile(string(s) + path)
	}
	response, err := http.Get(string(s) + path)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", path, response.Status)
	}
	return io.ReadAll(response.Body)
}

// tilePath is tlog's path as C2SP spells it: with no height, and "entries" for "data".
func tilePath(tile tlog.Tile) string {
	return strings.NewReplacer("tile/8/data/", "tile/entries/", "tile/8/", "tile/").Replace(tile.Path())
}

func (s site) Height() int { return height }

func (s site) SaveTiles([]tlog.Tile, [][]byte) {}

func (s site) ReadTiles(tiles []tlog.Tile) (data [][]byte, err error) {
	data = make([][]byte, len(tiles))
	for i, tile := range tiles {
		if data[i], err = s.get(tilePath(tile)); err != nil {
			return nil, err
		}
	}
	return data, nil
}

// row lists the tiles of a level that has count hashes or entries.
func row(level int, count int64) (tiles []tlog.Tile) {
	for start := int64(0); start < count; start += width {
		tile := tlog.Tile{H: height, L: level, N: start / width, W: width}
		if count-start < width {
			tile.W = int(count - start)
		}
		tiles = append(tiles, tile)
	}
	return tiles
}

// A rebuilt tree is every hash that tlog stores for the entries so far.
type rebuilt []tlog.Hash

func (r rebuilt) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		hashes[i] = r[index]
	}
	return hashes, nil
}

func (s site) rebuild(size int64) (tree rebuilt, err error) {
	for _, tile := range row(entries, size) {
		bundle, err := s.get(tilePath(tile))
		if err != nil {
			return nil, err
		}
		for i := 0; i < tile.W; i++ {
			if len(bundle) < 2 || len(bundle) < 2+int(binary.BigEndian.Uint16(bundle)) {
				return nil, fmt.Errorf("%s is too short", tilePath(tile))
			}
			end := 2 + int(binary.BigEndian.Uint16(bundle))
			hashes, err := tlog.StoredHashes(tile.N*width+int64(i), bundle[2:end], tree)
			if err != nil {
				return nil, err
			}
			tree, bundle = append(tree, hashes...), bundle[end:]
		}
		if len(bundle) > 0 {
			return nil, fmt.Errorf("%s is too long", tilePath(tile))
		}
	}
	return tree, nil
}

func (s site) checkTiles(head tlog.Tree) error {
	tree, err := s.rebuild(head.N)
	if err != nil {
		return err
	}
	if root, err := tlog.TreeHash(head.N, tree); err != nil || root != head.Hash {
		return errors.New("the entries do not hash to the checkpoint's root")
	}
	for level := 0; head.N>>(height*level) > 0; level++ {
		for _, tile := range row(level, head.N>>(height*level)) {
			expected, err := tlog.ReadTileData(tile, tree)
			if err != nil {
				return err
			}
			served, err := s.get(tilePath(tile))
			if err != nil {
				return err
			}
			if !bytes.Equal(served, expected) {
				return fmt.Errorf("%s does not follow from the entries", tilePath(tile))
			}
		}
	}
	return nil
}
