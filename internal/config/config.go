// Package config reads redis.conf and redis-server's command line, and serves
// CONFIG GET, SET and REWRITE.
//
// Every setting of Redis and Valkey is declared once, in table.go, so each can
// be read, validated and reported as Redis would. What a setting then does is
// one of three things:
//
//   - It is honoured: its value goes into a field of [Config].
//   - It has no effect, and a value other than its default yields a notice.
//   - It asks for a guard or a promise that Riffle cannot give, and is refused.
//
// Errors and notices name settings but never repeat their values, paths aside,
// so that a password cannot reach a log even from a mistyped line.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/acl"
	"github.com/riffledb/riffle/internal/glob"
)

// A Config is an immutable snapshot of all settings. Get one from [Default] or
// [Load], and derive others with [Config.With].
type Config struct {
	Port           int      // 0 turns TCP off.
	Bind           []string // A leading '-' marks an address as optional; "*" and "::*" are wildcards.
	UnixSocket     string
	UnixSocketPerm fs.FileMode   // 0 leaves it to the umask.
	TCPKeepalive   time.Duration // 0 turns probes off.
	Timeout        time.Duration // How long a client may be idle; 0 is for ever.
	ProtectedMode  bool
	RequirePass    string
	MaxClients     int
	TLS            TLS
	HTTP           HTTP
	Databases      int
	IOThreads      int // Event loops; 0 is one for each core.

	Cluster
	Replication

	Users            []acl.Definition // The user lines, whose rules have yet to be checked.
	ACLFile          string
	ACLPubSubDefault string // "allchannels" or "resetchannels".
	ACLLogMaxLen     int

	Dir        string // Absolute. Other paths, if relative, start from here.
	Supervised string
	PidFile    string
	LogFile    string // "" is standard output.
	LogLevel   slog.Level

	AppendOnly               bool   // Keep a journal.
	AppendFsync              string // "everysec", "always" or "no".
	AutoAOFRewriteMinSize    int64
	AutoAOFRewritePercentage int // 0 turns automatic compaction off.
	StopWritesOnBgsaveError  bool
	AOFLoadTruncated         bool
	RDBCompression           bool
	DBFilename               string
	RDBDialect               string // "redis" or "valkey".
	OnChangedRDB             string // "stop", "import" or "ignore".
	// These name the files of Redis's that are imported.
	AppendDirname, AppendFilename string

	// If either of these is 0, writes need no replica.
	MinReplicasToWrite int
	MinReplicasMaxLag  time.Duration

	ProtoMaxBulkLen        int64
	ClientQueryBufferLimit int64
	OutputLimits           OutputLimits
	BusyReplyThreshold     time.Duration

	NotifyKeyspaceEvents string // Letters that choose events and channels.
	TrackingTableMaxKeys int64  // 0 is no limit.

	EnableDebugCommand, EnableProtectedConfigs Audience

	SlowlogThreshold        time.Duration // Negative turns the log off.
	SlowlogMaxLen           int
	SlowlogMaxArgs          int
	SlowlogMaxArgLen        int
	LatencyMonitorThreshold time.Duration // 0 turns the monitor off.
	LatencyTracking         bool
	LatencyPercentiles      []string

	MaxMemory                  int64 // 0 is no limit.
	MaxMemoryPolicy            string
	MaxMemoryClients           string // Bytes, or a percentage of MaxMemory.
	MaxMemorySamples           int
	LFULogFactor, LFUDecayTime int

	HashMaxListpackEntries int
	HashMaxListpackValue   int
	SetMaxIntsetEntries    int
	SetMaxListpackEntries  int
	SetMaxListpackValue    int
	ZsetMaxListpackEntries int
	ZsetMaxListpackValue   int
	ListMaxListpackSize    int
	StreamNodeMaxBytes     int
	StreamNodeMaxEntries   int
	StreamIdmpDuration     int
	StreamIdmpMaxsize      int
	HLLSparseMaxBytes      int
	ScanExactCount         bool

	RenamedCommands []Rename // In the order given.
	File            string   // The absolute path of the configuration file, or "".

	save     string
	values   map[*setting]string // What has been set, in normal form.
	fitted   int64               // The default of maxmemory.
	startDir string              // The working directory when the settings were read.
}

// A Rename gives a command another name or, if To is empty, removes it.
type Rename struct{ From, To string }

// A Setting is a name and a value, as CONFIG GET and CONFIG SET spell them.
type Setting struct{ Name, Value string }

// Default returns the configuration of a server started without arguments.
func Default() *Config {
	dir, _ := os.Getwd() // Without one, paths stay relative, and fail when they are used.
	return defaultIn(dir)
}

func defaultIn(dir string) *Config {
	c := &Config{values: map[*setting]string{}, startDir: dir}
	for _, s := range settings {
		s.store(c, s.initial)
	}
	c.set(byName["dir"], dir)
	return c
}

func (c *Config) value(s *setting) string {
	if value, ok := c.values[s]; ok {
		return value
	}
	if s.name() == "save" && c.AppendOnly {
		return "" // The journal makes Redis's default save points needless.
	}
	if s.name() == "maxmemory" {
		return strconv.FormatInt(c.fitted, 10)
	}
	return s.initial
}

