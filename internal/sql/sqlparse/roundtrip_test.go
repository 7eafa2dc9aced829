package sqlparse_test

import (
	"flag"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
)

func TestMain(m *testing.M) {
	// Defaults, which the command line overrides.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "3000")
	os.Exit(m.Run())
}

func TestParseUndoesPrint(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tree := (&trees{t: t}).statement()
		require.Equal(t, tree, sqlparse.Statement(tree.String()), tree.String())
	})
}

// trees draws any tree that package ast documents as valid.
type trees struct {
	t                *rapid.T
	prepared, upsert bool
	params           int
}

func (g *trees) upTo(n int) int { return rapid.IntRange(0, n).Draw(g.t, "n") }
func (g *trees) flag() bool     { return rapid.Bool().Draw(g.t, "flag") }

func oneOf[T any](g *trees, choices ...T) T { return rapid.SampledFrom(choices).Draw(g.t, "choice") }

func some[T any](g *trees, least int, draw func() T) (list []T) {
	for range least + g.upTo(2) {
		list = append(list, draw())
	}
	return list
}

func maybe[T any](g *trees, draw func() T) (v T) {
	if g.flag() {
		v = draw()
	}
	return v
}

// name favours the grammar's own words, reserved or not.
func (g *trees) name() string {
	return oneOf(g, "a", "b", "select", "key", "first", "after", "value", "count", "lower", "global", "hash", "json",
		"concurrently", "transaction", "modify", "columns", "partitions", "signed", "charset", "member", "cast",
		"null", "indexes", "engine", "a b", "a`b", "1", "é", "it's", `a\`, "--")
}

func (g *trees) literal() ast.Literal {
	switch g.upTo(3) {
	case 0:
		return ast.Int(rapid.Int64().Draw(g.t, "int"))
	case 1:
		return ast.Str(rapid.StringOf(rapid.RuneFrom([]rune("a'\"\\\n\r\x00\t%_;#-/*é`?"))).Draw(g.t, "string"))
	case 2:
		return ast.Dec(oneOf(g, "1.50", "-0.5", "18446744073709551615"))
	}
	return ast.Literal{}
}

func (g *trees) literalRef() *ast.Literal { l := g.literal(); return &l }
func (g *trees) expr() ast.Expr           { return g.exprOf(3) }

func (g *trees) exprOf(depth int) ast.Expr {
	sub := func() ast.Expr { return g.exprOf(depth - 1) }
	switch kind := g.upTo(3 + 7*min(depth, 1)); {
	case kind == 0 && g.prepared:
		g.params++
		return ast.Param{Index: g.params - 1}
	case kind == 1 && g.upsert:
		return ast.Inserted{Column: g.name()}
	case kind <= 2:
		return ast.Col(g.name())
	case kind == 3:
		return g.literal()
	case kind == 4:
		return ast.IsNull{X: sub(), Not: g.flag()}
	case kind == 5:
		return ast.In{X: sub(), List: some(g, 1, sub)}
	case kind == 6:
		return ast.MemberOf{X: sub(), Array: sub()}
	case kind == 7:
		return ast.Call{Func: ast.Func(g.upTo(int(ast.Abs))), Arg: sub()}
	}
	return ast.Binary{Op: ast.Operator(g.upTo(int(ast.Mul))), Left: sub(), Right: sub()}
}

func (g *trees) value() ast.Expr {
	if g.upTo(5) == 5 {
		return ast.Default{}
	}
	return g.expr()
}

func (g *trees) assignment() ast.Assignment {
	return ast.Assignment{Column: g.name(), Value: g.value()}
}

func (g *trees) column() ast.ColumnDef {
	t := ast.Type{Kind: oneOf(g, ast.TypeKinds()...)}
	switch {
	case t.Kind.IsInteger():
		t.Unsigned = g.flag()
	case t.Kind.IsString():
		t.Length, t.Collation = g.upTo(300), ast.Collation(g.upTo(2))
	case t.Kind == ast.Decimal:
		t.Length, t.Scale = g.upTo(65), g.upTo(30)
	}
	c := ast.ColumnDef{Name: g.name(), Type: t, NotNull: g.flag(), Default: maybe(g, g.literalRef), Generated: maybe(g, g.expr)}
	c.Stored = c.Generated != nil && g.flag()
	return c
}

func (g *trees) index() ast.IndexDef {
	x := ast.IndexDef{Name: maybe(g, g.name), Kind: ast.IndexKind(g.upTo(2)), Global: g.flag(), Invisible: g.flag()}
	if x.Kind == ast.PrimaryKey {
		x.Name, x.Clustering = ast.PrimaryName, ast.Clustering(g.upTo(2))
	}
	x.Parts = some(g, 1, func() ast.IndexPart {
		return oneOf(g, ast.IndexPart{Column: g.name(), Prefix: g.upTo(2)}, ast.IndexPart{Expr: g.expr()}, ast.IndexPart{Expr: ast.CastArray{X: g.expr()}})
	})
	return x
}

func (g *trees) partitions() []ast.PartitionDef {
	return some(g, 1, func() ast.PartitionDef {
		return oneOf(g, ast.PartitionDef{Name: g.name(), LessThan: maybe(g, g.literalRef)}, ast.PartitionDef{Name: g.name(), In: some(g, 1, g.literal)})
	})
}

