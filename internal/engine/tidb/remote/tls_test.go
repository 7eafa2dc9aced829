package remote

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/mock"
)

// certify writes NAME.pem and NAME.key for a host. With no issuer, it makes a CA.
func certify(t *testing.T, name, host string, issuer *tls.Certificate) *tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.ParseIP(host)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IsCA: issuer == nil, BasicConstraintsValid: true,
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	require.NoError(t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(name+".pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))
	require.NoError(t, os.WriteFile(name+".key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret}), 0o600))
	pair, err := tls.LoadX509KeyPair(name+".pem", name+".key")
	require.NoError(t, err)
	return &pair
}

// demanding is a port that takes only clients of its own CA.
func demanding(own, ca *tls.Certificate) *tls.Config {
	config := &tls.Config{Certificates: []tls.Certificate{*own}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	config.ClientCAs.AddCert(ca.Leaf)
	return config
}

func TestTLS(t *testing.T) {
	t.Chdir(t.TempDir())
	const host = "127.0.0.1"
	caA, caB := certify(t, "ca-a", host, nil), certify(t, "ca-b", host, nil)
	a, b := demanding(certify(t, "a", host, caA), caA), demanding(certify(t, "b", host, caB), caB)
	misnamed := demanding(certify(t, "misnamed", "127.0.0.2", caA), caA)
	files := func(port, name string) string {
		return fmt.Sprintf("&%s-ca=ca-%s.pem&%[1]s-cert=%[2]s.pem&%[1]s-key=%[2]s.key", port, name)
	}
	both := files("tls", "a")
	for name, c := range map[string]struct {
		// ports holds the SQL port and the status port of each node in turn.
		ports             []*tls.Config
		parameters, fault string
	}{
		"both ports of every node":  {[]*tls.Config{a, a, a, a}, both, ""},
		"a CA for each port":        {[]*tls.Config{a, b}, both + files("status", "b"), ""},
		"the SQL port alone":        {[]*tls.Config{a, nil}, files("sql", "a"), ""},
		"the status port alone":     {[]*tls.Config{nil, a}, files("status", "a"), ""},
		"unverified if not asked":   {[]*tls.Config{{Certificates: b.Certificates}, nil}, "", ""},
		"never plain SQL":           {[]*tls.Config{nil, a}, both, "offers no TLS on its SQL port"},
		"never plain status":        {[]*tls.Config{a, nil}, both, "status port at .* offers no TLS"},
		"status needs TLS":          {[]*tls.Config{nil, a}, "", "add tls-ca=FILE or status-ca=FILE"},
		"another CA for SQL":        {[]*tls.Config{b, a}, both, "cannot trust the server .*unknown authority.* sql-ca=FILE"},
		"another CA for status":     {[]*tls.Config{a, b}, both, "cannot trust the status port .* status-ca=FILE"},
		"another CA on a later one": {[]*tls.Config{a, a, b, a}, both, "cannot trust the server"},
		"another host":              {[]*tls.Config{misnamed, a}, both, "valid for 127.0.0.2.*write the host"},
		"no client for SQL":         {[]*tls.Config{a, a}, "&tls-ca=ca-a.pem", "give a client certificate.*sql-cert"},
		"a stranger for status":     {[]*tls.Config{a, a}, both + "&status-cert=b.pem&status-key=b.key", "give a client certificate.*status-cert"},
		"no CA file":                {[]*tls.Config{a, a}, "&tls-ca=absent.pem", "reading the CA: .*absent.pem"},
		"a key for a CA":            {[]*tls.Config{a, a}, "&tls-ca=a.key", "a.key holds no certificate"},
		"another's key":             {[]*tls.Config{a, a}, "&tls-cert=a.pem&tls-key=b.key", "a.pem and its key b.key: .*does not match"},
	} {
		t.Run(name, func(t *testing.T) {
			cluster, spec := mock.New(), ""
			for i := 0; i < len(c.ports); i += 2 {
				n := cluster.Start(t, c.ports[i], c.ports[i+1])
				if status := strings.TrimPrefix(n.Status, host+":"); i == 0 {
					spec = "tidb://root:s3cret@" + n.SQL + "?status=" + status
				} else {
					spec += "&node=" + n.SQL + ":" + status
				}
			}
			address, err := Parse(spec + c.parameters)
			require.NoError(t, err)
			link, err := Dial(t.Context(), address)
			if c.fault != "" {
				require.Error(t, err)
				require.Regexp(t, c.fault, err.Error())
				require.NotContains(t, err.Error(), "s3cret")
				return
			}
			require.NoError(t, err)
			defer link.Close()
			for _, n := range link.Nodes {
				version, err := n.Version(t.Context())
				require.NoError(t, err)
				require.EqualValues(t, 1, version)
			}
		})
	}
}
