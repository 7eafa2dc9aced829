// Command ddlfuzz fuzzes a database's online schema changes. Run "ddlfuzz help" for its commands.
package main

import (
	"os"

	"github.com/ddlfuzz/ddlfuzz"
	"github.com/ddlfuzz/ddlfuzz/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr, cli.Source(ddlfuzz.Source()))) }
