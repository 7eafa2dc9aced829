package trace

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Result is what a statement returned.
type Result struct {
	Err *Error `json:"error,omitempty"`
	// Affected follows MySQL: changed rows only, and 2 for an upsert that updates.
	Affected int64 `json:"affected,omitempty"`
	Rows     []Row `json:"rows,omitempty"`
}

// Error is an SQL error, as opposed to trouble in the harness.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

func (e *Error) String() string { return fmt.Sprintf("error %d: %s", e.Code, e.Message) }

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
	default:
		return "'" + strings.ReplaceAll(c.Text, "'", "''") + "'"
	}
}

// MarshalJSON writes the cell as a string, or null.
func (c Cell) MarshalJSON() ([]byte, error) {
	if c.Null {
		return []byte("null"), nil
	}
	return json.Marshal(c.Text)
}

// UnmarshalJSON reads a string, or null.
func (c *Cell) UnmarshalJSON(data []byte) error {
	*c = Cell{Null: string(data) == "null"}
	return json.Unmarshal(data, &c.Text)
}
