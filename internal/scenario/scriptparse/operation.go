package scriptparse

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
	"github.com/ddlfuzz/ddlfuzz/internal/text/spelling"
)

// maxNodes keeps a mistyped node from sizing anything.
const maxNodes = 999

// Line parses one operation on its own, such as its canonical line.
func Line(text string) (script.Op, error) {
	op, _, err := operation(text)
	if op.Job != "" && op.Verb != script.Submit {
		op.Node = 0
	}
	return op, err
}

// operation parses an entry. Placed tells whether it names the node of its job or client.
func operation(text string) (op script.Op, placed bool, err error) {
	var rest string
	if op.Verb, rest, err = verb(text); err != nil {
		return op, false, err
	}
	switch op.Verb {
	case script.Setup, script.FlipOwner, script.Check:
	case script.Expect:
		op.Want, err = expectation(rest)
		return op, false, err
	case script.Lag, script.Sync, script.Crash, script.Restart, script.Freeze, script.Thaw:
		var written string
		if written, rest = word(rest); written == "" {
			return op, false, fmt.Errorf("%s needs a node, such as n2", op.Verb)
		}
		op.Node, err = node(strings.TrimPrefix(written, "@"))
	case script.Submit, script.Exec, script.Advance, script.Step, script.Cancel, script.Kill, script.Pause, script.Resume, script.Hold, script.Release:
		rest, placed, err = subject(&op, rest)
	}
	if err != nil {
		return op, false, err
	}
	switch op.Verb {
	case script.Setup, script.Submit, script.Exec:
		parse := sqlparse.Statement
		if op.Verb == script.Exec {
			parse = sqlparse.ClientStatement
		}
		if op.SQL = parse(unframed(rest)); op.SQL.String() == "" {
			err = fmt.Errorf("%s needs SQL, on its own line or indented below it", op.Verb)
		}
	case script.Advance:
		op.Phase, err = phase(beforeDashes(rest))
	default:
		if extra := beforeDashes(rest); extra != "" {
			err = fmt.Errorf("unexpected %q after %q", clip(extra), op)
		}
	}
	return op, placed, err
}

// beforeDashes drops a trailing comment. Outside SQL it needs no blank after its dashes.
func beforeDashes(text string) string {
	text, _, _ = strings.Cut(text, "--")
	return trim(text)
}

// canonical spells "Delete Only" and "delete_only" as "delete-only".
func canonical(words string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(words), func(r rune) bool {
		return r == '_' || r == '-' || sqlparse.IsBlank(r)
	}), "-")
}

func verb(text string) (v script.Verb, rest string, err error) {
	first, rest := word(text)
	if second, after := word(rest); strings.EqualFold(first, "flip") && strings.EqualFold(second, "owner") {
		return script.FlipOwner, after, nil
	}
	if v.UnmarshalText([]byte(strings.ReplaceAll(strings.ToLower(first), "_", "-"))) == nil {
		return v, rest, nil
	}
	if first != "" && strings.Trim(first, "+-*|") == "" {
		return v, "", fmt.Errorf("%q is part of the frame of a pasted result: keep only the statement", clip(first))
	}
	if startsSQL(first) || first != "" && startsTableClause(first) || slices.Contains(strings.Fields("values from where add on order and or"), strings.ToLower(first)) {
		return v, "", fmt.Errorf("unknown operation %q: SQL follows setup, submit JOB or exec CLIENT, and goes on only over lines that are indented further", clip(first))
	}
	return v, "", unknown("operation", first, spellings(script.LastVerb))
}

func phase(text string) (p script.Phase, err error) {
	if text == "" {
		return p, fmt.Errorf("advance needs a job and a phase: one of %s", strings.Join(spellings(script.Done), ", "))
	}
	if p.UnmarshalText([]byte(canonical(text))) != nil {
		return p, unknown("phase", text, spellings(script.Done))
	}
	return p, nil
}

// spellings lists an enumeration up to its last value.
func spellings[E interface {
	~uint8
	fmt.Stringer
}](last E) []string {
	var all []string
	for e := E(0); e <= last; e++ {
		all = append(all, e.String())
	}
	return all
}

