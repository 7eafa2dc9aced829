package library

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// edit makes the change that c chooses. One that finds no line to work on changes nothing.
func (d *draft) edit(c choices) {
	d.choices = c
	oneOf(&d.choices,
		d.dropLine, d.moveLine, d.moveLine, d.switchFastReorg, d.copyStatement, d.copyStatement,
		d.changeValue, d.changeValue, d.changeClient, d.changeNode, d.addStep, d.moveJob,
		d.addFault, d.addFault, d.repeatJob, d.repeatJob,
	)()
}

// reach is the most lines by which an edit moves something, or for which a fault lasts.
const reach = 6

func (d *draft) near(at int) int { return at + oneOf(&d.choices, -1, 1)*(1+d.below(reach)) }

func (d *draft) dropLine() {
	if at, ok := d.find("exec", "step", "advance", "cancel", "kill", "flip-owner"); ok {
		d.remove(at)
	}
}

func (d *draft) moveLine() {
	if at, ok := d.find("exec", "cancel", "kill", "flip-owner", "check"); ok {
		d.insert(d.near(at), d.remove(at))
	}
}

// moveJob submits a job earlier, and so among other statements, or behind another job.
func (d *draft) moveJob() {
	if at, ok := d.find("submit"); ok {
		d.insert(d.below(at+1), d.remove(at))
	}
}

func (d *draft) copyStatement() {
	if at, ok := d.find("exec"); ok {
		d.insert(d.below(len(d.lines)+1), d.lines[at])
	}
}

// addStep moves a job on by a phase, so that all after it falls in a later one.
func (d *draft) addStep() {
	if at, ok := d.find("submit", "step", "advance"); ok {
		d.insert(at+1+d.below(2), line{verb: "step", name: d.lines[at].name})
	}
}

func (d *draft) changeClient() {
	if at, ok := d.find("exec"); ok {
		other, _ := d.find("exec")
		d.lines[at].name, d.lines[at].node = d.lines[other].name, d.lines[other].node
	}
}

// changeNode moves a job, or a client with all its lines, to the other of two nodes.
func (d *draft) changeNode() {
	at, ok := d.find("exec", "submit")
	if !ok {
		return
	}
	moved, node := d.lines[at], ""
	if moved.node == "" {
		node = "@n2"
	}
	for i, l := range d.lines {
		if l.verb == moved.verb && l.name == moved.name {
			d.lines[i].node = node
		}
	}
}

// addFault strikes a job soon after one of its lines. What can be undone is undone a few lines later.
func (d *draft) addFault() {
	at, ok := d.find("submit", "step", "advance")
	if !ok {
		return
	}
	job := d.lines[at].name
	at += 1 + d.below(2)
	lasting := func(undo line, lines ...line) { d.insert(d.insert(at, lines...)+1+d.below(reach), undo) }
	switch verb := oneOf(&d.choices, "cancel", "cancel", "cancel", "kill", "pause", "hold", "lag", "flip-owner", "check"); verb {
	case "pause":
		// A job is paused, and can be resumed, only once it has tried to move.
		lasting(line{verb: "resume", name: job}, line{verb: verb, name: job}, line{verb: "step", name: job})
	case "hold":
		lasting(line{verb: "release", name: job}, line{verb: verb, name: job})
	case "lag":
		node := oneOf(&d.choices, "n1", "n2")
		lasting(line{verb: "sync", name: node}, line{verb: verb, name: node})
	case "flip-owner", "check":
		d.insert(at, line{verb: verb})
	default:
		d.insert(at, line{verb: verb, name: job})
	}
}

// repeatJob submits a job twice, as a tool that retries does, and mostly cancels one of the two, as its user then does.
// The second comes at once, since a server refuses to repeat a job that has begun. No base uses its name.
func (d *draft) repeatJob() {
	at, ok := d.find("submit")
	if !ok {
		return
	}
	first, second := d.lines[at], d.lines[at]
	d.submitted++
	second.name = "r" + strconv.Itoa(d.submitted)
	at = d.insert(at+1, second)
	if job := oneOf(&d.choices, "", first.name, second.name, second.name); job != "" {
		d.insert(at+d.below(reach), line{verb: "cancel", name: job})
	}
}

// switchFastReorg makes index builds take the other path.
func (d *draft) switchFastReorg() {
	const set = "setup SET GLOBAL tidb_ddl_enable_fast_reorg = "
	value := "OFF"
	if slices.Contains(d.setup, set+value) {
		value = "ON"
	}
	d.setup = append(slices.DeleteFunc(d.setup, func(l string) bool { return strings.HasPrefix(l, set) }), set+value)
}

// constant matches a string, a fraction or a whole number, each in a group of its own. The other
// choices pass over what only looks like one: a prepared statement's text, a hint, a name, or X'1F'.
var constant = regexp.MustCompile(`^PREPARE .*|/\*.*?\*/|[A-Za-z_@]\w*(?:'[^']*')?|('(?:[^'\\]|\\.|'')*')|(\d+\.\d+\b)|(\d+\b)|\w+`)

// place is where a constant stands.
type place struct{ line, from, to, group int }

// changeValue gives a constant in a client's statement the value of another of its sort, so that two statements may meet on it.
func (d *draft) changeValue() {
	var places []place
	for i, l := range d.lines {
		for _, match := range constant.FindAllStringSubmatchIndex(l.rest, -1) {
			// A client's SET has constants too, which only one variable takes.
			if group := slices.Index(match[2:], match[0]); group >= 0 && l.verb == "exec" && !settings.MatchString(l.rest) {
				places = append(places, place{i, match[0], match[1], group})
			}
		}
	}
	if places == nil {
		return
	}
	old := oneOf(&d.choices, places...)
	like := oneOf(&d.choices, slices.DeleteFunc(places, func(p place) bool { return p.group != old.group })...)
	text := d.lines[old.line].rest
	d.lines[old.line].rest = text[:old.from] + d.lines[like.line].rest[like.from:like.to] + text[old.to:]
}

var settings = regexp.MustCompile(`^SET (?:[^@]|@@)`)
