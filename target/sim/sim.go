// Package sim is a deterministic simulator of TiDB's online DDL protocol, with
// defects that can be switched on. It needs no database, and a finding on it
// says nothing about a real TiDB.
package sim

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/target"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/cluster"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/defect"
)

// Defect is one mechanism that the simulator can get wrong.
type Defect struct {
	Name    string
	Summary string
	// Source is the link to a public report, or the rule of the protocol that is broken.
	Source string
}

// Defects lists the defects that New accepts.
func Defects() []Defect {
	list := make([]Defect, defect.Count)
	for d := range defect.Count {
		list[d] = Defect(d.Entry())
	}
	return list
}

// New returns a simulator with the named defects, or with every one for "all".
// With none it is a correct database.
func New(defects ...string) (*target.Target, error) {
	var set defect.Set
	for _, name := range defects {
		known := false
		for d := range defect.Count {
			if name == "all" || name == d.Entry().Name {
				set, known = set.With(d), true
			}
		}
		if !known {
			return nil, fmt.Errorf("the simulator has no defect %q; `ddlfuzz defects` lists them", name)
		}
	}
	name := "sim"
	if len(defects) > 0 {
		name += ":" + strings.Join(slices.Compact(slices.Clone(defects)), ",")
	}
	return opaque.Wrap[target.Target](driver.Driver(simulator{set, driver.Info{
		Engine: trace.Engine{Name: name},
		Abilities: feature.All().Without(
			feature.RawSQL, feature.UnconfinedSQL, feature.Reindex, feature.Vacuum, feature.TwoPhase,
			feature.Partitions, feature.GlobalIndex, feature.AddPartition, feature.CoalescePartition,
			feature.DropPartition, feature.TruncatePartition, feature.ReorganizePartition,
			feature.ExchangePartition, feature.Repartition, feature.RemovePartitioning,
			feature.ExpressionIndex, feature.MultiValuedIndex, feature.GeneratedColumn,
		).Minus(feature.Types()).Minus(feature.Wide()).With(feature.Decimal, feature.Datetime),
		Nodes:         3,
		Lanes:         runtime.GOMAXPROCS(0),
		Deterministic: true,
	}})), nil
}

type simulator struct {
	defects defect.Set
	info    driver.Info
}

func (s simulator) Info() driver.Info { return s.info }

func (s simulator) Open(_ context.Context, run *script.Script, _ bool) (driver.Session, error) {
	return cluster.New(run, s.defects), nil
}

func (simulator) Close() error { return nil }
