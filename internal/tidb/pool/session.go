package pool

import (
	"context"
	"slices"
	"sync"

	"github.com/ddlfuzz/ddlfuzz/internal/tidb"
	"github.com/ddlfuzz/ddlfuzz/internal/trace"
)

// session is a tidb.Session that gives its room back, and answers for its server's crashes.
type session struct {
	*tidb.Session
	pool *Pool
	slot *slot
	once sync.Once
	// logFrom, overlaps and joined are as they were when the session began.
	logFrom  int64
	overlaps int
	joined   bool
}

func (p *Pool) watch(slot *slot) *session {
	p.mu.Lock()
	s := &session{pool: p, slot: slot, overlaps: slot.overlaps, joined: slot.active > 1}
	p.mu.Unlock()
	if slot.Server != nil {
		s.logFrom = slot.Server.LogSize()
	}
	return s
}

// Crash reports the server's death to every session on it, and a panic to the session that caused it.
func (s *session) Crash(ctx context.Context) *trace.Crash {
	server := s.slot.Server
	if server == nil {
		return nil
	}
	if crash := server.Death(ctx, s.logFrom); crash != nil {
		return crash
	}
	s.pool.mu.Lock()
	shared := s.joined || s.slot.overlaps != s.overlaps
	s.pool.mu.Unlock()
	for _, p := range server.Panics(s.logFrom) {
		ours := s.Suspect(p.Entry)
		if p.Database != "" {
			ours = p.Database == s.Database()
		} else if p.Connection != 0 {
			ours = slices.Contains(s.Connections(), p.Connection)
		}
		if ours || !shared {
			return &trace.Crash{Site: p.Site, Log: p.Entry}
		}
	}
	return nil
}

func (s *session) Close() (err error) {
	s.once.Do(func() {
		err = s.Session.Close()
		s.pool.release(s.slot)
	})
	return err
}
