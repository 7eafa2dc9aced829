package selfcheck

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/scriptparse"
)

// builder writes the history of one table, t, as the runner would record it.
type builder struct {
	t      testing.TB
	record trace.Trace
	table  trace.Table
	create string
	// parts holds the rows of each partition, or else of the table.
	parts [][]trace.Row
}

func newBuilder(t testing.TB, content ...string) *builder {
	b := &builder{t: t, create: "CREATE TABLE `t` (\n  `id` int,\n  `v` float\n)", parts: [][]trace.Row{rows(content...)}}
	b.table = trace.Table{Name: "t", ID: 1, Columns: []trace.Column{{Name: "id", ID: 1}, {Name: "v", ID: 2}}}
	b.line("setup CREATE TABLE t (id INT, v FLOAT)").Result = &trace.Result{}
	return b
}

// rows takes each row as its values with commas between.
func rows(lines ...string) (list []trace.Row) {
	for _, line := range lines {
		var row trace.Row
		for v := range strings.SplitSeq(line, ",") {
			row = append(row, trace.Cell{Text: v})
		}
		list = append(list, row)
	}
	return list
}

func (b *builder) line(text string) *trace.Step {
	op, err := scriptparse.Line(text)
	require.NoError(b.t, err)
	b.record.Steps = append(b.record.Steps, trace.Step{Op: op})
	return &b.record.Steps[len(b.record.Steps)-1]
}

func (b *builder) view() *trace.View {
	seen, table := trace.TableView{Name: b.table.Name, Create: b.create}, b.table
	table.Columns = append([]trace.Column(nil), table.Columns...)
	for _, part := range b.parts {
		if seen.Scan.Rows = append(seen.Scan.Rows, part...); len(table.Partitions) > 0 {
			seen.Partitions = append(seen.Partitions, trace.Result{Rows: part})
		}
	}
	return &trace.View{Catalog: trace.Catalog{Tables: []trace.Table{table}}, Tables: []trace.TableView{seen}}
}

func (b *builder) holds(content ...string) { b.parts = [][]trace.Row{rows(content...)} }

func (b *builder) submit(sql string) *builder {
	b.line("submit j1 " + sql).Before = b.view()
	return b
}

// step moves the job to a state. change makes what that does to the table, and may be nil.
func (b *builder) step(state trace.Job, change func()) *builder {
	step := b.line("step j1")
	if step.Before = b.view(); change != nil {
		change()
	}
	state.Name = "j1"
	after := b.view()
	step.Updates = []trace.Update{{Jobs: []trace.Job{state}, Catalog: &after.Catalog, After: after}}
	return b
}

var (
	midway = trace.Job{Phase: script.WriteOnly}
	done   = trace.Job{Phase: script.Done}
)

func failed(code trace.Code) trace.Job {
	return trace.Job{Phase: script.Done, Err: &trace.Error{Code: code}}
}

func refused(code trace.Code) trace.Result { return trace.Result{Err: &trace.Error{Code: code}} }

func (b *builder) exec(lines ...string) *builder {
	for _, text := range lines {
		b.line("exec " + text).Result = &trace.Result{}
	}
	return b
}

func (b *builder) fails(text string, code trace.Code) *builder {
	result := refused(code)
	b.line("exec " + text).Result = &result
	return b
}

func (b *builder) finish() *builder {
	b.line("check").Views, b.record.Finished = []trace.View{*b.view()}, true
	return b
}

// twins runs each twin that is asked for, on a server that ends with these rows. answer, if not nil, gives each line's result.
func (b *builder) twins(end []trace.Row, answer func(*Plan, Line) trace.Result) *builder {
	for plan := NextTwin(&b.record); plan != nil; plan = NextTwin(&b.record) {
		twin := trace.Twin{TwinKey: plan.TwinKey, End: b.view()}
		twin.End.Tables[0].Scan.Rows = end
		for _, line := range plan.Lines {
			if result := (trace.Result{}); line.Step >= 0 {
				if answer != nil {
					result = answer(plan, line)
				}
				twin.Results = append(twin.Results, trace.TwinResult{Step: line.Step, Result: result})
			}
		}
		b.record.Twins = append(b.record.Twins, twin)
		require.Less(b.t, len(b.record.Twins), 10)
	}
	return b
}

func (b *builder) breaks(want ...Fault) {
	b.t.Helper()
	var got []Fault
	for _, v := range Judge(&b.record).Violations {
		got = append(got, v.Fault)
	}
	require.Equal(b.t, want, got)
}

func (b *builder) passes() {
	b.t.Helper()
	b.breaks()
}
