package history_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/corpus"
	"github.com/ddlfuzz/ddlfuzz/history"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

func ExampleLoad() {
	simulator, _ := sim.New()
	s, _ := scenario.Parse("example", []byte("setup CREATE TABLE t (id INT PRIMARY KEY)\nexec c1 INSERT INTO t VALUES (1)"))

	var file bytes.Buffer
	if err := replay.Run(context.Background(), simulator, s).History.Save(&file); err != nil {
		panic(err)
	}
	h, err := history.Load(&file)
	if err != nil {
		panic(err)
	}
	fmt.Println("findings:", len(oracle.Judge(h)))
	fmt.Print(h)
	// Output:
	// findings: 0
	//   1  setup CREATE TABLE t (id INT PRIMARY KEY)
	//        ok
	//   2  exec c1 INSERT INTO t VALUES (1)
	//        ok, 1 row affected
	//      -- the end of the scenario
	//   3  check
	//        n1: table t has 1 row
	//        n2: table t has 1 row
}

// frozen returns a file that version 1 wrote. It must never be regenerated.
func frozen(t testing.TB) []byte {
	data, err := os.ReadFile("testdata/version1.json")
	require.NoError(t, err)
	return data
}

func saved(t *testing.T, h *history.History) []byte {
	var b bytes.Buffer
	require.NoError(t, h.Save(&b))
	return b.Bytes()
}

func TestVersion1StillLoads(t *testing.T) {
	h, err := history.Load(bytes.NewReader(frozen(t)))
	require.NoError(t, err)
	assert.JSONEq(t, string(frozen(t)), string(saved(t, h)), "a field was lost")
	want, err := os.ReadFile("testdata/version1.txt")
	require.NoError(t, err)
	assert.Equal(t, string(want), h.String())
	findings := oracle.Judge(h)
	require.NotEmpty(t, findings)
	assert.Equal(t, oracle.IndexVanished, findings[0].Kind)
}

func TestALoadedHistoryIsJudgedAsTheRunWas(t *testing.T) {
	for _, defects := range [][]string{nil, {"all"}} {
		simulator, err := sim.New(defects...)
		require.NoError(t, err)
		for _, seed := range corpus.Seeds() {
			ran := replay.Run(t.Context(), simulator, seed).History
			loaded, err := history.Load(bytes.NewReader(saved(t, ran)))
			require.NoError(t, err, seed.Name())
			assert.Equal(t, ran.String(), loaded.String())
			assert.Equal(t, oracle.Judge(ran), oracle.Judge(loaded), seed.Name())
		}
	}
}

func TestRefusals(t *testing.T) {
	steps := func(list string) string { return `{"ddlfuzz_history":1,"steps":[` + list + `]}` }
	for file, want := range map[string]string{
		`{"ddlfuzz_history":2,"steps":7}`:        "upgrade ddlfuzz",
		`{"steps":[]}`:                           "is no history",
		``:                                       "damaged",
		string(frozen(t)[:500]):                  "damaged",
		steps(`{"op":"chek"}`):                   `step 1: unknown operation "chek"`,
		steps(`{"op":"cancel j1"}`):              `unknown job "j1"`,
		steps(`{"op":"exec c BEGIN"}`):           "step 1: a statement ran, and has no result",
		steps(`{"op":"check","outcome":"flew"}`): `unknown outcome "flew"`,
		steps(`{"op":"check","updates":[{"jobs":[{"name":"j"}]}]}`):       `unknown job "j"`,
		steps(`{"op":"check","updates":[{"arrivals":[{"client":"c"}]}]}`): `unknown client "c"`,
	} {
		_, err := history.Load(strings.NewReader(file))
		assert.ErrorContains(t, err, want)
	}
}

func TestTranscriptOfTrouble(t *testing.T) {
	h, err := history.Load(strings.NewReader(`{"ddlfuzz_history":1,"steps":[
		{"op":"exec c SELECT * FROM t LIMIT 1","result":{"error":{"code":1105,"message":"a\n  2  forged\u001b[2J"}}}],
		"crash":{"died":true,"site":"ddl.run","log":"panic: x\ngoroutine 1\n"}}`))
	require.NoError(t, err)
	assert.Equal(t, `  1  exec c SELECT * FROM t LIMIT 1
       not modelled: LIMIT is outside the subset, near "LIMIT 1"
       error 1105: a\n  2  forged\x1b[2J
     -- the server died in ddl.run
       panic: x
       goroutine 1
`, h.String())
}

// damaged returns each value that differs from v in one place.
func damaged(v any) (all []any) {
	switch v := v.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			for _, inner := range append(damaged(v[key]), nil) {
				changed := maps.Clone(v)
				changed[key] = inner
				all = append(all, changed)
			}
		}
	case []any:
		for i := range v {
			all = append(all, slices.Concat(v[:i], v[i+1:]), slices.Concat(v[:i+1], v[i:]))
			for _, inner := range damaged(v[i]) {
				all = append(all, slices.Concat(v[:i], []any{inner}, v[i+1:]))
			}
		}
	case string:
		return []any{"x"}
	case float64:
		return []any{-1, v + 1, 200}
	}
	return all
}

func judge(t *testing.T, data []byte) (loaded bool) {
	h, err := history.Load(bytes.NewReader(data))
	if err != nil {
		return false
	}
	require.NotPanics(t, func() { _, _ = oracle.Judge(h), h.String() }, "%s", data)
	return true
}

func TestNoDamageMakesTheOraclePanic(t *testing.T) {
	var whole any
	require.NoError(t, json.Unmarshal(frozen(t), &whole))
	outcomes := map[bool]int{}
	for i, v := range damaged(whole) {
		// The steps repeat their structure, so a share of the thousands of cases meets each kind.
		if i%5 != 0 {
			continue
		}
		data, err := json.Marshal(v)
		require.NoError(t, err)
		outcomes[judge(t, data)]++
	}
	assert.Positive(t, outcomes[true])
	assert.Positive(t, outcomes[false])
}

func FuzzLoad(f *testing.F) {
	f.Add(frozen(f))
	f.Fuzz(func(t *testing.T, data []byte) { judge(t, data) })
}
