package pool

import (
	"context"
	"errors"
	"fmt"

	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// Reconnecting is the driver for a cluster that somebody else runs. After an outage it connects
// afresh, since the server may have lost its connections, its jobs or all its data.
type Reconnecting struct {
	info driver.Info
	// connect also undoes what earlier members left.
	connect func(ctx context.Context) (Member, error)

	// turn guards the rest.
	turn   chan struct{}
	pool   *Pool // nil during an outage
	member Member
	// left names what the last member could not undo.
	left error
	// ended is why no more scenarios run.
	ended error
}

// Reconnect returns a driver that begins with first, and calls connect when that is lost.
func Reconnect(first Member, lanes int, connect func(ctx context.Context) (Member, error)) *Reconnecting {
	p := New(first, Config{Lanes: lanes})
	return &Reconnecting{info: p.Info(), connect: connect, turn: make(chan struct{}, 1), pool: p, member: first}
}

// Info says what the target can do.
func (r *Reconnecting) Info() driver.Info { return r.info }

// Open opens a session. During an outage its error is a driver.ErrUnreachable.
func (r *Reconnecting) Open(ctx context.Context, s *script.Script, alone bool) (driver.Session, error) {
	p, member, err := r.current(ctx)
	if err != nil {
		return nil, err
	}
	session, err := p.Open(ctx, s, alone)
	if err != nil {
		if lost := member.Cluster.Monitor().Check(ctx); lost != nil {
			return nil, fmt.Errorf("%w: %w", driver.ErrUnreachable, lost)
		}
	}
	return session, err
}

func (r *Reconnecting) current(ctx context.Context) (*Pool, Member, error) {
	select {
	case r.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, Member{}, ctx.Err()
	}
	defer func() { <-r.turn }()
	if r.ended != nil {
		return nil, Member{}, r.ended
	}
	if r.pool != nil {
		lost := r.member.Cluster.Monitor().Lost()
		if lost == nil {
			return r.pool, r.member, nil
		}
		r.left, r.pool = r.pool.Close(), nil
		return nil, Member{}, fmt.Errorf("%w: %w", driver.ErrUnreachable, lost)
	}
	member, err := r.connect(ctx)
	if err != nil {
		return nil, Member{}, fmt.Errorf("%w: %w", driver.ErrUnreachable, err)
	}
	r.pool, r.member, r.left = New(member, Config{Lanes: r.info.Lanes}), member, nil
	if was, now := r.info.Engine.Version, r.pool.Info().Engine.Version; now != was {
		r.ended = fmt.Errorf("the server came back as another build, %s and not %s; start ddlfuzz again", now, was)
	}
	return r.pool, r.member, r.ended
}

// Close waits for the open sessions, and undoes what it can. Its error names what is left.
func (r *Reconnecting) Close() error {
	r.turn <- struct{}{}
	defer func() { <-r.turn }()
	if r.pool != nil {
		r.left = r.pool.Close()
	}
	err := r.left
	if errors.Is(r.ended, errClosed) {
		err = nil
	}
	r.pool, r.ended = nil, errClosed
	return err
}
