package words

import (
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// JobVariables splits "SET STATEMENT a = 1, b = 2 FOR ALTER …" into the assignments, which are for
// the job's own session, and the statement. Any other statement has no assignments.
func JobVariables(s ast.Statement) (assignments, statement string) {
	text := s.String()
	if raw, ok := s.(*ast.Raw); !ok || raw.Verb() != "SET" {
		return "", text
	}
	list := Split(text)
	at := list.Index("for")
	if !list.Starts("set statement") || at < 0 {
		return "", text
	}
	return strings.TrimSpace(text[list[1].End:list[at].Start]), strings.TrimSpace(text[list[at].End:])
}
