package leftover

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestARecordOwnsOnlyTheDatabasesThatItNumbers(t *testing.T) {
	r := Record{Name: "ddlfuzz_abcdefgh"}
	for database, owned := range map[string]bool{
		"ddlfuzz_abcdefgh": true, "ddlfuzz_abcdefgh_12": true,
		"ddlfuzz_abcdefgh_": false, "ddlfuzz_abcdefgh_1_copy": false, "ddlfuzz_abcdefgh2": false, "ddlfuzz_abcdefgi_1": false,
	} {
		require.Equal(t, owned, r.Owns(database), database)
	}
}

func TestADamagedRecordIsNamedAndTheOthersAreRead(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"ddlfuzz_aaaaaaaa": `{"name": "ddlfuzz_aaaaaaaa"}`,
		"ddlfuzz_bbbbbbbb": `{"name": "ddlfuzz_bbb`,
		"ddlfuzz_cccccccc": `{"name": "ddlfuzz_cccccccc", "globals": [{"name": "a = 1, b"}]}`,
		"copy":             `{"name": "ddlfuzz_aaaaaaaa"}`,
		"shop":             `{"name": "shop"}`,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name+".json"), []byte(text), 0o644))
	}
	s, err := Open(dir)
	t.Cleanup(s.Close)
	for _, name := range []string{"ddlfuzz_bbbbbbbb", "ddlfuzz_cccccccc", "copy", "shop"} {
		require.ErrorContains(t, err, s.File(name))
	}
	require.Equal(t, []Record{{Name: "ddlfuzz_aaaaaaaa"}}, s.Unmatched())
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"name": "ddlfuzz_aaaaaaaa", "address": "tidb://h:1", "globals": [{"name": "time_zone", "was": "UTC", "set": ""}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if r, err := decode(data); err == nil {
			require.Regexp(t, `^ddlfuzz_\w+$`, r.Name)
			require.False(t, r.Owns("mysql"))
		}
	})
}
