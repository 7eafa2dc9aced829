package plain

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/report/repro"
	"github.com/ddlfuzz/ddlfuzz/internal/report/repro/plain/player"
)

// An op is both written as a call of the player and made as one. The two stand side by side here, so that they agree.

// call returns an op as Go source, and a function that makes it.
func (o *op) call() (source string, play func(*player.Run)) {
	session, gates := strconv.Quote(o.session), gatesSource(o.gates)
	simple := func(args string, play func(*player.Run)) (string, func(*player.Run)) {
		return fmt.Sprintf("r.%s(%s)", o.kind, args), play
	}
	counted := func(method func(*player.Run, string, player.Gates) int) (string, func(*player.Run)) {
		return simple(session+", "+gates, func(r *player.Run) { o.turns = method(r, o.session, o.gates) })
	}
	judged := func(args string, result func(*player.Run) *player.Result) (string, func(*player.Run)) {
		suffix, judge := o.judgement()
		return fmt.Sprintf("r.%s(%s)%s", o.kind, args, suffix), func(r *player.Run) { judge(result(r)) }
	}
	statement := session + ", " + strconv.Quote(o.sql)
	switch o.kind {
	case run:
		return judged(statement, func(r *player.Run) *player.Result { return r.Run(o.session, o.sql) })
	case submit:
		return judged(statement, func(r *player.Run) *player.Result { return r.Submit(o.session, o.sql) })
	case wait:
		return judged(session, func(r *player.Run) *player.Result { return r.Wait(o.session) })
	case block:
		return simple(statement, func(r *player.Run) { r.Block(o.session, o.sql) })
	case mustEnd:
		return simple(session, func(r *player.Run) { r.MustEnd(o.session) })
	case restore:
		return simple(session, func(r *player.Run) { r.Restore(o.session) })
	case hold:
		return simple(gates, func(r *player.Run) { r.Hold(o.gates) })
	case open:
		return simple(session, func(r *player.Run) { r.Open(o.session) })
	case await:
		return simple(session, func(r *player.Run) { r.Await(o.session) })
	case advance:
		return counted((*player.Run).Advance)
	case publish:
		return counted((*player.Run).Publish)
	case finish:
		return counted((*player.Run).Finish)
	case stall:
		return simple(session+", "+gates, func(r *player.Run) { r.Stall(o.session, o.gates) })
	case admin:
		return simple(strconv.Quote(o.sql)+", "+session, func(r *player.Run) { r.Admin(o.sql, o.session) })
	case kill:
	}
	return simple(session, func(r *player.Run) { r.Kill(o.session) })
}

// judgement returns what is done with an op's result, as Go source and as a function.
func (o *op) judgement() (source string, judge func(*player.Result)) {
	s := o.source
	switch {
	case s == nil && o.kind == submit:
		return ".Gave(0)", func(got *player.Result) { got.Gave(0) }
	case s == nil:
		return ".Needed()", (*player.Result).Needed
	case o.kept:
		return ".Keep()", (*player.Result).Keep
	case s.Want == nil && s.Came == nil:
		return "", func(*player.Result) {}
	case s.Want == nil:
		code := 0
		if s.Came.Err != nil {
			code = int(s.Came.Err.Code)
		}
		return fmt.Sprintf(".Gave(%d)", code), func(got *player.Result) { got.Gave(code) }
	}
	source, asserted := assertion(s.Want)
	if excused := int(s.Want.Excused); excused != 0 {
		return fmt.Sprintf(".Unless(%d)%s", excused, source), func(got *player.Result) { asserted(got.Unless(excused)) }
	}
	return source, asserted
}

func assertion(want *repro.Assertion) (source string, judge func(*player.Result)) {
	code, count := int(want.Code), int(want.Count)
	switch want.Kind {
	case repro.Fails:
		return fmt.Sprintf(".MustFail(%d)", code), func(got *player.Result) { got.MustFail(code) }
	case repro.AvoidsError:
		return fmt.Sprintf(".MustAvoid(%d)", code), func(got *player.Result) { got.MustAvoid(code) }
	case repro.ReturnsRows:
		rows := trace.SortedRows(want.Rows)
		return ".MustReturn(" + quoted(rows) + ")", func(got *player.Result) { got.MustReturn(rows...) }
	case repro.ReturnsCount:
		return fmt.Sprintf(".MustCount(%d)", count), func(got *player.Result) { got.MustCount(count) }
	case repro.Affects:
		return fmt.Sprintf(".MustAffect(%d)", count), func(got *player.Result) { got.MustAffect(count) }
	case repro.SameRows:
		return ".MustEqualKept()", (*player.Result).MustEqualKept
	case repro.Shows:
		return fmt.Sprintf(".MustShow([]string{%s}, []string{%s})", quoted(want.Has), quoted(want.Lacks)),
			func(got *player.Result) { got.MustShow(want.Has, want.Lacks) }
	case repro.Succeeds, repro.Ends, repro.NoPanic:
	}
	return ".MustSucceed()", (*player.Result).MustSucceed
}

func quoted(texts []string) string {
	literals := make([]string, len(texts))
	for i, text := range texts {
		literals[i] = strconv.Quote(text)
	}
	return strings.Join(literals, ", ")
}

func gatesSource(gates player.Gates) string {
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(gates)) {
		entries = append(entries, strconv.Quote(name)+": "+strconv.Quote(gates[name]))
	}
	return "Gates{" + strings.Join(entries, ", ") + "}"
}
