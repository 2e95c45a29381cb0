package difftest

import (
	"bufio"
	"bytes"
	"fmt"
	"log/slog"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/resp"
	scripting "github.com/riffledb/riffle/internal/script"
	"github.com/riffledb/riffle/internal/snapshot"
	"github.com/riffledb/riffle/internal/types/element"
)

// A rig is an engine without a server, whose journal, snapshots and memory a
// test can look into. Its clock stands still, and it must leak nothing.
type rig struct {
	command.Storage // Only what commands about data call is implemented.

	t                testing.TB
	engine           *command.Engine
	worker           *command.Worker
	client, observer *command.Session
	tx               *keyspace.Tx
	journal          []byte
}

func (*rig) Loading() bool            { return false }
func (*rig) Reserve(int) error        { return nil }
func (*rig) Cover(seen uint64) uint64 { return seen }

func (r *rig) Append(effects []byte) uint64 {
	r.journal = append(r.journal, effects...)
	return uint64(len(r.journal))
}

func (r *rig) must(err error) {
	if r.t.Helper(); err != nil {
		r.t.Fatal(err)
	}
}

func newRig(t testing.TB, settings []string) *rig {
	r, now := &rig{t: t}, time.Unix(1.9e9, 0)
	cfg, _, err := config.Load(append([]string{"--databases", strconv.Itoa(databases), "--proto-max-bulk-len", "1mb"}, settings...), nil)
	r.must(err)
	r.engine, err = command.NewEngine(command.Options{
		Config: cfg, Groups: append(command.Groups(), new(scripting.Host).Commands()), Storage: r,
		Clock: func() time.Time { return now }, Log: slog.New(slog.DiscardHandler),
	})
	r.must(err)
	ks := r.engine.Keyspace()
	r.worker, r.tx = r.engine.NewWorker(func() {}), ks.NewTx(func() {})
	r.client, r.observer = r.connect(), r.connect()
	r.holdingAll(func() { r.tx.SetLog(r) })
	t.Cleanup(func() {
		r.client.Close()
		r.observer.Close()
		r.worker.Trim()
		r.tx.Trim()
		if r.engine.Close(); ks.Used() != 0 && !t.Failed() {
			t.Errorf("%d bytes leaked", ks.Used())
		}
	})
	return r
}

func (r *rig) connect() *command.Session {
	s, err := r.engine.NewSession(command.Peer{Local: true, Hangup: func() {}})
	r.must(err)
	return s
}

func (r *rig) holdingAll(work func()) {
	r.tx.Refresh()
	r.must(r.tx.Roam())
	defer r.tx.Unlock()
	work()
	r.tx.Settle()
}

func (r *rig) send(s *command.Session, args ...string) reply {
	var w resp.Writer
	r.worker.Refresh()
	s.Process(r.worker, []byte(redistest.Encode(args...)), &w, math.MaxInt)
	got, err := redistest.ReadReply(bufio.NewReaderSize(bytes.NewReader(w.Buf), 64))
	r.must(err)
	return got
}

func (r *rig) do(args ...string) reply { return r.send(r.client, args...) }

func (r *rig) exec(batch [][]string, multi ...string) reply {
	r.do(multi...)
	for _, args := range batch {
		r.do(args...)
	}
	return r.do("EXEC")
}

func bytesOf(args []string) (b resp.Args) {
	for _, arg := range args {
		b = append(b, []byte(arg))
	}
	return b
}

// A hookedBuffer calls first before its first write.
type hookedBuffer struct {
	bytes.Buffer
	first func()
}

func (b *hookedBuffer) Write(p []byte) (int, error) {
	if b.Len() == 0 {
		b.first()
	}
	return b.Buffer.Write(p)
}

// snapshot calls meanwhile when the snapshot has begun, but has saved no key.
func (r *rig) snapshot(meanwhile func()) []byte {
	file := hookedBuffer{first: meanwhile}
	r.must(r.engine.Keyspace().Snapshot(r.t.Context(), &file, func(*keyspace.Tx, *snapshot.Header) error { return nil }))
	return file.Bytes()
}

func (r *rig) restore(file []byte) {
	d, err := snapshot.NewDecoder(bytes.NewReader(file), int64(len(file)))
	r.must(err)
	r.must(r.engine.Keyspace().Restore(r.t.Context(), d, func(int64) {}))
}

type state struct {
	selected string // The client's database.
	keys     []keyState
}

type keyState struct {
	name string
	// elements has the deadline and what no command shows: a hash's numbers.
	elements       string
	encoding, dump string
	// pages come from order indexes, which asking for them also keeps in use.
	pages string
}

var selectedField = regexp.MustCompile(`db=\d+`)

func (r *rig) state() (s state) {
	s.selected = selectedField.FindString(r.do("CLIENT", "INFO").Text)
	ask := func(args ...string) reply { return r.send(r.observer, args...) }
	for db := range databases {
		ask("SELECT", strconv.Itoa(db))
		keys := ask("KEYS", "*").Strings()
		if indexed := ask("KEYPAGE", "", "LIMIT", "999").Items[2].Strings(); !slices.Equal(indexed, slices.Sorted(slices.Values(keys))) {
			r.t.Fatalf("the index has %q, and the database %q", indexed, keys)
		}
		for _, key := range keys {
			encoding, dump := ask("OBJECT", "ENCODING", key).Text, ask("DUMP", key).Text
			if encoding == "quicklist" {
				dump = "" // Beyond the elements, it shows only where chunks end, which equal lists need not share.
			}
			s.keys = append(s.keys, keyState{
				fmt.Sprint(db, " ", key), r.elementsOf(db, key), encoding, dump,
				ask("HPAGE", key, "LIMIT", "999").Raw + ask("HPAGE", key, "LIMIT", "999", "BY", "FIELD").Raw +
					ask("SPAGE", key, "LIMIT", "999", "BY", "NATURAL").Raw,
			})
		}
	}
	return s
}

func (r *rig) elementsOf(db int, key string) (text string) {
	r.holdingAll(func() {
		r.tx.Select(db)
		o, _ := r.tx.Read([]byte(key), object.None)
		var all []string
		if o.Type() == object.String {
			all = append(all, string(o.Value()))
		} else {
			element.Each(o, func(e element.Element) {
				all = append(all, string(e.Name)+"="+string(e.Value)+"#"+strconv.FormatUint(e.Number, 10))
			})
		}
		if o.Type() == object.Hash || o.Type() == object.Set {
			slices.Sort(all) // The dump has their order.
		}
		text = fmt.Sprint(o.Type(), o.Deadline(), element.Counter(o), " ", strings.Join(all, " "))
	})
	return text
}
