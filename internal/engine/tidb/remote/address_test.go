package remote

import (
	"net"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestParse(t *testing.T) {
	for spec, want := range map[string]Address{
		"tidb://root@127.0.0.1":                    {User: "root", Nodes: []Endpoint{{"127.0.0.1:4000", "127.0.0.1:10080"}}},
		"tidb://u:p%40%2F@localhost:1/?status=2":   {User: "u", Password: "p@/", Nodes: []Endpoint{{"localhost:1", "localhost:2"}}},
		"tidb://u@[::1]:1?node=[::1]:3:4&status=2": {User: "u", Nodes: []Endpoint{{"[::1]:1", "[::1]:2"}, {"[::1]:3", "[::1]:4"}}},
	} {
		got, err := Parse(spec)
		require.NoError(t, err, spec)
		require.Equal(t, want, got)
	}
}

func TestParseNamesTheCauseAndNeverThePassword(t *testing.T) {
	for spec, cause := range map[string]string{
		"tidb://localhost:4000":                                    "names no user",
		"tidb://u:s3cret@:4000":                                    "host is missing",
		"tidb://u:s3cret@localhost:70000":                          "not a number",
		"tidb://u:s3cret@localhost?status=x":                       "not a number",
		"tidb://u:s3cret@localhost?stauts=1":                       "only parameters",
		"tidb://u:s3cret@localhost?node=localhost:1":               "HOST:PORT:STATUS",
		"tidb://u:s3cret@localhost/test":                           "its own databases",
		"tidb://u:s3cret/x@localhost":                              "not a valid URL",
		"tidb://u:s3cret%zz@localhost":                             "not a valid URL",
		"tidb://u:a@b?s3cret@localhost":                            "only parameters",
		"tidb://u:1#s3cret@localhost":                              "follows the port",
		"tidb://u:s3cret@localhost?tls-cert=a":                     "tls-cert and tls-key go together",
		"tidb://u:s3cret@localhost?tls-cert=a&tls-key=b&sql-key=c": "sql-cert and sql-key go together",
		"tidb://u:s3cret@localhost?tls-ca=":                        "tls-ca is empty",
		"mysql://u:s3cret@localhost":                               "not a valid URL",
		"tidb://u:s3cret@localhost?status=1&status=2":              "status, once",
	} {
		_, err := Parse(spec)
		require.ErrorContains(t, err, cause, spec)
		require.NotContains(t, err.Error(), "s3cret")
	}
}

func FuzzParse(f *testing.F) {
	f.Add("tidb://root:pw@localhost:4000?status=10080&node=[::1]:4001:10081")
	f.Add("tidb://u:a@b?c#d")
	f.Add("tidb://u@h?tls-ca=a&sql-cert=b&sql-key=c")
	f.Fuzz(func(t *testing.T, spec string) {
		a, err := Parse(spec)
		if err != nil {
			return
		}
		_, status, err := net.SplitHostPort(a.Nodes[0].Status)
		require.NoError(t, err)
		query := url.Values{"status": {status}}
		for _, node := range a.Nodes[1:] {
			_, status, err := net.SplitHostPort(node.Status)
			require.NoError(t, err)
			query.Add("node", node.SQL+":"+status)
		}
		again, err := Parse((&url.URL{Scheme: "tidb", User: url.UserPassword(a.User, a.Password), Host: a.Nodes[0].SQL, RawQuery: query.Encode()}).String())
		require.NoError(t, err)
		again.SQLTLS, again.StatusTLS = a.SQLTLS, a.StatusTLS
		require.Equal(t, a, again)
	})
}
