package migration

import (
	"context"
	"errors"
	"regexp"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlfile"
)

// server is one connection to a database of ddlfuzz's own. It keeps the first trouble in the harness, and does nothing after it.
type server struct {
	session driver.Session
	err     error
}

// onServer lends use an empty database, on a server that suits these statements.
func onServer(ctx context.Context, d driver.Driver, statements []ast.Statement, use func(*server) error) error {
	session, err := d.Open(ctx, &script.Script{Ops: setups(statements)}, false)
	if err != nil {
		return err
	}
	s := &server{session: session}
	if session.Inspector() == nil {
		s.err = ErrNeedsTiDB
	}
	if err = use(s); s.err != nil {
		err = s.err // whatever use concluded rests on answers that never came
	}
	if closeErr := session.Close(); err == nil {
		err = closeErr
	}
	return err
}

func setups(statements []ast.Statement) []script.Op {
	return mapped(statements, func(s ast.Statement) script.Op { return script.Op{Verb: script.Setup, SQL: s} })
}

// run returns the server's refusal of a statement, or nil.
func (s *server) run(ctx context.Context, statement ast.Statement) *trace.Error {
	if s.err != nil {
		return nil
	}
	result, err := s.session.Setup(ctx, statement)
	if s.err = err; result.Err != nil && result.Err.Environmental() {
		s.err = errors.New(result.Err.String())
	}
	return result.Err
}

func (s *server) text(ctx context.Context, statement string) *trace.Error {
	return s.run(ctx, &ast.Raw{Text: statement})
}

// must runs a statement that only trouble in the harness can fail.
func (s *server) must(ctx context.Context, statement ast.Statement) {
	if refusal := s.run(ctx, statement); refusal != nil {
		s.err = errors.New(sqlfile.Statement{Text: statement.String()}.Brief() + ": " + explain(refusal))
	}
}

// definitions returns each table as the server has it.
func (s *server) definitions(ctx context.Context) (all []*definition) {
	if s.err != nil {
		return nil
	}
	var view trace.View
	view, s.err = s.session.Inspector().Scan(ctx, driver.Scan{})
	for i := 0; i < len(view.Tables) && s.err == nil; i++ {
		d := &definition{Table: *view.Catalog.Table(view.Tables[i].Name)}
		d.create, s.err = sqlfile.Definition(view.Tables[i].Create)
		all = append(all, d)
	}
	return all
}

var ownDatabase = regexp.MustCompile("`?ddlfuzz_\\w+`?\\.")

// explain returns an error of the server without the name of ddlfuzz's database, which the user never wrote.
func explain(e *trace.Error) string { return ownDatabase.ReplaceAllString(e.String(), "") }
