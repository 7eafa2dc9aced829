package mock

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// Node is one server, on loopback.
type Node struct {
	// SQL and Status are its ports, as HOST:PORT.
	SQL, Status string

	cluster *Cluster
	// The cluster's mutex guards these.
	variables map[string]string
	behind    int

	mu    sync.Mutex
	down  bool
	conns []net.Conn
	// transcripts holds the statements of each connection.
	transcripts []string
}

// Start starts a node, which ends with the test. A port has TLS if its configuration is not nil.
func (c *Cluster) Start(t *testing.T, sqlTLS, statusTLS *tls.Config) *Node {
	t.Helper()
	n := &Node{cluster: c, variables: maps.Clone(c.variables)}
	c.nodes = append(c.nodes, n)

	status := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/schema/ddlfuzz_") {
			fmt.Fprint(w, "[]")
			return
		}
		fmt.Fprintf(w, `{"id": 5, "update_timestamp": %d, "schema_version": 1}`, c.CreatedAt)
	}))
	status.Config.ErrorLog = log.New(io.Discard, "", 0)
	if status.TLS = statusTLS; statusTLS != nil {
		status.StartTLS()
	} else {
		status.Start()
	}
	t.Cleanup(status.Close)

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			n.admit(conn)
			serving.Go(func() {
				defer conn.Close()
				_ = n.serve(conn, sqlTLS)
			})
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		n.Down()
		serving.Wait()
	})
	n.SQL, n.Status = listener.Addr().String(), status.Listener.Addr().String()
	return n
}

func (n *Node) admit(conn net.Conn) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.conns = append(n.conns, conn); n.down {
		_ = conn.Close()
	}
}

func (n *Node) newTranscript() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.transcripts = append(n.transcripts, "")
	return len(n.transcripts) - 1
}

func (n *Node) record(transcript int, statement string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.transcripts[transcript] += statement + "\n"
}

// Transcript returns the statements, one to a line, of the first connection that has sent the text, up to that text.
func (n *Node) Transcript(text string) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, transcript := range n.transcripts {
		if before, _, found := strings.Cut(transcript, text); found {
			return before + text
		}
	}
	return ""
}

// Down breaks the SQL connections, and each new one until Up.
func (n *Node) Down() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, conn := range n.conns {
		_ = conn.Close()
	}
	n.down, n.conns = true, nil
}

// Up ends an outage.
func (n *Node) Up() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.down = false
}
