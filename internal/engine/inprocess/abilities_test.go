package inprocess

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/park"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
)

func TestAbilitiesFollowTheHooksThatFire(t *testing.T) {
	added := []park.Point{park.Scan, park.Batch, park.Commit, park.VersionWait, park.Reload}
	all := feature.Of(feature.BeforeImport, feature.Hold, feature.Lag, feature.FlipOwner)
	for name, test := range map[string]struct {
		silent []park.Point
		want   plan
		notice string
	}{
		"every hook":      {nil, plan{parks: true, nodes: 2, abilities: all}, ""},
		"TiDB's own":      {added, plan{parks: true, nodes: 1, abilities: feature.Of(feature.FlipOwner)}, "Only the first node is used"},
		"no commit hook":  {[]park.Point{park.Commit}, plan{parks: true, nodes: 2, abilities: all.Without(feature.Hold)}, "No hold: TiDB does not call beforeCommitJobStep"},
		"no reload hook":  {[]park.Point{park.Reload}, plan{parks: true, nodes: 2, abilities: all.Without(feature.Lag)}, "No lag: TiDB does not call beforeReloadSchema"},
		"no step hook":    {[]park.Point{park.Step}, plan{nodes: 1}, "metadata locks instead, on the first node alone, with no hold, lag or before-import: TiDB does not call beforeRunOneJobStep"},
		"not compiled in": {append(park.Stepping(), added...), plan{nodes: 1}, "run failpoint-ctl enable"},
	} {
		t.Run(name, func(t *testing.T) {
			node := Node{Resign: func() {}}
			got := newPlan([]Node{node, node}, func(points ...park.Point) []park.Point {
				return slices.DeleteFunc(points, func(p park.Point) bool { return !slices.Contains(test.silent, p) })
			})
			assert.Contains(t, strings.Join(got.notices, "\n"), test.notice)
			assert.Equal(t, test.notice == "", len(got.notices) == 0)
			got.notices = nil
			assert.Equal(t, test.want, got)
		})
	}
}

func TestNoFlipWithoutResign(t *testing.T) {
	got := newPlan([]Node{{}}, func(...park.Point) []park.Point { return nil })
	assert.Equal(t, feature.Of(feature.BeforeImport, feature.Hold), got.abilities)
}
