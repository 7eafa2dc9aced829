package replay_test

import (
	"context"
	"fmt"

	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target/open"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

// One scenario runs on a target with a bug, and on one without.
func ExampleRun() {
	ctx := context.Background()
	s, err := scenario.Parse("cancel.scenario", []byte(`
		setup CREATE TABLE t (id INT PRIMARY KEY, k INT)
		submit j1 CREATE INDEX i ON t (k)
		submit j2 CREATE INDEX i ON t (k)
		cancel j2`))
	if err != nil {
		panic(err)
	}
	for _, spec := range []string{"sim:rollback-by-name", "sim"} {
		db, err := open.Target(ctx, spec)
		if err != nil {
			panic(err)
		}
		result := replay.Run(ctx, db, s)
		fmt.Printf("%s: %s\n", db, result.Verdict)
		if result.Verdict == replay.Finding {
			fmt.Println(result.Findings[0].Kind)
		}
		if err := db.Close(); err != nil {
			panic(err)
		}
	}
	// Output:
	// sim:rollback-by-name: finding
	// index-vanished
	// sim: pass
}

// The job is past delete-only when the last line asks for it.
func ExampleStrict() {
	db, _ := sim.New()
	defer db.Close()
	s, _ := scenario.Parse("late.scenario", []byte(`
		setup CREATE TABLE t (k INT)
		submit j1 CREATE INDEX i ON t (k)
		advance j1 backfill
		advance j1 delete-only`))

	fmt.Println(replay.Run(context.Background(), db, s).Verdict)
	fmt.Println(replay.Run(context.Background(), db, s, replay.Strict()).Verdict)
	// Output:
	// pass
	// inconclusive
}
