package keyspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/snapshot"
	"github.com/riffledb/riffle/internal/types/element"
	"github.com/riffledb/riffle/internal/types/hash"
	"github.com/riffledb/riffle/internal/types/list"
)

var (
	tinyLimits = object.Limits{
		HashEntries: 8, HashValue: 64, SetIntegers: 12, SetEntries: 8, SetValue: 64,
		ZSetEntries: 8, ZSetValue: 64, ListSize: 8,
		StreamNodeEntries: 4, StreamReceiptSeconds: 100, StreamReceipts: 3,
	}
	tinySizes = captureSizes{pieceBytes: 64, wholeElements: 10, stride: 2, holdElements: 4, backlog: math.MaxInt}
)

// openKeyspace returns a keyspace that must have leaked nothing by the end of the test.
func openKeyspace(t testing.TB, databases int, limits object.Limits) *Keyspace {
	return openInOrder(t, false, databases, limits)
}

func openInOrder(t testing.TB, bySlot bool, databases int, limits object.Limits) *Keyspace {
	ks, err := newInOrder(bySlot, databases, limits, time.Now)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if ks.Close(); ks.Used() != 0 && !t.Failed() {
			t.Errorf("%d bytes leaked", ks.Used())
		}
	})
	return ks
}

// describe lists everything that a snapshot must keep. Nobody may be writing.
func describe(ks *Keyspace) (lines []string) {
	tx := ks.NewTx(func() {})
	defer tx.Trim()
	for db := range ks.databases {
		for shard := range shardCount {
			p := &ks.databases[db][shard]
			for e := range p.keys.All {
				var o object.Object
				o.Open(&tx.env, nil, 0, nil, object.RecordAt(e), object.None)
				lines = append(lines, fmt.Sprintf("db %d, %s at %d, %v until %d (one of %d): %s",
					db, e.Name(), tx.position(e.Name()), o.Type(), o.Deadline(), p.deadlines.count, describeValue(&o)))
			}
		}
	}
	return lines
}

func describeValue(o *object.Object) string {
	if o.Type() == object.String {
		return string(o.Value())
	}
	var elements []string
	element.Each(o, func(e element.Element) {
		elements = append(elements, fmt.Sprintf("%s=%s#%d@%d", e.Name, e.Value, e.Number, e.Deadline))
	})
	if o.Type() == object.Hash || o.Type() == object.Set {
		slices.Sort(elements)
	}
	return fmt.Sprint(element.Counter(o), elements)
}

func restoreFrom(ks *Keyspace, file []byte) error {
	d, err := snapshot.NewDecoder(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return err
	}
	return ks.Restore(context.Background(), d, func(int64) {})
}

func noPreamble(*Tx, *snapshot.Header) error { return nil }

// checkSnapshot takes a snapshot, and compares it with the state at its instant.
func checkSnapshot(t *testing.T, ks *Keyspace, sizes captureSizes, betweenHolds func()) {
	t.Helper()
	var want []string
	var file bytes.Buffer
	atInstant := func(*Tx, *snapshot.Header) error {
		want = describe(ks)
		return nil
	}
	if err := ks.snapshot(t.Context(), &file, atInstant, sizes, betweenHolds); err != nil {
		t.Fatal(err)
	}
	restored := openInOrder(t, ks.bySlot, ks.Databases(), *ks.limits.Load())
	if err := restoreFrom(restored, file.Bytes()); err != nil {
		t.Fatal(err)
	}
	got := describe(restored)
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("restored %s\nwant     %s", got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("restored %d keys, want %d", len(got), len(want))
	}
	w := newRandomWriter(restored, 0) // What was restored must bear writes, too.
	w.writeMany(100)
	w.tx.Trim()
}

func (w *randomWriter) writeMany(n int) {
	for range n {
		w.write()
	}
}

func TestSnapshotIgnoresWritesBetweenHolds(t *testing.T) {
	for seed := range uint64(15) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			ks := openInOrder(t, seed%3 == 0, 3, tinyLimits)
			w := newRandomWriter(ks, seed)
			defer w.tx.Trim()
			for _, pace := range []int{0, 1, 5, 40} {
				w.writeMany(300)
				checkSnapshot(t, ks, tinySizes, func() { w.writeMany(pace) })
			}
		})
	}
}

func TestSnapshotIgnoresConcurrentWrites(t *testing.T) {
	ks := openKeyspace(t, 3, tinyLimits)
	var stop atomic.Bool
	var rounds atomic.Int32
	var writers sync.WaitGroup
	defer writers.Wait()
	defer stop.Store(true)
	for seed := range uint64(3) {
		writers.Go(func() {
			w, sweeper := newRandomWriter(ks, seed), ks.NewSweeper()
			defer w.tx.Trim()
			for ; !stop.Load(); runtime.Gosched() {
				w.writeMany(20)
				sweeper.Sweep(time.Millisecond)
				rounds.Add(1)
			}
		})
	}
	sizes := tinySizes
	sizes.backlog = 500
	for rounds.Load() < 2000 {
		checkSnapshot(t, ks, sizes, runtime.Gosched)
	}
}

// A stalledWriter takes a number of writes, and then waits to be told how the rest fare.
type stalledWriter struct {
	writes  int
	stalled chan struct{}
	outcome func() error
}

func (w *stalledWriter) Write(b []byte) (int, error) {
	if w.writes--; w.writes == -1 && w.stalled != nil {
		close(w.stalled)
	}
	if w.writes < 0 {
		return len(b), w.outcome()
	}
	return len(b), nil
}

