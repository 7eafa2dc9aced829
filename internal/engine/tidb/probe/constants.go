package probe

import (
	"encoding/hex"
	"encoding/json"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/meta"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// part is a column or an expression that a condition can test, such as one part of an index's key.
type part struct {
	term   string
	field  meta.Field
	stored bool // a column, and not an expression
	array  bool // term is a JSON array, and the key is each of its members
}

// class groups the types whose constants are spelt alike.
type class uint8

const (
	noConstants class = iota
	exactNumbers
	floats
	// ordinals are BIT, ENUM and SET, which an index orders by their numbers.
	ordinals
	times
	timestamps
	texts
	byteStrings
)

// classOf goes by MySQL's numbers for field types.
func classOf(f meta.Field) class {
	switch f.Code {
	case 1, 2, 3, 8, 9, 13, 246:
		return exactNumbers
	case 4, 5:
		return floats
	case 16, 247, 248:
		return ordinals
	case 10, 11, 12, 14:
		return times
	case 7:
		return timestamps
	case 15, 249, 250, 251, 252, 253, 254:
		if f.Collation == "binary" {
			return byteStrings
		}
		return texts
	}
	return noConstants
}

// source returns the expression whose text gives p's value back, which p's own text may not.
func (p part) source() string {
	if p.array {
		return p.term
	}
	switch classOf(p.field) {
	case floats:
		// A FLOAT is printed with fewer digits than it is compared with.
		return "CAST(" + p.term + " AS DOUBLE)"
	case ordinals:
		return "CAST(" + p.term + " AS UNSIGNED)"
	case timestamps:
		// When the clocks go back, one text stands for two moments. The source is empty around then.
		at := "FROM_UNIXTIME(UNIX_TIMESTAMP(" + p.term + ")"
		return "IF(TIMESTAMPDIFF(MINUTE, " + at + " - 7200), " + at + " + 7200)) < 240, '', " + p.term + ")"
	default:
		return p.term
	}
}

// constant spells the value that a cell of p's source holds, or returns "".
func (p part) constant(cell trace.Cell) string {
	if cell.Null || p.array {
		return ""
	}
	switch class := classOf(p.field); class {
	case exactNumbers, ordinals:
		return cell.Text
	case floats:
		if !strings.Contains(cell.Text, "e") {
			return cell.Text + "e0"
		}
		return cell.Text
	case times, timestamps:
		if cell.Text != "" {
			return ast.Quote(cell.Text)
		}
	case texts, byteStrings:
		if class == texts && utf8.ValidString(cell.Text) {
			return ast.Quote(cell.Text)
		}
		return "x'" + hex.EncodeToString([]byte(cell.Text)) + "'"
	case noConstants:
	}
	return ""
}

// anyDate lets a query spell each date that some SQL mode stores. In the default mode, such a constant has no one meaning.
const anyDate = "SET_VAR(sql_mode = 'ALLOW_INVALID_DATES')"

// irregularDate reports whether a cell of p's source is a day that no calendar has, such as the zero date.
func (p part) irregularDate(cell trace.Cell) bool {
	const timeOfDay = 11
	if class := classOf(p.field); class != times && class != timestamps || p.field.Code == timeOfDay || p.constant(cell) == "" {
		return false
	}
	day, _, _ := strings.Cut(cell.Text, " ")
	_, err := time.Parse(time.DateOnly, day)
	return err != nil
}

// tests returns the conditions under which an index should find a row with this cell of p's source.
func (p part) tests(cell trace.Cell) []string {
	switch constant := p.constant(cell); {
	case p.array:
		return p.memberTests(cell)
	case cell.Null:
		return []string{p.term + " IS NULL"}
	case constant != "":
		return []string{p.term + " = " + constant}
	}
	return nil
}

func (p part) memberTests(cell trace.Cell) (tests []string) {
	var members []json.RawMessage
	if json.Unmarshal([]byte(cell.Text), &members) != nil {
		return nil
	}
	for _, member := range members {
		var text string
		if member[0] == '"' && json.Unmarshal(member, &text) == nil {
			tests = append(tests, ast.Quote(text)+" MEMBER OF ("+p.term+")")
		} else if p.field.Type().Kind.IsInteger() && strings.Trim(string(member), "-0123456789") == "" {
			tests = append(tests, string(member)+" MEMBER OF ("+p.term+")")
		}
	}
	return tests
}
