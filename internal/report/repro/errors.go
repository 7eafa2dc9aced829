package repro

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
)

// insteadOf returns what is right in place of an error that has no cause: success, unless another error has one.
func (t *timeline) insteadOf(d model.Deviation) Assertion {
	right := t.rightErrors(d)
	if len(right) == 0 {
		return Assertion{}
	}
	if len(right) == 1 && right[0] != d.Err.Code && (right[0] == trace.SchemaChanged || right[0] == trace.WriteConflict) {
		return Assertion{Excused: right[0]}
	}
	return Assertion{Kind: AvoidsError, Code: d.Err.Code, Why: fewCodes("only error %s would have a cause", right)}
}

// rightErrors asks the model which of the usual errors it would have accepted in place of the one that came.
func (t *timeline) rightErrors(d model.Deviation) (right []trace.Code) {
	for _, code := range [...]trace.Code{
		trace.NullRefused, trace.TableExists, trace.UnknownColumn, trace.DuplicateColumn, trace.DuplicateIndex, trace.DuplicateKey, trace.NothingToDrop,
		trace.NullInColumn, trace.NoSuchTable, trace.NoSuchIndex, trace.Deadlock, trace.OutOfRange, trace.NoDefault, trace.TooLong, trace.NoPartition,
		trace.RowNotInPartition, trace.SchemaChanged, trace.Unsupported, trace.Cancelled, trace.WriteConflict,
	} {
		other := &trace.Error{Code: code}
		if code != d.Err.Code && !slices.ContainsFunc(model.Follow(withError(t.record, d.Err, other)).Deviations, func(d model.Deviation) bool { return d.Err == other }) {
			right = append(right, code)
		}
	}
	return right
}

// fewCodes puts some codes in a sentence, or returns "" if there are too many to say anything.
func fewCodes(format string, codes []trace.Code) string {
	const few = 4
	if len(codes) > few {
		return ""
	}
	texts := make([]string, len(codes))
	for i, code := range codes {
		texts[i] = fmt.Sprint(code)
	}
	return fmt.Sprintf(format, strings.Join(texts, " or "))
}

// withError returns a copy of a history with one error in the place of another.
func withError(record *trace.Trace, old, other *trace.Error) *trace.Trace {
	replace := func(err **trace.Error) {
		if *err == old {
			*err = other
		}
	}
	copied := *record
	copied.Steps = slices.Clone(record.Steps)
	for i := range copied.Steps {
		step := &copied.Steps[i]
		if step.Result != nil {
			result := *step.Result
			step.Result = &result
			replace(&result.Err)
		}
		step.Updates = slices.Clone(step.Updates)
		for n := range step.Updates {
			u := &step.Updates[n]
			u.Arrivals, u.Jobs = slices.Clone(u.Arrivals), slices.Clone(u.Jobs)
			for k := range u.Arrivals {
				replace(&u.Arrivals[k].Result.Err)
			}
			for k := range u.Jobs {
				replace(&u.Jobs[k].Err)
			}
		}
	}
	return &copied
}
