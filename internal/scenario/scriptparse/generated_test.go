package scriptparse_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/codec"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/scriptparse"
	"github.com/ddlfuzz/ddlfuzz/internal/search/gen"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// A finding is stored as text, so what is read back must be what ran.
func TestGeneratedScenariosSurviveTheirText(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	rng := rand.New(source)
	for range 40 {
		input := make([]byte, 400)
		_, _ = source.Read(input)
		for _, made := range []*script.Script{gen.Scenario(rng, driver.Info{Abilities: feature.All(), Nodes: 3}), codec.Decode(input)} {
			read, err := scriptparse.File("generated", []byte(made.String()))
			require.NoError(t, err, made)
			require.Equal(t, made.String(), read.String())
			for i, op := range read.Ops {
				_, wasRaw := made.Ops[i].SQL.(*ast.Raw)
				_, isRaw := op.SQL.(*ast.Raw)
				require.Equal(t, wasRaw, isRaw, "%#v", op.SQL)
				require.Equal(t, made.Ops[i].Needs(), op.Needs(), op)
			}
		}
	}
}
