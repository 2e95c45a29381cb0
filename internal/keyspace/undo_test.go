package keyspace

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/riffledb/riffle/internal/object"
)

// describeExactly adds to describe what a snapshot need not keep.
func describeExactly(ks *Keyspace) []string {
	lines := describe(ks)
	for db := range ks.databases {
		for shard := range shardCount {
			for e := range ks.databases[db][shard].keys.All {
				lines = append(lines, fmt.Sprintf("db %d, %s has form %d", db, e.Name(), object.RecordAt(e).Form()))
			}
		}
	}
	return lines
}

// batch makes changes under a savepoint, with others inside it, and checks a rollback.
func (w *randomWriter) batch(t *testing.T, depth int) {
	tx := w.tx
	before, undo := []string(nil), w.IntN(2) == 0
	if undo {
		before = describeExactly(tx.ks)
	}
	start, keys := tx.Begin(), [][]byte{w.key(), w.key(), w.key()}
	for range w.size(40) {
		// Few keys in few databases make for changes that build on each other.
		tx.Select(w.IntN(1 + w.IntN(tx.Databases())))
		key := keys[w.IntN(len(keys))]
		switch choice := w.IntN(200); {
		case choice < 1:
			tx.Flush(tx.DB(), true)
		case choice < 4:
			tx.Swap(tx.DB(), w.IntN(tx.Databases()))
		case choice < 12 && depth > 0:
			w.batch(t, depth-1)
		case choice < 30:
			w.patch(key)
		case choice < 60:
			w.changeKey(key, keys[w.IntN(len(keys))])
		default:
			w.changeValue(key)
		}
		tx.Settle()
	}
	if !undo {
		tx.Commit()
		return
	}
	tx.Rollback(start)
	after := describeExactly(tx.ks)
	for i := range min(len(before), len(after)) {
		if before[i] != after[i] {
			t.Fatalf("undone to %s\nwant      %s", after[i], before[i])
		}
	}
	if len(before) != len(after) {
		t.Fatalf("undone to %d lines, want %d", len(after), len(before))
	}
}

func (w *randomWriter) patch(key []byte) {
	if o, err := w.tx.Patch(key); err == nil {
		text, at := w.text(), w.IntN(len(o.Value())+smallValue)
		copy(o.Patch(at, at+len(text)), text)
	}
}

func (w *randomWriter) lockedBatch(t *testing.T) {
	w.tx.Refresh()
	w.tx.Forget(0)
	if err := w.tx.Lock(AllShards); err != nil {
		t.Fatal(err)
	}
	w.batch(t, 2)
	w.tx.Unlock()
}

func TestRollbackRestoresEverything(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			ks := openKeyspace(t, 3, tinyLimits)
			w := newRandomWriter(ks, seed)
			defer w.tx.Trim()
			for range 60 {
				w.writeMany(10)
				w.lockedBatch(t)
			}
		})
	}
}

func TestSavepointsDuringSnapshot(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			ks := openKeyspace(t, 3, tinyLimits)
			w := newRandomWriter(ks, seed)
			defer w.tx.Trim()
			for _, oneIn := range []int{1, 4, 16} {
				w.writeMany(300)
				checkSnapshot(t, ks, tinySizes, func() {
					if w.IntN(oneIn) == 0 {
						w.lockedBatch(t)
					}
				})
			}
		})
	}
}

func TestTypeThatHasNotJoinedIsCopied(t *testing.T) {
	defer func(joined [8]bool) { keptInParts = joined }(keptInParts)
	clear(keptInParts[:])
	ks := openKeyspace(t, 3, tinyLimits)
	w := newRandomWriter(ks, 1)
	defer w.tx.Trim()
	w.writeMany(300)
	checkSnapshot(t, ks, tinySizes, func() { w.lockedBatch(t) })
}

func TestOnlyWhatStandsIsAnnounced(t *testing.T) {
	tx := openKeyspace(t, 1, tinyLimits).NewTx(func() {})
	defer tx.Trim()
	var told []string
	announce := func(what string) { tx.Announce(func() { told = append(told, what) }) }

	announce("plain")
	undone := tx.Begin()
	tx.Begin()
	announce("committed inside what is undone")
	tx.Commit()
	tx.Rollback(undone)

	tx.Begin()
	announce("first")
	undone = tx.Begin()
	announce("undone")
	tx.Rollback(undone)
	announce("last")
	if len(told) != 1 {
		t.Fatalf("before the commit, told %q", told)
	}
	if tx.Commit(); !slices.Equal(told, []string{"plain", "first", "last"}) {
		t.Fatalf("told %q", told)
	}
}

func TestUndoingKeepsOnlyTheChange(t *testing.T) {
	const n = 20_000
	ks := openKeyspace(t, 2, tinyLimits)
	tx := ks.NewTx(func() {})
	defer tx.Trim()
	if err := tx.Lock(AllShards); err != nil {
		t.Fatal(err)
	}
	defer tx.Unlock()
	names := make([][]byte, n)
	for i := range names {
		names[i] = fmt.Append(nil, "element", i)
	}
	hash, _ := editHash(tx, []byte("hash"))
	hash.SetAll(names, object.Never)
	list, _ := tx.EditList([]byte("list"))
	list.Push(0, names...)
	list.Push(0, names[n-1])
	tx.SetString([]byte("text"), bytes.Join(names, nil), object.Never)
	tx.Settle()

	used, start := tx.Used(), tx.Begin()
	hash, _ = editHash(tx, []byte("hash"))
	hash.Set(names[0], names[2])
	list, _ = tx.EditList([]byte("list"))
	list.Set(n/2, names[0])
	list.Delete(names[n-1], 0, n)
	list.Delete(names[0], 0, n)
	text, _ := tx.Patch([]byte("text"))
	text.Patch(n, n+1)[0] = '!'
	tx.Store([]byte("renamed"), hash.Object, object.Never)
	tx.Settle()
	tx.Delete([]byte("list"))
	tx.SetString([]byte("text"), nil, object.Never)
	tx.Swap(0, 1)
	tx.Flush(1, true)
	if kept := tx.Used() - used + int64(tx.UndoSize()); kept > 4<<10 {
		t.Errorf("kept %d bytes", kept)
	}
	tx.Rollback(start)
}
