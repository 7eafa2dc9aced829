package inprocess

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/park"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
)

// plan is how a cluster will be driven, given which points fire and what its caller offers.
type plan struct {
	// parks: jobs are held at failpoints, not by metadata-lock gates.
	parks     bool
	nodes     int
	abilities feature.Set
	// notices tell the caller what is left out, and how to get it.
	notices []string
}

// newPlan takes a function that returns those of its points that do not fire.
func newPlan(nodes []Node, missing func(...park.Point) []park.Point) plan {
	p := plan{nodes: 1}
	lacks := func(what string, points ...park.Point) bool {
		absent := missing(points...)
		if len(absent) > 0 {
			p.notices = append(p.notices, fmt.Sprintf("%s: TiDB does not call %s. \"ddlfuzz attach\" adds the hooks", what, names(absent)))
		}
		return len(absent) > 0
	}
	const gates = "Jobs are held by metadata locks instead, on the first node alone, with no hold, lag or before-import"
	if len(missing(park.Stepping()...)) == len(park.Stepping()) {
		p.notices = []string{"TiDB calls none of its DDL failpoints: they are not compiled in (run failpoint-ctl enable on pkg/ddl and pkg/domain), " +
			"or this version has none (\"ddlfuzz attach\" adds them). " + gates}
		return p
	}
	if lacks(gates, park.Stepping()...) {
		return p
	}
	p.parks = true
	if !lacks("No before-import", park.Scan) {
		p.abilities = p.abilities.With(feature.BeforeImport)
	}
	if !lacks("No hold", park.Commit) {
		p.abilities = p.abilities.With(feature.Hold)
	}
	if len(nodes) > 1 && !lacks("Only the first node is used, since the owner would not wait for the others", park.VersionWait) {
		p.nodes = len(nodes)
		if !lacks("No lag", park.Reload) {
			p.abilities = p.abilities.With(feature.Lag)
		}
	}
	if !slices.ContainsFunc(nodes, func(n Node) bool { return n.Resign == nil }) {
		p.abilities = p.abilities.With(feature.FlipOwner)
	}
	return p
}

func names(points []park.Point) string {
	names := make([]string, len(points))
	for i, p := range points {
		names[i] = p.String()
	}
	return strings.Join(names, ", ")
}
