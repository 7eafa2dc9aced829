package migration

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/textgen"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlfile"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

func orders() *definition {
	return &definition{
		Table: trace.Table{
			Name:    "orders",
			Columns: []trace.Column{{Name: "id", ID: 1, NotNull: true}, {Name: "ttl", ID: 2}, {Name: "state", ID: 3}, {Name: "placed", ID: 4}, {Name: "doc", ID: 5}},
			Indexes: []trace.Index{
				{Name: ast.PrimaryName, Unique: true, Parts: []trace.Part{{Column: "id"}}},
				{Name: "tags", Parts: []trace.Part{{Expr: "cast(json_extract(`doc`, _utf8mb4'$.tags') as signed array)"}}},
			},
			Checks:       []trace.Check{{Name: "short", Expr: "`ttl` < -2.5"}},
			Partitioning: &trace.Partitioning{Kind: trace.ByRange, Columns: []string{"placed"}},
			Partitions:   []trace.Partition{{Name: "old", Values: "738521"}, {Name: "new", Values: trace.MaxValue}},
		},
		create: "CREATE TABLE `orders` ( `id` bigint(20) unsigned NOT NULL, `ttl` decimal(6,2) DEFAULT NULL, " +
			"`state` enum('it''s','NULL') CHARACTER SET ascii COLLATE ascii_bin DEFAULT 'NULL', `placed` datetime(3), `doc` json, " +
			"PRIMARY KEY (`id`), CONSTRAINT `short` CHECK ((`ttl` < -2.5)) ) ENGINE=InnoDB",
	}
}

func TestDeclarations(t *testing.T) {
	declared := orders().declarations()
	assert.Equal(t, declaration{textgen.Type{Name: "bigint", Size: 20, Unsigned: true}, "bigint(20) unsigned", "", "NOT NULL"}, declared["id"])
	assert.Equal(t, textgen.Type{Name: "decimal", Size: 6, Scale: 2}, declared["ttl"].Type)
	assert.Equal(t, textgen.Type{Name: "datetime", Scale: 3}, declared["placed"].Type)
	assert.Equal(t, []string{"it's", "NULL"}, declared["state"].Members)
	assert.Equal(t, "CHARACTER SET ascii COLLATE ascii_bin", declared["state"].characters)
}

func TestValuesLieOnBothSidesOfEachBound(t *testing.T) {
	table := succeed(nil, []*definition{orders()}, nil)[0]
	table.pool.chooseValues(nil)
	firstTwo := func(name string) string { return list(table.field(name).usual[:2], table.field(name).literal) }
	assert.Equal(t, "'2021-12-31 00:00:00', '2022-01-01 00:00:00'", firstTwo("placed"))
	assert.Equal(t, "-3.5, -2.5", firstTwo("ttl"))
	assert.Equal(t, "'it''s', 'NULL'", firstTwo("state"))
	assert.Equal(t, value(`{"tags": [1, 500]}`), table.field("doc").usual[0])
	assert.Contains(t, table.field("id").unusual, value("18446744073709551615"))
}

func TestAColumnIsFollowedThroughARewriteAndARename(t *testing.T) {
	define := func(create string, column trace.Column) []*definition {
		return []*definition{{Table: trace.Table{Name: "t", ID: 1, Columns: []trace.Column{column}}, create: create}}
	}
	before := succeed(nil, define("CREATE TABLE t (`a` varchar(9))", trace.Column{Name: "a", ID: 1}), nil)
	after := succeed(before, define("CREATE TABLE t (`b` int)", trace.Column{Name: "b", ID: 2}), words.Split("ALTER TABLE t CHANGE COLUMN a b INT"))
	require.Same(t, before[0].fields[0].column, after[0].fields[0].column)
	after[0].pool.chooseValues(nil)
	assert.Equal(t, "'1'", after[0].fields[0].literal(after[0].fields[0].usual[0]))
}

func TestTheTablesOfAScenario(t *testing.T) {
	s := &schema{tables: map[string]*definition{}}
	var tables []sqlfile.Table
	for _, pair := range [][2]string{{"a", "b"}, {"b", "a"}, {"c", "a"}, {"d", "a"}, {"e", "gone"}} {
		s.names, tables = append(s.names, pair[0]), append(tables, sqlfile.Table{Name: pair[0], Statements: []sqlfile.Statement{{File: "s.sql", Line: 1}}})
		s.tables[pair[0]] = &definition{
			Table:  trace.Table{Name: pair[0], ForeignKeys: []trace.ForeignKey{{Columns: []string{"x"}, Parent: pair[1], ParentColumns: []string{"id"}}}},
			create: "CREATE TABLE t (`x` bit(3), FOREIGN KEY (x) REFERENCES " + pair[1] + " (id))",
		}
	}
	s.standIn(tables)

	made, leftOut := s.setUpFor([]string{"a"}, 2)
	assert.Equal(t, []string{"b", "a", "c"}, made.order)
	assert.Equal(t, []string{"d"}, leftOut)
	assert.Equal(t, "CREATE TABLE `b` (`x` bit(3))", made.creates[0].String())
	assert.Equal(t, []string{"ALTER TABLE `b` ADD FOREIGN KEY (x) REFERENCES a (id)"}, mapped(made.late, ast.Statement.String))

	made, _ = s.setUpFor([]string{"e"}, 2)
	assert.Equal(t, "CREATE TABLE `gone` (`id` bit(3) NOT NULL, UNIQUE KEY (`id`))", made.creates[0].String())
	assert.Len(t, s.notes, 1)
}

func TestMadeUpJobsAreConfinedAndAsWanted(t *testing.T) {
	rng, verbs := rand.New(rand.NewPCG(1, 2)), map[string]bool{}
	for range 300 {
		job, ok := madeUpJob(rng, orders(), func(op script.Op) bool { return !words.Of(op.SQL).Has("unique") })
		require.True(t, ok)
		require.True(t, words.Confined(&ast.Raw{Text: job.Text}), job.Text)
		require.NotContains(t, job.Text, "UNIQUE")
		verbs[job.Words()[3].Text] = true
	}
	for _, verb := range []string{"add", "modify", "drop", "rename", "truncate", "reorganize", "partition"} {
		assert.True(t, verbs[verb], verb)
	}
}
