package sqlparse

import (
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

type (
	begin struct {
		Mode string `parser:"'START' 'TRANSACTION' | 'BEGIN' @('PESSIMISTIC' | 'OPTIMISTIC')?"`
	}
	finish struct {
		Commit bool `parser:"@'COMMIT' | 'ROLLBACK'"`
	}
	setIsolation struct {
		Session bool     `parser:"'SET' @'SESSION'? 'TRANSACTION' 'ISOLATION' 'LEVEL'"`
		Level   []string `parser:"@('READ' | Name)+"`
	}
	setUser struct {
		Name  string   `parser:"'SET' @User ('=' | ':=')"`
		Value *literal `parser:"@@"`
	}
	setSystem struct {
		Name  []string `parser:"'SET' (@System | @('GLOBAL' | 'SESSION' | 'LOCAL')? @Name) ('=' | ':=')"`
		Value string   `parser:"@(Text | Number | 'ON' | 'OFF' | 'TRUE' | 'FALSE' | '-' Number)"`
	}
	prepare struct {
		Binary bool   `parser:"'PREPARE' @'BINARY'?"`
		Name   name   `parser:"@Name"`
		Body   string `parser:"'FROM' @Text"`
	}
	prepareTxn struct {
		Matched bool `parser:"'PREPARE' @'TRANSACTION'"`
	}
	execute struct {
		Name name        `parser:"'EXECUTE' @Name"`
		Args []*argument `parser:"('USING' @@ (',' @@)*)?"`
	}
	argument struct {
		User    string   `parser:"  @User"`
		Literal *literal `parser:"| @@"`
	}
	vacuum struct {
		Table name `parser:"'VACUUM' @Name"`
	}
)

func (n *begin) tree(*builder) ast.Statement {
	return &ast.Begin{Mode: map[string]ast.TxnMode{"PESSIMISTIC": ast.Pessimistic, "OPTIMISTIC": ast.Optimistic}[n.Mode]}
}

func (n *finish) tree(*builder) ast.Statement {
	if n.Commit {
		return &ast.Commit{}
	}
	return &ast.Rollback{}
}

func (n *setIsolation) tree(b *builder) ast.Statement {
	if !n.Session {
		b.refuse("SET TRANSACTION holds for one transaction only; the subset has SET SESSION TRANSACTION")
	}
	return b.isolation(strings.Join(n.Level, "-"))
}

func (b *builder) isolation(level string) ast.Statement {
	if level == "READ-COMMITTED" {
		return &ast.SetIsolation{Level: ast.ReadCommitted}
	}
	if level != "REPEATABLE-READ" {
		b.refuse("the isolation level %q is outside the subset", excerpt(level))
	}
	return &ast.SetIsolation{Level: ast.RepeatableRead}
}

func (n *setUser) tree(b *builder) ast.Statement {
	return &ast.SetVar{Name: strings.ToLower(n.Name[1:]), Value: n.Value.tree(b)}
}

func (n *setSystem) tree(b *builder) ast.Statement {
	variable := strings.ToLower(strings.TrimPrefix(strings.Join(n.Name, "."), "@@"))
	value := n.Value
	if value[0] == '\'' || value[0] == '"' {
		value = upper(unquote(value))
	}
	for _, scope := range [...]string{"", "session.", "local."} {
		if variable == scope+"transaction_isolation" || variable == scope+"tx_isolation" {
			return b.isolation(value)
		}
	}
	switch variable {
	case "global." + ast.FastReorg.String():
		on, ok := map[string]int{"ON": 1, "TRUE": 1, "1": 1, "OFF": 0, "FALSE": 0, "0": 0}[value]
		if !ok {
			b.refuse("%s is either ON or OFF", ast.FastReorg)
		}
		return &ast.SetGlobal{Setting: ast.FastReorg, Value: on}
	case "global." + ast.ReorgBatchSize.String():
		return &ast.SetGlobal{Setting: ast.ReorgBatchSize, Value: b.count(n.Value, 0)}
	case "global." + ast.ReorgWorkers.String():
		return &ast.SetGlobal{Setting: ast.ReorgWorkers, Value: b.count(n.Value, 0)}
	}
	b.refuse("setting %s is outside the subset", variable)
	return nil
}

func (n *prepare) tree(b *builder) ast.Statement {
	if b.prepared {
		b.refuse("PREPARE cannot be prepared")
		return nil
	}
	body, err := (&builder{prepared: true}).statement(oneLine(unquote(n.Body)))
	if err != nil {
		b.refuse("in the prepared text, %w", err)
	} else if !ast.IsDML(body) {
		b.refuse("the subset prepares only INSERT, REPLACE, UPDATE, DELETE and SELECT")
	}
	return &ast.Prepare{Name: string(n.Name), Binary: n.Binary, Body: body}
}

func (*prepareTxn) tree(*builder) ast.Statement { return &ast.PrepareTxn{} }

func (n *execute) tree(b *builder) ast.Statement {
	return &ast.Execute{Name: string(n.Name), Args: build(b, n.Args, (*argument).tree)}
}

func (n *argument) tree(b *builder) ast.Expr {
	if n.Literal != nil {
		return n.Literal.tree(b)
	}
	return ast.UserVar{Name: strings.ToLower(n.User[1:])}
}

func (n *vacuum) tree(*builder) ast.Statement { return &ast.Vacuum{Table: string(n.Table)} }
