package trace

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyADeathWithNoFaultInTheLogIsUnexplained(t *testing.T) {
	for log, unexplained := range map[string]bool{
		"":                                    true,
		"[t] [WARN] [x.go:1]\nsignal: killed": true,
		"[t] [WARN] [\"Duplicate entry 'panic: [FATAL]'\"]":                     true,
		"SIGABRT: abort\nexit status 2":                                         true,
		"LOG:  server process (PID 7) was terminated by signal 9: Killed":       true,
		"LOG:  received immediate shutdown request":                             true,
		"LOG:  server process (PID 7) was terminated by signal 11: Segfault":    false,
		"[7] PANIC:  could not write to file":                                   false,
		"panic: nil map\n\ngoroutine 1":                                         false,
		"before\nfatal error: concurrent map writes":                            false,
		"[2026/01/02 03:04:05.678 +00:00] [FATAL] [terror.go:1] [\"assert\"]\n": false,
	} {
		require.Equal(t, unexplained, (&Crash{Died: true, Log: log}).Unexplained(), log)
	}
	require.False(t, (&Crash{Died: true, Site: "ddl.run"}).Unexplained())
	require.False(t, (&Crash{}).Unexplained())
	require.False(t, (*Crash)(nil).Unexplained())
}
