package attach

import (
	"fmt"
	"path"
)

// markFunctions makes each function of the DDL package record that it has run. It returns
// a line for each, which says where it is, in the order of their flags.
func (c *checkout) markFunctions() (lines []string) {
	for i, f := range c.functions(ddlPackage) {
		f.file.insert(f.Body.Lbrace+1, fmt.Sprintf(" ddlfuzzReach(%d);", i))
		lines = append(lines, fmt.Sprintf("%s:%d: %s", f.file.path, c.positions.Position(f.Pos()).Line, f.name()))
	}
	c.added[path.Join(ddlPackage, "ddlfuzz_reach.go")] = fmt.Sprintf(`package ddl

import "sync/atomic"

// DDLFuzzReached has a flag for each function of this package.
var DDLFuzzReached [%d]atomic.Bool

func ddlfuzzReach(i int) {
	if !DDLFuzzReached[i].Load() {
		DDLFuzzReached[i].Store(true)
	}
}
`, len(lines))
	return lines
}
