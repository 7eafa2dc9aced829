package pool

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/server"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

// session is a tidb.Session that gives its room back, and answers for its server's crashes.
type session struct {
	*tidb.Session
	pool *Pool
	slot *slot
	once sync.Once
	// logFrom, overlaps and joined are as they were when the session began.
	logFrom  []int64
	overlaps int
	joined   bool
	// alone: it has asked to be.
	alone bool
}

func (m Member) logSizes() []int64 {
	sizes := make([]int64, len(m.Logs))
	for i, log := range m.Logs {
		sizes[i] = log.Size()
	}
	return sizes
}

func (p *Pool) watch(slot *slot) *session {
	logFrom := slot.logSizes()
	p.mu.Lock()
	defer p.mu.Unlock()
	return &session{pool: p, slot: slot, logFrom: logFrom, overlaps: slot.overlaps, joined: slot.active > 1}
}

// Crash reports a server's death to every session on it, and a panic to the session that caused it.
// A panic that the server survived outranks a death that nothing explains.
func (s *session) Crash(ctx context.Context) *trace.Crash {
	var death *trace.Crash
	for i, process := range s.slot.Servers {
		if death == nil || death.Unexplained() {
			death = cmp.Or(process.Death(ctx, s.logFrom[i]), death)
		}
	}
	if death != nil && !death.Unexplained() {
		return death
	}
	s.pool.mu.Lock()
	shared := !s.alone && (s.joined || s.slot.overlaps != s.overlaps)
	s.pool.mu.Unlock()
	var panics []server.Panic
	for i, log := range s.slot.Logs {
		text, _ := log.Read(s.logFrom[i])
		panics = append(panics, server.Panics(text)...)
	}
	return cmp.Or(ownPanic(panics, s.Session, shared), death)
}

// panicOwner is what a session can say about whose a panic is.
type panicOwner interface {
	Database() string
	Connections() []uint64
	MatchesPanic(entry string) bool
}

// ownPanic returns the panic that w answers for. One that names it is better evidence than one with a text that it saw.
func ownPanic(panics []server.Panic, w panicOwner, shared bool) *trace.Crash {
	named := func(p server.Panic) bool {
		return p.Database == w.Database() || p.Database == "" && p.Connection != 0 && slices.Contains(w.Connections(), p.Connection)
	}
	i := slices.IndexFunc(panics, func(p server.Panic) bool { return !shared || named(p) })
	if i < 0 {
		i = slices.IndexFunc(panics, func(p server.Panic) bool { return p.Database == "" && p.Connection == 0 && w.MatchesPanic(p.Entry) })
	}
	if i < 0 {
		return nil
	}
	return &trace.Crash{Site: panics[i].Site, Log: panics[i].Entry}
}

func (s *session) Close() (err error) {
	s.once.Do(func() {
		err = s.Session.Close()
		s.pool.release(s.slot)
	})
	return err
}
