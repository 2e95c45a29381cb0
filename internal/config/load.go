package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on a configuration with all that it includes.
const (
	maxText  = 4 << 20
	maxFiles = 1000
)

var errArgumentCount = errors.New("wrong number of arguments")

// Load reads the configuration from redis-server's arguments:
//
//	[file] [--name value...]... [-]
//
// It reads the file, then stdin if there is a "-", then the flags; the last
// word on a setting counts. The notices are lines for the log.
func Load(args []string, stdin io.Reader) (cfg *Config, notices []string, err error) {
	inv, err := parseInvocation(args)
	if err != nil {
		return nil, nil, err
	}
	l := newLoader(Default())
	if inv.file != "" {
		l.cfg.File = resolve(l.cfg.Dir, inv.file)
		if err := l.loadFile(l.cfg.File); err != nil {
			return nil, nil, err
		}
	}
	if inv.stdin {
		if err := l.load(standardInput, stdin); err != nil {
			return nil, nil, err
		}
	}
	for _, flag := range inv.flags {
		if err := l.apply(flag); err != nil {
			return nil, nil, flag.failed(err)
		}
	}
	if err := l.review(); err != nil {
		return nil, nil, err
	}
	return l.cfg, l.notices, nil
}

// A loader builds a Config from directives.
type loader struct {
	cfg     *Config
	notices []string
	setBy   map[*setting][]*directive
	pending map[*setting][]string // The lines so far of each setting that accumulates.
	users   []*directive

	open      []string // The chain of includes being read.
	filesRead int
	textRead  int
}

func newLoader(cfg *Config) *loader {
	return &loader{cfg: cfg, setBy: map[*setting][]*directive{}, pending: map[*setting][]string{}}
}

func (l *loader) loadFile(path string) error {
	if slices.Contains(l.open, path) {
		return fmt.Errorf("%s includes itself", path)
	}
	if l.filesRead++; l.filesRead > maxFiles {
		return fmt.Errorf("the configuration is spread over more than %d files", maxFiles)
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	l.open = append(l.open, path)
	defer func() { l.open = l.open[:len(l.open)-1] }()
	return l.load(path, f)
}

func (l *loader) load(source string, r io.Reader) error {
	text, err := l.read(r)
	if err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	return l.loadLines(source, splitLines(text))
}

func (l *loader) read(r io.Reader) (string, error) {
	text, err := readText(r, maxText-l.textRead+1)
	if l.textRead += len(text); l.textRead > maxText {
		return "", fmt.Errorf("the configuration is larger than %d MiB", maxText>>20)
	}
	return text, err
}

// readText returns up to limit bytes of r, decoded as its byte-order mark says
// if it has one.
func readText(r io.Reader, limit int) (string, error) {
	r = transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(r, int64(limit)))
	return string(text), err
}

func (l *loader) loadLines(source string, lines []string) error {
	for i, line := range lines {
		d := &directive{source: source, line: i + 1}
		found, err := d.parse(line)
		if found && err == nil {
			err = l.apply(d)
		}
		if err != nil {
			return d.failed(err)
		}
	}
	return nil
}

func (l *loader) apply(d *directive) error {
	switch s := byName[d.name]; {
	case s != nil:
		return l.assign(s, d)
	case d.name == "include":
		return l.include(d.args)
	case d.name == "rename-command":
		if len(d.args) != 2 {
			return errArgumentCount
		}
		l.cfg.RenamedCommands = append(l.cfg.RenamedCommands, Rename{d.args[0], d.args[1]})
		return nil
	case d.name == "user":
		return l.defineUser(d)
	case refusedDirectives[d.name] != "":
		return errors.New(refusedDirectives[d.name])
	case slices.Contains(retiredNames, d.name):
		l.notify(d, d.name+" has no effect: Redis has retired it")
		return nil
	}
	return unknownName(d)
}

func unknownName(d *directive) error {
	switch meant := suggest(d.label()); {
	case meant == "":
		return errors.New("unknown setting")
	case meant == d.label():
		return errors.New("only a space may come between the name and the value")
	default:
		return fmt.Errorf("unknown setting; did you mean %s?", meant)
	}
}

func (l *loader) assign(s *setting, d *directive) error {
	l.setBy[s] = append(l.setBy[s], d)
	value := strings.Join(d.args, " ")
	if s.is(list) {
		value = strings.Join(strings.Fields(value), " ")
	}
	switch {
	case s.is(accumulates):
		return l.accumulate(s, value)
	case len(d.args) == 0, len(d.args) > 1 && !s.is(list):
		return errArgumentCount
	}
	return l.cfg.parseAndSet(s, value)
}

func (l *loader) accumulate(s *setting, value string) error {
	normal, err := s.kind(value)
	if normal == "" {
		l.pending[s] = nil
	} else {
		l.pending[s] = append(l.pending[s], normal)
	}
	return err
}

func (l *loader) include(args []string) error {
	if len(args) != 1 {
		return errArgumentCount
	}
	if !strings.ContainsAny(args[0], "*?[") {
		return l.loadFile(resolve(l.cfg.Dir, args[0]))
	}
	paths, err := expand(l.cfg.Dir, args[0])
	if err != nil {
		return err
	}
	for _, path := range paths {
		if err := l.loadFile(path); err != nil {
			return err
		}
	}
	return nil
}

var wildcardsQuoted = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]")

// expand returns the files that a pattern matches in a shell, where a wildcard passes
// over hidden names, such as an editor's swap file or the ..data of a mounted volume.
func expand(dir, pattern string) ([]string, error) {
	pattern = resolve(wildcardsQuoted.Replace(dir), strings.ReplaceAll(pattern, "[!", "[^"))
	paths, err := filepath.Glob(pattern)
	const dotted = string(filepath.Separator) + "."
	return slices.DeleteFunc(paths, func(path string) bool {
		return strings.Count(path, dotted) > strings.Count(pattern, dotted) || checkDir(path) == nil
	}), err
}

func (l *loader) notify(d *directive, notice string) {
	if !slices.ContainsFunc(l.notices, func(old string) bool { return strings.HasSuffix(old, ": "+notice) }) {
		l.notices = append(l.notices, d.position()+": "+notice)
	}
}

// settle gives each setting that accumulates the sum of its lines.
func (l *loader) settle() {
	for s, values := range l.pending {
		l.cfg.set(s, strings.Join(values, " "))
	}
}

// review judges the final values only, so that a flag can overrule a line that
// Riffle would refuse.
func (l *loader) review() error {
	if len(l.users) > 0 && l.cfg.ACLFile != "" {
		return l.users[0].failed(errUsersTwice)
	}
	l.settle()
	for _, s := range settings {
		directives := l.setBy[s]
		if len(directives) == 0 {
			continue
		}
		last, value := directives[len(directives)-1], l.cfg.value(s)
		err := s.refusal(value)
		if s.name() == "dir" {
			err = checkDir(value)
		}
		if err != nil {
			return last.failed(err)
		}
		if s.ignores(value) {
			l.notify(last, s.notice())
		}
	}
	return l.reviewCluster()
}

func checkDir(path string) error {
	info, err := os.Stat(path)
	if err == nil && !info.IsDir() {
		return fmt.Errorf("%s is not a directory", path)
	}
	return err
}
