//go:build unix

package cluster

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"
)

// account is whom the server runs as. The zero value is this process's own user.
type account struct {
	name       string
	credential *syscall.Credential
}

// serverAccount picks an unprivileged user for root, since PostgreSQL refuses to run as root.
func serverAccount() (account, error) {
	if os.Geteuid() != 0 {
		return account{}, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return account{}, fmt.Errorf("PostgreSQL does not run as root, and needs the user nobody instead: %w", err)
	}
	uid, uidErr := strconv.ParseInt(nobody.Uid, 10, 64)
	gid, gidErr := strconv.ParseInt(nobody.Gid, 10, 64)
	return account{nobody.Username, &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, errors.Join(uidErr, gidErr)
}

func (a account) runs(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: a.credential}
}

// owns gives paths to the account, and lets it pass through their parent.
func (a account) owns(parent string, paths ...string) error {
	if a.credential == nil {
		return nil
	}
	var err error
	for _, path := range paths {
		err = errors.Join(err, os.Chown(path, int(a.credential.Uid), int(a.credential.Gid)))
	}
	return errors.Join(err, os.Chmod(parent, 0o711))
}

func (a account) hint() string {
	if a.credential == nil {
		return ""
	}
	return fmt.Sprintf(" (under root the server runs as %s, who must be able to reach its programs and %s)", a.name, os.TempDir())
}
