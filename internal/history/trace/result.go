package trace

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// Result is what a statement returned.
type Result struct {
	Err *Error `json:"error,omitempty"`
	// Affected follows MySQL: changed rows only, and 2 for an upsert that updates.
	Affected int64 `json:"affected,omitempty"`
	Rows     []Row `json:"rows,omitempty"`
	// InsertID is the first automatic id that a write was given, as the server reports it.
	InsertID int64 `json:"insert_id,omitempty"`
}

// Error is an SQL error, as opposed to trouble in the harness.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

func (e *Error) String() string { return fmt.Sprintf("error %d: %s", e.Code, e.Message) }

// Lost returns the result of a statement whose node was killed before it answered. It may have happened or not.
func Lost() Result {
	return Result{Err: &Error{Code: ConnectionLost, Message: "Lost connection to the server during the statement"}}
}

// Lost reports whether r is that.
func (r Result) Lost() bool { return r.Err != nil && r.Err.Code == ConnectionLost }

// Row is one row of a result.
type Row []Cell

func (r Row) String() string {
	values := make([]string, len(r))
	for i, c := range r {
		values[i] = c.String()
	}
	return "(" + strings.Join(values, ", ") + ")"
}

// SortedRows returns the text of each row, sorted, since a server gives rows in any order.
func SortedRows(rows []Row) []string {
	texts := make([]string, len(rows))
	for i, row := range rows {
		texts[i] = row.String()
	}
	slices.Sort(texts)
	return texts
}

// Subtract returns the rows of a that are left once each row of b has taken away one that equals it.
func Subtract(a, b []string) (left []string) {
	counts := map[string]int{}
	for _, row := range b {
		counts[row]++
	}
	for _, row := range a {
		if counts[row]--; counts[row] < 0 {
			left = append(left, row)
		}
	}
	return left
}

// Cell is a value as MySQL's text protocol sends it: 7, 1.50,
// 2024-01-02 00:00:00, [1, 2]. It is comparable.
type Cell struct {
	Text string
	Null bool
}

func (c Cell) String() string {
	switch {
	case c.Null:
		return "NULL"
	case c.Text != "" && strings.Trim(c.Text, "-.0123456789") == "":
		return c.Text
	case !utf8.ValidString(c.Text):
		return "x'" + hex.EncodeToString([]byte(c.Text)) + "'"
	default:
		return "'" + strings.ReplaceAll(c.Text, "'", "''") + "'"
	}
}

// binaryCell is the JSON of a cell that is not UTF-8, which a JSON string cannot hold.
type binaryCell struct {
	Bytes []byte `json:"base64"`
}

// MarshalJSON writes the cell as a string, as null, or as an object that holds its bytes.
func (c Cell) MarshalJSON() ([]byte, error) {
	if c.Null {
		return []byte("null"), nil
	}
	if !utf8.ValidString(c.Text) {
		return json.Marshal(binaryCell{[]byte(c.Text)})
	}
	return json.Marshal(c.Text)
}

// UnmarshalJSON reads any of the three.
func (c *Cell) UnmarshalJSON(data []byte) error {
	*c = Cell{Null: string(data) == "null"}
	var binary binaryCell
	if len(data) > 0 && data[0] == '{' && json.Unmarshal(data, &binary) == nil && binary.Bytes != nil {
		c.Text = string(binary.Bytes)
		return nil
	}
	return json.Unmarshal(data, &c.Text)
}