// DefaultMaxMemory gives maxmemory, which must not be set, a value that CONFIG
// REWRITE does not keep. c must not have been shared yet.
func (c *Config) DefaultMaxMemory(bytes int64) { c.fitted, c.MaxMemory = bytes, bytes }

// IsSet reports whether a setting was given a value, even its default one.
func (c *Config) IsSet(name string) bool {
	_, ok := c.values[lookup(name)]
	return ok
}

// A SavePoint asks for a save once there have been Changes changes, and After
// has passed since the last one.
type SavePoint struct {
	After   time.Duration
	Changes int64
}

// SavePoints returns those that are in force.
func (c *Config) SavePoints() (points []SavePoint) {
	for pair := range slices.Chunk(strings.Fields(c.value(byName["save"])), 2) {
		// The setting's kind has checked these.
		seconds, _ := strconv.ParseInt(pair[0], 10, 32)
		changes, _ := strconv.ParseInt(pair[1], 10, 64)
		points = append(points, SavePoint{time.Duration(seconds) * time.Second, changes})
	}
	return points
}

func (c *Config) set(s *setting, normal string) {
	c.values[s] = normal
	s.store(c, normal)
}

// parseAndSet changes c, which must not have been shared yet.
func (c *Config) parseAndSet(s *setting, value string) error {
	if s.merge != nil {
		value = s.merge(c.value(s), value)
	}
	normal, err := s.kind(value)
	if err == nil {
		c.set(s, normal)
	}
	return err
}

// Get serves CONFIG GET. It returns the settings with a name, current or old,
// that matches any of the patterns.
func (c *Config) Get(patterns ...string) []Setting {
	var found []Setting
	seen := map[string]bool{}
	add := func(name string, s *setting) {
		if key := strings.ToLower(name); !seen[key] {
			seen[key] = true
			found = append(found, Setting{name, s.shown(c.value(s))})
		}
	}
	for _, pattern := range patterns {
		if s := lookup(pattern); s != nil {
			add(pattern, s)
			continue
		}
		if !strings.ContainsAny(pattern, "*?[") {
			continue
		}
		for _, s := range settings {
			for _, name := range s.names {
				if !s.is(hidden) && glob.MatchFold(pattern, name) {
					add(name, s)
				}
			}
		}
	}
	return found
}

// With serves CONFIG SET. It returns a copy of c with all the changes made, and
// notices for the log; or else Redis's error text, without the "ERR ".
func (c *Config) With(changes ...Setting) (next *Config, notices []string, err error) {
	return c.with(changes, false)
}

// WithProtected is like With, for a client that may set protected settings. It
// too must leave them as they are: the next start would find the data in one
// place and the journal's account of it in another.
func (c *Config) WithProtected(changes ...Setting) (next *Config, notices []string, err error) {
	if next, notices, err = c.with(changes, true); err != nil {
		return nil, nil, err
	}
	for _, change := range changes {
		if s := lookup(change.Name); s.is(protected) && next.value(s) != c.value(s) {
			return nil, nil, SetFailed(change.Name, errors.New("Riffle cannot move its files while it runs; restart it with the new value"))
		}
	}
	return next, notices, nil
}

func (c *Config) with(changes []Setting, trusted bool) (next *Config, notices []string, err error) {
	if err := checkNames(changes, trusted); err != nil {
		return nil, nil, err
	}
	next = new(*c)
	next.values = maps.Clone(c.values)
	for _, change := range changes {
		s := lookup(change.Name)
		err := next.parseAndSet(s, change.Value)
		if err == nil {
			err = cmp.Or(s.refusal(next.value(s)), c.clusterRefusal(next, s))
		}
		if err != nil {
			return nil, nil, SetFailed(strings.ToLower(change.Name), err)
		}
		if value := next.value(s); value != c.value(s) && s.ignores(value) {
			notices = append(notices, s.notice())
		}
	}
	return next, notices, nil
}

// checkNames reports the first setting that CONFIG SET may not touch, whatever
// the value.
func checkNames(changes []Setting, trusted bool) error {
	seen := map[string]bool{}
	for _, change := range changes {
		s, key := lookup(change.Name), strings.ToLower(change.Name)
		switch {
		case s == nil:
			return fmt.Errorf("Unknown option or number of arguments for CONFIG SET - '%s'", change.Name)
		case s.is(immutable):
			return SetFailed(change.Name, errors.New("can't set immutable config"))
		case s.is(protected) && !trusted:
			return SetFailed(change.Name, errors.New("can't set protected config"))
		case seen[key]:
			return SetFailed(change.Name, errors.New("duplicate parameter"))
		}
		seen[key] = true
	}
	return nil
}

// SetFailed returns the error of a CONFIG SET that the named setting has stopped.
func SetFailed(name string, cause error) error {
	return fmt.Errorf("CONFIG SET failed (possibly related to argument '%s') - %w", name, cause)
}
