package scriptparse

import (
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
)

// entry is the text of one operation, which may span lines, without its comments.
type entry struct {
	line int
	text string
	// indented holds the lines that belong to it by their indentation alone.
	indented []entry
}

// splitter cuts a file into headers and entries in one pass.
type splitter struct {
	rest    string // from the start of a line, or from within an entry
	line    int
	headers []script.Header
}

func split(text string) ([]script.Header, []entry, *script.Error) {
	s := &splitter{rest: text, line: 1}
	var entries []entry
	for {
		if failure := s.skipComments(); failure != nil || s.rest == "" {
			return s.headers, entries, failure
		}
		e, failure := s.entry()
		switch {
		case failure != nil:
			return nil, nil, failure
		case e.text == "":
		case len(entries) == MaxOperations:
			return nil, nil, at(e.line, "the file has more than the limit of 10,000 operations")
		default:
			entries = append(entries, e)
		}
	}
}

// skipComments passes blank lines, comment lines and headers.
func (s *splitter) skipComments() *script.Error {
	for s.rest != "" {
		line, rest, _ := strings.Cut(s.rest, "\n")
		if line = trim(line); line != "" && line[0] != '#' && !strings.HasPrefix(line, "--") {
			break
		}
		h, ok, err := header(line)
		if err != nil {
			return &script.Error{Line: s.line, Cause: err}
		}
		if ok {
			s.headers = append(s.headers, h)
		}
		s.rest = rest
		s.line++
	}
	return nil
}

func (s *splitter) entry() (entry, *script.Error) {
	e := entry{line: s.line}
	margin := indentation(s.rest)
	var text strings.Builder
	var open []int // the line of each bracket that is open
	ended := false // by a semicolon
	for {
		if failure := s.scanLine(&text, margin, &open, &ended); failure != nil {
			return e, failure
		}
		if failure := s.skipComments(); failure != nil {
			return e, failure
		}
		if len(open) > 0 && s.rest == "" {
			return e, at(open[0], "a bracket opens here and is never closed")
		}
		if len(open) == 0 {
			switch next, _, _ := strings.Cut(s.rest, "\n"); {
			case next != "" && !ended && width(indentation(next)) > width(margin) && mayContinue(text.String()):
				e.indented = append(e.indented, entry{line: s.line, text: trim(next)})
			case next != "" && !ended && startsTableClause(next) && definesTable(text.String()):
			default:
				e.text = trim(text.String())
				return e, nil
			}
		}
		text.WriteByte(' ')
	}
}

// scanLine copies up to the next line feed that is outside quotes and comments.
func (s *splitter) scanLine(text *strings.Builder, margin string, open *[]int, ended *bool) *script.Error {
	for s.rest != "" {
		kind, piece := sqlparse.Scan(s.rest)
		if strings.HasPrefix(s.rest, `\G`) || strings.HasPrefix(s.rest, `\g`) { // the mysql client's other terminators
			s.rest, piece = s.rest[1:], ";"
		}
		line := s.line
		s.rest, s.line = s.rest[len(piece):], s.line+strings.Count(piece, "\n")
		switch {
		case kind == sqlparse.Newline:
			return nil
		case kind == sqlparse.Space || kind == sqlparse.Comment:
			// An empty comment keeps 1--/**/1 from becoming 1-- 1.
			if kind == sqlparse.Comment && strings.HasSuffix(text.String(), "--") {
				text.WriteString("/**/")
			}
			piece = " "
		case piece == "\x1b":
			return at(line, "the line holds a terminal's colour code: save the text without colours")
		case piece == ";" && len(*open) > 0:
			return at((*open)[0], "a bracket opens here and is not closed before the ; on line %d", line)
		case piece == ";":
			*ended = true
		case *ended:
			return at(line, "%q follows a ; but a line holds one operation, with one statement", clip(piece))
		case kind == sqlparse.Unclosed && piece[0] == '/':
			return at(line, "a comment opens here with /* and is never closed")
		case kind == sqlparse.Unclosed:
			return at(line, "a quote (%c) opens here and is never closed", piece[0])
		case kind == sqlparse.Backquoted && s.line > line:
			return at(line, "a backquote opens here and is not closed on this line")
		case kind == sqlparse.Text && s.line > line:
			if holdsOperation(piece) {
				return at(line, "a quote (%c) opens here and runs on over the next operations: close it, or write its line breaks as \\n", piece[0])
			}
			piece = dedent(piece, margin)
		case piece == "(":
			if *open = append(*open, line); len(*open) > MaxDepth {
				return at(line, "brackets are nested deeper than the limit of %d levels", MaxDepth)
			}
		case piece == ")" && len(*open) == 0:
			return at(line, "a bracket closes here that was never opened")
		case piece == ")":
			*open = (*open)[:len(*open)-1]
		}
		if !*ended {
			text.WriteString(piece)
		}
	}
	return nil
}

// mayContinue reports whether an operation that starts so may go on over indented lines.
func mayContinue(text string) bool {
	first, rest := word(text)
	switch strings.ToLower(first) {
	case "setup", "submit", "exec":
		return true
	case "expect":
		form, _ := word(rest)
		return strings.HasPrefix(strings.ToLower(form), "rows")
	}
	return false
}

// holdsOperation reports whether a later line of a string is an operation with SQL.
// Then a quote was left open, and the one that seems to close it belongs to that line.
func holdsOperation(literal string) bool {
	_, later, _ := strings.Cut(literal, "\n")
	for line := range strings.Lines(later) {
		first, rest := word(line)
		switch strings.ToLower(first) {
		case "submit", "exec":
			_, rest = word(rest)
			fallthrough
		case "setup":
			if next, _ := word(rest); startsSQL(strings.TrimSpace(next)) {
				return true
			}
		}
	}
	return false
}

// dedent takes the operation's margin off the later lines of a string, so that
// indenting a whole file changes no value.
func dedent(literal, margin string) string {
	lines := strings.Split(literal, "\n")
	for i := 1; i < len(lines); i++ {
		for _, r := range margin {
			rest, ok := strings.CutPrefix(lines[i], string(r))
			if !ok {
				break
			}
			lines[i] = rest
		}
	}
	return strings.Join(lines, "\n")
}

// uncommented returns a line without a trailing comment or semicolon.
func uncommented(line string) string {
	for rest := line; rest != ""; {
		kind, piece := sqlparse.Scan(rest)
		if kind == sqlparse.Comment || piece == ";" {
			return line[:len(line)-len(rest)]
		}
		rest = rest[len(piece):]
	}
	return line
}

func indentation(line string) string {
	return line[:len(line)-len(strings.TrimLeftFunc(line, sqlparse.IsBlank))]
}

func width(indent string) int { return len([]rune(indent)) + 7*strings.Count(indent, "\t") }

func trim(text string) string { return strings.TrimFunc(text, sqlparse.IsBlank) }

// word cuts the first word off text.
func word(text string) (first, rest string) {
	text = strings.TrimLeftFunc(text, sqlparse.IsBlank)
	if i := strings.IndexFunc(text, sqlparse.IsBlank); i >= 0 {
		return text[:i], strings.TrimLeftFunc(text[i:], sqlparse.IsBlank)
	}
	return text, ""
}

// clip shortens what a message quotes.
func clip(text string) string { return printable.Clip(text, 40) }
