package textgen_test

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/scriptparse"
	"github.com/ddlfuzz/ddlfuzz/internal/search/textgen"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

func generate(seed int, able feature.Set) *script.Script {
	return textgen.Scenario(rand.New(rand.NewPCG(uint64(seed), 1)), driver.Info{Abilities: able, Nodes: 2})
}

var sample = sync.OnceValue(func() (all []*script.Script) {
	for seed := range 1000 {
		all = append(all, generate(seed, feature.All()))
	}
	return all
})

func TestASeedDecidesTheScenario(t *testing.T) {
	for seed, s := range sample()[:200] {
		if again := generate(seed, feature.All()); again.String() != s.String() {
			t.Fatalf("seed %d gave\n%s\nand then\n%s", seed, s, again)
		}
	}
}

func TestScenariosReadBackAsWritten(t *testing.T) {
	for seed, s := range sample()[:400] {
		read, err := scriptparse.File("generated", []byte(s.String()))
		if err != nil || read.String() != s.String() {
			t.Fatalf("seed %d: error %v; wrote\n%s\nand read\n%s", seed, err, s, read)
		}
	}
}

func TestNoExecuteIsRaw(t *testing.T) {
	for seed, s := range sample() {
		for _, op := range s.Ops {
			if raw, ok := op.SQL.(*ast.Raw); ok && raw.Verb() == "EXECUTE" {
				t.Fatalf("seed %d: no file can hold %s", seed, op)
			}
		}
	}
}

func TestScenariosStayInTheirDatabase(t *testing.T) {
	for seed, s := range sample() {
		if s.Needs().Has(feature.UnconfinedSQL) {
			t.Fatalf("seed %d would need a server to itself:\n%s", seed, s)
		}
	}
}

func TestEveryFeatureIsWritten(t *testing.T) {
	missing := feature.Wide().Union(feature.Types())
	for _, s := range sample() {
		missing = missing.Minus(s.Uses())
	}
	if !missing.Empty() {
		t.Errorf("no scenario has %s", missing)
	}
}

func TestAFeatureThatIsOffIsNeverWritten(t *testing.T) {
	all := feature.All().Without(feature.RawSQL).List()
	for seed := range 300 {
		rng := rand.New(rand.NewPCG(uint64(seed), 2))
		var off feature.Set
		for range 1 + seed%40 {
			off = off.With(all[rng.IntN(len(all))])
		}
		s := generate(seed, feature.All().Minus(off))
		if s == nil {
			t.Fatalf("seed %d: no scenario without %s", seed, off)
		}
		if used := s.Uses().Intersect(off); !used.Empty() {
			t.Fatalf("seed %d uses %s:\n%s", seed, used, s)
		}
	}
}

func TestNoJobsLeaveNoScenario(t *testing.T) {
	if s := generate(1, feature.Of(feature.RawSQL, feature.Insert)); s != nil {
		t.Errorf("got\n%s", s)
	}
}

func TestClientsStatementsCanBeRepeated(t *testing.T) {
	for seed, s := range sample() {
		for _, op := range s.Ops {
			if op.Verb != script.Exec {
				continue
			}
			l := words.Of(op.SQL)
			unordered := l.Has("limit") || l.Starts("insert", "replace") && l.Has("select")
			if l.Volatile() || l.Mentions("seq") || unordered && !l.Has("order by") {
				t.Fatalf("seed %d: two runs may differ in %s", seed, op)
			}
		}
	}
}

func TestMostScenariosWriteInTheMiddleOfAJob(t *testing.T) {
	reaching := 0
	for _, s := range sample() {
		moved := slices.IndexFunc(s.Ops, func(op script.Op) bool { return op.Verb == script.Step })
		if moved >= 0 && slices.ContainsFunc(s.Ops[moved:], func(op script.Op) bool { return op.Verb == script.Advance }) {
			reaching++
		}
	}
	if reaching < len(sample())*85/100 {
		t.Errorf("only %d of %d scenarios hold a job for a client", reaching, len(sample()))
	}
}
