package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
)

const maxAnswer = 64 << 20

// status is a node's HTTP status port.
type status struct {
	client          *http.Client
	scheme, address string
	// systemTable is the id of a small table that is always there. Asking for it tells the node's schema version.
	systemTable int64
	// createdAt is the timestamp at which that table was made, with the cluster.
	createdAt uint64
}

func (s *status) request(ctx context.Context, method, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.scheme+s.address+path, nil)
	if err != nil {
		return nil, err
	}
	response, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %s: %s: %.200q", method, path, response.Status, strings.TrimSpace(string(body)))
	}
	return body, err
}

func (s *status) locate(ctx context.Context) error {
	body, err := s.request(ctx, http.MethodGet, "/schema/mysql/tidb")
	if err != nil {
		return err
	}
	var table struct {
		ID   int64
		Made uint64 `json:"update_timestamp"`
	}
	if json.Unmarshal(body, &table) != nil || table.ID == 0 {
		return errors.New("something else answers there")
	}
	s.systemTable, s.createdAt = table.ID, table.Made
	return nil
}

func (s *status) version(ctx context.Context) (int64, error) {
	body, err := s.request(ctx, http.MethodGet, "/db-table/"+strconv.FormatInt(s.systemTable, 10))
	if err != nil {
		return 0, err
	}
	var answer struct {
		Version int64 `json:"schema_version"`
	}
	err = json.Unmarshal(body, &answer)
	return answer.Version, err
}

func (s *status) tables(ctx context.Context, database string) ([]byte, error) {
	body, err := s.request(ctx, http.MethodGet, "/schema/"+database)
	if err != nil {
		err = fmt.Errorf("%w (is %s the status port of this very server?)", err, s.address)
	}
	return body, err
}
