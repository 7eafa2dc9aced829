package migration

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/search/textgen"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlfile"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// definition is a table as the server's catalog has it, and as SHOW CREATE TABLE prints it.
type definition struct {
	trace.Table
	create string
	// lenient is set if only a session with no SQL mode can make it, as with a zero date for a default.
	lenient bool
}

func (d *definition) source(l words.List) string {
	if len(l) == 0 {
		return ""
	}
	return d.create[l[0].Start:l[len(l)-1].End]
}

// elements returns the columns, indexes and constraints, and what follows them.
func (d *definition) elements() (elements []words.List, options words.List) {
	_, body, options := words.Split(d.create).Around()
	return body.Items(), options
}

// declaration is the line of one column.
type declaration struct {
	textgen.Type
	// spelling is the type, and characters its character set and collation. attributes is all that follows.
	spelling, characters, attributes string
}

func (d *definition) declarations() map[string]declaration {
	all := map[string]declaration{}
	elements, _ := d.elements()
	for _, l := range elements {
		if len(l) < 2 || l[0].Kind != sqlparse.Backquoted {
			continue
		}
		c, rest := declaration{Type: textgen.Type{Name: l[1].Text}}, l[2:]
		if rest.Starts("(") {
			var sizes words.List
			_, sizes, rest = rest.Around()
			c.Type = sized(c.Type, sizes)
		}
		for ; rest.Starts("unsigned", "zerofill"); rest = rest[1:] {
			c.Unsigned = true
		}
		c.spelling = d.source(l[1 : len(l)-len(rest)])
		from := rest
		if rest.Starts("character set") {
			rest = rest.Skip(3)
		}
		if rest.Starts("collate") {
			rest = rest.Skip(2)
		}
		c.characters, c.attributes = d.source(from[:len(from)-len(rest)]), d.source(rest)
		all[l[0].Text] = c
	}
	return all
}

func sized(t textgen.Type, sizes words.List) textgen.Type {
	for i, w := range sizes {
		switch n, _ := strconv.Atoi(w.Text); {
		case w.Kind == sqlparse.Text:
			t.Members = append(t.Members, unquote(w.Text))
		case w.Kind != sqlparse.Number:
		case i == 0 && !slices.Contains([]string{"datetime", "timestamp", "time"}, t.Name):
			t.Size = n
		default:
			t.Scale = n
		}
	}
	return t
}

func unquote(literal string) string {
	return strings.NewReplacer("''", "'", `\'`, "'", `\\`, `\`, `\n`, "\n", `\r`, "\r").Replace(literal[1 : len(literal)-1])
}

// parentOf returns the table to which an element refers, or "" if it is no foreign key.
func parentOf(element words.List) string {
	if at := element.Index("references"); element.Has("foreign key") && at >= 0 && at+1 < len(element) {
		return element[at+1].Text
	}
	return ""
}

// rewritten returns the CREATE TABLE under another name, with each element as respell gives it, or without it for "".
func (d *definition) rewritten(name string, respell func(words.List) string) sqlfile.Statement {
	elements, options := d.elements()
	kept := slices.DeleteFunc(mapped(elements, respell), func(text string) bool { return text == "" })
	s := sqlfile.Statement{Text: "CREATE TABLE " + sqlfile.Quote(name) + " (" + strings.Join(kept, ", ") + ") " + d.source(options)}
	if d.lenient {
		s.Variables = noMode
	}
	return s
}

const noMode = "sql_mode = ''"

// copyAs returns the CREATE TABLE of a table that takes the same rows, whatever their parents.
func (d *definition) copyAs(name string) sqlfile.Statement {
	s := d.rewritten(name, func(element words.List) string {
		if element.Starts("constraint") { // its name belongs to the database
			element = element.Skip(2)
		}
		return when(parentOf(element) == "", d.source(element))
	})
	s.Variables = noMode
	return s
}
