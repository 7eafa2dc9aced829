package oracle_test

import (
	"context"
	"fmt"

	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

func ExampleJudge() {
	db, err := sim.New("rollback-by-name")
	if err != nil {
		panic(err)
	}
	s, err := scenario.Parse("cancel.scenario", []byte(`
		setup CREATE TABLE t (id INT PRIMARY KEY, k INT)
		submit j1 CREATE INDEX i ON t (k)
		submit j2 CREATE INDEX i ON t (k)
		cancel j2`))
	if err != nil {
		panic(err)
	}
	h := replay.Run(context.Background(), db, s).History // or history.Load, of a saved one
	if err := db.Close(); err != nil {
		panic(err)
	}

	first := oracle.Judge(h)[0]
	fmt.Println(first.Signature)
	fmt.Println(first.Kind.Guarantee())
	// Output:
	// index-vanished: index is gone after add-index
	// An index stays public, with its id, unless a job's own effect removes or rebuilds it.
}
