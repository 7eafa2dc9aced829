package attach

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/park"
)

const (
	ddlPackage = "pkg/ddl"
	// failpointAlias is the name under which an edited file imports the failpoint package, whatever else it imports.
	failpointAlias = "ddlfuzzFailpoint"
)

// addedHook is a call that TiDB lacks, and where it goes.
type addedHook struct {
	point park.Point
	// gives is the ability that is lost without it.
	gives string
	// places are tried in order.
	places []place
}

// place names a function, a statement in it, and the hook's arguments there.
type place struct {
	pkg, function string
	// call is the name of what the statement calls. If it is empty, the hook comes first in the function.
	call      string
	side      side
	arguments []string
}

type side uint8

const (
	before side = iota
	after
	// endOfBlock is after the last statement of the block that holds the call.
	endOfBlock
)

func addedHooks() []addedHook {
	return []addedHook{
		{park.Scan, "before-import on the transactional path", []place{
			{ddlPackage, "addIndexTxnWorker.BackfillData", "batchCheckUniqueKey", before, []string{"jobID"}},
		}},
		{park.Batch, "a step for each batch of a backfill", []place{
			{ddlPackage, "backfillWorker.handleBackfillTask", "BackfillData", endOfBlock, []string{"jobID"}},
		}},
		{park.Commit, "hold and release", []place{
			{ddlPackage, "worker.transitOneJobStep", "checkBeforeCommit", after, []string{"job", "schemaVer"}},
		}},
		{park.VersionWait, "second node", []place{
			{ddlPackage, "waitVersionSynced", "WaitVersionSynced", after, []string{"ctx", "job", "latestSchemaVersion", "&err"}},
		}},
		{park.Reload, "lag and sync", []place{
			{"pkg/infoschema/issyncer", "Syncer.Reload", "", before, []string{"s.store.UUID()"}},
			{"pkg/domain", "Domain.Reload", "", before, []string{"do.store.UUID()"}},
		}},
	}
}

// addHooks makes every point of package park fire. It returns a warning for each ability that is lost.
func (c *checkout) addHooks() (warnings []string) {
	var absent []string
	for _, point := range park.Stepping() {
		if !c.switchOn(ddlPackage, point.Path(), point.Names()) {
			absent = append(absent, point.String())
		}
	}
	if len(absent) > 0 {
		return []string{fmt.Sprintf("jobs are held by metadata locks, on one node, with no hold, lag or before-import: %s has no failpoint.InjectCall of %s",
			ddlPackage, strings.Join(absent, ", "))}
	}
	for _, hook := range addedHooks() {
		if !slices.ContainsFunc(hook.places, func(p place) bool { return c.addCall(p, hook.point.Path()) }) {
			warnings = append(warnings, fmt.Sprintf("no %s: %s", hook.gives, hook.places[0].lacking()))
		}
	}
	return warnings
}

func (p place) lacking() string {
	text := fmt.Sprintf("%s has no %s that uses %s", p.pkg, p.function, strings.Join(p.variables(), ", "))
	if p.call != "" {
		text += " and calls " + p.call
	}
	return text
}

// variables returns the names with which the arguments start.
func (p place) variables() (names []string) {
	for _, argument := range p.arguments {
		name, _, _ := strings.Cut(strings.TrimPrefix(argument, "&"), ".")
		names = append(names, name)
	}
	return names
}

// switchOn makes one of TiDB's own failpoints fire under path. The others stay off, and cost nothing.
func (c *checkout) switchOn(pkg, path string, names []string) (found bool) {
	for _, f := range c.functions(pkg) {
		for node := range ast.Preorder(f.Body) {
			call, ok := node.(*ast.CallExpr)
			if !ok || types.ExprString(call.Fun) != "failpoint.InjectCall" || len(call.Args) == 0 {
				continue
			}
			if name, _ := strconv.Unquote(types.ExprString(call.Args[0])); !slices.Contains(names, name) {
				continue
			}
			var arguments []string
			for _, argument := range call.Args[1:] {
				arguments = append(arguments, types.ExprString(argument))
			}
			f.file.insert(call.Pos(), f.file.hookCall(path, arguments)+"; ")
			found = true
		}
	}
	return found
}

