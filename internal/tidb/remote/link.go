package remote

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/ddlfuzz/ddlfuzz/internal/tidb"
	"github.com/ddlfuzz/ddlfuzz/internal/tidb/conn"
)

const (
	dialLimit    = 10 * time.Second
	requestLimit = time.Minute
)

// Link is the way to each node of a cluster.
type Link struct {
	Nodes    []tidb.Node
	statuses []*status
	http     *http.Client
}

// Dial checks that both ports of each node answer.
func Dial(ctx context.Context, a Address) (*Link, error) {
	l := &Link{http: &http.Client{
		Transport: &http.Transport{MaxIdleConnsPerHost: 32, DisableCompression: true},
		Timeout:   requestLimit,
		// Nothing but the given address is ever contacted.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	for _, at := range a.Nodes {
		if err := l.add(ctx, a, at); err != nil {
			l.Close()
			return nil, err
		}
	}
	return l, nil
}

func (l *Link) add(ctx context.Context, a Address, at Endpoint) error {
	config := mysql.NewConfig()
	config.User, config.Passwd, config.Net, config.Addr = a.User, a.Password, "tcp", at.SQL
	config.Collation, config.TLSConfig = "utf8mb4_bin", "preferred"
	config.Timeout = dialLimit
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return err
	}
	db, s := sql.OpenDB(connector), &status{client: l.http, address: at.Status}
	l.Nodes, l.statuses = append(l.Nodes, tidb.Node{DB: db, Version: s.version, Tables: s.tables}), append(l.statuses, s)

	ctx, cancel := context.WithTimeout(ctx, dialLimit)
	defer cancel()
	var version string
	err = db.QueryRowContext(ctx, "SELECT VERSION()").Scan(&version)
	if refusal := conn.Classify(err); refusal != nil {
		return fmt.Errorf("the server at %s refused the login (%s); check the user and the password in the target", at.SQL, refusal)
	}
	if err != nil {
		return fmt.Errorf("cannot reach TiDB at %s (%w); check that it is running, and that this is its SQL port", at.SQL, err)
	}
	if err := s.locate(ctx); err != nil {
		if !strings.Contains(version, "TiDB") {
			return fmt.Errorf("the server at %s (version %s) is not TiDB; give the address of a tidb-server", at.SQL, version)
		}
		return fmt.Errorf("TiDB has no status port at %s (%w); ddlfuzz reads the state of each index there, "+
			"so start the server with its status port on, and name that with ?status=PORT", at.Status, err)
	}
	return nil
}

// Resign makes the DDL owner resign. Only the node that is the owner accepts that.
func (l *Link) Resign(ctx context.Context) error {
	var errs []error
	for _, s := range l.statuses {
		_, err := s.request(ctx, http.MethodPost, "/ddl/owner/resign")
		if err == nil {
			return nil
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// Close ends all connections.
func (l *Link) Close() {
	for _, n := range l.Nodes {
		_ = n.DB.Close()
	}
	l.http.CloseIdleConnections()
}
