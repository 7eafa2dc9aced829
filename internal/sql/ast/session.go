package ast

import "strconv"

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

// Begin is BEGIN. It commits a transaction that is open.
type Begin struct{ Mode TxnMode }

func (s *Begin) String() string {
	return [...]string{"BEGIN", "BEGIN PESSIMISTIC", "BEGIN OPTIMISTIC"}[s.Mode]
}
func (s *Begin) rewrite(*Rewriter) Statement { return s }

// Commit is COMMIT.
type Commit struct{}

func (s *Commit) String() string              { return "COMMIT" }
func (s *Commit) rewrite(*Rewriter) Statement { return s }

// Rollback is ROLLBACK.
type Rollback struct{}

func (s *Rollback) String() string              { return "ROLLBACK" }
func (s *Rollback) rewrite(*Rewriter) Statement { return s }

// PrepareTxn is PREPARE TRANSACTION, the first phase of a two-phase commit.
// The client's next COMMIT or ROLLBACK is the second.
type PrepareTxn struct{}

func (s *PrepareTxn) String() string              { return "PREPARE TRANSACTION" }
func (s *PrepareTxn) rewrite(*Rewriter) Statement { return s }

// SetIsolation is SET SESSION TRANSACTION ISOLATION LEVEL, for later transactions.
type SetIsolation struct{ Level Isolation }

func (s *SetIsolation) String() string {
	return "SET SESSION TRANSACTION ISOLATION LEVEL " + [...]string{"REPEATABLE READ", "READ COMMITTED"}[s.Level]
}

func (s *SetIsolation) rewrite(*Rewriter) Statement { return s }

// SetGlobal is SET GLOBAL Setting = Value, with ON as 1 and OFF as 0.
type SetGlobal struct {
	Setting Setting
	Value   int
}

func (s *SetGlobal) String() string {
	value := strconv.Itoa(s.Value)
	if s.Setting == FastReorg {
		value = either(s.Value == 0, "OFF", "ON")
	}
	return "SET GLOBAL " + s.Setting.String() + " = " + value
}

func (s *SetGlobal) rewrite(*Rewriter) Statement { return s }

// SetVar is SET @Name = Value.
type SetVar struct {
	Name  string
	Value Literal
}

func (s *SetVar) String() string                { return "SET @" + s.Name + " = " + s.Value.String() }
func (s *SetVar) rewrite(r *Rewriter) Statement { return &SetVar{s.Name, r.literal(s.Value)} }

// Prepare is PREPARE [BINARY] Name FROM 'Body'. Binary asks for the wire
// protocol's prepared statements. Body is an Insert, Update, Delete or Select.
type Prepare struct {
	Name   string
	Binary bool
	Body   Statement
}

func (s *Prepare) table() string { return Table(s.Body) }

func (s *Prepare) String() string {
	return "PREPARE " + when(s.Binary, "BINARY ") + Ident(s.Name) + " FROM " + Quote(s.Body.String())
}

func (s *Prepare) rewrite(r *Rewriter) Statement {
	return &Prepare{s.Name, s.Binary, s.Body.rewrite(r)}
}

// Execute is EXECUTE Name USING Args. Each argument is a Literal or a UserVar.
type Execute struct {
	Name string
	Args []Expr
}

func (s *Execute) String() string {
	return "EXECUTE " + Ident(s.Name) + clause(" USING ", list(s.Args, ExprString))
}

func (s *Execute) rewrite(r *Rewriter) Statement { return &Execute{s.Name, r.exprs(s.Args)} }

// Vacuum is VACUUM Table, on engines that have it.
type Vacuum struct{ Table string }

func (s *Vacuum) table() string                 { return s.Table }
func (s *Vacuum) String() string                { return "VACUUM " + Ident(s.Table) }
func (s *Vacuum) rewrite(r *Rewriter) Statement { return &Vacuum{r.table(s.Table)} }
