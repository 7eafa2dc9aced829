package rebuild

import (
	"context"
	"fmt"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/conn"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

// references seeks the children that have no parent: as they are, and after a DELETE of all parents that the server accepts.
// It asks with a join, since the server's own check of a foreign key is what is being tested.
func (s *session) references(ctx context.Context, catalog trace.Catalog) (found []trace.Reference) {
	for i := range catalog.Tables {
		child := &catalog.Tables[i]
		for _, key := range child.ForeignKeys {
			query, deletion := Orphans(child, key), "DELETE FROM "+conn.Name(key.Parent)
			now := s.run(ctx, query)
			found = append(found, trace.Reference{Child: child.Name, Key: key.Name, Orphans: now})
			if len(now.Rows) == 0 && s.run(ctx, deletion).Err == nil {
				found = append(found, trace.Reference{Child: child.Name, Key: key.Name, After: deletion, Orphans: s.run(ctx, query)})
			}
			s.must(ctx, "ROLLBACK")
		}
	}
	return found
}

// Orphans returns a query for the rows of a child that have no parent.
func Orphans(child *trace.Table, key trace.ForeignKey) string {
	var own, given, equal []string
	for i, name := range key.Columns[:min(len(key.Columns), len(key.ParentColumns))] {
		column := "c." + conn.Name(name)
		own, given = append(own, column), append(given, column+" IS NOT NULL")
		equal = append(equal, "p."+conn.Name(key.ParentColumns[i])+" = "+column)
	}
	return fmt.Sprintf("SELECT %s FROM %s c USE INDEX () WHERE %s AND NOT EXISTS (SELECT 1 FROM %s p USE INDEX () WHERE %s)",
		strings.Join(own, ", "), conn.Name(child.Name), strings.Join(given, " AND "), conn.Name(key.Parent), strings.Join(equal, " AND "))
}
