package postgres

import (
	"context"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
)

func (s *session) Inspector() driver.Inspector { return s }

func (s *session) Scan(ctx context.Context, what driver.Scan) (trace.View, error) {
	return s.readTables(ctx, func(ctx context.Context, o *observer, name string, _ []index) (trace.TableView, bool) {
		if what.Table != nil && !what.Table(name) {
			return trace.TableView{}, false
		}
		return trace.TableView{Name: name, Scan: o.read(ctx, byTable, scanOf(s.tables[name]))}, true
	})
}

// Rebuild has nothing to do: PostgreSQL does not print a table's definition, and its jobs change only indexes.
func (s *session) Rebuild(context.Context, driver.Rebuild) (none *trace.Rebuild, _ error) {
	return none, nil
}
