package codec

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/scenario"
)

// garbage returns the n-th test input. In a sparse one, few bytes open a record, so arguments are explicit.
func garbage(n, length int, sparse bool) []byte {
	data := make([]byte, length)
	for i := range data {
		r := splitMix(splitMix(1, n), i)
		if data[i] = byte(r); sparse && r>>8%32 != 0 {
			data[i] &^= opener
		}
	}
	return data
}

func mixed(n int) []byte {
	if n%2 == 0 {
		return garbage(n, n%96, false)
	}
	return garbage(n, 1024, true)
}

// If this test fails, stored inputs have changed their meaning. Undo the change: the golden data is never regenerated.
func TestMeaningIsFrozen(t *testing.T) {
	var text strings.Builder
	for opcode := range byte(opener) {
		fmt.Fprintf(&text, "== 9b dc %02x\n%s", opcode|opener, Decode([]byte{0x9b, 0xdc, opcode | opener}))
	}
	sum := sha256.New()
	for n := range 4000 {
		sum.Write([]byte(Decode(mixed(n)).String()))
	}
	fmt.Fprintf(&text, "== SHA-256 of 4,000 more\n%x\n", sum.Sum(nil))
	golden, err := os.ReadFile("testdata/frozen.txt")
	require.NoError(t, err)
	assert.Equal(t, string(golden), text.String())
}

func checkDecoded(t *testing.T, data []byte) {
	s := Decode(data)
	require.NoError(t, s.Validate(), "%q", data)
	d := decoder{ops: s.Ops}
	require.LessOrEqual(t, len(s.Ops), maxRecords+4)
	require.LessOrEqual(t, d.count(script.Submit), maxJobs)
	require.LessOrEqual(t, d.count(script.FlipOwner), maxFlips)

	parsed, err := scenario.Parse("decoded", []byte(s.String()))
	require.NoError(t, err, s.String())
	require.Equal(t, s.String(), parsed.String())
	require.Equal(t, s.Needs(), opaque.Unwrap(parsed).Needs(), s.String())
}

func TestEveryInputIsAValidScenario(t *testing.T) {
	for n := range 300 {
		checkDecoded(t, mixed(n))
	}
	checkDecoded(t, garbage(0, 1<<20, false))
	checkDecoded(t, make([]byte, 1<<20))
}

func FuzzDecode(f *testing.F) {
	f.Add(mixed(1))
	f.Add(mixed(90))
	f.Fuzz(checkDecoded)
}

func TestTheWholeWorkloadIsReached(t *testing.T) {
	var reached feature.Set
	verbs := map[script.Verb]bool{}
	for n := range 2000 {
		s := Decode(mixed(n))
		reached = reached.Union(s.Needs())
		for _, op := range s.Ops {
			verbs[op.Verb] = true
		}
	}
	assert.Equal(t, feature.Of(feature.Crash, feature.Freeze, feature.RawSQL, feature.UnconfinedSQL, feature.Date).String(), feature.All().Minus(feature.Wide()).Minus(reached).String())
	assert.Len(t, verbs, int(script.Expect))
}

func TestOpcodesAreAllShared(t *testing.T) {
	total := 0
	for _, k := range kinds {
		total += k.share
	}
	assert.Equal(t, opener, total)
	table, _ := lookUp(record{opcode: tableOpcode})
	assert.Nil(t, table.build)
}

// referredTo reports whether other records depend on r, or compete with it for a ration.
func referredTo(r record) bool {
	k, c := lookUp(r)
	if k.verb == script.Exec {
		_, prepares := k.operation(&builder{choices: c, decoder: newDecoder(nil)}).SQL.(*ast.Prepare)
		return prepares
	}
	return slices.Contains([]script.Verb{script.Setup, script.Submit, script.FlipOwner, script.Check}, k.verb)
}

// changed counts the operations, past the setup, between the common start and the common end.
func changed(a, b *script.Script) int {
	lines := func(s *script.Script) (list []string) {
		for _, op := range s.Ops {
			if op.Verb != script.Setup {
				list = append(list, op.String())
			}
		}
		return list
	}
	x, y := lines(a), lines(b)
	for len(x) > 0 && len(y) > 0 && x[0] == y[0] {
		x, y = x[1:], y[1:]
	}
	for len(x) > 0 && len(y) > 0 && x[len(x)-1] == y[len(y)-1] {
		x, y = x[:len(x)-1], y[:len(y)-1]
	}
	return max(len(x), len(y))
}

func join(records []record) (data []byte) {
	for _, r := range records {
		data = r.appendTo(data)
	}
	return data
}

func TestAnEditTouchesOneOperation(t *testing.T) {
	for n := range 200 {
		records := split(garbage(n, 48, false))
		before := Decode(join(records))
		for i, r := range records {
			if referredTo(r) {
				continue
			}
			removed := slices.Delete(slices.Clone(records), i, i+1)
			require.LessOrEqual(t, changed(before, Decode(join(removed))), 1)
			edited := slices.Clone(records)
			edited[i].arguments = garbage(n+i, i%5, true)
			for j := range edited[i].arguments {
				edited[i].arguments[j] &^= opener
			}
			require.LessOrEqual(t, changed(before, Decode(join(edited))), 1)
		}
	}
}

func TestReservedInputsDoNothing(t *testing.T) {
	assert.Equal(t, Decode(nil), Decode([]byte(dialectPrefix+"\x9b\x80")))
}

func ExampleDecode() {
	fmt.Print(Decode([]byte("\x9b\x9b\xe8")))
	// Output:
	// setup CREATE TABLE t (a INT PRIMARY KEY, b INT, c INT, KEY i3 (c))
	// setup INSERT INTO t VALUES (1, 1, 1), (2, 2, 2)
	// submit j1 CREATE INDEX i1 ON t (b)
	// submit j2 CREATE INDEX i1 ON t (b)
	// cancel j2
}
