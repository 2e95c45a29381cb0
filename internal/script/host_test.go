package script_test

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/script"
)

// A bare host runs commands without a server around it.
type bare struct {
	script.Host
	*command.Replayer
	keys *keyspace.Keyspace
}

// roomyStorage admits every write.
type roomyStorage struct{ command.Storage }

func (roomyStorage) Reserve(int) error { return nil }

func newBare(t *testing.T, log io.Writer) *bare {
	cfg, _, err := config.Load(nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	b := new(bare)
	engine, err := command.NewEngine(command.Options{
		Config: cfg, Groups: append(command.Groups(), b.Commands()), Storage: roomyStorage{},
		Clock: time.Now, Log: slog.New(slog.NewTextHandler(log, nil)),
	})
	if err != nil {
		t.Fatal(err)
	}
	b.Replayer, b.keys = engine.NewReplayer(), engine.Keyspace()
	t.Cleanup(engine.Close)
	t.Cleanup(b.Close)
	return b
}

func (b *bare) run(t *testing.T, commands ...resp.Args) {
	t.Helper()
	for _, args := range commands {
		if err := b.Apply(0, 1, args); err != nil {
			t.Fatal(err)
		}
	}
}

// split takes the arguments of a command to be separated by bars.
func split(line string) resp.Args { return bytes.Split([]byte(line), []byte("|")) }

const library = "#!lua name=l\nredis.register_function('f', function() return 1 end)"

func TestRecreateHoldsWhatWasLoaded(t *testing.T) {
	original, copied := newBare(t, t.Output()), newBare(t, t.Output())
	loads := []resp.Args{split("SCRIPT|LOAD|return 1"), split("FUNCTION|LOAD|" + library)}
	original.run(t, split("SCRIPT|LOAD|return 'flushed'"), split("SCRIPT|FLUSH"), split("EVAL|return 'transient'|0"))
	original.run(t, loads...)
	copied.run(t, original.Recreate()...)
	if got, want := fmt.Sprintf("%q", copied.Recreate()), fmt.Sprintf("%q", loads); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestOnlyRealChangesAreNoted(t *testing.T) {
	b := newBare(t, t.Output())
	for _, step := range []struct {
		line    string
		changes bool
	}{
		{"EVAL|return 1|0", false},
		{"SCRIPT|FLUSH", false},
		{"EVAL|return 1|0", false},
		{"SCRIPT|LOAD|return 1", true},
		{"SCRIPT|LOAD|return 1", false},
		{"SCRIPT|FLUSH", true},
		{"FUNCTION|FLUSH", false},
		{"FUNCTION|LOAD|" + library, true},
		{"FUNCTION|DELETE|l", true},
		{"FUNCTION|LOAD|" + library, true},
		{"FUNCTION|FLUSH", true},
	} {
		before := b.changes()
		b.run(t, split(step.line))
		if changed := b.changes() > before; changed != step.changes {
			t.Errorf("%q: noted a change: %v", step.line, changed)
		}
	}
}

func (b *bare) changes() int64 {
	b.Pause()
	return b.keys.Stats().Changes
}

func TestLoggedTextStaysText(t *testing.T) {
	var log strings.Builder
	newBare(t, &log).run(t, split(`EVAL|redis.log(redis.LOG_WARNING, 'a\nlevel=ERROR', {}, 5) redis.log(redis.LOG_DEBUG, 'hidden')|0`))
	if want := `level=WARN msg="a script says" text="a\nlevel=ERROR 5"` + "\n"; !strings.HasSuffix(log.String(), want) {
		t.Errorf("the log is %q", log.String())
	}
}

func TestShortScriptsDoNotAllocate(t *testing.T) {
	b := newBare(t, t.Output())
	b.run(t, split("FUNCTION|LOAD|"+library))
	for _, args := range []resp.Args{
		split("EVAL|return {redis.call('MGET', KEYS[1], 1.5), redis.call('PING'), ARGV[1] .. 1}|1|k|a"),
		split("FCALL|F|1|k|a"),
	} {
		if n := testing.AllocsPerRun(100, func() { b.run(t, args) }); n > 0 {
			t.Errorf("%s allocates %v times", args[0], n)
		}
	}
}

// A follower that failed at what its leader had accepted could never catch up.
func TestReplayedLibraryHasNoTimeLimit(t *testing.T) {
	t.Parallel()
	b := newBare(t, t.Output())
	for turns, took := 1<<20, time.Duration(0); took < 600*time.Millisecond; turns *= 2 {
		start := time.Now()
		b.run(t, split(fmt.Sprintf("FUNCTION|LOAD|REPLACE|%s for i = 1, %d do end", library, turns)))
		took = time.Since(start)
	}
}
