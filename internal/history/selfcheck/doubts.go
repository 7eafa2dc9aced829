package selfcheck

import (
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// doubt says why a correct server might differ from a twin by some moment, or returns "".
// A difference under doubt is no verdict. Agreement counts whatever the doubts.
func (c *comparison) doubt(twin *trace.Twin, by moment) string {
	if slices.ContainsFunc(c.Steps, func(s trace.Step) bool { return s.Op.Verb == script.Lag }) {
		return "a node lagged"
	}
	if c.skipsValidation() {
		return "an exchange skipped its validation"
	}
	if c.idsDiffer(twin, by) {
		return "the twin was given other automatic ids"
	}
	if c.everHad(c.decidesByClock) {
		return "a key, a constraint or the partitioning depends on the clock"
	}
	_, due := c.schedule(trace.TwinKey{Order: trace.JobsLast})
	for _, j := range c.jobs {
		if why := c.doubtOfJob(j); why != "" && j.submitted < by {
			return why
		}
	}
	affected := map[int]int64{}
	for _, r := range twin.Results {
		affected[r.Step] = r.Result.Affected
	}
	for _, s := range c.statements {
		if s.sent > by {
			continue
		}
		if why := c.doubtOfStatement(s); why != "" {
			return why
		}
		for _, j := range c.jobs {
			if why := c.doubtOfPair(s, j, due[j], affected[s.step] == s.result.Affected && !c.Engine.Rules.UncountedWrites); why != "" {
				return why
			}
		}
	}
	return ""
}

// doubtOfJob is about its place among the other jobs.
func (c *comparison) doubtOfJob(j *job) string {
	if c.Engine.Rules.FailedBuildsRemain && j.err != nil {
		return "a failed job may have left its index"
	}
	if j.words.Has("modify", "change", "convert") && mentionsAny(j.words, c.clocked) && j.err == nil && !j.words.Volatile() {
		return "a job converted values of the clock"
	}
	for _, other := range c.jobs {
		// A job finds its tables, and takes their defaults, when it is submitted.
		switch l := other.words; {
		case other == j || !j.tookEffect() || !other.tookEffect() || other.effect() < j.submitted || j.end < other.effect():
		case renamesTable(l) || RemovesRows(l) || l.Has("character set", "charset", "collate") && !l.Has("modify", "change", "add"):
			return "a job queued behind one that renames or replaces its table"
		case j.words.Has("foreign key"):
			return "a foreign key chose its index before an earlier job took effect"
		}
	}
	return ""
}

// doubtOfStatement is about a statement that may not do the same twice.
func (c *comparison) doubtOfStatement(s *statement) string {
	l := s.words
	switch {
	case s.sent != s.at:
		return "a statement blocked, so its place in the order is not known"
	case l.Starts("execute"):
		return "a statement's text is not known"
	case !isWrite(l) && !l.Starts("set", "create table") || s.result.Err != nil:
		return ""
	case l.Starts("create table") && !l.Has("select"):
		return ""
	case l.Volatile() || readsAny(l, c.clocked):
		return "a write depends on the clock or on chance"
	case c.dependsOnRowOrder(l):
		return "a write depends on the order of the rows"
	}
	return ""
}

// readsAny reports whether a write may read one of these columns, as opposed to giving it a value.
func readsAny(l words.List, columns map[string]bool) bool {
	if l.Has("select *") && len(columns) > 0 {
		return true
	}
	if at := l.Index("values"); at >= 0 {
		l = l[at:]
	}
	end := len(l)
	if at := l.Index("where"); at >= 0 {
		end = at
	}
	for i, w := range l {
		assigned := i > 0 && i < end && l[i-1].Is("set", ",", "update") && l[i+1:].Starts("=")
		if w.MayBeName() && columns[w.Text] && !assigned {
			return true
		}
	}
	return false
}

func (c *comparison) dependsOnRowOrder(l words.List) bool {
	set := l.Index("set")
	several := l.Starts("update") && set >= 0 && l[:set].Has("join", ",")
	copiesInOrder := l.Has("select") && (copesWithConflicts(l) || c.everHad(hasAutomaticColumn))
	if !several && !copiesInOrder && !l.Has("limit") && !l.Starts("update ignore") {
		return false
	}
	if at := l.Index("order by"); at >= 0 {
		return !c.isTotalOrder(l[:at], l[at:])
	}
	// "WHERE id = 1" leaves no order to choose, if that column tells the rows apart.
	at := l.Index("where")
	return several || at < 0 || len(l) != at+4 || !l[at+2].Is("=") || l[at+3].MayBeName() || !c.isTotalOrder(l[:at], l[at:])
}

// isTotalOrder reports whether, in each scan of a table that a statement names, no two different rows tie in its ORDER BY.
func (t *timeline) isTotalOrder(statement, order words.List) bool {
	for _, view := range t.views {
		for _, seen := range view.Tables {
			table := view.Catalog.Table(seen.Name)
			if table == nil || !statement.Mentions(seen.Name) {
				continue
			}
			columns := columnsWhere(table, func(c trace.Column) bool { return order.Mentions(c.Name) })
			keys, _ := project(seen.Scan.Rows, len(table.Columns), columns)
			for _, key := range keys {
				for i := range key {
					key[i].Text = strings.ToLower(strings.TrimRight(key[i].Text, " ")) // as most collations compare
				}
			}
			if len(slices.Compact(trace.SortedRows(keys))) < len(slices.Compact(trace.SortedRows(seen.Scan.Rows))) {
				return false
			}
		}
	}
	return true
}

func hasAutomaticColumn(t *trace.Table) bool {
	return slices.ContainsFunc(t.Columns, func(c trace.Column) bool { return c.Automatic })
}

// doubtOfPair is about a statement that met a job, which the twin runs at due.
func (c *comparison) doubtOfPair(s *statement, j *job, due moment, sameCount bool) string {
	if !s.overlaps(j) && s.at > due || !IsDDL(s.words) && !c.meet(s.words, j.words) {
		return ""
	}
	holds := s.txn != nil && s.txn.begin < j.effect() && c.uses(s.txn, j, j.effect())
	switch {
	case IsDDL(s.words) && s.overlaps(j):
		return "a client changed the schema beside a job"
	case j.tookEffect() && j.effect() < s.at && s.at <= due && !holds:
		return "a client used the new schema while a transaction still had the old one"
	case holds && j.tookEffect() && j.effect() < s.at && (j.words.Has("exchange") || renamesTable(j.words)):
		return "a transaction knew one table by its old name and another by its new one"
	case j.tookEffect() && s.txn != nil && s.txn.begin < j.effect() && j.effect() < s.at && !c.surelyUses(s.txn, j, j.effect()):
		return "a transaction's snapshot is older than its schema"
	case len(j.changes) > 0 && (len(j.changes) > 1 || j.err != nil) && j.changes[0] < s.at && s.sent < j.changes[len(j.changes)-1]:
		return "a client saw one part of a job's change and not another"
	case !s.overlaps(j) || !isWrite(s.words) || s.result.Err != nil || c.mayBeIgnored(s):
		return ""
	case copesWithConflicts(s.words) && constrains(j.words) && (!sameCount || c.countHidesConflicts(s.words) ||
		s.words.Has("on duplicate") && j.words.Has("drop") || s.words.Has("ignore") && converts(j.words) && c.namesColumnOf(s.words, j)):
		return "IGNORE, REPLACE or an upsert met a rule that was half in force"
	case j.words.Has("cascade", "set null", "drop foreign key", "drop constraint") && !s.words.Starts("insert"):
		return "a write met a foreign key that was half in force"
	case converts(j.words) && c.settingsDiffer(s, j):
		return "a job and a client may convert a value under different settings"
	}
	return ""
}

// countHidesConflicts reports whether a write may count as many rows with a conflict as without. REPLACE counts an equal row
// as it does a new one, and only a primary key is sure to find that row in the twin too. An upsert's 2 and 0 add up as two inserts do.
func (t *timeline) countHidesConflicts(write words.List) bool {
	if !write.Starts("replace") {
		return write.Has("on duplicate") && write.Has(") , (")
	}
	return t.everHad(func(table *trace.Table) bool {
		return write.Mentions(table.Name) && !slices.ContainsFunc(table.Indexes, func(x trace.Index) bool { return x.Name == ast.PrimaryName })
	})
}

// namesColumnOf reports whether a write may give a value to a column that a job names. An insert gives one to each.
func (c *comparison) namesColumnOf(write words.List, j *job) bool {
	return !write.Starts("update") || mentionsAny(write, c.columnsOf(j))
}

// columnsOf returns the names of the columns that a job mentions.
func (t *timeline) columnsOf(j *job) map[string]bool {
	names := map[string]bool{}
	for _, w := range j.words {
		if w.MayBeName() && t.everHadColumn(w.Text) {
			names[w.Text] = true
		}
	}
	return names
}

// settingsDiffer reports whether a statement and a job may have run under different modes or time zones.
func (t *timeline) settingsDiffer(s *statement, j *job) bool {
	variables := []string{"sql_mode"}
	if t.anywhere(func(l words.List) bool { return l.Has("timestamp") }) {
		variables = append(variables, "time_zone")
	}
	return sets(j.variables, variables...) || slices.ContainsFunc(t.between(0, s.at), func(earlier *statement) bool {
		return sets(earlier.words, variables...) && (earlier.op.Client == s.op.Client || earlier.op.Verb == script.Setup || earlier.words.Has("global"))
	})
}

// failureInDoubt reports whether a statement may rightly fail where its twin does not.
func (c *comparison) failureInDoubt(s *statement) bool {
	running := c.runningBeside(s)
	return c.dependsOnRowOrder(s.words) || s.words.Volatile() || readsAny(s.words, c.clocked) ||
		// A job that hopes not to rewrite a column refuses each value that it would have to change, such as a trailing space.
		len(running) > 0 && strings.Contains(s.result.Err.Message, "data truncation error during modify column") ||
		// A key that one row gives up may not be free in time for another.
		s.result.Err.Code == trace.DuplicateKey && !s.words.Starts("insert") && len(running) > 0 ||
		len(running) > 1 || slices.ContainsFunc(running, func(j *job) bool {
		return RemovesRows(j.words) || renamesTable(j.words) || s.txn != nil && s.txn.begin < j.effect() && j.effect() < s.at ||
			converts(j.words) && (c.settingsDiffer(s, j) || copesWithConflicts(s.words))
	})
}

// decidesByClock reports whether a value from the clock can decide which rows a table accepts, or where they go.
func (c *comparison) decidesByClock(t *trace.Table) bool {
	return slices.ContainsFunc(t.Indexes, func(x trace.Index) bool {
		return x.Unique && (mentionsAny(words.Split(x.Where), c.clocked) ||
			slices.ContainsFunc(x.Parts, func(p trace.Part) bool { return c.clocked[p.Column] || mentionsAny(words.Split(p.Expr), c.clocked) }))
	}) || slices.ContainsFunc(t.Checks, func(check trace.Check) bool { return mentionsAny(words.Split(check.Expr), c.clocked) }) ||
		t.Partitioning != nil && slices.ContainsFunc(t.Partitioning.Columns, func(name string) bool { return c.clocked[name] })
}

// idsDiffer reports whether, by some moment, a write was given another automatic id in a twin than in the run.
func (c *comparison) idsDiffer(twin *trace.Twin, by moment) bool {
	given := map[int]int64{}
	for _, s := range c.between(0, by) {
		if s.result.Err == nil {
			given[s.step] = s.result.InsertID
		}
	}
	return slices.ContainsFunc(twin.Results, func(r trace.TwinResult) bool {
		id, ran := given[r.Step]
		return ran && r.Result.Err == nil && id != r.Result.InsertID
	})
}
