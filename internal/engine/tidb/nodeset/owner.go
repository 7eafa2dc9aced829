package nodeset

import (
	"context"
	"net/http"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/pd"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// awaitOwner returns the place of the DDL owner, once that is a node that is up.
func (s *Set) awaitOwner(ctx context.Context) (owner int, err error) {
	err = until(ctx, waitLimit, "a DDL owner that is up", func(ctx context.Context) (bool, error) {
		entries, err := s.pd.Nodes(ctx)
		if err != nil {
			return false, err
		}
		if i := slices.IndexFunc(entries, func(e pd.Node) bool { return !s.owns(e) }); i >= 0 {
			return false, errOtherNode(entries[i])
		}
		id, err := s.pd.Owner(ctx)
		owner = slices.IndexFunc(s.nodes, func(n *node) bool { return n.entry.ID == id && n.state == script.Up })
		return owner >= 0, err
	})
	return owner, err
}

// Elect makes the i-th node the DDL owner. An owner that resigns goes to the back of the election's queue.
func (s *Set) Elect(ctx context.Context, i int) error {
	return until(ctx, waitLimit, "the first node to become the DDL owner", func(ctx context.Context) (bool, error) {
		owner, err := s.awaitOwner(ctx)
		if err == nil && owner != i {
			_, err = s.nodes[owner].resign(ctx)
		}
		return owner == i, err
	})
}

// Resign makes the DDL owner resign.
func (s *Set) Resign(ctx context.Context) error {
	return until(ctx, waitLimit, "the DDL owner to resign", func(ctx context.Context) (bool, error) {
		owner, err := s.awaitOwner(ctx)
		if err != nil {
			return false, err
		}
		return s.nodes[owner].resign(ctx)
	})
}

// resign reports false if the node has yet to learn that it is the owner.
func (n *node) resign(ctx context.Context) (bool, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+n.Status+"/ddl/owner/resign", nil)
	if err != nil {
		return false, err
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return false, err
	}
	return response.StatusCode == http.StatusOK, response.Body.Close()
}
