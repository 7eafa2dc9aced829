package remote

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/program"
)

// TLS names the PEM files for one port of every node. The zero value asks for no verified TLS.
type TLS struct {
	// CA verifies the server. If it is empty, the system's roots do.
	CA string
	// Cert and Key are the client's certificate. Both are set, or neither.
	Cert, Key string
}

// The prefixes of the parameters: for both ports, and for one, which takes precedence.
const bothPorts, sqlPort, statusPort = "tls", "sql", "status"

func parseTLS(query url.Values, port string) (TLS, error) {
	pair := bothPorts
	if query.Has(port+"-cert") || query.Has(port+"-key") {
		pair = port
	}
	t := TLS{CA: cmp.Or(query.Get(port+"-ca"), query.Get(bothPorts+"-ca")), Cert: query.Get(pair + "-cert"), Key: query.Get(pair + "-key")}
	if (t.Cert == "") != (t.Key == "") {
		return TLS{}, fmt.Errorf("%s-cert and %[1]s-key go together", pair)
	}
	return t, nil
}

// load reads the files. It returns nil for the zero value.
func (t TLS) load() (*tls.Config, error) {
	if t == (TLS{}) {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if t.CA != "" {
		data, err := os.ReadFile(program.Home(t.CA))
		if err != nil {
			return nil, fmt.Errorf("reading the CA: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(data) {
			return nil, fmt.Errorf("the CA file %s holds no certificate in PEM form", t.CA)
		}
	}
	if t.Cert != "" {
		pair, err := tls.LoadX509KeyPair(program.Home(t.Cert), program.Home(t.Key))
		if err != nil {
			return nil, fmt.Errorf("reading the client certificate %s and its key %s: %w", t.Cert, t.Key, err)
		}
		// Go would withhold a certificate whose issuer the server does not list, and the error would say that none was given.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	return config, nil
}

// certificateAdvice says what to do about a server's certificate that was refused, or is "".
func certificateAdvice(err error, port string) string {
	var wrongHost x509.HostnameError
	var unverified *tls.CertificateVerificationError
	switch {
	case errors.As(err, &wrongHost):
		return "write the host in the target as the server's certificate has it"
	case errors.As(err, &unverified):
		return fmt.Sprintf("give the CA that signed the server's certificate with %s-ca=FILE or %s-ca=FILE", bothPorts, port)
	}
	return ""
}

func clientAdvice(port string) string {
	return fmt.Sprintf("give a client certificate that it trusts with %s-cert=FILE&%[1]s-key=FILE, or %s-cert and %[2]s-key", bothPorts, port)
}
