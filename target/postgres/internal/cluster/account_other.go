//go:build !unix

package cluster

import "os/exec"

// account is always this process's own user here.
type account struct{}

func serverAccount() (account, error)        { return account{}, nil }
func (account) runs(*exec.Cmd)               {}
func (account) owns(string, ...string) error { return nil }
func (account) hint() string                 { return "" }
