package report

import (
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
)

// window ends the sentence that a finding's title begins, as in "when ADD INDEX meets UPDATE at write-only".
// Only in a minimized scenario is each step needed. Of any other it says no more than where the jobs stood.
func window(f *rundir.Finding) string {
	steps := opaque.Unwrap(f.History).Steps
	jobs := followJobs(steps[:min(max(f.Step+1, 0), len(steps))])
	if len(jobs) == 0 {
		return "with no job"
	}
	var clauses []string
	if f.Status == rundir.Minimized {
		for _, j := range jobs {
			namedLater := slices.ContainsFunc(jobs, func(later *followedJob) bool { return later.behind == j })
			if story := j.story(); story != nil {
				clauses = append(clauses, j.label+" "+listed(story))
			} else if !namedLater {
				clauses = append(clauses, j.standing())
			}
		}
		return "when " + strings.Join(clauses, ", and ")
	}
	for _, j := range jobs {
		if !j.Ended() && j.Phase != script.Queued {
			clauses = append(clauses, j.standing())
		}
	}
	if clauses == nil {
		clauses = []string{jobs[len(jobs)-1].standing()}
	}
	return "seen when " + listed(clauses)
}

// followedJob is a job's latest state, and what it has been through.
type followedJob struct {
	trace.Job
	label              string
	scope              course.Scope
	behind             *followedJob
	met                []meeting
	endedInTransaction bool // of some client
}

// meeting is what came while a job stood in one place.
type meeting struct {
	place string
	acts  []string
}

func followJobs(steps []trace.Step) (jobs []*followedJob) {
	open := map[string]bool{} // the clients that are in a transaction
	for _, step := range steps {
		op := step.Op
		if step.Outcome != trace.Skipped {
			if op.Verb == script.Submit {
				jobs = append(jobs, submitted(op, jobs))
			}
			for _, j := range jobs {
				// What is not aimed at a job is told of the one at the head of the queue.
				atHead := j.behind == nil || j.behind.Ended()
				if !j.Ended() && (op.Job == j.Name || op.Job == "" && atHead) {
					j.meet(act(op))
				}
			}
			switch op.SQL.(type) {
			case *ast.Begin:
				open[op.Client] = true
			case *ast.Commit, *ast.Rollback:
				delete(open, op.Client)
			}
		}
		for _, update := range step.Updates {
			for _, state := range update.Jobs {
				if i := slices.IndexFunc(jobs, func(j *followedJob) bool { return j.Name == state.Name }); i >= 0 {
					jobs[i].Job, jobs[i].endedInTransaction = state, state.Ended() && len(open) > 0
				}
			}
		}
	}
	return jobs
}

func submitted(op script.Op, earlier []*followedJob) *followedJob {
	j := &followedJob{Job: trace.Job{Name: op.Job}, label: jobLabel(op.SQL), scope: course.ScopeOf(op.SQL)}
	for _, ahead := range earlier {
		if !ahead.Ended() && ahead.scope.Delays(j.scope) {
			j.behind = ahead
		}
		if ahead.label == j.label {
			j.label = "another " + j.label
		}
	}
	return j
}

func (j *followedJob) meet(act string) {
	if act == "" {
		return
	}
	if n := len(j.met); n == 0 || j.met[n-1].place != j.place() {
		j.met = append(j.met, meeting{place: j.place()})
	}
	if last := &j.met[len(j.met)-1]; !slices.Contains(last.acts, act) {
		last.acts = append(last.acts, act)
	}
}

func (j *followedJob) place() string {
	switch {
	case j.Phase == script.Queued:
		return "in the queue"
	case j.RollingBack:
		return "at " + j.Phase.String() + " of its rollback"
	}
	return "at " + j.Phase.String()
}

func (j *followedJob) standing() string {
	switch {
	case !j.Ended():
		return j.label + " is " + j.place()
	case j.Err != nil:
		return j.label + " has failed"
	}
	return j.label + " has ended"
}

// story is nil for a job that ran undisturbed.
func (j *followedJob) story() (parts []string) {
	if j.behind != nil {
		parts = append(parts, "is queued behind "+j.behind.label)
	}
	var meetings []string
	for _, m := range j.met {
		meetings = append(meetings, listed(m.acts)+" "+m.place)
	}
	if meetings != nil {
		parts = append(parts, "meets "+strings.Join(meetings, ", then "))
	}
	if j.endedInTransaction {
		parts = append(parts, "ends while a transaction is open")
	}
	return parts
}

// act names a statement or a fault. It is "" for what only moves a job, prepares or looks on.
func act(op script.Op) string {
	switch op.Verb {
	case script.Cancel, script.Kill, script.Pause, script.Hold:
		return "a " + op.Verb.String()
	case script.FlipOwner:
		return "a change of owner"
	case script.Lag:
		return "a lagging node"
	case script.Crash, script.Restart:
		return "a node's crash"
	case script.Freeze:
		return "a frozen node"
	case script.Exec:
		return statementLabel(words.Of(op.SQL))
	default:
		return ""
	}
}

func statementLabel(sql words.List) string {
	switch {
	case len(sql) == 0 || sql.Starts("set", "prepare", "deallocate"):
		return ""
	case sql.Starts("insert") && sql.Has("on duplicate key"):
		return "an upsert"
	case sql.Starts("(", "with"):
		return "a query"
	case sql.Skip(1).Starts("ignore"):
		return strings.ToUpper(sql[0].Text) + " IGNORE"
	}
	return strings.ToUpper(printable.Clip(sql[0].Text, 20))
}

func jobLabel(sql ast.Statement) string {
	switch kind := feature.OfJob(sql); kind {
	case feature.RawSQL:
		return printable.Clip(sql.String(), 60)
	case feature.MultiChange:
		return "ALTER with several changes"
	case feature.Repartition:
		return "PARTITION BY"
	case feature.HideIndex:
		return "ALTER INDEX"
	case feature.ConvertCollation:
		return "CONVERT TO"
	default:
		return strings.ToUpper(strings.ReplaceAll(kind.String(), "-", " "))
	}
}

// listed joins items as in "a, b and c".
func listed(items []string) string {
	if n := len(items) - 1; n > 0 {
		return strings.Join(items[:n], ", ") + " and " + items[n]
	}
	return strings.Join(items, "")
}
