package guide

import (
	"math/rand/v2"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/nodefault"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// localIngests is one in how many scenarios switch distributed tasks off. Such a scenario has its cluster to itself.
const localIngests = 6

// fitCluster gives a generator's scenario, which may be nil, one of the target's ways to backfill and perhaps a node fault.
func (g *Guide) fitCluster(rng *rand.Rand, aim feature.Set, s *script.Script) *script.Script {
	switch info := g.config.Info; {
	case s == nil:
	case info.Backfills == driver.WithoutFastReorg:
		s = s.Filter(func(_ int, op script.Op) bool {
			set, ok := op.SQL.(*ast.SetGlobal)
			return !ok || set.Setting != ast.FastReorg
		})
	case info.Backfills == driver.WithDistributedTasks && info.Abilities.Covers(feature.Of(feature.Settings, feature.UnconfinedSQL)) && rng.IntN(localIngests) == 0:
		off := script.Op{Verb: script.Setup, SQL: &ast.Raw{Text: "SET GLOBAL tidb_enable_dist_task = OFF"}}
		s = &script.Script{Ops: slices.Concat([]script.Op{off}, s.Ops)}
	}
	return nodefault.Insert(rng, g.config.Info, aim, s)
}
