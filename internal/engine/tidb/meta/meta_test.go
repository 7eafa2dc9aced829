package meta

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

const tables = `[
 {"id": 9, "name": {"L": "gone"}, "state": 2},
 {"id": 8, "name": {"L": "v"}, "state": 5, "view": {}},
 {"id": 7, "name": {"O": "T", "L": "t"}, "state": 5, "pk_is_handle": true,
  "cols": [
   {"name": {"L": "id"}, "state": 5, "type": {"Tp": 8, "Flag": 4131, "Flen": 20}},
   {"name": {"L": "s"}, "state": 5, "type": {"Tp": 15, "Flen": 10, "Collate": "utf8mb4_general_ci"}},
   {"name": {"L": "d"}, "state": 5, "type": {"Tp": 246, "Flen": 6, "Decimal": 2}},
   {"name": {"L": "b"}, "state": 5, "type": {"Tp": 254, "Flen": 4, "Collate": "binary"}},
   {"name": {"L": "_v$_e_0"}, "state": 5, "hidden": true, "generated_expr_string": "lower(s)", "type": {"Tp": 253}},
   {"name": {"L": "new"}, "state": 2, "type": {"Tp": 245, "Flen": 4294967295}}],
  "index_info": [
   {"id": 1, "idx_name": {"L": "e"}, "state": 5, "is_unique": true, "is_invisible": true,
    "idx_cols": [{"name": {"L": "_v$_e_0"}, "length": -1}, {"name": {"L": "s"}, "length": 2}]},
   {"id": 2, "idx_name": {"L": "k"}, "state": 3, "backfill_state": 2}],
  "partition": {"type": 1, "ddl_action": 20, "definitions": [{"id": 11, "name": {"L": "p0"}}, {"id": 12, "name": {"L": "p1"}}], "dropping_definitions": [{"id": 12, "name": {"L": "p1"}}]}}]`

func TestCatalogHoldsOnlyWhatIsPublic(t *testing.T) {
	schema, err := DecodeSchema([]byte(tables))
	require.NoError(t, err)
	require.Equal(t, trace.Catalog{Tables: []trace.Table{{
		Name: "t", ID: 7, Detailed: true, Partitioning: &trace.Partitioning{Kind: trace.ByRange},
		Columns: []trace.Column{
			{Name: "id", Type: ast.Type{Kind: ast.BigInt, Unsigned: true}, NotNull: true, Declared: "8(20,0) 32  []"},
			{Name: "s", Type: ast.Type{Kind: ast.Varchar, Length: 10, Collation: ast.GeneralCI}, Declared: "15(10,0) 0 utf8mb4_general_ci []"},
			{Name: "d", Type: ast.Type{Kind: ast.Decimal, Length: 6, Scale: 2}, Declared: "246(6,2) 0  []"},
			{Name: "b", FieldType: 254, Declared: "254(4,0) 0 binary []"},
		},
		Indexes: []trace.Index{
			{Name: "primary", Unique: true, Parts: []trace.Part{{Column: "id"}}},
			{Name: "e", ID: 1, Unique: true, Invisible: true, Parts: []trace.Part{{Expr: "lower(s)"}, {Column: "s", Prefix: 2}}},
		},
		Partitions: []trace.Partition{{Name: "p0", ID: 11}},
		Unfinished: []string{"column new", "index k", "partition p1"},
	}}}, schema.Catalog())
}

func TestOutcome(t *testing.T) {
	for text, want := range map[string]*trace.Error{
		`{"state": 6, "err": {"code": 8262, "message": "was paused"}}`: nil,
		`{"state": 3, "err": {"code": 1062, "message": "duplicate"}}`:  {Code: trace.DuplicateKey, Message: "duplicate"},
		`{"state": 5, "err": {"code": -1, "message": "odd"}}`:          {Code: trace.Internal, Message: "odd"},
	} {
		job, err := DecodeJob([]byte(text))
		require.NoError(t, err)
		require.Equal(t, want, job.Outcome())
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(tables), []byte(`{"type": 61, "state": 1, "multi_schema_info": {"sub_jobs": [{"type": 7, "schema_state": 3}]}}`))
	f.Fuzz(func(t *testing.T, tables, text []byte) {
		schema, _ := DecodeSchema(tables)
		require.Len(t, schema.Catalog().Tables, len(schema))
		if job, err := DecodeJob(text); err == nil {
			progress := Protocol{}.Progress(job, schema.WithID(7), script.Queued)
			require.False(t, progress.Closing && progress.Ahead.Has(script.Public))
			require.NotEqual(t, script.Done, progress.Phase, "only leaving the queue ends a job")
		}
	})
}
