// Package remote reaches TiDB over the network: by its SQL port, and by its status port.
package remote

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Scheme starts the target string of a running TiDB.
const Scheme = "tidb://"

const (
	form          = "tidb://USER[:PASS]@HOST:PORT[?status=PORT][&node=HOST:PORT:STATUS][&tls-ca=FILE][&tls-cert=FILE&tls-key=FILE]"
	defaultPort   = "4000"
	defaultStatus = "10080"
)

var singleParameter = regexp.MustCompile(`^(status|(tls|sql|status)-(ca|cert|key))$`)

// Address says where a cluster is and how to log in.
type Address struct {
	User, Password string
	Nodes          []Endpoint
	// SQLTLS and StatusTLS secure the two ports of every node.
	SQLTLS, StatusTLS TLS
}

// Endpoint is the two ports of one node, each as HOST:PORT.
type Endpoint struct{ SQL, Status string }

// Parse reads a tidb:// target string. Its errors quote none of it, since a
// password with an unescaped character may be taken for any other part.
func Parse(spec string) (Address, error) {
	a, err := parse(spec)
	if err != nil {
		return Address{}, fmt.Errorf("bad TiDB target: %w; write %s, with any of @ / ? # %% in a password percent-encoded", err, form)
	}
	return a, nil
}

func parse(spec string) (a Address, err error) {
	u, err := url.Parse(spec)
	switch {
	case err != nil || !strings.HasPrefix(spec, Scheme):
		return a, errors.New("it is not a valid URL")
	case strings.Trim(u.Path, "/") != "" || u.Fragment != "":
		return a, errors.New("something follows the port, but ddlfuzz makes its own databases")
	case u.User.Username() == "":
		return a, errors.New("it names no user")
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return a, errors.New("its parameters are malformed")
	}
	for key, values := range query {
		if key != "node" && (!singleParameter.MatchString(key) || len(values) > 1) {
			return a, errors.New("its only parameters are status, once, node, and once each of ca, cert and key after tls-, sql- or status-")
		}
		if slices.Contains(values, "") {
			return a, fmt.Errorf("its parameter %s is empty", key)
		}
	}
	port, status := u.Port(), defaultStatus
	if port == "" {
		port = defaultPort
	}
	if query.Has("status") {
		status = query.Get("status")
	}
	first, err := endpoint(u.Hostname(), port, status)
	if err != nil {
		return a, err
	}
	a = Address{User: u.User.Username(), Nodes: []Endpoint{first}}
	a.Password, _ = u.User.Password()
	if a.SQLTLS, err = parseTLS(query, sqlPort); err != nil {
		return a, err
	}
	if a.StatusTLS, err = parseTLS(query, statusPort); err != nil {
		return a, err
	}
	for _, node := range query["node"] {
		colon := strings.LastIndex(node, ":")
		host, port, err := net.SplitHostPort(node[:max(colon, 0)])
		if err != nil {
			return a, errors.New("a node is not HOST:PORT:STATUS")
		}
		next, err := endpoint(host, port, node[colon+1:])
		if err != nil {
			return a, err
		}
		a.Nodes = append(a.Nodes, next)
	}
	return a, nil
}

func endpoint(host, port, status string) (Endpoint, error) {
	if host == "" || strings.ContainsAny(host, "[]@/?# ") {
		return Endpoint{}, errors.New("a host is missing or malformed")
	}
	for _, p := range []string{port, status} {
		if n, err := strconv.ParseUint(p, 10, 16); err != nil || n == 0 {
			return Endpoint{}, errors.New("a port is not a number from 1 to 65535")
		}
	}
	return Endpoint{net.JoinHostPort(host, port), net.JoinHostPort(host, status)}, nil
}