func TestFailedSnapshotLeavesTheNextOneRight(t *testing.T) {
	ks := openKeyspace(t, 3, tinyLimits)
	w, errFull := newRandomWriter(ks, 1), errors.New("disk full")
	defer w.tx.Trim()
	for holds := range 30 {
		w.writeMany(300)
		ctx, cancel := context.WithCancel(t.Context())
		out, atInstant, want := io.Discard, noPreamble, context.Canceled
		switch holds % 5 {
		case 0:
			out, want = &stalledWriter{outcome: func() error { return errFull }}, errFull
		case 1:
			atInstant, want = func(*Tx, *snapshot.Header) error { return errFull }, errFull
		}
		left := holds
		err := ks.snapshot(ctx, out, atInstant, tinySizes, func() {
			if w.writeMany(5); left == 0 {
				cancel()
			}
			left--
		})
		if cancel(); !errors.Is(err, want) {
			t.Fatalf("got %v, want %v", err, want)
		}
		checkSnapshot(t, ks, tinySizes, w.write)
	}
}

func TestWriterWaitsUnlockedForASlowSnapshot(t *testing.T) {
	ks, value := openKeyspace(t, 1, tinyLimits), make([]byte, 2*batchBytes)
	yielded, resume := make(chan struct{}), make(chan struct{})
	tx := ks.NewTx(sync.OnceFunc(func() { close(yielded) }))
	defer tx.Trim()
	var written atomic.Int32
	writeAll := func() {
		for i := range 100 {
			_ = tx.Lock(AllShards) // Nobody is busy.
			tx.SetString(fmt.Append(nil, i), value, object.Never)
			tx.Unlock()
			written.Add(1)
		}
	}
	writeAll()
	written.Store(0)

	out := &stalledWriter{stalled: make(chan struct{}), outcome: func() error { <-resume; return nil }}
	sizes := usualSizes
	sizes.backlog = 10 * len(value)
	var running sync.WaitGroup
	running.Go(func() {
		if err := ks.snapshot(t.Context(), out, noPreamble, sizes, runtime.Gosched); err != nil {
			t.Error(err)
		}
	})
	<-out.stalled
	running.Go(writeAll)
	<-yielded
	reader := ks.NewTx(func() { t.Error("the waiting writer holds a shard") })
	_ = reader.Lock(AllShards)
	reader.Unlock()
	if n := written.Load(); n > 10 {
		t.Errorf("%d values were buffered, want 10 at most", n)
	}
	close(resume)
	running.Wait()
}

func appendName(b []byte, i int) []byte {
	return strconv.AppendInt(append(b, "name:"...), 1e10+int64(i), 10)
}

// fill runs write for each number below n, as one command each.
func fill(ks *Keyspace, n int, write func(tx *Tx, name []byte, i int)) {
	tx := ks.NewTx(func() {})
	defer tx.Trim()
	_ = tx.Lock(AllShards) // Nobody is busy.
	defer tx.Unlock()
	var name []byte
	for i := range n {
		name = appendName(name[:0], i)
		write(tx, name, i)
		tx.Settle()
	}
}

func TestLargeValuesSurviveAtTheUsualSizes(t *testing.T) {
	ks := openKeyspace(t, 2, tinyLimits)
	fill(ks, 20_000, func(tx *Tx, name []byte, i int) {
		tx.SetString(name, name, object.Deadline(i%3)) // Some have long expired.
		h, _ := editHash(tx, []byte("hash"))
		h.Set(name, name[i%9:])
		z, _ := tx.EditZSet([]byte("zset"))
		z.Set(name, float64(i*7919%5000-2500)/3)
		s, _ := tx.EditSet([]byte("set"))
		s.Add(name)
		l, _ := tx.EditList([]byte("list"))
		l.Push(list.Left, name)
		o, _ := tx.Edit([]byte("string"), object.String)
		copy(o.Splice(len(o.Value()), len(o.Value()), len(name)), name)
	})
	fill(ks, 1, func(tx *Tx, name []byte, _ int) {
		h, _ := editHash(tx, []byte("one huge field"))
		h.Set(name, make([]byte, 2*blockBytes))
	})
	checkSnapshot(t, ks, usualSizes, func() {})
}

func TestRestoreRefuses(t *testing.T) {
	encode := func(keys []int, items []byte) []byte {
		var file bytes.Buffer
		w, err := snapshot.NewWriter(&file, snapshot.Header{Keys: keys})
		if err = errors.Join(err, w.WriteItems(items), w.Finish()); err != nil {
			t.Fatal(err)
		}
		return file.Bytes()
	}
	whole := func(b []byte, kind object.Type, elements ...element.Element) []byte {
		b = snapshot.AppendWhole(b, &snapshot.Head{Key: []byte("k"), Type: kind, Count: len(elements)})
		for _, e := range elements {
			b = snapshot.AppendElement(b, kind, e)
		}
		return b
	}
	member, one := element.Scored([]byte("m"), 1), whole(nil, object.String)
	for want, file := range map[string][]byte{
		"database 2, but databases is 2": encode([]int{0, 0, 1}, nil),
		"the key occurs twice":           encode([]int{2}, whole(one, object.List, member)),
		"member occurs twice":            encode([]int{1}, whole(nil, object.ZSet, slices.Repeat([]element.Element{member}, 20)...)),
		"not a number":                   encode([]int{1}, whole(nil, object.ZSet, element.Scored(nil, math.NaN()))),
		"keys or pieces are missing":     encode([]int{2}, one),
	} {
		ks := openKeyspace(t, 2, tinyLimits)
		if err := restoreFrom(ks, file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		for _, want := range []error{nil, errNotEmpty} {
			if err := restoreFrom(ks, encode([]int{1}, one)); !errors.Is(err, want) {
				t.Errorf("afterwards got %v, want %v", err, want)
			}
		}
	}
}

func editHash(tx *Tx, key []byte) (hash.Hash, error) {
	o, err := tx.Edit(key, object.Hash)
	return hash.Of(o), err
}
