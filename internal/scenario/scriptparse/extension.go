package scriptparse

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// extension matches the statements that are the format's own, and not TiDB's SQL.
var extension = regexp.MustCompile(`(?i)^(?:(PREPARE BINARY|REINDEX|VACUUM)\b|(PREPARE TRANSACTION) [^f]|(EXECUTE) .*(?:\bUSING |, ?)[^@ ])`)

// checkExtension refuses an extension that was not understood. Sent as it stands
// it would only get a syntax error, and the run would pass without testing it.
func checkExtension(s ast.Statement) error {
	raw, ok := s.(*ast.Raw)
	if !ok {
		return nil
	}
	match := extension.FindStringSubmatch(raw.Text)
	if match == nil {
		return nil
	}
	return fmt.Errorf("this %s is ddlfuzz's own syntax, which no server takes as it stands, so it must keep to the subset: %s",
		strings.ToUpper(strings.Join(match[1:], "")), raw.Why)
}
