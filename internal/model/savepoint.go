package model

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// savepoint is a transaction's parts as they once stood.
type savepoint struct {
	name  string
	parts []part
}

// atSavepoint returns x after a SAVEPOINT, a ROLLBACK TO or a RELEASE that succeeded.
func (x *txn) atSavepoint(l words.List) *txn {
	next, name := *x, l[len(l)-1].Text
	named := func(s savepoint) bool { return s.name == name }
	at := slices.IndexFunc(x.savepoints, named)
	switch {
	case l.Starts("savepoint"):
		next.savepoints = append(slices.DeleteFunc(slices.Clone(x.savepoints), named), savepoint{name, x.parts})
	case at < 0:
		return x.lost()
	case l.Starts("release"):
		next.savepoints = x.savepoints[:at]
	default: // the writes go, and the metadata locks stay
		next.savepoints, next.parts = x.savepoints[:at+1], slices.Clone(x.parts)
		for i, p := range next.parts {
			then, _ := (&txn{parts: x.savepoints[at].parts}).part(p.name)
			next.parts[i].writes = then.writes
		}
		next.mustFail = false
	}
	return &next
}
