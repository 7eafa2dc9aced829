package tidb

import (
	"cmp"
	"regexp"
)

var commitLine = regexp.MustCompile(`Git Commit Hash: ([0-9a-f]{10})`)

// describeVersion adds what tells the build, since builds from a checkout all give one version: the
// commit in the details of TIDB_VERSION(), or else what its program is known by.
func describeVersion(version, details, program string) string {
	if match := commitLine.FindStringSubmatch(details); match != nil {
		return version + " (" + match[1] + ")"
	}
	return version + " (" + cmp.Or(program, "commit unknown") + ")"
}