func (g *trees) partitioning() *ast.Partitioning {
	if kind := ast.PartitionKind(g.upTo(int(ast.ByListColumns))); kind != ast.ByHash {
		return &ast.Partitioning{Kind: kind, Column: g.name(), Defs: g.partitions()}
	}
	return &ast.Partitioning{Column: g.name(), Count: g.upTo(9)}
}

func (g *trees) change() ast.Change {
	position := oneOf(g, ast.Position{}, ast.Position{First: true}, ast.Position{After: g.name()})
	return oneOf[ast.Change](g,
		ast.AddIndex{Index: g.index()}, ast.DropIndex{Name: oneOf(g, g.name(), ast.PrimaryName)},
		ast.RenameIndex{Name: g.name(), To: g.name()}, ast.HideIndex{Name: g.name(), Invisible: g.flag()},
		ast.AddColumn{Column: g.column(), Position: position}, ast.DropColumn{Name: g.name()},
		ast.RenameColumn{Name: g.name(), To: g.name()}, ast.ModifyColumn{Name: g.name(), Column: g.column(), Position: position},
		ast.Convert{Collation: oneOf(g, ast.Bin, ast.GeneralCI)})
}

func (g *trees) partitionChange() ast.Change {
	names := some(g, 1, g.name)
	scopes := some(g, 0, func() ast.IndexScope { return ast.IndexScope{Name: g.name(), Global: g.flag()} })
	return oneOf[ast.Change](g,
		ast.AddPartition{Defs: g.partitions()}, ast.AddPartition{Count: g.upTo(9)}, ast.CoalescePartition{Count: g.upTo(9)},
		ast.DropPartition{Names: names}, ast.TruncatePartition{Names: names}, ast.ReorganizePartition{Names: names, Into: g.partitions()},
		ast.ExchangePartition{Name: g.name(), With: g.name()}, ast.RemovePartitioning{},
		ast.Repartition{Partitioning: *g.partitioning(), Indexes: scopes})
}

func (g *trees) dml() ast.Statement {
	switch g.upTo(3) {
	case 0:
		s := &ast.Insert{Mode: ast.InsertMode(g.upTo(2)), Table: g.name(), Columns: some(g, 0, g.name)}
		s.Rows = some(g, 1, func() []ast.Expr { return some(g, 1, g.value) })
		if g.upsert = true; s.Mode == ast.PlainInsert {
			s.OnDuplicate = some(g, 0, g.assignment)
		}
		return s
	case 1:
		return &ast.Update{Table: g.name(), Index: maybe(g, g.name), Set: some(g, 1, g.assignment), Where: maybe(g, g.expr)}
	case 2:
		return &ast.Delete{Table: g.name(), Where: maybe(g, g.expr)}
	}
	s := &ast.Select{Table: g.name(), Columns: some(g, 0, g.name), Index: maybe(g, g.name), Where: maybe(g, g.expr), OrderBy: some(g, 0, g.name), ForUpdate: g.flag()}
	s.Count = s.Columns == nil && g.flag()
	return s
}

func (g *trees) statement() ast.Statement {
	switch g.upTo(7) {
	case 0:
		return g.dml()
	case 1:
		g.prepared = true
		return &ast.Prepare{Name: g.name(), Binary: g.flag(), Body: g.dml()}
	case 2:
		return &ast.CreateTable{
			Table: g.name(), Columns: some(g, 1, g.column), Indexes: some(g, 0, g.index),
			Collation: ast.Collation(g.upTo(2)), Partitioning: maybe(g, g.partitioning),
		}
	case 3:
		return &ast.AlterTable{Table: g.name(), Changes: some(g, 1, g.change)}
	case 4:
		return &ast.AlterTable{Table: g.name(), Changes: []ast.Change{g.partitionChange()}}
	case 5:
		x := g.index()
		x.Name, x.Kind, x.Clustering = g.name(), ast.IndexKind(g.upTo(1)), ast.DefaultClustering
		change := oneOf[ast.Change](g, ast.AddIndex{Index: x}, ast.DropIndex{Name: g.name()}, ast.DropIndex{Name: ast.PrimaryName})
		return &ast.AlterTable{Table: g.name(), Changes: []ast.Change{change}, Standalone: true}
	}
	args := some(g, 0, func() ast.Expr { return oneOf[ast.Expr](g, g.literal(), ast.UserVar{Name: "v1"}) })
	return oneOf[ast.Statement](g,
		&ast.DropTable{Table: g.name()}, &ast.TruncateTable{Table: g.name()}, &ast.RenameTable{Table: g.name(), To: g.name()},
		&ast.Reindex{Table: g.name(), Index: g.name()}, &ast.Begin{Mode: ast.TxnMode(g.upTo(2))}, &ast.Commit{}, &ast.Rollback{},
		&ast.SetIsolation{Level: ast.Isolation(g.upTo(1))}, &ast.SetGlobal{Setting: ast.Setting(g.upTo(2)), Value: g.upTo(1)},
		&ast.SetVar{Name: "v1", Value: g.literal()}, &ast.Execute{Name: g.name(), Args: args}, &ast.Vacuum{Table: g.name()}, &ast.PrepareTxn{})
}
