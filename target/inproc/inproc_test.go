package inproc_test

import (
	"context"
	"errors"
	"net"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/target/inproc"
)

func node(id string, change func(*inproc.Node)) inproc.Node {
	n := inproc.Node{
		Dial:    func() (net.Conn, error) { return nil, errors.New("nobody listens") },
		Version: func() int64 { return 0 },
		Tables:  func(string) (any, error) { return []struct{}{}, nil },
		ID:      id,
		Notify:  func() {},
		Await:   func(context.Context, int64, int64) error { return nil },
	}
	if change != nil {
		change(&n)
	}
	return n
}

func TestOpenNamesWhatIsWrongWithTheNodes(t *testing.T) {
	elects := func(n *inproc.Node) { n.Resign, n.Elect = func() {}, func() {} }
	for want, nodes := range map[string][]inproc.Node{
		"no node was given":                      nil,
		"node n1 needs Dial, Version and Tables": {{}},
		"node n2 needs ID, Notify and Await":     {node("a", nil), node("b", func(n *inproc.Node) { n.Await = nil })},
		"node n2 has the ID of an earlier one":   {node("a", nil), node("a", nil)},
		"node n1 has Elect, so it needs Resign":  {node("a", func(n *inproc.Node) { n.Elect = func() {} })},
		"give Elect for every node or for none":  {node("a", elects), node("b", nil)},
	} {
		_, err := inproc.Open(t.Context(), nodes)
		require.ErrorContains(t, err, want)
	}
}

func TestOpenNamesANodeThatDoesNotListen(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := inproc.Open(ctx, []inproc.Node{node("a", func(n *inproc.Node) {
		n.Dial = func() (net.Conn, error) {
			cancel()
			return nil, errors.New("nobody listens")
		}
	})})
	require.ErrorContains(t, err, "node n1: its Dial leads to no MySQL listener")
	require.ErrorContains(t, err, "nobody listens")
}

func TestOpenRefusesALogThatCannotBe(t *testing.T) {
	_, err := inproc.Open(t.Context(), []inproc.Node{node("a", nil)}, inproc.Log(filepath.Join(t.TempDir(), "absent", "tidb.log")))
	require.ErrorContains(t, err, "TiDB's log cannot be read")
}
