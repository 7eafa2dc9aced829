package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// The plot's edges within the chart's 560 by 250 view box.
const plotLeft, plotRight, plotTop, plotBottom = 52.0, 540.0, 12.0, 222.0

// chart is coverage over time, with a dot where each finding was first seen.
type chart struct {
	Line, Area     string
	XTicks, YTicks []point
	Dots           []dot
}

type point struct {
	X, Y  float64
	Label string
}

type dot struct {
	point
	Finding *findingView
}

func newChart(run *rundir.Run, findings []*findingView) *chart {
	if len(run.Samples) == 0 {
		return nil
	}
	seconds, coverage := max(run.Seconds, 0.001), 1.0
	for _, s := range run.Samples {
		seconds, coverage = max(seconds, s.Seconds), max(coverage, float64(s.Coverage))
	}
	yStep := max(1, roundStep(coverage/4))
	coverage = math.Ceil(coverage/yStep) * yStep
	place := func(s, c float64) point {
		return point{
			X: math.Round(10*(plotLeft+(plotRight-plotLeft)*min(s/seconds, 1))) / 10,
			Y: math.Round(10*(plotBottom-(plotBottom-plotTop)*c/coverage)) / 10,
		}
	}
	c := &chart{}
	curve := []point{place(0, 0)}
	for _, s := range run.Samples {
		curve = append(curve, place(s.Seconds, float64(s.Coverage)))
	}
	var line []string
	for _, p := range curve {
		line = append(line, fmt.Sprintf("%g,%g", p.X, p.Y))
	}
	c.Line = strings.Join(line, " ")
	c.Area = fmt.Sprintf("%s %g,%g", c.Line, curve[len(curve)-1].X, plotBottom)
	for v := 0.0; v <= coverage; v += yStep {
		c.YTicks = append(c.YTicks, point{Y: place(0, v).Y, Label: grouped(int64(v))})
	}
	for v, step := 0.0, timeStep(seconds/5); v <= seconds; v += step {
		c.XTicks = append(c.XTicks, point{X: place(v, 0).X, Label: duration(v)})
	}
	for _, f := range findings {
		c.Dots = append(c.Dots, dot{onCurve(curve, place(f.FirstSeenSeconds, 0).X), f})
	}
	return c
}

func onCurve(curve []point, x float64) point {
	for i := 1; i < len(curve); i++ {
		if a, b := curve[i-1], curve[i]; b.X >= x && b.X > a.X {
			return point{X: x, Y: math.Round(a.Y + (b.Y-a.Y)*(x-a.X)/(b.X-a.X))}
		}
	}
	return point{X: x, Y: curve[len(curve)-1].Y}
}

// roundStep returns the first of 1, 2 and 5 times a power of ten that is at least v.
func roundStep(v float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(v)))
	for _, m := range [...]float64{1, 2, 5} {
		if m*power >= v {
			return m * power
		}
	}
	return 10 * power
}

// timeStep is roundStep in seconds, minutes or hours.
func timeStep(seconds float64) float64 {
	for _, unit := range [...]float64{3600, 60} {
		if seconds > unit/3 {
			return unit * max(0.5, roundStep(seconds/unit))
		}
	}
	return roundStep(seconds)
}

func duration(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second))
	switch {
	case d < time.Second:
		d = d.Round(time.Millisecond)
	case d < 10*time.Second:
		d = d.Round(time.Second / 10)
	default:
		d = d.Round(time.Second)
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

// grouped writes 1234567 as 1,234,567.
func grouped(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// heatLevels is how many shades the style sheet has, besides that of an empty cell.
const heatLevels = 5

// reachTable is the table of phase by kind of DML.
type reachTable struct {
	Kinds []feature.Feature
	Rows  []reachRow
}

type reachRow struct {
	Phase script.Phase
	Cells []reachCell
}

type reachCell struct {
	Count int64
	Heat  int // on a logarithmic scale
}

// focusView is the table of one feature of the focus.
type focusView struct {
	Feature   feature.Feature
	Scenarios int64
	Table     reachTable
	Gaps      []string
}

func newFocusViews(focus *rundir.Focus) (views []focusView) {
	if focus == nil {
		return nil
	}
	for _, f := range focus.Features.List() {
		table := newReachTable(focus.Reach[f])
		// The focus has a row for each phase that its jobs have.
		table.Rows = slices.DeleteFunc(table.Rows, func(row reachRow) bool { return focus.Reach[f][row.Phase] == nil })
		views = append(views, focusView{f, focus.Scenarios[f], table, focus.Reach[f].Gaps()})
	}
	return views
}

// newReachTable gives a row to every phase in the middle of a job, since the empty ones say most.
// The phases that only some builds have get one if they were reached.
func newReachTable(reach rundir.Reach) reachTable {
	table, most := reachTable{Kinds: reach.Kinds()}, int64(1)
	for _, row := range reach {
		for _, n := range row {
			most = max(most, n)
		}
	}
	optional := script.PhasesOf(script.Queued, script.Precheck, script.Merged, script.Ready, script.OldDeleteOnly, script.Done)
	for phase := script.Queued; phase <= script.Done; phase++ {
		if optional.Has(phase) && reach[phase] == nil {
			continue
		}
		row := reachRow{Phase: phase}
		for _, kind := range table.Kinds {
			n := reach[phase][kind]
			row.Cells = append(row.Cells, reachCell{n, int(math.Ceil(heatLevels * (math.Log1p(float64(n)) / math.Log1p(float64(most)))))})
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}
