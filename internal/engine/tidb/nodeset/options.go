package nodeset

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/text/enum"
)

const (
	form               = "tidb-bin:PATH?pd=HOST:PORT[&nodes=N][&leases=mixed|short|natural], in quotes"
	minNodes, maxNodes = 2, 8
)

// Leases says how a node that has crashed or is frozen loses its leases.
type Leases uint8

// The ways.
const (
	// Mixed lets them expire now and then, and otherwise ends them.
	Mixed Leases = iota
	// Short ends them at once.
	Short
	// Natural always lets them expire, and leaves the schema lease as it is.
	Natural
)

// Options are what follows the path in a target string.
type Options struct {
	// PD is HOST:PORT.
	PD     string
	Nodes  int
	Leases Leases
}

// Parse reads options such as "?pd=127.0.0.1:2379&nodes=3". Its errors quote none of them, in case they hold a password.
func Parse(text string) (Options, error) {
	o, err := parse(strings.TrimPrefix(text, "?"))
	if err != nil {
		return Options{}, fmt.Errorf("bad TiDB target: %w; write %s", err, form)
	}
	return o, nil
}

func parse(text string) (Options, error) {
	o := Options{Nodes: minNodes}
	query, err := url.ParseQuery(text)
	if err != nil {
		return o, errors.New("its parameters are malformed")
	}
	for key, values := range query {
		switch value := strings.TrimSpace(values[0]); {
		case len(values) > 1:
			return o, errors.New("it gives a parameter twice")
		case key == "pd":
			o.PD = strings.TrimSuffix(strings.TrimPrefix(value, "http://"), "/")
		case key == "nodes":
			if o.Nodes, err = strconv.Atoi(value); err != nil || o.Nodes < minNodes || o.Nodes > maxNodes {
				return o, fmt.Errorf("nodes goes from %d to %d, since one stays up to hold the jobs", minNodes, maxNodes)
			}
		case key == "leases":
			if enum.Unmarshal(&o.Leases, key, []string{"mixed", "short", "natural"}, []byte(value)) != nil {
				return o, errors.New("leases is mixed, short or natural")
			}
		default:
			return o, errors.New("its only parameters are pd, nodes and leases")
		}
	}
	host, port, err := net.SplitHostPort(o.PD)
	number, _ := strconv.ParseUint(port, 10, 17)
	switch {
	case o.PD == "":
		return o, errors.New("it names no PD")
	case strings.HasPrefix(o.PD, "https://"):
		return o, errors.New("a PD with TLS is not supported")
	case err != nil || host == "" || strings.ContainsAny(host, "@/?#, ") || number == 0 || number > 65535:
		return o, errors.New("pd is the HOST:PORT of one PD")
	}
	return o, nil
}
