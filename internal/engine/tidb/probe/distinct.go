package probe

import (
	"context"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

// askDistinct counts the values of each unique key. A planner skips a DISTINCT over what it takes to be unique,
// even with the index ignored, so the reference is a union, which has no keys.
func askDistinct(ctx context.Context, q Querier, s *scan) (probes []trace.Probe, err error) {
	for _, x := range s.table.Keys() {
		parts := s.parts(x)
		if !x.Unique || s.table.Clustered(x) || parts == nil || slices.ContainsFunc(parts, func(p part) bool { return !p.countable() }) {
			continue
		}
		var terms, sources []string
		for _, p := range parts {
			terms, sources = append(terms, p.term), append(sources, p.source())
		}
		p := trace.Probe{
			Kind:      trace.PlannedRead,
			Query:     countOf("SELECT DISTINCT " + strings.Join(terms, ", ") + " FROM " + name(s.table.Name)),
			Reference: countOf(s.query(sources) + " UNION " + s.query(sources)),
		}
		if p.ViaTable, err = q.Query(ctx, p.Reference); err != nil {
			return nil, err
		}
		if p.ViaIndex, err = q.Query(ctx, p.Query); err != nil {
			return nil, err
		}
		probes = append(probes, p)
	}
	return probes, nil
}

func countOf(query string) string { return "SELECT COUNT(*) FROM (" + query + ") AS d" }

// countable reports whether p is a column whose values are equal or not whatever the plan.
func (p part) countable() bool {
	return p.stored && !slices.Contains([]class{noConstants, floats, timestamps}, classOf(p.field))
}
