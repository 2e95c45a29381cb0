package config

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
)

// A setting is one row of the table.
type setting struct {
	names      []string // The current name, then any older ones.
	valkeyName string   // A further name, which no pattern matches.
	kind       kind
	initial    string // The default, in normal form.
	traits     trait

	field   func(*Config) any                  // Where an honoured setting goes.
	merge   func(current, value string) string // For a value that builds on the current one.
	show    func(string) string                // For a value of which CONFIG GET shows only part.
	refused string                             // Why only the default will do.
	instead string                             // What Riffle does, for the notice.
}

type trait uint8

const (
	immutable   trait = 1 << iota // Set at start-up only.
	protected                     // It names a file to write, so enable-protected-configs says who may change it.
	secret                        // Its value is never shown in MONITOR or SLOWLOG.
	hidden                        // CONFIG GET finds it by name but not by pattern.
	list                          // The value is any number of words.
	accumulates                   // Each line of a file adds to it, and an empty value clears it.
	identity                      // A member of a cluster cannot change it while it runs.
)

// declare starts a row. Spaces separate the names.
func declare(names string, k kind, initial string, traits ...trait) *setting {
	s := &setting{names: strings.Fields(names), kind: k, initial: initial}
	for _, t := range traits {
		s.traits |= t
	}
	return s
}

// in makes s honoured. See [setting.store] for what field may return.
func (s *setting) in(field func(*Config) any) *setting {
	s.field = field
	return s
}

func (s *setting) mergedBy(merge func(current, value string) string) *setting {
	s.merge = merge
	return s
}

func (s *setting) shownAs(show func(string) string) *setting {
	s.show = show
	return s
}

func (s *setting) shown(value string) string {
	if s.show == nil {
		return value
	}
	return s.show(value)
}

func (s *setting) inValkey(name string) *setting {
	s.valkeyName = name
	return s
}

func (s *setting) refusedAs(cause string) *setting {
	s.refused = cause
	return s
}

func (s *setting) ignoredAs(instead string) *setting {
	s.instead = instead
	return s
}

func (s *setting) name() string    { return s.names[0] }
func (s *setting) is(t trait) bool { return s.traits&t != 0 }

// refusal returns why Riffle will not run with a valid value, if it will not.
func (s *setting) refusal(value string) error {
	if s.refused == "" || value == s.initial {
		return nil
	}
	return errors.New(s.refused)
}

// ignores reports whether value asks for something that will not happen.
func (s *setting) ignores(value string) bool { return s.field == nil && value != s.initial }

func (s *setting) notice() string {
	if s.instead == "" {
		return s.name() + " has no effect in Riffle"
	}
	return s.name() + " has no effect: " + s.instead
}

// A duration is a field whose setting counts units of time.
type duration struct {
	field *time.Duration
	unit  time.Duration
}

// Verbose is the log level between debug and notice.
const Verbose = (slog.LevelDebug + slog.LevelInfo) / 2

var logLevels = map[string]slog.Level{
	"debug":   slog.LevelDebug,
	"verbose": Verbose,
	"notice":  slog.LevelInfo,
	"warning": slog.LevelWarn,
	"nothing": math.MaxInt32,
}

// store copies a value in normal form to the setting's field, if it has one.
func (s *setting) store(c *Config, value string) {
	if s.field == nil {
		return
	}
	n, _ := strconv.ParseInt(value, 10, 64) // The kind has checked it, wherever it is used.
	switch field := s.field(c).(type) {
	case *string:
		*field = value
	case *Audience:
		*field = Audience(value)
	case *[]string:
		*field = strings.Fields(value)
	case *bool:
		*field = value == "yes"
	case *int:
		*field = int(n)
	case *int64:
		*field = n
	case duration:
		*field.field = min(time.Duration(n), math.MaxInt64/field.unit) * field.unit
	case *OutputLimits:
		*field = parseOutputLimits(value)
	case *fs.FileMode:
		mode, _ := strconv.ParseUint(value, 8, 32)
		*field = fs.FileMode(mode)
	case *slog.Level:
		*field = logLevels[value]
	default:
		panic(fmt.Sprintf("%s cannot be stored in a %T", s.name(), field))
	}
}

var byName = func() map[string]*setting {
	index := map[string]*setting{}
	for _, s := range settings {
		for _, name := range s.names {
			index[name] = s
		}
		if s.valkeyName != "" {
			index[s.valkeyName] = s
		}
	}
	return index
}()

func lookup(name string) *setting { return byName[strings.ToLower(name)] }

// suggest returns the name that a misspelt one was probably meant to be, or "".
func suggest(misspelt string) string {
	names := append(slices.Sorted(maps.Keys(byName)), "include", "rename-command")
	best, tooFar := "", min(len(misspelt)/4+2, 5)
	for _, name := range names {
		if d := levenshtein.ComputeDistance(misspelt, name); d < tooFar {
			best, tooFar = name, d
		}
	}
	return best
}

// IsSecret reports whether the value of the named setting must not be shown to
// other clients, or logged.
func IsSecret(name string) bool {
	s := lookup(name)
	return s != nil && s.is(secret)
}
