package codec

import (
	"strconv"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// builder makes the operation of one record.
type builder struct {
	choices
	*decoder
	// preparing turns each value into a parameter, whose type goes to params.
	preparing bool
	params    []ast.Type
}

// kind is a run of opcodes that build the same sort of operation.
type kind struct {
	share int
	verb  script.Verb
	build func(*builder) script.Op // nil for a table record
}

func (k kind) operation(b *builder) script.Op {
	op := k.build(b)
	op.Verb = k.verb
	return op
}

// kinds shares out the 128 opcodes, in order. Go's mutator favors the bytes
// 0x80, 0xe8, 0xfa and 0xff, so those are a step, a cancel, a hold and a write.
var kinds = [...]kind{
	{12, script.Step, onJob(13, 2, 1)},
	{13, script.Advance, (*builder).advance},
	{14, script.Submit, alter((*builder).addIndex)},
	{2, script.Submit, alter((*builder).dropIndex)},
	{1, script.Submit, alter((*builder).addColumn)},
	{1, script.Submit, alter((*builder).dropColumn)},
	{2, script.Submit, alter((*builder).modifyColumn)},
	{1, script.Submit, alter((*builder).rareChange)},
	{2, script.Submit, alter((*builder).partitionChange)},
	{2, script.Submit, submit((*builder).multiChange)},
	{3, script.Submit, submit((*builder).createTable)},
	{1, script.Submit, submit((*builder).wholeTable)},
	{11, script.Exec, exec((*builder).insert)},
	{3, script.Exec, exec((*builder).upsert)},
	{6, script.Exec, exec((*builder).update)},
	{7, script.Exec, exec((*builder).delete)},
	{3, script.Exec, exec((*builder).read)},
	{4, script.Exec, session((*builder).begin)},
	{3, script.Exec, session((*builder).end)},
	{1, script.Exec, session((*builder).rareStatement)},
	{2, script.Exec, exec((*builder).prepare)},
	{2, script.Exec, (*builder).execute},
	{4, script.Setup, nil},
	{6, script.Cancel, onJob(5, 6, 5)},
	{2, script.Kill, onJob(5, 6, 5)},
	{1, script.Pause, onJob(12, 3, 1)},
	{1, script.Resume, onJob(12, 3, 1)},
	{1, script.Lag, onNode},
	{1, script.Sync, onNode},
	{1, script.Check, bare},
	{1, script.Setup, (*builder).setting},
	{2, script.Release, onJob(5, 6, 5)},
	{3, script.FlipOwner, bare},
	{4, script.Hold, onJob(5, 6, 5)},
	{5, script.Exec, exec((*builder).replace)},
}

// tableOpcode is the first opcode of the table records.
const tableOpcode = 0x60

func lookUp(r record) (kind, choices) {
	i, ordinal := 0, int(r.opcode)
	for ; ordinal >= kinds[i].share; i++ {
		ordinal -= kinds[i].share
	}
	return kinds[i], newChoices(r, ordinal, kinds[i].share)
}

func bare(*builder) script.Op { return script.Op{} }

func onNode(b *builder) script.Op { return script.Op{Node: script.Node(b.pick(1, 3))} }

func onJob(weights ...int) func(*builder) script.Op {
	return func(b *builder) script.Op { return script.Op{Job: b.job(weights...)} }
}

// job names a job that has been submitted: the last one, if its number is not reached yet.
func (b *builder) job(weights ...int) string {
	if n := min(b.pick(weights...)+1, b.count(script.Submit)); n > 0 {
		return jobName(n)
	}
	return ""
}

func jobName(n int) string { return "j" + strconv.Itoa(n) }

func (b *builder) advance() script.Op {
	phase := [...]script.Phase{
		script.DeleteOnly, script.WriteOnly, script.Backfill, script.BeforeImport, script.BeforeMerge,
		script.Merge, script.Public, script.DeleteReorg, script.Done,
	}[b.pick(3, 4, 5, 7, 8, 2, 1, 1, 1)]
	return script.Op{Phase: phase, Job: b.job(13, 2, 1)}
}

// width is how many arguments a record gives to one statement or one change. What follows them keeps its place.
const width = 24

// submit and exec read the table first from behind the statement's own arguments,
// so that a record's first bytes go to what matters most.
func submit(statement func(*builder, *table) ast.Statement) func(*builder) script.Op {
	return func(b *builder) script.Op {
		b.next = 2 * width
		t, node := b.table(50, 12, 1, 1), script.Node(b.pick(3, 1))
		b.next = 0
		return script.Op{Job: jobName(b.count(script.Submit) + 1), Node: node, SQL: statement(b, t)}
	}
}

func alter(change func(*builder, *table) ast.Change) func(*builder) script.Op {
	return submit(func(b *builder, t *table) ast.Statement {
		c := change(b, t)
		standalone := b.oneIn(2)
		switch c := c.(type) {
		case ast.AddIndex:
			standalone = standalone && c.Index.Kind != ast.PrimaryKey
		case ast.DropIndex:
			standalone = standalone && c.Name != ast.PrimaryName
		default:
			standalone = false
		}
		return &ast.AlterTable{Table: t.name, Changes: []ast.Change{c}, Standalone: standalone}
	})
}

func exec(statement func(*builder, *table) ast.Statement) func(*builder) script.Op {
	return func(b *builder) script.Op {
		b.next = width
		t, op := b.table(120, 6, 1, 1), onClient(b.pick(32, 24, 3, 3, 1, 1))
		b.next = 0
		op.SQL = statement(b, t)
		return op
	}
}

// session leans to c2, which leaves c1 mostly in autocommit.
func session(statement func(*builder) ast.Statement) func(*builder) script.Op {
	return func(b *builder) script.Op {
		sql := statement(b)
		op := onClient(b.pick(8, 48, 3, 3, 1, 1))
		op.SQL = sql
		return op
	}
}

// onClient puts the clients on the two nodes in turn.
func onClient(slot int) script.Op {
	return script.Op{Client: "c" + strconv.Itoa(slot+1), Node: script.Node(slot % 2)}
}

// table picks t, u, or one of the two names that only a job can bring about, which have t's shape.
func (b *builder) table(weights ...int) *table {
	switch n := b.pick(weights...); n {
	case 0:
		return b.t
	case 1:
		return b.u
	default:
		return b.t.named(laterTables[n-2])
	}
}

func (b *builder) setting() script.Op {
	set := [...]ast.SetGlobal{
		{Setting: ast.ReorgBatchSize, Value: 32}, {Setting: ast.FastReorg}, {Setting: ast.FastReorg, Value: 1},
		{Setting: ast.ReorgWorkers, Value: 1}, {Setting: ast.ReorgWorkers, Value: 8},
	}[b.pick(4, 8, 1, 2, 1)]
	return script.Op{SQL: &set}
}
