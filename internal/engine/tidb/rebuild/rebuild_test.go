package rebuild

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyTheTableAndItsConstraintsAreRenamed(t *testing.T) {
	const create = "CREATE TABLE `t` (`table` int COMMENT 'table `t`', KEY `t` (`table`), " +
		"CONSTRAINT `a` CHECK (1), CONSTRAINT `b` FOREIGN KEY (`table`) REFERENCES `t` (`table`))"
	require.Equal(t, "CREATE TABLE c (`table` int COMMENT 'table `t`', KEY `t` (`table`), "+
		"CONSTRAINT c_16 CHECK (1), CONSTRAINT c_23 FOREIGN KEY (`table`) REFERENCES `t` (`table`))", Renamed(create, "c"))
}

func FuzzRenamed(f *testing.F) {
	f.Add("t")
	f.Add("a` (b int), CONSTRAINT `c")
	f.Add("it's /* table `")
	f.Fuzz(func(t *testing.T, text string) {
		if renamed := Renamed(text, "c"); !strings.Contains(text, "`") {
			require.Equal(t, text, renamed)
		}
		if text != "" && strings.ToValidUTF8(text, "") == text {
			quoted := "`" + strings.ReplaceAll(text, "`", "``") + "`"
			require.Equal(t, "CREATE TABLE c ("+quoted+" int)", Renamed("CREATE TABLE "+quoted+" ("+quoted+" int)", "c"))
		}
	})
}
