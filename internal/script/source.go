package script

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/process"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/words"
)

// flags are what a script or function declares about itself.
type flags uint8

const (
	noWrites flags = 1 << iota
	allowOOM
	allowStale
	noCluster
	allowCrossSlotKeys
	// allOrNothing is Riffle's own: the writes are undone if the reply is an error.
	allOrNothing
	// undeclared marks a script without a shebang. It may start anywhere, and
	// is stopped at the first command that it may not run.
	undeclared
)

// flagNames are in the order of the flags' bits.
var flagNames = []string{"no-writes", "allow-oom", "allow-stale", "no-cluster", "allow-cross-slot-keys", "atomic"}

func (f *flags) add(name string) (known bool) {
	bit := slices.Index(flagNames, name)
	if bit >= 0 {
		*f |= 1 << bit
	}
	return bit >= 0
}

func (f flags) names() (names []string) {
	for bit, name := range flagNames {
		if f&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return names
}

var (
	errSourceSize    = fmt.Errorf("ERR script is longer than the limit of %d bytes", maxSource)
	errShebang       = errors.New("ERR Invalid script shebang")
	errShebangEngine = errors.New("ERR Invalid engine in script shebang")
	errNoMetadata    = errors.New("ERR Missing library metadata")
	errMetadata      = errors.New("ERR Invalid library metadata")
	errTwoNames      = errors.New("ERR Invalid metadata value, name argument was given multiple times")
	errNoName        = errors.New("ERR Library name was not given")
	errBadName       = errors.New("ERR Library names can only contain letters, numbers, or underscores(_) " +
		"and must be at least one character long")
)

// admitSource must precede the compiling of size bytes.
func admitSource(tx *keyspace.Tx, size int) error {
	const compiledInAMoment = 32 << 10
	const mostPerByte = 100 // That the densest source takes to compile.
	if size > maxSource {
		return errSourceSize
	}
	if !tx.Replaying() && !process.Affords(mostPerByte*size) {
		return resp.ErrNoMemory
	}
	if size > compiledInAMoment {
		tx.Yield()
	}
	return nil
}

// cutShebang returns the words of the first line, or none if its quotes do not
// match. The code starts with that line's end, to keep the line numbers right.
func cutShebang(source string) (fields []string, code string, ended bool) {
	line, _, ended := strings.Cut(source, "\n")
	if split, err := words.Split([]byte(line)); err == nil {
		for _, field := range split {
			fields = append(fields, string(field))
		}
	}
	return fields, source[len(line):], ended
}

// parseScript separates a script's flags from its code.
func parseScript(source string) (declared flags, code string, err error) {
	if !strings.HasPrefix(source, "#!") {
		return undeclared, source, nil
	}
	fields, code, ended := cutShebang(source)
	switch {
	case !ended:
		return 0, "", errShebang
	case len(fields) == 0:
		return 0, "", errShebangEngine
	case fields[0] != "#!lua":
		return 0, "", fmt.Errorf("ERR Unexpected engine in script shebang: %s", fields[0])
	}
	for _, option := range fields[1:] {
		list, ok := strings.CutPrefix(option, "flags=")
		if !ok {
			return 0, "", fmt.Errorf("ERR Unknown lua shebang option: %s", option)
		}
		for name := range strings.SplitSeq(list, ",") {
			if !declared.add(name) && list != "" {
				return 0, "", fmt.Errorf("ERR Unexpected flag in script shebang: %s", name)
			}
		}
	}
	return declared, code, nil
}

// parseLibrary separates a library's name from its code.
func parseLibrary(source string) (name, code string, err error) {
	const option = "name="
	if !strings.HasPrefix(source, "#!") {
		return "", "", errNoMetadata
	}
	fields, code, ended := cutShebang(source)
	if !ended || len(fields) == 0 {
		return "", "", errMetadata
	}
	for i, field := range fields[1:] {
		if !strings.HasPrefix(strings.ToLower(field), option) {
			return "", "", fmt.Errorf("ERR Invalid metadata value given: %s", field)
		}
		if i > 0 {
			return "", "", errTwoNames
		}
		name = field[len(option):]
	}
	switch language := strings.TrimPrefix(fields[0], "#!"); {
	case len(fields) == 1:
		return "", "", errNoName
	case !validName(name):
		return "", "", errBadName
	case !strings.EqualFold(language, engineName):
		return "", "", fmt.Errorf("ERR Engine '%s' not found", language)
	}
	return name, code, nil
}

// validName reports whether name is fit for a library or a function.
func validName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z')
	})
}
