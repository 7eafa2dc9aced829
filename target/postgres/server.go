package postgres

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/leftover"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
)

func openServer(ctx context.Context, spec string, set settings) (*engine, error) {
	config, err := parseAddress(spec)
	if err != nil {
		return nil, err
	}
	l := &lane{server: config, caller: driver.CallerOf(ctx)}
	c, err := connect(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("%w; check the address, the user and pg_hba.conf", err)
	}
	defer c.close()
	rows, err := c.rows(ctx, `SELECT rolsuper, rolsuper OR rolcreatedb, current_setting('max_prepared_transactions') <> '0',
		current_setting('track_activities') FROM pg_roles WHERE rolname = current_user`)
	if err != nil {
		return nil, fmt.Errorf("asking PostgreSQL what this user may do: %w", err)
	}
	row := rows[0]
	if !isTrue(row[1]) {
		return nil, fmt.Errorf("ddlfuzz works in a database of its own, which the user %s may not create; grant it CREATEDB", config.User)
	}
	if row[3].Text != "on" {
		return nil, errors.New("the server does not report the progress of index builds; set track_activities = on")
	}
	l.privileges = privileges{superuser: isTrue(row[0]), hooks: isTrue(row[0]) && set.disruptive, twoPhase: isTrue(row[2])}
	l.identity.Address = "postgres://" + addressOf(config)
	// A server may withhold this. A database's random name is then all that ties a record to it.
	if rows, err := c.rows(ctx, "SELECT system_identifier FROM pg_control_system()"); err == nil {
		l.identity.Identity = rows[0][0].Text
	}
	l.dropLeftovers()
	version, _, _ := strings.Cut(c.pg.ParameterStatus("server_version"), " ")
	// One lane: a transaction in any database of a cluster can hold back pruning in all of them.
	return newEngine(version, 1, l)
}

// parseAddress never quotes the address, as the parser would: it cannot always tell which part is the password.
func parseAddress(spec string) (*pgconn.Config, error) {
	config, err := pgconn.ParseConfig(spec)
	if err != nil || splitsPassword(spec) {
		return nil, errors.New("cannot read the PostgreSQL address; write it as postgres://USER[:PASS]@HOST:PORT[/DATABASE], with special characters percent-encoded")
	}
	return config, nil
}

// splitsPassword reports whether a "/", "?" or "#" seems to have cut a password in two, so that its parts would be taken for a host or a database.
func splitsPassword(spec string) bool {
	u, err := url.Parse(spec)
	if err != nil {
		return true
	}
	_, rest, _ := strings.Cut(spec, "://")
	rest, _, _ = strings.Cut(rest[max(strings.IndexAny(rest, "/?#"), 0):], "=")
	return strings.Contains(rest, "@") && (u.Path != "" || u.RawQuery != "" || u.Fragment != "")
}

func addressOf(config *pgconn.Config) string {
	return net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port)))
}

// dropLeftovers drops the databases that an ended process left on this very server.
func (l *lane) dropLeftovers() {
	for _, record := range l.caller.Leftovers.On(l.identity) {
		l.database = l.server.Copy()
		l.database.Database = record.Name
		if err := l.dropDatabase(); err != nil {
			l.caller.Notify(fmt.Sprintf("could not undo what was left on %s, so the next start tries again: %s", record.Address, err))
		} else {
			l.caller.Notify(fmt.Sprintf("dropped the database that was left on %s: %s", record.Address, record.Name))
		}
	}
	l.database = nil
}

// record notes a database that is about to be made on a server that ddlfuzz did not start.
func (l *lane) record(database string) error {
	if l.programs != nil {
		return nil
	}
	return l.caller.Leftovers.Save(leftover.Record{Name: database, Server: l.identity})
}

// unreachable marks an error that came of a running server's being out of reach.
func (l *lane) unreachable(err error) error {
	if failure := new(pgconn.ConnectError); l.programs == nil && errors.As(err, &failure) {
		cause, _, _ := strings.Cut(failure.Unwrap().Error(), "\n")
		return fmt.Errorf("%w: PostgreSQL at %s: %s", driver.ErrUnreachable, addressOf(l.server), cause)
	}
	return err
}
