package plain

import (
	"context"
	"errors"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/report/repro"
	"github.com/ddlfuzz/ddlfuzz/internal/report/repro/plain/player"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

// Trial is what came of running a plan's steps. Run folders store it.
type Trial struct {
	// Confirmed: the steps showed the finding, or passed if there is none. Otherwise Why says what they did.
	Confirmed bool   `json:"confirmed"`
	Why       string `json:"why,omitempty"`
	// Turns holds how often the gates moved on, for each operation that counts that.
	Turns []int `json:"turns,omitempty"`
}

// For plans the steps of a run of s. Its error is a *repro.Unwritable.
func For(s *script.Script, record *trace.Trace, findings []oracle.Finding) (*Plan, error) {
	r, err := repro.Of(s, record, findings)
	if err != nil {
		return nil, err
	}
	return New(r)
}

// Try runs the steps once on d, alone, in the place of the scenario that they came from. If they are confirmed, the plan's SQL is then what ran.
func (p *Plan) Try(ctx context.Context, d driver.Driver, s *script.Script) *Trial {
	trial := &Trial{Turns: p.turns()}
	switch r, err := p.playOn(ctx, d, s); {
	case err != nil:
		trial.Why = "could not run them: " + err.Error()
	case r.Code == player.Bug && p.Finding != nil, r.Code == player.Pass && p.Finding == nil && r.Notes == nil:
		trial.Confirmed, trial.Turns = true, p.turns()
	case r.Code == player.Pass:
		trial.Why = strings.Join(append([]string{"they gave no wrong result"}, r.Notes...), "; ")
	default:
		trial.Why = strings.Join(append([]string{"they stopped at " + r.Message}, r.Notes...), "; ")
	}
	p.Recall(trial)
	return trial
}

func (p *Plan) playOn(ctx context.Context, d driver.Driver, s *script.Script) (*player.Run, error) {
	if p.ByHand() {
		return nil, ErrByHand
	}
	session, err := d.Open(ctx, s, true)
	if err != nil {
		return nil, err
	}
	defer session.Close() //nolint:errcheck // the bug may have left a job that does not end
	lender, lends := session.Inspector().(driver.Lender)
	if !lends {
		return nil, errors.New("the target takes no plain connections")
	}
	db, database, err := lender.Lend(ctx)
	if err != nil {
		return nil, err
	}
	return player.Play(ctx, db, database, p.play), nil
}

func (p *Plan) play(r *player.Run) {
	if p.Crash != nil {
		r.ServerMustLive()
	}
	for i, s := range p.steps {
		r.Step(i + 1)
		for _, o := range s.ops {
			_, play := o.call()
			play(r)
		}
	}
}

// counting returns the operations whose turns only a run can tell.
func (p *Plan) counting() (ops []*op) {
	for _, s := range p.steps {
		for _, o := range s.ops {
			if o.kind == advance || o.kind == publish || o.kind == finish {
				ops = append(ops, o)
			}
		}
	}
	return ops
}

func (p *Plan) turns() (turns []int) {
	for _, o := range p.counting() {
		turns = append(turns, o.turns)
	}
	return turns
}

// Recall gives the plan an earlier trial of it, which may be nil.
func (p *Plan) Recall(trial *Trial) {
	const most = 1000 // a stored trial may be damaged
	p.Trial = trial
	if ops := p.counting(); trial != nil && len(trial.Turns) == len(ops) {
		for i, o := range ops {
			o.turns = min(trial.Turns[i], most)
		}
	}
}
