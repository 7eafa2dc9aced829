package remote

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/conn"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

const accessDenied, needsSecureTransport trace.Code = 1045, 3159

// explainSQL says why the first query on a SQL port failed, and what to do.
func explainSQL(err error, address string, t TLS) error {
	refusal, advice := conn.Classify(err), certificateAdvice(err, sqlPort)
	switch {
	case refusal != nil && refusal.Code == needsSecureTransport:
		return fmt.Errorf("the server at %s takes only TLS (error %d), and offers none; give it a certificate", address, refusal.Code)
	case refusal != nil && refusal.Code == accessDenied:
		// Its message repeats the user, which after a slip of the hand holds the password.
		return fmt.Errorf("the server at %s refused the login (error %d, access denied); check the user and the password in the target, "+
			"and if the account requires X.509, %s", address, refusal.Code, clientAdvice(sqlPort))
	case refusal != nil:
		return fmt.Errorf("the server at %s refused the login (%s); check the user and the password in the target", address, refusal)
	case errors.Is(err, mysql.ErrNoTLS):
		return fmt.Errorf("the server at %s offers no TLS on its SQL port; for TLS on the status port alone, write status-ca, status-cert and status-key", address)
	case advice != "":
		return fmt.Errorf("cannot trust the server at %s (%w); %s", address, err, advice)
	case t != TLS{} && !neverConnected(err):
		// The driver keeps the reason to itself when a server ends the connection after the handshake.
		return fmt.Errorf("cannot reach TiDB at %s over TLS (%w); check that this is its SQL port, and %s", address, err, clientAdvice(sqlPort))
	}
	return fmt.Errorf("cannot reach TiDB at %s (%w); check that it is running, and that this is its SQL port", address, err)
}

// explainStatus does the same for a status port.
func explainStatus(err error, address string, t TLS) error {
	switch advice := certificateAdvice(err, statusPort); {
	case advice != "":
		return fmt.Errorf("cannot trust the status port at %s (%w); %s", address, err, advice)
	case errors.Is(err, http.ErrSchemeMismatch) || strings.Contains(err.Error(), "does not look like a TLS handshake"):
		return fmt.Errorf("the status port at %s offers no TLS; for TLS on the SQL port alone, write sql-ca, sql-cert and sql-key", address)
	case t != TLS{} && !neverConnected(err):
		return fmt.Errorf("cannot read the status port at %s over TLS (%w); check ?status=PORT, and %s", address, err, clientAdvice(statusPort))
	}
	advice := "so start the server with its status port on, and name that with ?status=PORT"
	if !neverConnected(err) {
		advice += "; if it takes only TLS, add tls-ca=FILE or status-ca=FILE"
	}
	return fmt.Errorf("TiDB has no status port at %s (%w); ddlfuzz reads the state of each index there, %s", address, err, advice)
}

func neverConnected(err error) bool {
	var failure *net.OpError
	return errors.As(err, &failure) && failure.Op == "dial"
}
