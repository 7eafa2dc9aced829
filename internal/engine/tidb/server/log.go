package server

import (
	"context"
	"io"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/proc"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

const (
	maxEntry = 16 << 10
	// deathLimit is how long a server that has closed its port gets to finish dying.
	deathLimit = 5 * time.Second
)

// Panic is a panic that the server logged and survived.
type Panic struct {
	Entry string
	// Site is the function of TiDB that was nearest to the panic.
	Site string
	// Database and Connection tell whose statement it was, if the entry does.
	Database   string
	Connection uint64
}

// Death returns the crash if the server has died, or nil.
func (s *Server) Death(ctx context.Context, from int64) *trace.Crash {
	p := s.running.Load()
	if p == nil || !p.Exited() && s.greets(ctx) || !p.EndsWithin(deathLimit) || s.running.Load() != p {
		return nil
	}
	log, _ := s.Log.Read(from)
	return describeDeath(log, p.Wait())
}

// greets reports whether the status port answers. A process's connections break a moment before it is seen to end.
func (s *Server) greets(ctx context.Context) bool {
	dialer := net.Dialer{Timeout: deathLimit}
	c, err := dialer.DialContext(ctx, "tcp", s.Status)
	if err != nil {
		return false
	}
	defer c.Close()
	_ = c.SetDeadline(time.Now().Add(deathLimit))
	if _, err = c.Write([]byte("GET /status HTTP/1.0\r\n\r\n")); err == nil {
		_, err = io.ReadAll(c)
	}
	return err == nil
}

func describeDeath(log string, exit error) *trace.Crash {
	crash := &trace.Crash{Died: true, Log: tail(log)}
	if at := fatalLine.FindStringIndex(log); at != nil {
		last := log[at[0]:]
		crash.Site, crash.Log = site(last), last[:min(len(last), maxEntry)]
	}
	if exit != nil {
		crash.Log = strings.TrimSpace(crash.Log + "\n" + exit.Error())
	}
	return crash
}

func tail(log string) string { return proc.Tail(log[max(len(log)-maxEntry, 0):]) }

var (
	fatalLine = regexp.MustCompile(`(?m)^(panic: |fatal error: |\[[^\]]*\] \[FATAL\])`)
	// A recovered panic is known by its stack. The word alone could come from a scenario's own SQL.
	panicFrame = regexp.MustCompile(`(?:^|\n)(?:runtime\.gopanic\n\t|panic\(.*\)\n\t)`)
	tidbFrame  = regexp.MustCompile(`(?m)^github\.com/pingcap/tidb/(?:pkg/)?(\S+?)(?:\([^*].*|\(\))?$`)
	database   = regexp.MustCompile(`ddlfuzz_[a-z0-9]+_\d+`)
	connection = regexp.MustCompile(`\[conn=(\d+)\]`)
)

// Panics returns the panics in a piece of a TiDB log.
func Panics(log string) []Panic {
	var panics []Panic
	for line := range strings.Lines(log) {
		if !strings.Contains(line, "panic") {
			continue
		}
		entry := strings.NewReplacer(`\\`, `\\`, `\n`, "\n", `\t`, "\t").Replace(strings.TrimSpace(line))
		if !panicFrame.MatchString(entry) {
			continue
		}
		p := Panic{Entry: entry[:min(len(entry), maxEntry)], Site: site(entry), Database: database.FindString(entry)}
		if match := connection.FindStringSubmatch(entry); match != nil {
			p.Connection, _ = strconv.ParseUint(match[1], 10, 64)
		}
		panics = append(panics, p)
	}
	return panics
}

// site returns the first function of TiDB below the first panic of a stack. Those above it only recover and panic again.
func site(stack string) string {
	stack, _, _ = strings.Cut(stack[max(strings.Index(stack, "\ngoroutine "), 0):], "\n\n")
	if all := panicFrame.FindAllStringIndex(stack, -1); all != nil {
		stack = stack[all[len(all)-1][1]:]
	}
	if match := tidbFrame.FindStringSubmatch(stack); match != nil {
		return match[1]
	}
	return ""
}
