package trace

import (
	"slices"
	"strings"
)

// Environmental reports whether the error comes from trouble around the server, such as its
// storage, its network, its disk or a quota. That says nothing about a schema change.
func (e *Error) Environmental() bool {
	switch e.Code {
	case 1040, 1053, 1836, 8175, 8176, // too many connections, shutting down, read-only, out of memory
		8247, 8256, // an ingest failed, or lacks disk space
		8251, 8252, 8253, 8254, // resource control
		9001, 9002, 9003, 9005, 9006, 9008, 9010, 9011, 9012, 9013: // PD, TiKV or TiFlash
		return true
	case Internal:
		return !e.fromPanic() && slices.ContainsFunc(environmentMessages(), func(text string) bool { return strings.Contains(e.Message, text) })
	default:
		return false
	}
}

func (e *Error) fromPanic() bool {
	return strings.Contains(e.Message, "runtime error") || strings.Contains(e.Message, "panic")
}

// environmentMessages are what gRPC, etcd, PD's client and the operating system say. TiDB passes them on with no code.
func environmentMessages() []string {
	return []string{
		"rpc error: code = ", "context deadline exceeded", "etcdserver: ", "requested lease not found", "required revision has been compacted",
		"have no leaders", "region has no leader", "no available connections", "execution result undetermined",
		"connection refused", "connection reset by peer", "i/o timeout", "broken pipe", "no route to host",
		"no space left on device", "too many open files",
	}
}
