// Package pd reads and ends what TiDB's nodes keep in the etcd inside PD, through etcd's JSON gateway.
package pd

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

const (
	requestLimit = 10 * time.Second
	maxAnswer    = 16 << 20
)

// Client talks to one PD. It is safe for concurrent use.
type Client struct {
	address string
	http    *http.Client
}

// New returns a client of the PD at HOST:PORT, which the caller closes.
func New(address string) *Client {
	return &Client{address, &http.Client{
		Transport: &http.Transport{}, Timeout: requestLimit,
		// Nothing but the given address is ever contacted.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Close ends the client's connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Lease is the id of a lease, or 0.
type Lease int64

// Entry is a key and its value.
type Entry struct {
	Key   []byte `json:"key"`
	Value []byte `json:"value"`
	Lease Lease  `json:"lease,string"`
	// Created orders the candidates of an election.
	Created int64 `json:"create_revision,string"`
}

type keyRange struct {
	From []byte `json:"key"`
	To   []byte `json:"range_end"`
}

// under returns the keys that start with a folder's name, which ends with a slash.
func under(folder string) keyRange {
	return keyRange{[]byte(folder), []byte(strings.TrimSuffix(folder, "/") + "0")}
}

// List returns the entries in a folder, whose name ends with a slash.
func (c *Client) List(ctx context.Context, folder string) ([]Entry, error) {
	answer, err := call[struct{ KVs []Entry }](ctx, c, "kv/range", under(folder))
	return answer.KVs, err
}

// Delete removes the entries in a folder.
func (c *Client) Delete(ctx context.Context, folder string) error {
	_, err := call[struct{}](ctx, c, "kv/deleterange", under(folder))
	return err
}

type leaseID struct {
	ID Lease `json:"ID,string"`
}

// Term is how long a lease lasts after each renewal, and how much of that is left. A lease that has ended has none left.
type Term struct{ Granted, Left time.Duration }

// Term returns the term of a lease.
func (c *Client) Term(ctx context.Context, lease Lease) (Term, error) {
	answer, err := call[struct {
		Left    int64 `json:"TTL,string"`
		Granted int64 `json:"grantedTTL,string"`
	}](ctx, c, "lease/timetolive", leaseID{lease})
	return Term{time.Duration(answer.Granted) * time.Second, time.Duration(max(answer.Left, 0)) * time.Second}, err
}

// Revoke ends a lease, and with it its entries, unless it has ended.
func (c *Client) Revoke(ctx context.Context, lease Lease) error {
	_, err := call[struct{}](ctx, c, "lease/revoke", leaseID{lease})
	if err != nil && strings.Contains(err.Error(), "lease not found") {
		return nil
	}
	return err
}

func call[Answer any, Question keyRange | leaseID](ctx context.Context, c *Client, method string, question Question) (answer Answer, err error) {
	body, err := json.Marshal(question)
	if err != nil {
		return answer, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+c.address+"/v3/"+method, bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return answer, fmt.Errorf("asking the PD at %s: %w", c.address, err)
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(io.LimitReader(response.Body, maxAnswer)); err != nil {
		return answer, fmt.Errorf("asking the PD at %s: %w", c.address, err)
	}
	if response.StatusCode != http.StatusOK || json.Unmarshal(body, &answer) != nil {
		return answer, fmt.Errorf("%s does not answer as the client port of a PD without TLS: %s %.120q", c.address, response.Status, bytes.TrimSpace(body))
	}
	return answer, nil
}
