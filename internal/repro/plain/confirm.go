package plain

import (
	"context"
	"errors"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/repro"
	"github.com/ddlfuzz/ddlfuzz/internal/repro/plain/player"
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

// Confirm runs the SQL steps of a finding, once. It returns nil if there are none to run: d is no TiDB, or SQL cannot express them.
func Confirm(ctx context.Context, d driver.Driver, s *script.Script, record *trace.Trace, findings []oracle.Finding) *Trial {
	p, err := For(s, record, findings)
	if err != nil || !p.OnTiDB() {
		return nil
	}
	return p.Try(ctx, d, s)
}

// For plans the steps of a run of s. Its error is a *repro.Unwritable.
func For(s *script.Script, record *trace.Trace, findings []oracle.Finding) (*Plan, error) {
	r, err := repro.Of(s, record, findings)
	if err != nil {
		return nil, err
	}
	return New(r)
}

// Try runs the steps on d, alone, in the place of the scenario that they came from. If they are confirmed, the plan's SQL is then what ran.
func (p *Plan) Try(ctx context.Context, d driver.Driver, s *script.Script) *Trial {
	estimate := p.turns()
	r, err := p.playOn(ctx, d, s)
	trial := &Trial{}
	switch {
	case err != nil:
		trial.Why = "they could not be run: " + err.Error()
	case r.Code == player.Bug && p.Finding != nil, r.Code == player.Pass && p.Finding == nil:
		trial.Confirmed, trial.Turns = true, p.turns()
		return trial
	case r.Code == player.Pass:
		trial.Why = strings.Join(append([]string{"they gave the right result"}, r.Notes...), "; ")
	default:
		trial.Why = strings.Join(append([]string{r.Message}, r.Notes...), "; ")
	}
	p.Recall(&Trial{Turns: estimate})
	return trial
}

func (p *Plan) playOn(ctx context.Context, d driver.Driver, s *script.Script) (*player.Run, error) {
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

// Recall makes the plan's SQL what ran in an earlier trial of it, which may be nil.
func (p *Plan) Recall(trial *Trial) {
	const most = 1000 // a stored trial may be damaged
	if ops := p.counting(); trial != nil && len(trial.Turns) == len(ops) {
		for i, o := range ops {
			o.turns = min(trial.Turns[i], most)
		}
	}
}
