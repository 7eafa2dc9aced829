//go:build !unix

package usage

// Self returns what this process has used, without its children.
func Self() Process { return Process{} }
