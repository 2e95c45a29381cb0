package interop

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/riffledb/riffle/internal/words"
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// parseManifest returns the files of a multi-part AOF in the order to load them.
// Each line is pairs of words: "file appendonly.aof.1.base.rdb seq 1 type b".
func parseManifest(saved []byte) ([]string, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(saved))
	if err != nil {
		return nil, err
	}
	m := manifest{listed: map[string]bool{}}
	for i, line := range strings.Split(lineEnds.Replace(text), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if err := m.add(line); err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	if len(m.base)+len(m.increments) == 0 {
		return nil, errors.New("it lists no files")
	}
	return append(m.base, m.increments...), nil
}

type manifest struct {
	base, increments []string
	listed           map[string]bool
	sequence         int // That of the last increment.
}

func (m *manifest) add(line string) error {
	fields, err := parsePairs(line)
	if err != nil {
		return err
	}
	name, kind := fields["file"], fields["type"]
	sequence, _ := strconv.Atoi(fields["seq"]) // Zero is never in order.
	switch {
	case name == "" || strings.ContainsAny(name, `/\`):
		return fmt.Errorf("%q is not the name of a file", name)
	case kind == "h": // History, which a rewrite has replaced.
		return nil
	case m.listed[name]:
		return fmt.Errorf("%q is listed twice", name)
	case kind == "b" && m.base == nil:
		m.base = []string{name}
	case kind != "i":
		return fmt.Errorf("unexpected type %q", kind)
	case sequence <= m.sequence:
		return fmt.Errorf("seq %q is not a number above %d", fields["seq"], m.sequence)
	default:
		m.increments, m.sequence = append(m.increments, name), sequence
	}
	m.listed[name] = true
	return nil
}

func parsePairs(line string) (map[string]string, error) {
	all, err := words.Split([]byte(line))
	if err != nil || len(all)%2 != 0 {
		return nil, errors.New("expected pairs of words")
	}
	pairs := map[string]string{}
	for i := 0; i < len(all); i += 2 {
		name := strings.ToLower(string(all[i]))
		if _, repeated := pairs[name]; repeated {
			return nil, fmt.Errorf("%q occurs twice", name)
		}
		pairs[name] = string(all[i+1])
	}
	return pairs, nil
}
