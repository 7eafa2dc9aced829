package outline

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

func (r *reader) createTable(l words.List) ast.Statement {
	name, body, after := r.unconditional(l).Around()
	if len(name) != 1 || !name[0].MayBeName() || len(body) == 0 || body.Starts("like") {
		return nil
	}
	r.Tentative = true
	s := &ast.CreateTable{Table: name[0].Text}
	var inline []ast.IndexDef
	for _, element := range body.Items() {
		switch c := r.constraint(element).(type) {
		case ast.AddIndex:
			s.Indexes = append(s.Indexes, c.Index)
		case ast.AddCheck:
			s.Checks = append(s.Checks, c.Check)
		case nil:
			column := r.column(element)
			s.Columns, s.Checks, inline = append(s.Columns, column.ColumnDef), append(s.Checks, column.checks...), append(inline, column.keys...)
		}
	}
	s.Indexes = append(s.Indexes, inline...)
	if at := slices.IndexFunc(s.Indexes, ast.IndexDef.Primary); at > 0 {
		s.Indexes = slices.Concat(s.Indexes[at:at+1], s.Indexes[:at], s.Indexes[at+1:])
	}
	if at := after.Index("partition by"); at >= 0 {
		after, s.Partitioning = after[:at], r.partitioning(after[at:])
	}
	s.Collation = r.collation(r.options(after))
	return s
}

// options passes over the table options that change no row, column or index, and returns those about characters.
func (r *reader) options(l words.List) (characters words.List) {
	for len(l) > 0 {
		n := 1
		switch {
		case l.Starts(",", "default"):
			l = l[1:]
			continue
		case l.Starts("character set", "char set", "placement policy"):
			n = 2
		case l.Starts("charset", "collate", "engine", "comment", "row_format", "compression", "key_block_size", "stats_persistent",
			"stats_auto_recalc", "stats_sample_pages", "auto_increment", "auto_id_cache", "auto_random_base", "shard_row_id_bits", "pre_split_regions"):
		default: // such as TTL, which deletes rows
			r.fail(l)
			return characters
		}
		if l.Skip(n).Starts("=") {
			n++
		}
		option := l[:min(n+1, len(l))]
		switch l = l[len(option):]; {
		case option.Starts("character", "char", "charset", "collate"):
			characters = append(characters, option...)
		case !option.Starts("comment", "engine"):
			r.note("the option %s is outside the subset", r.excerpt(option))
		}
	}
	return characters
}

// collation returns what the options about characters make a table's collation.
func (r *reader) collation(options words.List) ast.Collation {
	text := ""
	for i := range options {
		text += " " + r.source(options[i:i+1])
	}
	switch s := sqlparse.Statement("CREATE TABLE t (c INT)" + text).(type) {
	case *ast.CreateTable:
		return s.Collation
	case *ast.Raw:
		r.note("%s", s.Why)
	}
	return ast.OtherCollation
}

func (r *reader) partitioning(l words.List) *ast.Partitioning {
	if s, ok := sqlparse.Statement("CREATE TABLE t (c INT) " + r.source(l)).(*ast.CreateTable); ok {
		return s.Partitioning
	}
	return r.otherPartitioning(l)
}

func (r *reader) otherPartitioning(l words.List) *ast.Partitioning {
	if l.Has("select") {
		r.fail(l)
	}
	r.note("%s is outside the subset", r.excerpt(l))
	return &ast.Partitioning{Kind: ast.ByOther}
}
