package driver

import (
	"context"
	"database/sql"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

// Inspector makes the observations for the checks that use a server as its own reference.
type Inspector interface {
	// Scan reads the catalog of the first node, and the rows and definitions of some tables, with no probes.
	Scan(ctx context.Context, what Scan) (trace.View, error)
	// Rebuild copies tables through their definitions, and compares each with its copy. It is the
	// session's last observation. It returns nil if the engine cannot print a definition.
	Rebuild(ctx context.Context, what Rebuild) (*trace.Rebuild, error)
}

// Lender is an Inspector that lets other code use its session's database, in place of a scenario.
type Lender interface {
	// Lend returns the way to the first node, with the server's settings as they were found.
	// The borrower ends its own connections and jobs, and puts back what it sets.
	Lend(ctx context.Context) (db *sql.DB, database string, err error)
}

// Scan says what to read.
type Scan struct {
	// Table picks the tables by name. Nil picks all.
	Table func(name string) bool
	// ByPartition asks for the rows of each partition too.
	ByPartition bool
}

// Rebuild says what to copy.
type Rebuild struct {
	Tables []string
	// Column picks the columns to try writes on.
	Column func(name string) bool
}
