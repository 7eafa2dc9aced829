package replay

import (
	"context"

	"github.com/ddlfuzz/ddlfuzz/history"
	"github.com/ddlfuzz/ddlfuzz/internal/history/selfcheck"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/run/runner"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

// observe runs s, and then makes the copies that the checks without a model need: rebuilt tables
// and serial twins. A run that already has a finding gets none.
func observe(ctx context.Context, d driver.Driver, s *script.Script, alone bool) (*trace.Trace, error) {
	var wanted bool
	record, err := runner.RunAndRebuild(ctx, d, s, alone, func(record *trace.Trace) func(string) bool {
		report := model.Follow(record)
		if wanted = selfcheck.CopiesOf(ctx).Wanted(s, report.Exact()) && passes(record); !wanted {
			return nil
		}
		return func(table string) bool { return !report.Followed(table) }
	})
	if err != nil || !wanted || !passes(record) || runner.Unparsed(record) != nil {
		return record, err
	}
	for plan := selfcheck.NextTwin(record); plan != nil; plan = selfcheck.NextTwin(record) {
		record.Twins = append(record.Twins, runner.Twin(ctx, d, plan, alone))
		if ctx.Err() != nil {
			return record, ctx.Err()
		}
	}
	return record, nil
}

func passes(record *trace.Trace) bool {
	return len(oracle.Judge(opaque.Wrap[history.History](record))) == 0
}
