package sqlfile

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

var (
	// executed matches the opening of a comment whose inside TiDB runs. MariaDB's dumps begin with one for version 999999.
	executed = regexp.MustCompile(`^/\*(!(\d{5})?|T!\s|T!\[(,?(auto_rand|auto_rand_base|auto_id_cache|clustered_index|force_inc|global_index|placement|pre_split|ttl|affinity))+\])`)
	never    = regexp.MustCompile(`^/\*!9{6}`)

	delimiterLine = regexp.MustCompile(`^(?i:delimiter)[ \t]+(\S+)`)
	createTable   = regexp.MustCompile(`^(?i)create\s+table\s`)
)

// splitter parts a text as the mysql client does.
type splitter struct {
	file       string
	line       int
	delimiter  string
	statements []Statement

	// The statement so far, and the line of its first word.
	text  strings.Builder
	start int
	// gap is set if a space or a comment has followed the last word, and fresh if a line break has.
	gap, fresh bool
	// opened is the line of the executable comment that is open, or 0.
	opened int
}

// split returns the statements of a text, each with its executable comments opened and its other comments gone.
func split(file, text string) ([]Statement, error) {
	text = withoutClientOutput(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimSuffix(text, "\x1a")))
	s := &splitter{file: file, line: 1, delimiter: ";"}
	for text != "" {
		piece, closed := s.next(text)
		if !closed {
			return nil, fmt.Errorf("%s:%d: a quote or a comment begins here and never ends", file, s.line)
		}
		s.line, text = s.line+strings.Count(piece, "\n"), text[len(piece):]
	}
	if s.opened > 0 {
		return nil, fmt.Errorf("%s:%d: a comment begins here and never ends", file, s.opened)
	}
	s.end()
	return s.statements, nil
}

// next takes in the first piece of a text, and returns it.
func (s *splitter) next(text string) (piece string, closed bool) {
	kind, piece := sqlparse.Scan(text)
	switch {
	case kind == sqlparse.Unclosed:
		return "", false
	case kind == sqlparse.Newline:
		s.gap, s.fresh = true, true
	case kind == sqlparse.Space, kind == sqlparse.Comment:
		s.gap = true
	case kind == sqlparse.Directive:
		s.gap = true
		if opening := executed.FindString(text); opening != "" && !never.MatchString(text) {
			s.opened = s.line
			return opening, true
		}
		inside, _, closed := strings.Cut(text[2:], "*/")
		return "/*" + inside + "*/", closed
	case s.opened > 0 && strings.HasPrefix(text, "*/"):
		s.opened, s.gap = 0, true
		return "*/", true
	case s.text.Len() == 0 && kind == sqlparse.Word && delimiterLine.MatchString(text):
		match := delimiterLine.FindStringSubmatch(text)
		s.delimiter = match[1]
		return match[0], true
	case strings.HasPrefix(text, s.delimiter):
		s.end()
		return s.delimiter, true
	case strings.HasPrefix(text, `\G`), strings.HasPrefix(text, `\g`):
		s.end()
		return text[:2], true
	default:
		if at := strings.Index(piece, s.delimiter); at > 0 && kind != sqlparse.Text && kind != sqlparse.Backquoted {
			piece = piece[:at] // as in END$$
		}
		// SHOW CREATE TABLE ends with no delimiter.
		if s.fresh && kind == sqlparse.Word && createTable.MatchString(text) && createTable.MatchString(s.text.String()) {
			s.end()
		}
		s.add(piece)
	}
	return piece, true
}

func (s *splitter) add(piece string) {
	switch {
	case s.text.Len() == 0:
		s.start = s.line
	case s.gap && strings.HasSuffix(s.text.String(), "--"): // a space would make a comment of them
		s.text.WriteString("+ ")
	case s.gap:
		s.text.WriteByte(' ')
	}
	s.text.WriteString(piece)
	s.gap, s.fresh = false, false
}

func (s *splitter) end() {
	if s.text.Len() > 0 {
		s.statements = append(s.statements, Statement{File: s.file, Line: s.start, Text: s.text.String()})
	}
	s.text.Reset()
}

// Rewrite returns text with some of its words replaced. At each place, replace says how many words go, and what comes instead.
func Rewrite(text string, replace func(l words.List, at int) (n int, with string)) string {
	var out strings.Builder
	l, done := words.Split(text), 0
	for at := 0; at < len(l); at++ {
		if n, with := replace(l, at); n > 0 {
			out.WriteString(text[done:l[at].Start] + with)
			at = min(at+n, len(l)) - 1
			done = l[at].End
		}
	}
	return strings.TrimSpace(out.String() + text[done:])
}

// Quote returns a name in backquotes, where it cannot be taken for a keyword.
func Quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }
