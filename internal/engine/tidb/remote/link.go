package remote

import (
	"context"
	"crypto/tls"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/leftover"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb"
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
	sqlTLS, err := a.SQLTLS.load()
	if err != nil {
		return nil, err
	}
	statusTLS, err := a.StatusTLS.load()
	if err != nil {
		return nil, err
	}
	l := &Link{http: &http.Client{
		Transport: &http.Transport{MaxIdleConnsPerHost: 32, DisableCompression: true, TLSClientConfig: statusTLS},
		Timeout:   requestLimit,
		// Nothing but the given address is ever contacted.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	for _, at := range a.Nodes {
		if err := l.add(ctx, a, at, sqlTLS); err != nil {
			l.Close()
			return nil, err
		}
	}
	return l, nil
}

func (l *Link) add(ctx context.Context, a Address, at Endpoint, sqlTLS *tls.Config) error {
	config := mysql.NewConfig()
	config.User, config.Passwd, config.Net, config.Addr = a.User, a.Password, "tcp", at.SQL
	config.Collation, config.Timeout = "utf8mb4_bin", dialLimit
	// The driver adds the node's host to its copy, as the name to verify.
	if config.TLS = sqlTLS; sqlTLS == nil {
		config.TLSConfig = "preferred"
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return err
	}
	db, s := sql.OpenDB(connector), &status{client: l.http, scheme: "http://", address: at.Status}
	if a.StatusTLS != (TLS{}) {
		s.scheme = "https://"
	}
	l.Nodes, l.statuses = append(l.Nodes, tidb.Node{Address: at.SQL, DB: db, Version: s.version, Tables: s.tables}), append(l.statuses, s)

	ctx, cancel := context.WithTimeout(ctx, dialLimit)
	defer cancel()
	var version string
	if err := db.QueryRowContext(ctx, "SELECT VERSION()").Scan(&version); err != nil {
		return explainSQL(err, at.SQL, a.SQLTLS)
	}
	if err := s.locate(ctx); err != nil {
		if !strings.Contains(version, "TiDB") {
			return fmt.Errorf("the server at %s (version %s) is not TiDB; give the address of a tidb-server", at.SQL, version)
		}
		return explainStatus(err, at.Status, a.StatusTLS)
	}
	return nil
}

// Server identifies the cluster: by its first node, and by the moment at which its system tables were made.
func (l *Link) Server() leftover.Server {
	return leftover.Server{Address: Scheme + l.Nodes[0].Address, Identity: strconv.FormatUint(l.statuses[0].createdAt, 10)}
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
