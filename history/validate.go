package history

import (
	"errors"
	"fmt"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// validate checks what the runner guarantees of a trace, and its readers rely on.
// It asks nothing of what the server said, since a broken server may say anything.
func validate(record *trace.Trace) error {
	var ran script.Script
	for _, s := range record.Steps {
		op := s.Op
		op.Line = 0
		ran.Ops = append(ran.Ops, op)
	}
	if err := ran.Validate(); err != nil {
		return err
	}
	met := actors{jobs: map[string]bool{}, clients: map[string]bool{}}
	for i, s := range record.Steps {
		if err := met.check(s); err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	return nil
}

type actors struct{ jobs, clients map[string]bool }

func (a actors) check(s trace.Step) error {
	switch s.Op.Verb {
	case script.Submit:
		a.jobs[s.Op.Job] = true
	case script.Exec:
		a.clients[s.Op.Client] = true
	default:
	}
	if s.Outcome == trace.Ran && s.Result == nil && (s.Op.Verb == script.Setup || s.Op.Verb == script.Exec) {
		return errors.New("a statement ran, and has no result")
	}
	errs := []error{checkResult(s.Result)}
	for _, u := range s.Updates {
		for _, late := range u.Arrivals {
			if !a.clients[late.Client] {
				return fmt.Errorf("a result arrives for the unknown client %q", late.Client)
			}
			errs = append(errs, checkResult(&late.Result))
		}
		for _, j := range u.Jobs {
			if !a.jobs[j.Name] {
				return fmt.Errorf("the unknown job %q changes", j.Name)
			}
		}
		errs = append(errs, checkCatalog(u.Catalog))
		if u.After != nil {
			errs = append(errs, checkView(*u.After))
		}
	}
	if s.Before != nil {
		errs = append(errs, checkView(*s.Before))
	}
	for _, v := range s.Views {
		errs = append(errs, checkView(v))
	}
	return errors.Join(errs...)
}

func checkResult(r *trace.Result) error {
	if r == nil {
		return nil
	}
	for _, row := range r.Rows {
		if len(row) != len(r.Rows[0]) {
			return errors.New("the rows of one result differ in length")
		}
	}
	return nil
}

func checkCatalog(c *trace.Catalog) error {
	if c == nil {
		return nil
	}
	for _, table := range c.Tables {
		for _, column := range table.Columns {
			if t := column.Type; !t.Kind.Valid() || t.Collation > ast.GeneralCI {
				return fmt.Errorf("column %q of table %q has an unknown type", column.Name, table.Name)
			}
		}
	}
	return nil
}

func checkView(v trace.View) error {
	if v.Node < 0 {
		return errors.New("a view is of no node")
	}
	errs := []error{checkCatalog(&v.Catalog)}
	for _, seen := range v.Tables {
		errs = append(errs, checkResult(&seen.Scan))
		for _, rows := range seen.Covered {
			errs = append(errs, checkResult(&rows))
		}
		for _, p := range seen.Probes {
			errs = append(errs, checkResult(&p.ViaIndex), checkResult(&p.ViaTable))
		}
	}
	return errors.Join(errs...)
}
