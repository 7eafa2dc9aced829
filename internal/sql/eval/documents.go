package eval

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// documents holds JSON.
type documents struct{}

func (documents) zero() Value                             { return Unknown() }
func (documents) read(cell string, _ ast.Type) Value      { return Value{kind: array, s: cell} }
func (documents) same(ast.Literal, string, ast.Type) bool { return true }

func (documents) store(v Value, _ ast.Type) (string, Fit) {
	members, ok := v.Members()
	if !ok {
		return "", Unsure
	}
	return strings.ReplaceAll(fmt.Sprint(members), " ", ", "), Exact
}

// nth gives neighbours a common member.
func (documents) nth(_ ast.Type, n int) ast.Literal {
	return ast.Str(fmt.Sprintf([...]string{"[%[1]d]", "[%d, %d]", "[%[2]d, %[1]d, %[2]d]"}[n%3], n, n+1))
}

// Members returns the members of a JSON array of integers. It reports false for any other value.
func (v Value) Members() ([]int64, bool) {
	var list []int64
	ok := (v.kind == array || v.kind == text) && !strings.Contains(v.s, "null") && json.Unmarshal([]byte(v.s), &list) == nil
	return list, ok
}

func memberOf(x, list Value) Value {
	if x.Known() && list.Known() && (x.kind == null || list.kind == null) {
		return Value{}
	}
	members, ok := list.Members()
	if !ok || x.kind != integer {
		return Unknown()
	}
	return truth(slices.Contains(members, x.n))
}
