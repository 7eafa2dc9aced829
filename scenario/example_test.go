package scenario_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

func ExampleParse() {
	s, err := scenario.Parse("a.scenario", []byte(`
		#! title: A write in the middle of an index build
		setup create table t (id int primary key,
		                      k int);
		submit j1 create index i on t (k)
		Advance j1 Write Only  -- any spelling will do
		exec c1 insert into t values (1, 1)
	`))
	if err != nil {
		panic(err)
	}
	fmt.Print(s)

	_, err = scenario.Parse("b.scenario", []byte("check\nadvanse j1 done"))
	fmt.Println(err)
	// Output:
	// #! title: A write in the middle of an index build
	// setup CREATE TABLE t (id INT PRIMARY KEY, k INT)
	// submit j1 CREATE INDEX i ON t (k)
	// advance j1 write-only
	// exec c1 INSERT INTO t VALUES (1, 1)
	// b.scenario:2: unknown operation "advanse"; did you mean "advance"?
}

func TestTheManualsExampleIsCanonical(t *testing.T) {
	page, err := os.ReadFile("../docs/scenario-format.md")
	require.NoError(t, err)
	_, example, _ := strings.Cut(string(page), "```text\n")
	example, _, _ = strings.Cut(example, "```")
	s, err := scenario.Parse("example", []byte(example))
	require.NoError(t, err)
	assert.Equal(t, example, s.String())

	simulator, err := sim.New()
	require.NoError(t, err)
	result := replay.Run(t.Context(), simulator, s, replay.Strict())
	assert.Equal(t, replay.Pass, result.Verdict, result.History)
}
