package nodeset

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOptions(t *testing.T) {
	for text, want := range map[string]Options{
		"?pd=127.0.0.1:2379":                           {"127.0.0.1:2379", 2, Mixed},
		"?nodes=3&pd=http://pd-0:2379/&leases=natural": {"pd-0:2379", 3, Natural},
		"?pd=[::1]:2379&leases=short":                  {"[::1]:2379", 2, Short},
	} {
		got, err := Parse(text)
		require.NoError(t, err, text)
		require.Equal(t, want, got, text)
	}
	for text, want := range map[string]string{
		"?": "names no PD", "?nodes=2": "names no PD", "?pd=host": "HOST:PORT of one PD", "?pd=a:1,b:2": "HOST:PORT of one PD", "?pd=a:70000": "HOST:PORT of one PD",
		"?pd=root:s3cret@a:1": "HOST:PORT of one PD", "?pd=https://a:1": "TLS", "?pd=a:1&nodes=1": "from 2 to 8", "?pd=a:1&node=3": "only parameters",
		"?pd=a:1&pd=b:1": "twice", "?pd=a:1&leases=long": "mixed, short or natural", "?pd=a:1;nodes=2": "malformed",
	} {
		_, err := Parse(text)
		require.ErrorContains(t, err, want, text)
		require.NotContains(t, err.Error(), "s3cret")
	}
}

func FuzzParse(f *testing.F) {
	f.Add("?pd=127.0.0.1:2379&nodes=3&leases=short")
	f.Fuzz(func(t *testing.T, text string) {
		if o, err := Parse(text); err == nil {
			require.True(t, o.Nodes >= minNodes && o.Nodes <= maxNodes && o.PD != "", o)
		}
	})
}
