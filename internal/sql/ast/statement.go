// Package ast is the tree of the SQL subset that ddlfuzz understands, and its
// printer. It holds syntax only: what a statement means is decided twice, by
// the simulator and by the row model, which share no evaluation code.
//
// Trees are immutable once built, so scenarios share them freely. Identifiers
// are held in lower case.
package ast

// Statement is one SQL statement. String gives its canonical text in TiDB's dialect.
type Statement interface {
	String() string
	write(p *printer)
}

// Raw is a statement outside the subset. It goes to a real server as it stands.
type Raw struct {
	Text string
	Why  string // what the parser did not understand
}

// The schema changes.
type (
	// CreateTable is CREATE TABLE.
	CreateTable struct {
		Table        string
		Columns      []ColumnDef
		Indexes      []IndexDef
		Collation    Collation
		Partitioning *Partitioning
	}
	// DropTable is DROP TABLE.
	DropTable struct{ Table string }
	// TruncateTable is TRUNCATE TABLE.
	TruncateTable struct{ Table string }
	// RenameTable is RENAME TABLE Table TO To.
	RenameTable struct{ Table, To string }
	// AlterTable is ALTER TABLE with one change or several.
	AlterTable struct {
		Table   string
		Changes []Change
		// Standalone spells a lone AddIndex or DropIndex as CREATE INDEX or DROP INDEX.
		Standalone bool
	}
	// Reindex is REINDEX INDEX Index ON Table: a rebuild in place, on engines that have one.
	Reindex struct{ Table, Index string }
)

// InsertMode tells what an Insert does about a conflicting row.
type InsertMode uint8

// The insert modes.
const (
	PlainInsert InsertMode = iota
	InsertIgnore
	Replace
)

// Assignment is Column = Value.
type Assignment struct {
	Column string
	Value  Expr
}

// The statements that read and write rows.
type (
	// Insert is INSERT or REPLACE. OnDuplicate goes only with PlainInsert.
	Insert struct {
		Mode        InsertMode
		Table       string
		Columns     []string // nil for all
		Rows        [][]Expr
		OnDuplicate []Assignment
	}
	// Update is UPDATE.
	Update struct {
		Table string
		Index string // FORCE INDEX
		Set   []Assignment
		Where Expr // nil for every row
	}
	// Delete is DELETE.
	Delete struct {
		Table string
		Where Expr
	}
	// Select reads one table. Its rows are compared as a multiset.
	Select struct {
		Table     string
		Columns   []string // nil for *
		Count     bool     // SELECT COUNT(*)
		Index     string   // FORCE INDEX
		Where     Expr
		OrderBy   []string
		ForUpdate bool
	}
)

// TxnMode is the locking mode of a transaction.
type TxnMode uint8

// The transaction modes. DefaultMode is pessimistic.
const (
	DefaultMode TxnMode = iota
	Pessimistic
	Optimistic
)

// Isolation is an isolation level.
type Isolation uint8

// The isolation levels. A connection starts at RepeatableRead.
const (
	RepeatableRead Isolation = iota
	ReadCommitted
)

// Setting is a server-wide variable that shapes index builds.
type Setting uint8

// The settings.
const (
	FastReorg Setting = iota
	ReorgBatchSize
	ReorgWorkers
)

func (s Setting) String() string {
	return [...]string{"tidb_ddl_enable_fast_reorg", "tidb_ddl_reorg_batch_size", "tidb_ddl_reorg_worker_cnt"}[s]
}

// The statements that act on a connection or on the server.
type (
	// Begin is BEGIN. It commits a transaction that is open.
	Begin struct{ Mode TxnMode }
	// Commit is COMMIT.
	Commit struct{}
	// Rollback is ROLLBACK.
	Rollback struct{}
	// SetIsolation is SET SESSION TRANSACTION ISOLATION LEVEL, for later transactions.
	SetIsolation struct{ Level Isolation }
	// SetGlobal is SET GLOBAL Setting = Value, with ON as 1 and OFF as 0.
	SetGlobal struct {
		Setting Setting
		Value   int
	}
	// SetVar is SET @Name = Value.
	SetVar struct {
		Name  string
		Value Literal
	}
	// Prepare is PREPARE [BINARY] Name FROM 'Body'. Binary asks for the wire
	// protocol's prepared statements. Body is an Insert, Update, Delete or Select.
	Prepare struct {
		Name   string
		Binary bool
		Body   Statement
	}
	// Execute is EXECUTE Name USING Args. Each argument is a Literal or a UserVar.
	Execute struct {
		Name string
		Args []Expr
	}
	// Vacuum is VACUUM Table, on engines that have it.
	Vacuum struct{ Table string }
	// PrepareTxn is PREPARE TRANSACTION, the first phase of a two-phase commit.
	// The client's next COMMIT or ROLLBACK is the second.
	PrepareTxn struct{}
)
