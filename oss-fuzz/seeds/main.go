// Seeds writes, from the embedded corpus, the seed zip of each libFuzzer target.
//
//	go run ./oss-fuzz/seeds DIR
package main

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha1"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/corpus"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/codec"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/library"
	"github.com/ddlfuzz/ddlfuzz/known"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

const librarySeeds = 100

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: seeds DIR")
		os.Exit(2)
	}
	if err := writeZips(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "writing the seed zips:", err)
		os.Exit(1)
	}
}

func writeZips(dir string) error {
	simulator, err := sim.New()
	if err != nil {
		return err
	}
	defer simulator.Close()
	inputs := map[string][][]byte{"FuzzKnown": {[]byte(known.TiDB())}}
	for _, seed := range corpus.Seeds() {
		var history bytes.Buffer
		if err := replay.Run(context.Background(), simulator, seed).History.Save(&history); err != nil {
			return err
		}
		inputs["FuzzDDLInterleave"] = append(inputs["FuzzDDLInterleave"], codec.Encode(opaque.Unwrap(seed)))
		inputs["FuzzScenario"] = append(inputs["FuzzScenario"], []byte(seed.String()))
		inputs["FuzzHistory"] = append(inputs["FuzzHistory"], history.Bytes())
	}
	// The fuzzer reaches the other bases by mutation.
	bases := slices.DeleteFunc(library.Latest.Bases(), func(b library.Base) bool { return !b.ForSimulator() })
	inputs["FuzzDDLInterleave"] = append(inputs["FuzzDDLInterleave"], library.Start())
	for _, base := range bases[:librarySeeds] {
		inputs["FuzzDDLInterleave"] = append(inputs["FuzzDDLInterleave"], base.Bytes())
	}
	for target, list := range inputs {
		if err := writeZip(filepath.Join(dir, target+"_seed_corpus.zip"), list); err != nil {
			return err
		}
	}
	return nil
}

// writeZip names each input by its SHA-1, as libFuzzer does.
func writeZip(path string, inputs [][]byte) error {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	written := map[string]bool{}
	for _, input := range inputs {
		name := fmt.Sprintf("%x", sha1.Sum(input))
		if written[name] {
			continue
		}
		written[name] = true
		file, err := w.Create(name)
		if err != nil {
			return err
		}
		if _, err := file.Write(input); err != nil {
			return err
		}
	}
	if err := w.Close(); err != nil {
		return err
	}
	return os.WriteFile(path, archive.Bytes(), 0o644)
}
