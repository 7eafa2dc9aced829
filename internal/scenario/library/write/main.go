// Write prints a new volume of the library: the scenarios that a few campaigns on TiDB and on the simulator would run.
// It runs none of them, and picks none. The target only says through which phases its jobs go.
//
//	go run ./internal/scenario/library/write tidb-bin:PATH > internal/scenario/library/b.txt.gz
package main

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/library"
	"github.com/ddlfuzz/ddlfuzz/internal/search/guide"
	"github.com/ddlfuzz/ddlfuzz/target/open"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

const (
	// With the empty one, the bases come to a prime number, so that each byte of an input's number counts.
	tidbBases, simulatorBases = 4096, 1016
	// perCampaign is how many scenarios one guide writes.
	perCampaign = 512
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: write TARGET > FILE")
		os.Exit(2)
	}
	if err := write(os.Stdout, os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "writing a volume:", err)
		os.Exit(1)
	}
}

func write(w io.Writer, spec string) error {
	t, err := open.Target(context.Background(), spec, open.Servers(1))
	if err != nil {
		return err
	}
	// That is an in-process TiDB with two nodes, which can do the most.
	tidb := driver.Info{
		Abilities: feature.All().Without(feature.Reindex, feature.Vacuum, feature.TwoPhase).Minus(feature.NodeFaults()),
		Nodes:     2, Courses: opaque.Unwrap(t).Info().Courses,
	}
	if err := t.Close(); err != nil {
		return err
	}
	simulator, err := sim.New()
	if err != nil {
		return err
	}
	compressed, _ := gzip.NewWriterLevel(w, gzip.BestCompression)
	return errors.Join(
		writeBases(compressed, library.TiDBHeading, tidb, tidbBases),
		writeBases(compressed, library.SimulatorHeading, opaque.Unwrap(simulator).Info(), simulatorBases),
		compressed.Close(), simulator.Close())
}

func writeBases(w io.Writer, heading string, info driver.Info, count uint64) error {
	var g *guide.Guide
	for n := range count {
		if n%perCampaign == 0 {
			g = guide.New(guide.Config{Info: info, Seed: uint64(library.Latest)<<32 | n})
		}
		if _, err := io.WriteString(w, heading+g.Next().String()); err != nil {
			return err
		}
	}
	return nil
}
