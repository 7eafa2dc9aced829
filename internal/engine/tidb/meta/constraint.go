package meta

import "github.com/ddlfuzz/ddlfuzz/internal/history/trace"

// Check is a CHECK constraint.
type Check struct {
	Name     Name        `json:"constraint_name"`
	Expr     string      `json:"expr_string"`
	Enforced bool        `json:"enforced"`
	State    SchemaState `json:"state"`
}

// ForeignKey is a foreign key, as its child has it.
type ForeignKey struct {
	Name          Name        `json:"fk_name"`
	Columns       []Name      `json:"cols"`
	ParentSchema  Name        `json:"ref_schema"`
	Parent        Name        `json:"ref_table"`
	ParentColumns []Name      `json:"ref_cols"`
	OnDelete      ReferAction `json:"on_delete"`
	OnUpdate      ReferAction `json:"on_update"`
	State         SchemaState `json:"state"`
}

// ReferAction is what a write to a parent does to its children, by TiDB's numbers.
type ReferAction uint8

const (
	cascade ReferAction = 2
	setNull ReferAction = 3
)

func (a ReferAction) acts() bool { return a == cascade || a == setNull }

func (t *Table) describeConstraints() (checks []trace.Check, keys []trace.ForeignKey) {
	for _, c := range t.Checks {
		if c.State == Public {
			checks = append(checks, trace.Check{Name: c.Name.Lower, Expr: c.Expr, Enforced: c.Enforced})
		}
	}
	for _, k := range t.ForeignKeys {
		if k.State == Public {
			keys = append(keys, trace.ForeignKey{
				Name: k.Name.Lower, Columns: lower(k.Columns), Parent: k.Parent.Lower, ParentColumns: lower(k.ParentColumns),
				Acts: k.OnDelete.acts() || k.OnUpdate.acts(),
			})
		}
	}
	return checks, keys
}

func (t *Table) unfinishedConstraints() (names []string) {
	for _, c := range t.Checks {
		if c.State != Public {
			names = append(names, "constraint "+c.Name.Lower)
		}
	}
	for _, k := range t.ForeignKeys {
		if k.State != Public {
			names = append(names, "constraint "+k.Name.Lower)
		}
	}
	return names
}

func lower(names []Name) []string {
	texts := make([]string, len(names))
	for i, n := range names {
		texts[i] = n.Lower
	}
	return texts
}
