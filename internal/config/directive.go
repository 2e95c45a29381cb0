package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/riffledb/riffle/internal/words"
)

// A directive is a line of a file, or a flag with its values.
type directive struct {
	name    string // In lower case.
	args    []string
	comment string // What follows the values, with the blanks before it.
	source  string // The file's path, or a word for where else it came from.
	line    int    // From 1; 0 on the command line.
}

const (
	commandLine   = "command line"
	standardInput = "standard input"
)

func (d *directive) position() string {
	if d.line == 0 {
		return d.source
	}
	return fmt.Sprintf("%s:%d", d.source, d.line)
}

// label returns as much of the name as looks like one. The rest may be a value,
// as in "requirepass=secret".
func (d *directive) label() string {
	const maxLen = 64
	rest := strings.TrimLeft(d.name, "abcdefghijklmnopqrstuvwxyz0123456789-_.")
	return d.name[:min(len(d.name)-len(rest), maxLen)]
}

func (d *directive) failed(cause error) error {
	switch {
	case d.line == 0:
		return fmt.Errorf("%s: --%s: %w", d.position(), d.label(), cause)
	case d.label() == "":
		return fmt.Errorf("%s: %w", d.position(), cause)
	}
	return fmt.Errorf("%s: %s: %w", d.position(), d.label(), cause)
}

// lineEnds also drops the byte order marks that joining files leaves inside.
var lineEnds = strings.NewReplacer("\r\n\ufeff", "\n", "\n\ufeff", "\n", "\r\n", "\n", "\r", "\n")

func splitLines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(lineEnds.Replace(text), "\n"), "\n")
}

// parse reads the name and values of d from line, and reports whether it has any.
func (d *directive) parse(line string) (found bool, err error) {
	if strings.ContainsRune(line, 0) {
		return false, errors.New("contains a NUL byte; save the file as UTF-8")
	}
	for rest := []byte(line); ; {
		next := words.TrimBlanks(rest)
		if len(next) == 0 {
			return found, nil
		}
		if next[0] == '#' && (!found || d.startsComment(next)) {
			d.comment = string(rest)
			return found, nil
		}
		var word []byte
		if word, rest, err = words.Cut(next); err != nil {
			return found, err
		}
		if found {
			d.args = append(d.args, string(word))
		} else {
			d.name, found = strings.ToLower(string(word)), true
		}
	}
}

// startsComment reports whether the # that rest starts with does. Until there are
// enough values it is part of one, as it always is in Redis: a password may start
// with one. Among a user's rules it marks a hash, unless it stands alone.
func (d *directive) startsComment(rest []byte) bool {
	switch d.name {
	case "rename-command":
		return len(d.args) >= 2
	case "user":
		return len(d.args) >= 1 && (len(rest) == 1 || rest[1] == ' ' || rest[1] == '\t')
	}
	return len(d.args) >= 1
}

// An invocation is a command line, taken apart.
type invocation struct {
	file  string
	stdin bool
	flags []*directive
}

func parseInvocation(args []string) (invocation, error) {
	var inv invocation
	var flag *directive
	for i, arg := range args {
		// A flag's first value may look like anything; only --save can do without one.
		needsValue := flag != nil && len(flag.args) == 0 && flag.name != "save"
		switch {
		case needsValue:
			flag.args = append(flag.args, arg)
		case strings.HasPrefix(arg, "--"):
			flag = &directive{source: commandLine}
			if err := flag.parseFlag(arg[2:]); err != nil {
				return inv, flag.failed(err)
			}
			inv.flags = append(inv.flags, flag)
		case arg == "-" && (flag == nil || i == len(args)-1):
			inv.stdin = true
		case flag != nil:
			flag.args = append(flag.args, arg)
		case i == 0 && !strings.HasPrefix(arg, "-"):
			inv.file = arg
		default:
			return inv, fmt.Errorf("%s: argument %d is neither the configuration file, which comes first, nor a --setting",
				commandLine, i+1)
		}
	}
	return inv, nil
}

// parseFlag reads "name", "name=value" or "name value...".
func (d *directive) parseFlag(flag string) error {
	if name, value, ok := strings.Cut(flag, "="); ok && !strings.Contains(name, " ") {
		d.name, d.args = strings.ToLower(name), []string{value}
		return nil
	}
	_, err := d.parse(flag)
	return err
}
