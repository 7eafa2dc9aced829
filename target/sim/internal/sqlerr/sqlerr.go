// Package sqlerr carries the simulator's SQL errors as Go errors. Any other
// error that reaches the driver makes the run inconclusive.
package sqlerr

import (
	"errors"
	"fmt"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

// Codes of TiDB that the rest of the harness has no need to tell apart.
const (
	WrongIndexName   trace.Code = 1280
	InvisiblePrimary trace.Code = 3522
	KeyNotFound      trace.Code = 8021
	DanglingEntry    trace.Code = 8133
	ColumnInChange   trace.Code = 8245
	AlreadyPaused    trace.Code = 8262
)

type sqlError trace.Error

func (e *sqlError) Error() string { return (*trace.Error)(e).String() }

// New returns an SQL error.
func New(code trace.Code, format string, args ...any) error {
	return &sqlError{Code: code, Message: fmt.Sprintf(format, args...)}
}

// From returns the SQL error that err is, or nil.
func From(err error) *trace.Error {
	if err == nil {
		return nil
	}
	var e *sqlError
	if errors.As(err, &e) {
		return (*trace.Error)(e)
	}
	return nil
}

// Is reports whether err is an SQL error with that code.
func Is(err error, code trace.Code) bool {
	e := From(err)
	return e != nil && e.Code == code
}

// Recode returns err under the code to, if it has the code from.
func Recode(err error, from, to trace.Code) error {
	if Is(err, from) {
		return &sqlError{Code: to, Message: From(err).Message}
	}
	return err
}

// NotSimulated returns the error for something that the simulator leaves out.
func NotSimulated(what string) error { return errors.New("the simulator leaves out " + what) }

// NoTable returns error 1146.
func NoTable(name string) error { return New(trace.NoSuchTable, "Table '%s' doesn't exist", name) }

// NoColumn returns error 1054.
func NoColumn(name string) error { return New(trace.UnknownColumn, "Unknown column '%s'", name) }

// NoIndex returns error 1176.
func NoIndex(name, table string) error {
	return New(trace.NoSuchIndex, "Key '%s' doesn't exist in table '%s'", name, table)
}
