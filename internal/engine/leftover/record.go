// Package leftover records what ddlfuzz has yet to undo on a server that it did not
// start, so that it can be undone after an outage, or by the next process after kill -9.
package leftover

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

// Record is what one connection to a server would leave there. It holds no user and no password.
type Record struct {
	// Name is that of its first database. The others add "_" and a number.
	Name string `json:"name"`
	Server
	Globals []Global `json:"globals,omitempty"`
}

// Server says where a record applies.
type Server struct {
	// Address is SCHEME://HOST:PORT.
	Address string `json:"address"`
	// Identity tells the server's data from that of another at the same address.
	Identity string `json:"identity"`
}

// Global is a global variable that ddlfuzz has changed.
type Global struct {
	Name string `json:"name"`
	// Node is set for a variable of which each node has its own value.
	Node string `json:"node,omitempty"`
	Was  string `json:"was"`
	// Set is the value that ddlfuzz gave it, or nil while a change is under way.
	Set *string `json:"set,omitempty"`
}

// Both kinds of name go into SQL as they stand.
var (
	databaseName = regexp.MustCompile(`^ddlfuzz_[a-z2-7]{8,}$`)
	variableName = regexp.MustCompile(`^[a-z][a-z0-9_.]*$`)
)

// Owns reports whether a database is one of the record's.
func (r Record) Owns(database string) bool {
	number, numbered := strings.CutPrefix(database, r.Name+"_")
	return database == r.Name || numbered && number != "" && strings.Trim(number, "0123456789") == ""
}

func (r Record) String() string {
	text := "the databases " + r.Name + "*"
	for _, g := range r.Globals {
		text += fmt.Sprintf(", %s (it was %q)", g.Name, g.Was)
	}
	return text
}

func decode(data []byte) (r Record, err error) {
	if err := json.Unmarshal(data, &r); err != nil {
		return r, err
	}
	if !databaseName.MatchString(r.Name) {
		return r, fmt.Errorf("%q is not a name that ddlfuzz gives to a database", r.Name)
	}
	for _, g := range r.Globals {
		if !variableName.MatchString(g.Name) {
			return r, fmt.Errorf("%q is not the name of a variable", g.Name)
		}
	}
	return r, nil
}
