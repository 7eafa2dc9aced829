package guide

import (
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/gen"
)

// HasOutline reports whether s is forecast to do all that a minimized finding does, in any phases.
func HasOutline(s, finding *script.Script) bool {
	forecast := read(gen.Forecast(s, nil))
	return (&pattern{marks: read(gen.Forecast(finding, nil)).marks[0]}).matches(&forecast)
}