func (c *checkout) addCall(p place, path string) bool {
	f, ok := c.function(p.pkg, p.function)
	if !ok || !f.uses(p.variables()...) {
		return false
	}
	if p.call == "" {
		f.file.insert(f.Body.Lbrace+1, " "+f.file.hookCall(path, p.arguments)+";")
		return true
	}
	statement, block := statementThat(f.Body, func(n ast.Node) bool {
		selector, ok := n.(*ast.SelectorExpr)
		return ok && selector.Sel.Name == p.call
	})
	if statement == nil {
		return false
	}
	switch call := f.file.hookCall(path, p.arguments); p.side {
	case before:
		f.file.insert(statement.Pos(), call+"; ")
	case after:
		f.file.insert(statement.End(), "; "+call)
	case endOfBlock:
		f.file.insert(block.List[len(block.List)-1].End(), "; "+call)
	}
	return true
}

// statementThat returns the innermost statement of a block that holds the first matching node, and that block.
func statementThat(body *ast.BlockStmt, matches func(ast.Node) bool) (statement ast.Stmt, block *ast.BlockStmt) {
	ast.PreorderStack(body, nil, func(n ast.Node, stack []ast.Node) bool {
		if statement != nil || !matches(n) {
			return statement == nil
		}
		for i, outer := range stack {
			if b, ok := outer.(*ast.BlockStmt); ok && i+1 < len(stack) {
				statement, block = stack[i+1].(ast.Stmt), b
			}
		}
		return false
	})
	return statement, block
}

// hookCall returns a statement that runs a hook, and has the file import what that needs.
func (f *file) hookCall(path string, arguments []string) string {
	imports := insertion{f.syntax.Name.End(), "; import " + failpointAlias + ` "github.com/pingcap/failpoint"`}
	if !slices.Contains(f.insertions, imports) {
		f.insertions = append(f.insertions, imports)
	}
	return failpointAlias + ".Call(" + strings.Join(append([]string{strconv.Quote(path)}, arguments...), ", ") + ")"
}

// addElection lets ddlfuzz choose the owner among nodes that have TiDB's mock election.
func (c *checkout) addElection() (warnings []string) {
	f, ok := c.function("pkg/owner", "mockManager.toBeOwner")
	if !ok {
		return []string{"one node only, and a flip takes a second or two: pkg/owner has no mockManager.toBeOwner"}
	}
	f.file.appendDeclaration("func (m *mockManager) TakeOwner() { m.toBeOwner() }")
	return nil
}

// shortenWaits sets two timers as TiDB's own tests do, and gives index builds the workers of a large machine.
// The intest build tag would do the first, but it also takes code paths that no server takes.
func (c *checkout) shortenWaits() (warnings []string) {
	for _, timer := range []struct {
		name, value string
		packages    []string
	}{
		{"dispatchLoopWaitingDuration", "50e6", []string{ddlPackage}},
		{"mdlCheckLookDuration", "2e6", []string{"pkg/infoschema/issyncer", "pkg/domain"}},
	} {
		at := slices.IndexFunc(timer.packages, func(pkg string) bool { return c.declares(pkg, token.VAR, timer.name) != nil })
		if at < 0 {
			warnings = append(warnings, fmt.Sprintf("jobs will be slow: %s has no variable %s", timer.packages[0], timer.name))
			continue
		}
		c.declares(timer.packages[at], token.VAR, timer.name).appendDeclaration(fmt.Sprintf("func init() { %s = %s }", timer.name, timer.value))
	}
	const count, most = "reorgCnt", "reorgWorkerCnt"
	f, ok := c.function(ddlPackage, "jobScheduler.start")
	if !ok || !f.uses(count, most) {
		return append(warnings, fmt.Sprintf("few index builds run at once: %s has no jobScheduler.start that uses %s and %s", ddlPackage, count, most))
	}
	first, _ := statementThat(f.Body, func(n ast.Node) bool {
		id, ok := n.(*ast.Ident)
		return ok && id.Name == count
	})
	f.file.insert(first.End(), "; "+count+" = "+most)
	return warnings
}
