// Package sqlparse reads SQL in TiDB's dialect into the tree of package ast.
//
// It never guesses: a statement whose meaning the tree cannot hold exactly
// comes back as an *ast.Raw that says why.
package sqlparse

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// Statement parses one statement. Outside the subset it returns an *ast.Raw,
// with the text on one line unless a quote is left open or a name holds a line break.
func Statement(text string) ast.Statement {
	text = oneLine(text)
	s, err := new(builder).statement(text)
	if err != nil {
		return &ast.Raw{Text: text, Why: err.Error()}
	}
	return s
}

// ClientStatement is Statement for a client's connection, where a schema change may run only as raw SQL.
// One that names a type which was once outside the subset stays raw, so that older files still load.
func ClientStatement(text string) ast.Statement {
	s := Statement(text)
	if !ast.IsDDL(s) {
		return s
	}
	wasRaw := false
	ast.Rewriter{ColumnDef: func(c ast.ColumnDef) ast.ColumnDef {
		wasRaw = wasRaw || c.Type.Kind.AddedLater()
		return c
	}}.Statement(s)
	if wasRaw {
		return &ast.Raw{Text: oneLine(text), Why: "a schema change is modelled only after submit or setup"}
	}
	return s
}

// Rows parses a list of rows of constants, such as (1, 'a'), (2, NULL).
func Rows(text string) ([][]ast.Literal, error) {
	parsed, err := parse(rowsParser(), oneLine(text))
	if err != nil {
		return nil, err
	}
	var b builder
	rows := build(&b, parsed.Rows, (*literalRow).tree)
	return rows, b.err
}

type (
	statement interface {
		tree(*builder) ast.Statement
	}
	change interface {
		trees(*builder) []ast.Change
	}
	root struct {
		Statement statement `parser:"@@"`
	}
	literalRows struct {
		Rows []*literalRow `parser:"@@ (',' @@)*"`
	}
)

// Lookahead is unbounded, and time still linear: no two alternatives share a prefix that holds an expression.
var (
	statementParser = sync.OnceValue(func() *participle.Parser[root] {
		return participle.MustBuild[root](participle.Lexer(vocabulary{}), participle.UseLookahead(-1),
			participle.Union[statement](
				&insert{}, &update{}, &deleteRows{}, &selectRows{}, &begin{}, &finish{},
				&createTable{}, &createIndex{}, &dropTable{}, &dropIndexOn{}, &truncateTable{},
				&renameTable{}, &alterTable{}, &reindex{},
				&setIsolation{}, &setUser{}, &setSystem{}, &prepare{}, &prepareTxn{}, &execute{}, &vacuum{},
			),
			participle.Union[change](
				&addPartition{}, &addIndex{}, &addColumns{}, &dropPartition{}, &dropIndex{}, &dropColumn{},
				&rename{}, &hideIndex{}, &modifyColumn{}, &convert{}, &coalescePartition{},
				&reorganizePartition{}, &exchangePartition{}, &repartition{}, &removePartitioning{},
			))
	})
	rowsParser = sync.OnceValue(func() *participle.Parser[literalRows] {
		return participle.MustBuild[literalRows](participle.Lexer(vocabulary{}), participle.UseLookahead(-1))
	})
)

func parse[G any](parser *participle.Parser[G], text string) (*G, error) {
	scanned, err := tokenize(text)
	if err != nil {
		return nil, err
	}
	peeker, err := lexer.Upgrade(scanned)
	if err != nil {
		return nil, err
	}
	parsed, err := parser.ParseFromLexer(peeker)
	var syntax participle.Error
	if errors.As(err, &syntax) {
		return nil, explain(text, syntax.Position().Offset)
	}
	return parsed, err
}

// explain says what stopped the parser at that offset.
func explain(text string, offset int) error {
	// A list gives its comma back when the item after it fails, and that item is the cause.
	rest := strings.TrimPrefix(text[offset:], ", ")
	if rest == "" {
		return errors.New("the text ends too early")
	}
	if before := strings.TrimRightFunc(text[:offset], isWord); rest[0] == '(' && len(before) < offset {
		rest = text[len(before):] // a function's name goes with its bracket
	}
	_, piece := Scan(rest)
	what := ""
	switch word := upper(piece); word {
	case "AUTO_INCREMENT", "AUTO_RANDOM", "LIMIT", "JOIN", "COMMENT", "DESC", "DISTINCT", "LIKE", "ZEROFILL":
		what = word
	case "IF":
		what = "IF [NOT] EXISTS"
	case "GROUP":
		what = "GROUP BY"
	case "LEFT", "RIGHT", "INNER", "CROSS", "NATURAL":
		what = "a join"
	case "FOREIGN", "REFERENCES":
		what = "a foreign key"
	case ".":
		what = "a qualified name"
	case ";":
		what = "a second statement"
	case "‘", "’", "“", "”":
		return fmt.Errorf("%s is a typographic quote: write ' in its place", piece)
	default:
		return fmt.Errorf("the subset does not have %q", excerpt(rest))
	}
	return fmt.Errorf("%s is outside the subset, near %q", what, excerpt(rest))
}

func excerpt(text string) string {
	const most = 32
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

// builder turns what the grammar matched into a tree, and keeps the first reason why it cannot.
type builder struct {
	err      error
	prepared bool // "?" is allowed
	upsert   bool // VALUES(column) is allowed
	params   int
}

func (b *builder) refuse(format string, args ...any) {
	if b.err == nil {
		b.err = fmt.Errorf(format, args...)
	}
}

func (b *builder) statement(text string) (ast.Statement, error) {
	parsed, err := parse(statementParser(), text)
	if err != nil {
		return nil, err
	}
	s := parsed.Statement.tree(b)
	return s, b.err
}

// build converts each node, in the order of the text. No nodes give nil.
func build[N, T any](b *builder, nodes []N, tree func(N, *builder) T) []T {
	var out []T
	for _, n := range nodes {
		out = append(out, tree(n, b))
	}
	return out
}
