package selfcheck

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

// Objects is a kind of thing, in the plural, of which each has a name of its own within a database or a table.
type Objects string

// The kinds of thing.
const (
	Tables           Objects = "tables"
	Columns          Objects = "columns"
	Indexes          Objects = "indexes"
	Partitions       Objects = "partitions"
	CheckConstraints Objects = "CHECK constraints"
	ForeignKeys      Objects = "foreign keys"
)

// namespace holds the names of one kind of thing in a table, or else in the database.
type namespace struct {
	table   string
	objects Objects
	names   []string
}

func namespaces(c *trace.Catalog) []namespace {
	all := []namespace{{"", Tables, namesIn(c.Tables, func(t trace.Table) string { return t.Name })}}
	for _, t := range c.Tables {
		all = append(all,
			namespace{t.Name, Columns, namesIn(t.Columns, func(c trace.Column) string { return c.Name })},
			namespace{t.Name, Indexes, namesIn(t.Indexes, func(x trace.Index) string { return x.Name })},
			namespace{t.Name, Partitions, namesIn(t.Partitions, func(p trace.Partition) string { return p.Name })},
			namespace{t.Name, CheckConstraints, namesIn(t.Checks, func(c trace.Check) string { return c.Name })},
			namespace{t.Name, ForeignKeys, namesIn(t.ForeignKeys, func(k trace.ForeignKey) string { return k.Name })})
	}
	return all
}

func namesIn[T trace.Table | trace.Column | trace.Index | trace.Partition | trace.Check | trace.ForeignKey](list []T, name func(T) string) []string {
	names := make([]string, len(list))
	for i, item := range list {
		names[i] = name(item)
	}
	return names
}

// distinctNames reports a scan or a check, with no job under way, whose catalog gives one name to two things of a kind.
// The other checks find things by name, and would see only one of the two.
func (t *timeline) distinctNames(r *Report) {
	for _, s := range slices.Concat(t.scans, t.checks) {
		if slices.ContainsFunc(t.jobs, func(j *job) bool { return j.runningAt(s.at) }) {
			continue
		}
		for _, space := range namespaces(&s.Catalog) {
			slices.Sort(space.names)
			for i := 1; i < len(space.names); i++ {
				if name := space.names[i]; name == space.names[i-1] {
					r.Violations = append(r.Violations, Violation{Fault: NameShared, Step: s.step, Table: space.table, Objects: space.objects, Name: name})
					return
				}
			}
		}
	}
}
