package oracle_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/history"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/outline"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

// story writes a history line by line, with no database.
type story struct {
	t       *testing.T
	record  trace.Trace
	catalog trace.Catalog
}

func given(t *testing.T, setup ...string) *story {
	t.Helper()
	s := &story{t: t}
	for _, text := range setup {
		sql := sqlparse.Statement(text)
		step := trace.Step{Op: script.Op{Verb: script.Setup, SQL: sql}, Result: &trace.Result{}}
		if insert, ok := outline.Of(sql).Statement.(*ast.Insert); ok {
			step.Result.Affected = int64(len(insert.Rows))
		}
		s.add(step)
		if ast.IsDDL(outline.Of(sql).Statement) {
			s.shows(text).update(trace.Update{})
		}
	}
	return s
}

func (s *story) add(step trace.Step) *story {
	s.record.Steps = append(s.record.Steps, step)
	return s
}

func (s *story) last() *trace.Step { return &s.record.Steps[len(s.record.Steps)-1] }

func (s *story) update(u trace.Update) *story {
	u.Catalog = &trace.Catalog{Tables: slices.Clone(s.catalog.Tables)}
	s.last().Updates = append(s.last().Updates, u)
	return s
}

// shows makes later catalogs show a table as this CREATE TABLE has it.
func (s *story) shows(create string) *story {
	s.t.Helper()
	def, refusal := schema.New(outline.Of(sqlparse.Statement(create)).Statement.(*ast.CreateTable))
	require.Nil(s.t, refusal)
	t := *def.Describe()
	for i := range t.Indexes {
		t.Indexes[i].ID = int64(t.Indexes[i].Name[0])
	}
	s.catalog.Tables = append(slices.DeleteFunc(slices.Clone(s.catalog.Tables), func(old trace.Table) bool { return old.Name == t.Name }), t)
	return s
}

func (s *story) exec(client, sql string, result trace.Result) *story {
	return s.add(trace.Step{Op: script.Op{Verb: script.Exec, Client: client, SQL: sqlparse.Statement(sql)}, Result: &result})
}

func (s *story) blocks(client, sql string) *story {
	return s.add(trace.Step{Op: script.Op{Verb: script.Exec, Client: client, SQL: sqlparse.Statement(sql)}, Outcome: trace.Blocked})
}

func (s *story) arrives(client string, result trace.Result) *story { //nolint:unparam // a story names who acts
	s.last().Updates = append(s.last().Updates, trace.Update{Arrivals: []trace.Arrival{{Client: client, Result: result}}})
	return s
}

func (s *story) submit(job, sql string) *story {
	return s.add(trace.Step{Op: script.Op{Verb: script.Submit, Job: job, SQL: sqlparse.Statement(sql)}}).
		update(trace.Update{Jobs: []trace.Job{{Name: job}}})
}

func (s *story) do(verb script.Verb, job string) *story {
	return s.add(trace.Step{Op: script.Op{Verb: verb, Job: job}})
}

func (s *story) reaches(job string, phase script.Phase) *story {
	return s.do(script.Step, job).update(trace.Update{Jobs: []trace.Job{{Name: job, Phase: phase}}})
}

func (s *story) fails(job string, code trace.Code) *story { //nolint:unparam // a story names who acts
	return s.do(script.Step, job).update(trace.Update{Jobs: []trace.Job{{Name: job, Phase: script.Done, Err: &trace.Error{Code: code}}}})
}

func (s *story) expect(want script.Expectation) *story {
	return s.add(trace.Step{Op: script.Op{Verb: script.Expect, Want: &want}})
}

// scans adds a check that reads table t.
func (s *story) scans(content trace.Result, probes ...trace.Probe) *story {
	view := trace.View{Catalog: s.catalog, Tables: []trace.TableView{{Name: "t", Scan: content, Probes: probes}}}
	return s.add(trace.Step{Op: script.Op{Verb: script.Check}, Views: []trace.View{view}})
}

func (s *story) judge() []oracle.Finding {
	return oracle.Judge(opaque.Wrap[history.History](&s.record))
}

// gives requires exactly these signatures, in this order.
func (s *story) gives(signatures ...string) {
	s.t.Helper()
	var got []string
	for _, f := range s.judge() {
		got = append(got, f.Signature)
		require.NotEmpty(s.t, f.Kind.Guarantee())
		require.NotEmpty(s.t, f.Title)
	}
	require.Equal(s.t, signatures, got)
}

func (s *story) passes() {
	s.t.Helper()
	s.gives()
}

var ok trace.Result

func affected(n int64) trace.Result { return trace.Result{Affected: n} }

func refused(code trace.Code) trace.Result { return trace.Result{Err: &trace.Error{Code: code}} }

// rows takes each row as its values with commas between.
func rows(lines ...string) trace.Result {
	var result trace.Result
	for _, line := range lines {
		var row trace.Row
		for _, v := range strings.Split(line, ",") {
			if v == "NULL" {
				row = append(row, trace.Cell{Null: true})
			} else {
				row = append(row, trace.Cell{Text: v})
			}
		}
		result.Rows = append(result.Rows, row)
	}
	return result
}
