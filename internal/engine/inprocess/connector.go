package inprocess

import (
	"context"
	"database/sql/driver"
	"net"

	"github.com/go-sql-driver/mysql"
)

// network is the name under which the MySQL driver knows nodes of this process.
const network = "ddlfuzz-inproc"

// connector reaches a node through its own dial function. The version of the driver that TiDB pins
// has only a table of such functions, which never shrinks, so one entry takes each from the context.
type connector struct {
	driver.Connector
	dial func() (net.Conn, error)
}

type connectorKey struct{}

func newConnector(dial func() (net.Conn, error)) (driver.Connector, error) {
	mysql.RegisterDialContext(network, func(ctx context.Context, _ string) (net.Conn, error) {
		return ctx.Value(connectorKey{}).(connector).dial()
	})
	config := mysql.NewConfig()
	config.User, config.Collation, config.Net, config.Addr = "root", "utf8mb4_bin", network, "node"
	inner, err := mysql.NewConnector(config)
	return connector{inner, dial}, err
}

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	return c.Connector.Connect(context.WithValue(ctx, connectorKey{}, c))
}
