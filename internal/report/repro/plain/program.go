package plain

import (
	_ "embed"
	"fmt"
	"strings"
)

//go:embed player/player.go
var playerSource string

const usage = `//
// To run it, in an empty folder, on a test server:
//
//	go mod init repro && go mod tidy
//	go run . 'USER:PASSWORD@tcp(HOST:4000)/'
//
// It works in a database of its own, which it drops. Its last line starts with PASS (exit code 0),
// BUG (1), or TROUBLE (2) if it could not tell.
package main

`

// Program returns the steps as a Go program that needs only the MySQL driver.
func (p *Plan) Program() string {
	_, rest, _ := strings.Cut(playerSource, "\npackage player\n\n")
	imports, rest, _ := strings.Cut(rest, "\n)\n")
	var b strings.Builder
	b.WriteString("// A reproducer for TiDB.\n//\n")
	for _, line := range p.heading() {
		b.WriteString(comment("//   -", strings.TrimSpace(line))) // as an item, it cannot read as a directive such as "+build"
	}
	b.WriteString(usage + imports + "\n)\n\nfunc main() { os.Exit(Main(os.Args[1:], os.Stdout, steps)) }\n\nfunc steps(r *Run) {\n")
	if p.Crash != nil {
		b.WriteString("\tr.ServerMustLive()\n")
	}
	for i, s := range p.steps {
		if i > 0 {
			b.WriteString("\n")
		}
		fmt.Fprintf(&b, "\tr.Step(%d) %s", i+1, comment("//", s.says))
		for _, o := range s.ops {
			if s := o.source; s != nil && s.Want != nil && s.Want.Broken {
				b.WriteString(comment("\t//", "With the bug: "+came(s)))
			}
			source, _ := o.call()
			b.WriteString("\t" + source + "\n")
		}
	}
	return b.String() + "}\n\n// The rest is the same in every reproducer.\n" + rest
}
