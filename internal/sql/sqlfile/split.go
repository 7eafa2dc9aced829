package sqlfile

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

var (
	// executed matches the opening of a comment whose inside TiDB runs.
	executed = regexp.MustCompile(`^/\*(!(\d{5})?|T!\s|T!\[(,?(auto_rand|auto_rand_base|auto_id_cache|clustered_index|force_inc|global_index|placement|pre_split|ttl|affinity))+\])`)
	// foreign matches the opening of one that is for MariaDB, whose versions have six digits, or for an unknown feature of TiDB.
	foreign = regexp.MustCompile(`^/\*(M!|!\d{6}|T!\[)`)
	mariaDB = regexp.MustCompile(`^/\*!\d{6}`)
	// everyDump matches those that MariaDB's dumps begin and end with.
	everyDump = regexp.MustCompile(`^/\*M?!(9{6}|\d+ SET )`)

	delimiterLine = regexp.MustCompile(`^(?i:delimiter)[ \t]+(\S+)`)
	// useLine is a whole statement to the mysql client, with no delimiter.
	useLine     = regexp.MustCompile("^(?i)use (`[^`]+`|[^ `]+)$")
	createTable = regexp.MustCompile(`^(?i)create\s+table\s`)
)

// routineHead is enough of a statement, in bytes, to tell what it creates.
const routineHead = 512

// part is a statement, or a comment that another server would run.
type part struct {
	Statement
	// unused says why it is not run, or is "".
	unused string
}

// splitter parts a text as the mysql client does, or the migration tool for which it was written.
type splitter struct {
	file      string
	line      int
	delimiter string
	parts     []part

	// liquibase is set in a file of that tool.
	liquibase bool
	// unused says why the statements of this section are not run, or is "".
	unused string
	// wholeRoutines is set where a routine goes on past its semicolons, to the next annotation.
	wholeRoutines bool

	// The statement so far, and the line of its first word.
	text  strings.Builder
	start int
	// gap is set if a space or a comment has followed the last word, and fresh if a line break has.
	gap, fresh bool
	// opened is the line of the executable comment that is open, or 0.
	opened int
}

// split returns the statements of a text, each with its executable comments opened and its other comments gone.
func split(file, text string) ([]part, error) {
	text = withoutClientOutput(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimSuffix(text, "\x1a")))
	s := &splitter{file: file, line: 1, delimiter: ";", fresh: true, liquibase: liquibase.MatchString(text)}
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
	return s.parts, nil
}

// next takes in the first piece of a text, and returns it.
func (s *splitter) next(text string) (piece string, closed bool) {
	kind, piece := sqlparse.Scan(text)
	switch {
	case kind == sqlparse.Unclosed:
		return "", false
	case kind == sqlparse.Newline:
		if !s.fresh && useLine.MatchString(s.text.String()) {
			s.end()
		}
		s.gap, s.fresh = true, true
	case kind == sqlparse.Space:
		s.gap = true
	case strings.HasPrefix(text, "/*"):
		return s.blockComment(text)
	case kind == sqlparse.Comment, s.isDashLine(text):
		piece, _, _ = strings.Cut(text, "\n")
		if s.gap = true; s.fresh {
			s.annotation(piece)
		}
	case s.opened > 0 && strings.HasPrefix(text, "*/"):
		s.opened, s.gap = 0, true
		return "*/", true
	case s.text.Len() == 0 && kind == sqlparse.Word && delimiterLine.MatchString(text):
		match := delimiterLine.FindStringSubmatch(text)
		s.delimiter = match[1]
		return match[0], true
	case s.wholeRoutines && piece == ";" && isRoutine(words.Split(s.text.String()[:min(s.text.Len(), routineHead)])):
		s.add(piece)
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

// blockComment takes in the opening of a comment that TiDB runs, or the whole of any other.
func (s *splitter) blockComment(text string) (piece string, closed bool) {
	s.gap = true
	if opening := executed.FindString(text); opening != "" && !mariaDB.MatchString(text) {
		s.opened = s.line
		return opening, true
	}
	inside, _, closed := strings.Cut(text[2:], "*/")
	piece = "/*" + inside + "*/"
	if foreign.MatchString(piece) && !everyDump.MatchString(piece) {
		comment := Statement{File: s.file, Line: s.line, Text: strings.Join(strings.Fields(piece), " ")}
		s.parts = append(s.parts, part{comment, "it is a comment for MariaDB or for an unknown feature"})
	}
	return piece, closed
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
		s.parts = append(s.parts, part{Statement{File: s.file, Line: s.start, Text: s.text.String()}, s.unused})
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
