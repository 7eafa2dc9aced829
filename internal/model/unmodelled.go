package model

import (
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// Unmodelled returns why each statement outside the subset is so, by its position in s.
func Unmodelled(s *script.Script) map[int]string {
	reasons := map[int]string{}
	for i, op := range s.Ops {
		if raw, ok := op.SQL.(*ast.Raw); ok {
			reasons[i] = raw.Why
		}
	}
	return reasons
}
