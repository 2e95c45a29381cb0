package interop

import (
	"errors"
	"fmt"
	"io"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/rdb"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/table"
)

var errDuplicateKey = errors.New("the key occurs twice")

// loadRDB loads the RDB file that source starts with, and returns its length.
func (l *loader) loadRDB(source *io.SectionReader) (int64, error) {
	r, err := rdb.NewReader(source, source.Size())
	if err != nil {
		return 0, err
	}
	var strings stringBatch
	for {
		it, err := r.Next()
		switch {
		case errors.Is(err, io.EOF):
			return r.Offset(), strings.store(l.tx())
		case err != nil:
		case it.Kind == rdb.Library:
			err = l.loadLibrary(it)
		case it.Kind == rdb.ModuleState:
			l.source.notice("%s holds the state of the module type %s, which was left out", l.source, it.Text)
		default:
			err = loadKey(l.tx(), r, it, &strings)
		}
		if err != nil {
			return 0, err
		}
		l.pauseIfDue(r.Offset())
	}
}

func (l *loader) tx() *keyspace.Tx {
	tx := l.replayer.Tx()
	tx.SetNow(longAgo)
	return tx
}

func (l *loader) loadLibrary(it *rdb.Item) error {
	if err := l.replayer.Apply(0, longAgo, resp.Args{[]byte("FUNCTION"), []byte("LOAD"), it.Text}); err != nil {
		return &rdb.Error{Offset: it.Offset, Err: err}
	}
	return nil
}

func loadKey(tx *keyspace.Tx, r *rdb.Reader, it *rdb.Item, strings *stringBatch) error {
	switch {
	case it.DB >= tx.Databases():
		return keyError(it, fmt.Errorf("it is in database %d: set databases to %d or more", it.DB, it.DB+1))
	case !arena.Fits(len(it.Key) + len(it.Text)):
		return keyError(it, arena.ErrNoMemory)
	case it.Type == object.String && len(it.Key)+len(it.Text) <= longestBatched:
		if strings.add(it); len(strings.items) == table.BatchSize {
			return strings.store(tx)
		}
		return nil
	}
	if err := claim(tx, it); err != nil {
		return err
	}
	if it.Type == object.String {
		tx.SetString(it.Key, it.Text, it.Deadline)
		return nil
	}
	defer tx.Settle()
	o := tx.Scratch(it.Type)
	if err := r.Build(o); err != nil {
		return err
	}
	tx.Store(it.Key, o, it.Deadline)
	return nil
}

// claim selects the database of a key, and checks that the key is new.
func claim(tx *keyspace.Tx, it *rdb.Item) error {
	if tx.Select(it.DB); tx.Peek(it.Key).Exists() {
		return keyError(it, errDuplicateKey)
	}
	return nil
}

func keyError(it *rdb.Item, cause error) error {
	return &rdb.Error{Offset: it.Offset, Key: append([]byte{}, it.Key...), Err: cause}
}

// longestBatched is the size beyond which copying a key costs more than a cache miss.
const longestBatched = 1 << 10

// A stringBatch holds small strings back, so that their places in the keyspace
// are fetched from memory together.
type stringBatch struct {
	items []rdb.Item
	bytes []byte
}

func (b *stringBatch) add(it *rdb.Item) {
	b.items = append(b.items, *it)
	kept := &b.items[len(b.items)-1]
	kept.Key, kept.Text = b.keep(it.Key), b.keep(it.Text)
}

func (b *stringBatch) keep(text []byte) []byte {
	b.bytes = append(b.bytes, text...)
	return b.bytes[len(b.bytes)-len(text):]
}

func (b *stringBatch) store(tx *keyspace.Tx) error {
	defer tx.Forget(0)
	for i := range b.items {
		tx.Expect(b.items[i].Key)
	}
	for i := range b.items {
		it := &b.items[i]
		if err := claim(tx, it); err != nil {
			return err
		}
		tx.SetString(it.Key, it.Text, it.Deadline)
	}
	b.items, b.bytes = b.items[:0], b.bytes[:0]
	return nil
}
