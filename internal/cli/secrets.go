package cli

import (
	"errors"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/program"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
)

var (
	// login matches USER:PASS@, a password parameter, and a scheme of ours with a colon after it, however the rest is typed.
	login = regexp.MustCompile(`(?is):.*@|(password|passwd|pwd)\s*=|(tidb|postgres|mysql)[a-z-]*:.*:`)
	// address matches what a target has and a folder's name does not: "://", a scheme of ours at the start,
	// a password parameter, or a login before something that is plainly a host.
	address = regexp.MustCompile(`(?is)://|^\s*(sim|tidb|postgres|postgresql|mysql)(-bin)?([:;]|//)|(password|passwd|pwd)\s*=|` +
		`:.*@(\w+\(|localhost\b|\d+(\.\d+){3}|[^/]+:\d{4,5}(/|\?|$))`)
	// plainHost is a host and a port that cannot be part of a login.
	plainHost  = regexp.MustCompile(`^([\w.-]+|\[[0-9a-fA-F:.]+\])(:\d{1,5})?$`)
	schemeWord = regexp.MustCompile(`^[A-Za-z-]+`)
)

func isFile(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// flagAndValue returns the value in the i-th argument, and the flag that it follows: in --flag=value, or as the word before.
func flagAndValue(args []string, i int) (name, value string) {
	if name, value, ok := strings.Cut(args[i], "="); ok && strings.HasPrefix(name, "-") && !login.MatchString(name) {
		return name, value
	}
	if i > 0 {
		name = args[i-1]
	}
	return name, args[i]
}

// isPath reports whether the i-th argument names a file that exists, or a new destination, which may have a colon or an @.
func isPath(args []string, i int) bool {
	flag, value := flagAndValue(args, i)
	return isFile(value) || (flag == "--out" || isDestination(args, i)) && !address.MatchString(value)
}

// isDestination reports whether the i-th argument is the first operand of a command that makes that file or folder.
func isDestination(args []string, i int) bool {
	var command []string
	for n, arg := range args[:i] {
		if flag, _ := flagAndValue(args, n); flag != "--link" && arg != "--link" && arg != "--" {
			command = append(command, arg)
		}
	}
	return !strings.HasPrefix(args[i], "-") && slices.Contains([]string{"corpus add", "corpus merge", "known add"}, strings.Join(command, " "))
}

// refuseMisplacedLogins refuses a password anywhere but in the value of --target or --baseline. Any other word may be
// quoted back, as a flag, a command or a file, or become the name of a folder.
func refuseMisplacedLogins(args []string) error {
	for i := range args {
		name, value := flagAndValue(args, i)
		// A password with a space, typed without quotes, arrives in pieces.
		before := strings.Join(args[:i], " ")
		piece := strings.Contains(value, "@") && strings.Contains(before, "://") && !strings.Contains(before, "@")
		switch flag := strings.TrimLeft(name, "-"); {
		case name != flag && (flag == "target" || flag == "baseline" || flag == "link"):
		case isPath(args, i):
		case name == "--out" && login.MatchString(value):
			return errors.New("--out looks like a target, which goes after --target; if it is a folder, make it first")
		case login.MatchString(value) || piece:
			return errors.New("an argument looks like a target, or a part of one; a target goes after --target, in quotes")
		}
	}
	return nil
}

// withoutTargets takes the targets among args out of a message. One in the wrong place is quoted back as a command, a value or a file.
func withoutTargets(message string, args []string) string {
	for i := range args {
		if _, arg := flagAndValue(args, i); strings.Contains(arg, "://") || login.MatchString(arg) && !isPath(args, i) {
			message = strings.NewReplacer(strconv.Quote(arg), strconv.Quote(publicName(arg)), arg, publicName(arg)).Replace(message)
		}
	}
	return message
}

// publicName is a target string that is safe to print and to store: an address
// keeps only its scheme, host and port, and one that is malformed only its scheme.
func publicName(spec string) string {
	spec = strings.TrimSpace(spec)
	scheme, rest, isAddress := strings.Cut(spec, "://")
	_, path, _ := strings.Cut(spec, ":")
	path, options := program.Split(path)
	if !isAddress && (isFile(program.Path(path)) && !strings.Contains(options, "@") && !namesParameter.MatchString(options) || !login.MatchString(spec)) {
		return spec
	}
	if !isAddress || scheme != schemeWord.FindString(scheme) {
		return "the target"
	}
	// A password may hold any character, before the host or in a parameter.
	host := rest[strings.LastIndexByte(rest, '@')+1:]
	if u, err := url.Parse("//" + rest); err == nil && namesParameter.MatchString(u.RawQuery) {
		host = u.Host
	}
	if end := strings.IndexAny(host, "/?#"); end >= 0 {
		host = host[:end]
	}
	for part := range strings.SplitSeq(host, ",") {
		if part != "" && !plainHost.MatchString(part) {
			return scheme + "://…"
		}
	}
	return scheme + "://" + host
}

// namesParameter matches a query with a parameter whose value may hold an "@".
var namesParameter = regexp.MustCompile(`(?i)(password|-ca|cert|key)=`)

// targetWord is the target in a command that is printed to be pasted, unless it may hold a password.
func targetWord(spec string) string {
	_, rest, _ := strings.Cut(spec, "://")
	user := rest[:max(strings.LastIndexByte(rest, '@'), 0)]
	if strings.Contains(user, ":") || strings.Contains(strings.ToLower(rest), "pass") {
		return "TARGET"
	}
	return printable.ShellWord(spec)
}
