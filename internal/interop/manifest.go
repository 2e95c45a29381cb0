package interop

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/riffledb/riffle/internal/words"
)

// parseManifest returns the files of a multi-part AOF in the order to load them.
// Each line is pairs of words: "file appendonly.aof.1.base.rdb seq 1 type b".
func parseManifest(text []byte) ([]string, error) {
	var base, increments []string
	for i, line := range bytes.Split(text, []byte("\n")) {
		if line = bytes.TrimSpace(line); len(line) == 0 || line[0] == '#' {
			continue
		}
		name, kind, err := parseManifestLine(line)
		switch {
		case err != nil:
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		case kind == "b" && base == nil:
			base = []string{name}
		case kind == "i":
			increments = append(increments, name)
		case kind != "h": // History, which a rewrite has replaced.
			return nil, fmt.Errorf("line %d: unexpected type %q", i+1, kind)
		}
	}
	return append(base, increments...), nil
}

func parseManifestLine(line []byte) (name, kind string, err error) {
	fields, err := words.Split(line)
	if err != nil || len(fields)%2 != 0 {
		return "", "", errors.New("expected pairs of words")
	}
	for i := 0; i < len(fields); i += 2 {
		switch strings.ToLower(string(fields[i])) {
		case "file":
			name = string(fields[i+1])
		case "type":
			kind = string(fields[i+1])
		}
	}
	if name == "" || strings.ContainsAny(name, `/\`) {
		return "", "", fmt.Errorf("%q is not the name of a file", name)
	}
	return name, kind, nil
}
