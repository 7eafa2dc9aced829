package sqlfile

import (
	"regexp"
	"strings"
)

// What the mysql client prints around a definition: in a box, after \G, and into a pipe.
var (
	clientOutput = regexp.MustCompile("(?m)^(Create Table: |\\| .* \\| CREATE TABLE |\\S[^\t\n]*\tCREATE TABLE `|(mysql|tidb|MySQL \\[.*\\]|MariaDB \\[.*\\])> )")

	prompt  = regexp.MustCompile(`^((mysql|tidb|MySQL \[.*?\]|MariaDB \[.*?\])>| +->)( |$)`)
	border  = regexp.MustCompile(`^\+[-+]+\+\s*$`)
	chatter = regexp.MustCompile(`^(\*+ \d+\. row \*+|\s*Table: .*|\| Table +\| Create Table +\||Table\tCreate Table|` +
		`\d+ rows? in set.*|Query OK, .*|Records: \d.*|Database changed|Bye)\s*$`)
	label = regexp.MustCompile(`^(Create Table: |\| .*? \| )CREATE `)

	unescapeBatch = strings.NewReplacer(`\\`, `\`, `\n`, " ", `\t`, "\t")
)

// withoutClientOutput returns only the SQL of a text that was copied from the mysql client. Each line keeps its number.
func withoutClientOutput(text string) string {
	if !clientOutput.MatchString(text) {
		return text
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if i+1 < len(lines) && border.MatchString(lines[i+1]) && !chatter.MatchString(line) {
			line = strings.TrimSuffix(strings.TrimRight(line, " \t"), "|")
		}
		name, definition, _ := strings.Cut(line, "\t")
		switch {
		case border.MatchString(line), chatter.MatchString(line):
			line = ";"
		case strings.HasPrefix(definition, "CREATE TABLE "+Quote(name)):
			line = ";" + unescapeBatch.Replace(definition)
		default:
			line = label.ReplaceAllString(prompt.ReplaceAllString(line, ""), "CREATE ")
		}
		lines[i] = line
	}
	return strings.Join(lines, "\n")
}
