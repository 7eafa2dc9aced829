package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

const (
	maxRead   = 8 << 20
	maxEntry  = 16 << 10
	tailLines = 40
	// deathLimit is how long a server that has closed its port gets to finish dying.
	deathLimit = 5 * time.Second
)

var errPortTaken = errors.New("its port was taken")

// Panic is a panic that the server logged and survived.
type Panic struct {
	Entry string
	// Site is the function of TiDB that was nearest to the panic.
	Site string
	// Database and Connection tell whose statement it was, if the entry does.
	Database   string
	Connection uint64
}

// LogSize returns the offset at which the next entry will be written.
func (s *Server) LogSize() int64 {
	info, err := s.log.Stat()
	if err != nil {
		return 0
	}
	return info.Size()
}

func (s *Server) readLog(from int64) string {
	size := s.LogSize()
	data := make([]byte, min(max(size-from, 0), maxRead))
	n, _ := s.log.ReadAt(data, size-int64(len(data)))
	return string(data[:n])
}

// Panics returns the panics logged from an offset on.
func (s *Server) Panics(from int64) []Panic { return scanPanics(s.readLog(from)) }

// Death returns the crash if the server has died, or nil.
func (s *Server) Death(ctx context.Context, from int64) *trace.Crash {
	if !s.Dead() && s.greets(ctx) {
		return nil
	}
	select {
	case <-s.process.Done():
	case <-time.After(deathLimit):
		return nil
	}
	return describeDeath(s.readLog(from), s.process.Wait())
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

func (s *Server) earlyExit() error {
	log := s.readLog(0)
	if strings.Contains(log, "address already in use") {
		return errPortTaken
	}
	return fmt.Errorf("it ended before it opened its ports (%v); is it a tidb-server? Its log ends:\n%s", s.process.Wait(), tail(log)) //nolint:errorlint // may be nil
}

func tail(log string) string {
	lines := strings.Split(strings.TrimSpace(log[max(len(log)-maxEntry, 0):]), "\n")
	return strings.Join(lines[max(len(lines)-tailLines, 0):], "\n")
}

var (
	fatalLine = regexp.MustCompile(`(?m)^(panic: |fatal error: |\[[^\]]*\] \[FATAL\])`)
	// A recovered panic is known by its stack. The word alone could come from a scenario's own SQL.
	panicFrame = regexp.MustCompile(`(?:^|\n)(?:runtime\.gopanic\n\t|panic\(.*\)\n\t)`)
	tidbFrame  = regexp.MustCompile(`(?m)^github\.com/pingcap/tidb/(?:pkg/)?(\S+?)(?:\([^*].*|\(\))?$`)
	database   = regexp.MustCompile(`ddlfuzz_[a-z0-9]+_\d+`)
	connection = regexp.MustCompile(`\[conn=(\d+)\]`)
)

// PanicsIn returns the panics in a piece of a TiDB log.
func PanicsIn(log string) []Panic { return scanPanics(log) }

func scanPanics(log string) []Panic {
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