func unknown(what, typed string, known []string) error {
	hint := spelling.Hint(canonical(typed), known)
	if hint == "" {
		hint = "; it is one of " + strings.Join(known, ", ")
	}
	return fmt.Errorf("unknown %s %q%s", what, clip(typed), hint)
}

func startsSQL(first string) bool {
	return slices.Contains(strings.Fields(
		"select insert replace update delete begin start commit rollback set prepare execute "+
			"create alter drop truncate rename reindex vacuum admin analyze show explain with"), strings.ToLower(first))
}

// subject reads the NAME or NAME@NODE of a job or a client into op.
func subject(op *script.Op, text string) (rest string, placed bool, err error) {
	what, example, field := "job", "j1", &op.Job
	if op.Verb == script.Exec {
		what, example, field = "client", "c1", &op.Client
	}
	written, rest := word(text)
	// People put blanks round the @.
	for strings.HasSuffix(written, "@") && rest != "" || !strings.Contains(written, "@") && strings.HasPrefix(rest, "@") {
		more, after := word(rest)
		if written, rest = written+more, after; strings.Count(written, "@") > 1 {
			break
		}
	}
	name, on, placed := strings.Cut(written, "@")
	next, _ := word(rest)
	takesSQL := op.Verb == script.Exec || op.Verb == script.Submit
	stray := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) && !strings.ContainsRune("_-.$", r)
	}
	switch {
	case name == "" || takesSQL && startsSQL(name) && !startsSQL(next) && !strings.EqualFold(on[:min(1, len(on))], "n"):
		return "", false, fmt.Errorf("%s needs the name of a %s first, as in \"%s %s …\"", op.Verb, what, op.Verb, example)
	case strings.ContainsFunc(name, stray) || strings.Contains(name, "--"):
		return "", false, fmt.Errorf("%q cannot name a %s: use letters, digits, _ and -", clip(name), what)
	}
	*field = name
	if placed {
		op.Node, err = node(on)
	}
	return rest, placed, err
}

func node(text string) (script.Node, error) {
	digits, ok := strings.CutPrefix(strings.ToLower(text), "n")
	n, err := strconv.ParseUint(digits, 10, 16)
	if !ok || err != nil || n < 1 || n > maxNodes {
		return 0, fmt.Errorf("unknown node %q: nodes are n1, n2 and so on", clip(text))
	}
	return script.Node(n - 1), nil
}

func expectation(text string) (*script.Expectation, error) {
	form, rest := word(text)
	if i := strings.IndexByte(form, '('); i >= 0 {
		form, rest = form[:i], text[i:]
	}
	want := &script.Expectation{}
	switch strings.ToLower(form) {
	case "ok":
	case "blocked":
		want.Kind = script.ExpectBlocked
	case "error":
		var written string
		written, rest = word(rest)
		code, err := strconv.ParseUint(written, 10, 16)
		if err != nil {
			return nil, fmt.Errorf("expect error needs the error's number, such as 1062, not %q", clip(written))
		}
		want.Kind, want.Code = script.ExpectError, uint16(code)
	case "rows":
		return expectedRows(rest)
	case "":
		return nil, errors.New("expect needs one of ok, error CODE, blocked and rows (…), (…)")
	default:
		return nil, unknown("result to expect", form, []string{"ok", "error", "blocked", "rows"})
	}
	if extra := beforeDashes(rest); extra != "" {
		return nil, fmt.Errorf("unexpected %q after \"expect %s\"", clip(extra), want)
	}
	return want, nil
}

func expectedRows(text string) (*script.Expectation, error) {
	want := &script.Expectation{Kind: script.ExpectRows}
	if empty := strings.ReplaceAll(text, " ", ""); empty == "" || empty == "()" {
		return want, nil
	}
	var err error
	if want.Rows, err = sqlparse.Rows(text); err != nil {
		return nil, fmt.Errorf("expect rows takes constants in brackets, such as (1, 'a'), (2, NULL): %w", err)
	}
	for _, row := range want.Rows {
		if len(row) != len(want.Rows[0]) {
			return nil, fmt.Errorf("expect rows has a row of %d values after one of %d", len(row), len(want.Rows[0]))
		}
	}
	return want, nil
}
