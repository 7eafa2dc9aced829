// Package target defines a database under test. Its sub-packages open one.
package target

import (
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
)

// Target is a database under test. It is safe for concurrent use.
type Target opaque.Box[driver.Driver]

// String returns the engine's name and version. It never holds a password.
func (t *Target) String() string {
	engine := opaque.Unwrap(t).Info().Engine
	return strings.TrimSpace(engine.Name + " " + engine.Version)
}

// Close stops the servers that the target started, and removes what it made.
func (t *Target) Close() error { return opaque.Unwrap(t).Close() }
