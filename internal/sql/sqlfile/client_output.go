package sqlfile

import (
	"regexp"
	"strings"
)

const (
	prompts = `((?i:mysql|tidb)|(MySQL|MariaDB|TiDB|[\w.-]+@[\w.:-]+) ?\[[^\]\n]*\])>`
	// warning gets into a dump with 2>&1 or through a container's terminal. An error is not passed over, as the dump may lack tables.
	warning = `(mysql|mysqldump): \[Warning\] `
)

// What the mysql client prints around a definition: in a box, after \G, and into a pipe.
var (
	clientOutput = regexp.MustCompile("(?m)^(Create Table: |\\| .* \\| CREATE TABLE |\\S[^\t\n]*\tCREATE TABLE `|" + prompts + " |" + warning + ")")

	prompt    = regexp.MustCompile(`^` + prompts + `( |$)`)
	continued = regexp.MustCompile(`^ +->( |$)`)
	farewell  = regexp.MustCompile(`^(?i)(exit|quit|\\q);?\s*$`)
	border    = regexp.MustCompile(`^\+[-+]+\+\s*$`)
	chatter   = regexp.MustCompile(`^(\*+ \d+\. row \*+|\s*Table: .*|\| Table +\| Create Table +\||Table\tCreate Table|` +
		`\d+ rows? in set.*|Empty set.*|Query OK, .*|Records: \d.*|Database changed|Bye|ERROR:|No query specified|` +
		`Reading table information for .*|You can turn off this feature .*|` + warning + `.*)\s*$`)
	label = regexp.MustCompile(`^(Create Table: |\| .*? \| )CREATE `)

	unescapeBatch = strings.NewReplacer(`\\`, `\`, `\n`, " ", `\t`, "\t")
)

// withoutClientOutput returns only the SQL of a text that was copied from the mysql client. Each line keeps its number.
func withoutClientOutput(text string) string {
	if !clientOutput.MatchString(text) {
		return text
	}
	lines := strings.Split(text, "\n")
	boxed := false // within a definition that the box's right side has yet to end
	for i, line := range lines {
		boxed = boxed || strings.HasPrefix(line, "| ") && label.MatchString(line)
		if inside, ends := strings.CutSuffix(strings.TrimRight(line, " \t"), " |"); ends && !chatter.MatchString(line) &&
			(boxed || i+1 < len(lines) && border.MatchString(lines[i+1])) {
			line, boxed = inside+";", false
		}
		name, definition, _ := strings.Cut(line, "\t")
		switch {
		case border.MatchString(line), chatter.MatchString(line):
			line = ";"
		case strings.HasPrefix(definition, "CREATE TABLE "+Quote(name)):
			line = ";" + unescapeBatch.Replace(definition)
		case prompt.MatchString(line):
			line = ";" + farewell.ReplaceAllString(prompt.ReplaceAllString(line, ""), "")
		default:
			line = label.ReplaceAllString(continued.ReplaceAllString(line, ""), "CREATE ")
		}
		lines[i] = line
	}
	return strings.Join(lines, "\n")
}
