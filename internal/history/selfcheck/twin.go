package selfcheck

import (
	"maps"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// A run tries this many of its failed statements again, and a failed job after this many writes. Each try is a twin of its own.
const (
	maxRetried = 2
	maxPoints  = 4
)

// NextTwin returns the twin that must run before a history can be judged, or nil if it has all that it needs.
func NextTwin(record *trace.Trace) *Plan {
	if !inspected(record) {
		return nil
	}
	t := newTimeline(record)
	if missing := t.twins(&Report{judged: map[Check]map[int64]bool{}}); missing != nil {
		return t.plan(*missing)
	}
	return nil
}

// interleaved reports whether a twin would differ from the run: whether a client met a job, or a job failed part way.
func (t *timeline) interleaved() bool {
	return slices.ContainsFunc(t.jobs, func(j *job) bool {
		return j.err != nil && len(j.moves) > 1 ||
			slices.ContainsFunc(t.statements, func(s *statement) bool {
				return s.overlaps(j) && (isWrite(s.words) || isRead(s.words) || IsDDL(s.words))
			}) ||
			slices.ContainsFunc(t.jobs, func(other *job) bool { return j.runningAt(other.submitted) })
	})
}

// comparison judges a run by its twins, and notes the first that it lacks.
type comparison struct {
	*timeline
	report  *Report
	missing *trace.TwinKey
	// clocked holds the columns that are not compared, and rowsOnly leaves the definitions out.
	clocked  map[string]bool
	rowsOnly bool
}

// twins judges a run by the twins that it has. It returns the key of the next one that it needs, or nil.
func (t *timeline) twins(r *Report) *trace.TwinKey {
	if t.end() == nil || !t.interleaved() {
		return nil
	}
	c := &comparison{timeline: t, report: r, clocked: t.clockedColumns()}
	if twin := c.agreeing(); twin != nil {
		for i := range t.end().Catalog.Tables {
			r.note(SerialTwin, &t.end().Catalog.Tables[i])
		}
		c.failedStatements(twin)
		c.failedJobs(twin)
	}
	return c.missing
}

func (c *comparison) twin(key trace.TwinKey) *trace.Twin {
	if i := slices.IndexFunc(c.Twins, func(t trace.Twin) bool { return t.TwinKey == key }); i >= 0 {
		return &c.Twins[i]
	}
	if c.missing == nil {
		c.missing = &key
	}
	return nil
}

// agreeing returns a twin that ended as the run did. If there is none, it reports a violation or why it cannot.
func (c *comparison) agreeing() *trace.Twin {
	twin := c.twin(trace.TwinKey{Order: trace.JobsLast})
	if twin == nil {
		return nil
	}
	v, at, undecided := c.compare(twin)
	if v == nil && undecided == "" {
		return twin
	}
	if v != nil {
		undecided = c.doubt(twin, at)
	}
	if v != nil && undecided != "" && c.agreesOnTheRest(twin) {
		return twin
	}
	for _, order := range otherOrders {
		key := trace.TwinKey{Order: order}
		if order == trace.JobsFirst {
			key.Until = c.firstConflict(twin)
		}
		if undecided != "" && c.differsFromJobsLast(key) {
			if other := c.twin(key); other != nil && c.agreesOnTheRest(other) {
				return other
			}
		}
	}
	if undecided == "" {
		repeat := c.twin(trace.TwinKey{Order: trace.JobsLast, Repeat: true})
		if repeat == nil {
			return nil
		}
		if again, _, _ := c.compare(repeat); again != nil && again.Fault == v.Fault && again.Step == v.Step && sameRows(again.Want, v.Want) {
			c.report.Violations = append(c.report.Violations, *v)
			return nil
		}
		undecided = "two twins with the same statements end differently"
	}
	c.report.TwinUndecided = undecided
	return nil
}

// agreesOnTheRest compares a twin that is in doubt by its rows alone, less the columns that a job and a client may have converted differently.
func (c *comparison) agreesOnTheRest(twin *trace.Twin) bool {
	narrower := *c
	narrower.clocked, narrower.rowsOnly = maps.Clone(c.clocked), true
	for _, j := range c.jobs {
		if converts(j.words) && slices.ContainsFunc(c.statements, func(s *statement) bool {
			return s.overlaps(j) && isWrite(s.words) && (s.words.Has("ignore") || c.settingsDiffer(s, j))
		}) {
			maps.Copy(narrower.clocked, c.columnsOf(j))
		}
	}
	v, _, undecided := narrower.compare(twin)
	return v == nil && undecided == ""
}

// firstConflict returns the step of the first write that coped with other conflicts than in a twin, or 0.
func (c *comparison) firstConflict(twin *trace.Twin) int {
	for _, r := range twin.Results {
		if slices.ContainsFunc(c.statements, func(s *statement) bool {
			return s.step == r.Step && s.result.Affected != r.Result.Affected && s.result.Affected > 0 && copesWithConflicts(s.words)
		}) {
			return r.Step
		}
	}
	return 0
}

func (c *comparison) differsFromJobsLast(key trace.TwinKey) bool {
	_, last := c.schedule(trace.TwinKey{Order: trace.JobsLast})
	_, other := c.schedule(key)
	return !maps.Equal(last, other)
}

// compare returns the first way in which a twin differs from the run, and when. Or it says why they cannot be compared.
func (c *comparison) compare(twin *trace.Twin) (v *Violation, at moment, undecided string) {
	statements, jobs := map[int]*statement{}, map[int]*job{}
	for _, s := range c.statements {
		statements[s.step] = s
	}
	for _, j := range c.jobs {
		jobs[j.step] = j
	}
	for _, r := range twin.Results {
		s, j, err := statements[r.Step], jobs[r.Step], r.Result.Err
		switch {
		case isTransient(err):
			return nil, 0, "in the twin, a statement met a lock or a conflict"
		case j != nil && err != nil && j.err == nil && isAboutRows(err):
			return &Violation{Fault: FailsOnlyInTwin, Step: j.endStep, Job: j.op.SQL, WantErr: err}, j.end, ""
		case j != nil && (err == nil) != (j.err == nil):
			return nil, 0, "a job that queued behind another is refused after it"
		case s == nil || s.result.Err != nil || c.mayBeIgnored(s) || c.analyzesBesideAJob(s):
		case err != nil:
			return c.about(s, Violation{Fault: FailsOnlyInTwin, WantErr: err}), s.at, ""
		case c.hasOneAnswer(s) && !sameRows(r.Result.Rows, s.result.Rows):
			return c.about(s, Violation{Fault: TwinReadDiffers, Want: r.Result.Rows, Got: s.result.Rows}), s.at, ""
		}
	}
	if twin.End == nil {
		return nil, 0, "the twin could not be made, since a statement or a job of it had to wait"
	}
	v, undecided = c.compareEnds(c.end(), twin.End, c.idsDiffer(twin, never))
	if v != nil {
		v.Step = len(c.Steps) - 1
		*v = c.blame(*v)
	}
	return v, never, undecided
}

// about completes a violation that a client's statement showed.
func (c *comparison) about(s *statement, v Violation) *Violation {
	v.Step, v.SQL = s.step, s.op.SQL.String()
	for _, w := range s.words {
		if v.Table == "" && w.MayBeName() && c.everHad(func(t *trace.Table) bool { return t.Name == w.Text }) {
			v.Table = w.Text
		}
	}
	v = c.blame(v)
	return &v
}

// hasOneAnswer reports whether s is a read whose rows depend on nothing but the tables' rows.
func (c *comparison) hasOneAnswer(s *statement) bool {
	l := s.words
	return isRead(l) && !l.Volatile() && !mentionsAny(l, c.clocked) && (len(c.clocked) == 0 || !l.Has("select *", ". *", ", *")) &&
		!l.Has("limit", "group by", "distinct", "union", "over", "sum (", "avg (", "min (", "max (", "group_concat (", "json_arrayagg (", "information_schema", "mysql .", "skip locked")
}

func (c *comparison) compareEnds(own, twin *trace.View, otherIDs bool) (v *Violation, undecided string) {
	names := func(view *trace.View) (rows []trace.Row) {
		for _, t := range view.Catalog.Tables {
			rows = append(rows, trace.Row{{Text: "table " + t.Name}})
		}
		return rows
	}
	if !sameRows(names(twin), names(own)) {
		return &Violation{Fault: TwinSchemaDiffers, Want: names(twin), Got: names(own)}, ""
	}
	for i := range own.Catalog.Tables {
		table := &own.Catalog.Tables[i]
		other, got, want := twin.Catalog.Table(table.Name), tableView(own, table.Name), tableView(twin, table.Name)
		if got == nil || want == nil || expires(got) {
			return nil, "the server deletes a table's rows by itself"
		}
		v = &Violation{Fault: TwinSchemaDiffers, Table: table.Name, Want: definition(other, want), Got: definition(table, got)}
		if !c.rowsOnly && !sameRows(v.Want, v.Got) || len(other.Columns) != len(table.Columns) {
			return v, ""
		}
		if got.Scan.Err != nil || want.Scan.Err != nil {
			return nil, "a table cannot be read"
		}
		columns := columnsWhere(table, func(column trace.Column) bool { return !c.clocked[column.Name] && (!column.Automatic || !otherIDs) })
		v.Fault, v.Columns = TwinRowsDiffer, columns
		v.Want, _ = project(want.Scan.Rows, len(table.Columns), columns)
		if v.Got, _ = project(got.Scan.Rows, len(table.Columns), columns); !sameRows(v.Want, v.Got) {
			return v, ""
		}
	}
	return nil, ""
}

// failedStatements seeks a cause for each error that a client got and its twin did not.
func (c *comparison) failedStatements(twin *trace.Twin) {
	retried := 0
	for _, r := range twin.Results {
		i := slices.IndexFunc(c.statements, func(s *statement) bool { return s.step == r.Step })
		if i < 0 || c.statements[i].result.Err == nil || r.Result.Err != nil || retried == maxRetried {
			continue
		}
		s := c.statements[i]
		if c.doubt(twin, s.at) != "" || c.failureInDoubt(s) {
			continue
		}
		retried++
		// The jobs that were running give a cause if the write fails before or after them, or makes them fail.
		if c.succeeds(trace.TwinKey{Order: trace.WriteThenJobs, Subject: s.step}) &&
			(len(c.runningBeside(s)) == 0 || c.succeeds(trace.TwinKey{Order: trace.JobsThenWrite, Subject: s.step})) {
			c.report.Violations = append(c.report.Violations, *c.about(s, Violation{Fault: FailsOnlyHere, Err: s.result.Err}))
		}
	}
}

// failedJobs seeks a cause for each job that failed over its rows while clients wrote: some moment at which it fails alone.
func (c *comparison) failedJobs(twin *trace.Twin) {
	for _, j := range c.jobs {
		if j.err == nil || !isAboutRows(j.err) && j.err.Code != trace.Internal || c.doubt(twin, j.end) != "" || c.disturbed(j) {
			continue
		}
		before := c.between(0, j.submitted)
		points := slices.DeleteFunc(slices.Clone(c.between(j.submitted, j.end)), func(s *statement) bool {
			return s.result.Err != nil || !s.words.Starts("commit", "begin", "start") && (s.txn != nil || !isWrite(s.words))
		})
		if len(before) == 0 || len(points) == 0 || len(points) > maxPoints {
			continue
		}
		slices.Reverse(points)
		hasCause := slices.ContainsFunc(append(points, before[len(before)-1]), func(s *statement) bool {
			return !c.succeeds(trace.TwinKey{Order: trace.JobAlone, Subject: j.step, Until: s.step})
		})
		if !hasCause {
			c.report.Violations = append(c.report.Violations, Violation{Fault: FailsOnlyHere, Step: j.endStep, Job: j.op.SQL, JobFailed: true, Err: j.err})
		}
	}
}

// disturbed reports whether a job was told to stop, or ran beside another schema change.
func (t *timeline) disturbed(j *job) bool {
	return slices.ContainsFunc(t.Steps, func(s trace.Step) bool {
		return s.Op.Job == j.op.Job && (s.Op.Verb == script.Cancel || s.Op.Verb == script.Kill)
	}) || slices.ContainsFunc(t.jobs, func(other *job) bool { return other.runningAt(j.submitted) || j.runningAt(other.submitted) }) ||
		slices.ContainsFunc(t.between(j.submitted, j.end), func(s *statement) bool { return IsDDL(s.words) })
}

// succeeds reports whether a twin ran to its end, with no error that the run did not have too, and none in its subject.
func (c *comparison) succeeds(key trace.TwinKey) bool {
	twin := c.twin(key)
	return twin != nil && twin.Stopped == "" && !c.idsDiffer(twin, never) &&
		slices.ContainsFunc(twin.Results, func(r trace.TwinResult) bool { return r.Step == key.Subject }) &&
		!slices.ContainsFunc(twin.Results, func(r trace.TwinResult) bool {
			own := c.Steps[min(max(r.Step, 0), len(c.Steps)-1)].Result
			return r.Result.Err != nil && (r.Step == key.Subject || own == nil || own.Err == nil)
		})
}
