// Package known holds the lists of known bugs that ship inside ddlfuzz.
package known

import _ "embed" // for the lists

//go:embed tidb.known
var tidb string

// TiDB returns the text of the list that "--known tidb" and DDLFUZZ_KNOWN=tidb load.
func TiDB() string { return tidb }
