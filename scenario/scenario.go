// Package scenario reads, validates and prints scenario files.
package scenario

import (
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// Scenario is a valid list of operations. It is immutable.
type Scenario opaque.Box[*script.Script]

// String returns the scenario's canonical text.
func (s *Scenario) String() string { return opaque.Unwrap(s).String() }

// Name returns the name that the scenario was parsed under.
func (s *Scenario) Name() string { return opaque.Unwrap(s).Name }

// Header returns the value of a "#! key: value" line, or "".
func (s *Scenario) Header(key string) string { return opaque.Unwrap(s).Header(key) }
