package inproc_test

import (
	"context"
	"log"
	"net"
	"time"

	"github.com/ddlfuzz/ddlfuzz/fuzz"
	"github.com/ddlfuzz/ddlfuzz/target/inproc"
)

// The caller's own TiDB stands behind these.
var (
	socket        string
	schemaVersion func() int64
	tableInfos    func(database string) (any, error)
)

func ExampleOpen() {
	ctx := context.Background()
	db, err := inproc.Open(ctx, []inproc.Node{{
		Dial:    func() (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "unix", socket) },
		Version: schemaVersion,
		Tables:  tableInfos,
	}}, inproc.Log("tidb.log"))
	if err != nil {
		log.Print(err)
		return
	}
	defer db.Close()

	// In a fuzz test, fuzz.Run(f, db) takes the place of this.
	findings, err := fuzz.Campaign{Dir: "run", Duration: time.Hour}.Run(ctx, db)
	log.Print(findings, err)
}
