package sim_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

func ExampleNew() {
	db, err := sim.New("rollback-by-name")
	if err != nil {
		log.Fatal(err)
	}
	s, err := scenario.Parse("example", []byte(`
		setup CREATE TABLE t (id INT PRIMARY KEY, k INT)
		submit j1 CREATE INDEX i ON t (k)
		submit j2 CREATE INDEX i ON t (k)
		cancel j2`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(replay.Run(context.Background(), db, s).Findings[0].Kind)
	// Output: index-vanished
}

func ExampleDefects() {
	first := sim.Defects()[0]
	fmt.Println(first.Name, first.Source)
	// Output: rollback-by-name https://github.com/pingcap/tidb/issues/71046
}
