package dml

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/kv"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/meta"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/rows"
)

// Observe scans a table, and reads each of its public indexes whole and by lookups.
func Observe(a rows.Access) trace.TableView {
	t, scan := a.Table, a.Scan()
	view := trace.TableView{Name: t.Name, Scan: trace.Result{Rows: project(scan, t.PublicColumns())}}
	for i := range t.Indexes {
		x := &t.Indexes[i]
		if x.State != meta.Public || x.Clustered {
			continue
		}
		columns := covered(t, x)
		viaTable := trace.Result{Rows: project(scan, columns)}
		read := func(kind trace.ProbeKind, entries []*kv.Value) trace.Probe {
			return trace.Probe{Index: x.Name, Kind: kind, ViaIndex: trace.Result{Rows: project(entries, columns)}, ViaTable: viaTable}
		}
		view.Probes = append(view.Probes,
			read(trace.FullRead, appendEntries(make([]*kv.Value, 0, len(scan)), a, x, "")),
			read(trace.Lookup, lookUp(a, x, scan)))
	}
	return view
}

// covered returns the columns that an entry holds: the index's own and the handle's.
func covered(t *meta.Table, x *meta.Index) []*meta.Column {
	primary := t.Handle()
	return slices.DeleteFunc(t.PublicColumns(), func(c *meta.Column) bool {
		return !x.Covers(c.ID) && (primary == nil || !primary.Covers(c.ID))
	})
}

func appendEntries(found []*kv.Value, a rows.Access, x *meta.Index, prefix string) []*kv.Value {
	for _, c := range a.Txn.Store.Cells(a.Table.Entries(x), prefix) {
		if entry := a.Txn.Get(c); entry != nil {
			found = append(found, entry)
		}
	}
	return found
}

// lookUp seeks each key that the table holds, and follows the entries to their rows.
func lookUp(a rows.Access, x *meta.Index, scan []*kv.Value) []*kv.Value {
	keys := make([]string, len(scan))
	var buffer [64]byte
	for i, row := range scan {
		key, _ := a.Table.AppendKey(buffer[:0], x.Parts, row.Row)
		keys[i] = string(key)
	}
	slices.Sort(keys)
	found := make([]*kv.Value, 0, len(scan))
	for _, key := range slices.Compact(keys) {
		found = appendEntries(found, a, x, key)
	}
	for i, entry := range found {
		found[i] = a.Txn.Get(a.Cell(entry.Handle))
	}
	return slices.DeleteFunc(found, func(row *kv.Value) bool { return row == nil })
}
