package dialect

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

// refusal is an error that MySQL would give, for a statement that has no translation to send.
type refusal trace.Error

func (r *refusal) Error() string { return r.Message }

func refuse(code trace.Code, format string, args ...any) error {
	return &refusal{Code: code, Message: fmt.Sprintf(format, args...)}
}

// NoSuchTable refuses a statement on a table that was never made.
func NoSuchTable(table string) error { return refuse(trace.NoSuchTable, "there is no table %s", table) }

// NoSuchIndex refuses a statement that names a missing index.
func NoSuchIndex(table, index string) error {
	return refuse(trace.NoSuchIndex, "table %s has no index %s", table, index)
}

// Outcome sorts what a statement returned into an SQL error, with MySQL's
// number, and trouble that says nothing about the database.
func Outcome(err error) (*trace.Error, error) {
	var refused *refusal
	if errors.As(err, &refused) {
		return (*trace.Error)(refused), nil
	}
	var server *pgconn.PgError
	if !errors.As(err, &server) {
		return nil, err
	}
	number := code(server)
	if number == 0 {
		return nil, fmt.Errorf("PostgreSQL cannot run the statement as translated: %w", err)
	}
	return numbered(number, server), nil
}

// ChangeOutcome is Outcome for a schema change, which a server is free not to support.
func ChangeOutcome(err error) (*trace.Error, error) {
	var server *pgconn.PgError
	if errors.As(err, &server) {
		switch server.Code {
		case "57014":
			return numbered(trace.Cancelled, server), nil
		case "42883", "42P17": // an expression that needs a conversion between types
			return numbered(trace.Unsupported, server), nil
		}
	}
	return Outcome(err)
}

func numbered(number trace.Code, e *pgconn.PgError) *trace.Error {
	message := fmt.Sprintf("%s (SQLSTATE %s)", e.Message, e.Code)
	if e.Detail != "" && number == trace.DuplicateKey {
		message += ": " + e.Detail
	}
	return &trace.Error{Code: number, Message: message}
}

// code returns 0 for an error that comes of the translation, the connection or the machine.
func code(e *pgconn.PgError) trace.Code {
	switch e.Code {
	case "23505":
		return trace.DuplicateKey
	case "23502":
		return trace.NullRefused
	case "23514":
		if strings.HasPrefix(e.ConstraintName, lengthCheck) {
			return trace.TooLong
		}
		return trace.OutOfRange
	case "22003":
		return trace.OutOfRange
	case "22007", "22008":
		return trace.BadValue
	case "40001":
		return trace.WriteConflict
	case "40P01":
		return trace.Deadlock
	case "42703": // only an index's own columns go to the server unchecked
		return trace.UnknownKeyColumn
	case "42704":
		return trace.NothingToDrop
	case "42P07":
		return trace.DuplicateIndex
	case "57014":
		return trace.Interrupted
	}
	switch e.Code[:2] {
	case "08", "0A", "22", "25", "42", "53", "54", "57":
		return 0
	}
	return trace.Internal
}
