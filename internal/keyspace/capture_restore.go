package keyspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/slot"
	"github.com/riffledb/riffle/internal/snapshot"
	"github.com/riffledb/riffle/internal/table"
	"github.com/riffledb/riffle/internal/types/element"
)

var (
	errNotEmpty     = errors.New("a snapshot can be restored only into an empty keyspace")
	errDuplicateKey = errors.New("the key occurs twice")
)

// Restore loads a snapshot into an empty keyspace, which it leaves empty if it
// fails. It keeps keys that have expired, since the journal that is replayed
// next may depend on them. progress is told the offset after each block.
//
// The keyspace adopts the snapshot's hash secret, so that scan cursors hold.
// Transactions may count keys meanwhile, but must name none until they have
// called Refresh after Restore has returned.
func (ks *Keyspace) Restore(ctx context.Context, d *snapshot.Decoder, progress func(offset int64)) (err error) {
	if err := ks.wholesale.Take(ctx); err != nil {
		return err
	}
	defer ks.wholesale.Unlock()
	r := restorer{tx: ks.NewTx(func() {})}
	r.workshop = &r.tx.env
	r.tx.Mute()
	defer r.tx.Trim()
	if err := r.locked(func() error { return r.prepare(d.Header()) }); err != nil {
		return err
	}
	for err == nil {
		var items []snapshot.Item
		if items, err = d.Next(); err == nil && !arena.Fits(costOf(items)) {
			err = arena.ErrNoMemory
		} else if err == nil {
			err = r.locked(func() error { return r.addAll(items) })
		}
		if err == nil {
			progress(d.Offset())
			err = ctx.Err()
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return errors.Join(err, r.locked(r.clear))
}

// costOf returns roughly the memory that adding items takes.
func costOf(items []snapshot.Item) (size int) {
	for i := range items {
		it := &items[i]
		if size += len(it.Key) + element.Cost(it.Elements); it.Shape != snapshot.Piece {
			size += element.StartCost(it.Type, it.Count)
		}
	}
	return size
}

type restorer struct {
	tx    *Tx
	small arrival
	// Large values are put together in the workshop, and join a database only once
	// they are complete. gradual is their builders' Gradual.
	large    map[partID]*arrival
	workshop *object.Env
	gradual  bool
}

// A partID names a large value: by its ID while that is in use, and then by its last piece.
type partID struct {
	id   uint64
	last *snapshot.Item
}

// An arrival is a key whose value is being put together.
type arrival struct {
	view
	builder element.Builder
	// listed counts the elements of a list that have been added, and tail holds
	// the pieces that came from its right end, to be added last.
	listed int
	tail   [][]element.Element
}

func (r *restorer) locked(work func() error) error {
	if err := r.tx.Lock(AllShards); err != nil {
		return err
	}
	defer r.tx.Unlock()
	err := work()
	r.tx.stats = Stats{} // What is restored is not a change.
	r.tx.Publish()
	return err
}

func (r *restorer) prepare(h snapshot.Header) error {
	tx, ks := r.tx, r.tx.ks
	if len(h.Served()) > 1 && ks.bySlot {
		return fmt.Errorf("the snapshot has keys in database %d, but a cluster has only database 0", len(h.Keys)-1)
	}
	if len(h.Keys) > len(ks.databases) {
		return fmt.Errorf("the snapshot has keys in database %d, but databases is %d: set it to %d or more",
			len(h.Keys)-1, ks.Databases(), len(h.Keys))
	}
	keys := 0
	for _, n := range h.Keys {
		keys += n
	}
	if !arena.Fits(element.StartCost(object.Set, keys)) { // Their tables are like a set's.
		return arena.ErrNoMemory
	}
	for db := range ks.databases {
		if tx.Census(db).Keys > 0 {
			return errNotEmpty
		}
	}
	ks.secret.Store(h.Secret)
	tx.Refresh()
	if ks.bySlot {
		r.reserveSlots(&ks.databases[0], h.Slots)
		return nil
	}
	for db, keys := range h.Keys {
		if each := keys / shardCount; each >= worthReserving {
			for shard := range shardCount {
				ks.databases[db][shard].keys.Reserve(tx.env.Arena, each)
			}
		}
	}
	return nil
}

const worthReserving = 32

func (r *restorer) reserveSlots(db *database, counts []int) {
	for s, keys := range counts {
		if start := SlotStart(slot.Slot(s)); keys >= worthReserving {
			db[start.shard()].keys.ReserveShelf(r.tx.env.Arena, start.local().Shelf(), keys)
		}
	}
}

func (r *restorer) clear() error {
	r.abandonLarge(r.tx.env.Arena)
	for db := range r.tx.ks.databases {
		r.tx.ks.databases[db].free(r.tx.env.Arena)
	}
	return nil
}

func (r *restorer) abandonLarge(a *arena.Arena) {
	for _, v := range r.large {
		if v.Exists() {
			freeRecord(a, v.Record())
		}
	}
	r.large = nil
}

// addAll does the work on large values first, since that needs no shard.
func (r *restorer) addAll(items []snapshot.Item) error {
	for i := range items {
		if it := &items[i]; it.Shape != snapshot.Whole {
			if err := r.addPart(it); err != nil {
				return itemError(it, err)
			}
		}
	}
	tx := r.tx
	var positions [table.BatchSize]Position
	for batch := range slices.Chunk(items, len(positions)) {
		for i := range batch {
			if it := &batch[i]; it.Last {
				pos := tx.position(it.Key)
				tx.env.Batch.Add(tx.ks.databases[it.DB][pos.shard()].keys.Locate(pos.local()))
				positions[i] = pos
			}
		}
		tx.env.Batch.Load()
		for i := range batch {
			if it := &batch[i]; it.Last {
				if err := r.addKey(it, positions[i]); err != nil {
					return itemError(it, err)
				}
			}
		}
	}
	return nil
}

func itemError(it *snapshot.Item, cause error) error {
	return &snapshot.Error{Offset: it.Offset, Err: fmt.Errorf("%w: key %.100q: %w", snapshot.ErrMalformed, it.Key, cause)}
}

func (r *restorer) addPart(it *snapshot.Item) error {
	if it.Shape == snapshot.Piece {
		a := r.large[partID{id: it.ID}]
		if it.Last {
			delete(r.large, partID{id: it.ID})
			r.large[partID{last: it}] = a
		}
		return a.add(it)
	}
	a := new(arrival)
	a.Open(r.workshop, nil, 0, it.Key, object.Record{}, it.Type)
	a.builder.Gradual = r.gradual
	if a.start(it); r.large == nil {
		r.large = map[partID]*arrival{}
	}
	r.large[partID{id: it.ID}] = a
	return nil
}

// addKey adds a whole key, or the large one that it completes.
func (r *restorer) addKey(it *snapshot.Item, pos Position) error {
	tx, a := r.tx, &r.small
	tx.hold(1 << pos.shard())
	if tx.Select(it.DB); tx.db[pos.shard()].keys.Find(pos.local(), it.Key) != 0 {
		return errDuplicateKey
	}
	tx.open(&a.view, it.Key, pos, object.Record{}, it.Type)
	if it.Shape == snapshot.Whole {
		a.start(it)
		if err := a.add(it); err != nil {
			return err
		}
	} else {
		built := r.large[partID{last: it}].Record()
		delete(r.large, partID{last: it})
		built.SetEpoch(a.Epoch)
		built.Touch(tx.env.Usage)
		a.Attach(built)
	}
	tx.settle(&a.view)
	return nil
}

func (a *arrival) start(it *snapshot.Item) {
	if it.Type != object.String {
		a.builder.Start(&a.Object, it.Count)
		a.listed = 0
	}
}

func (a *arrival) add(it *snapshot.Item) error {
	if it.Type != object.String {
		return a.addElements(it)
	}
	a.addText(it)
	return nil
}

func (a *arrival) addText(it *snapshot.Item) {
	if !a.Exists() {
		a.Reset(object.String, object.Packed, it.Count, it.Deadline)
	}
	copy(a.Value()[it.Index:], it.Text)
}

func (a *arrival) addElements(it *snapshot.Item) error {
	if it.Type == object.List && it.Index > a.listed {
		kept := slices.Clone(it.Elements)
		for i := range kept {
			kept[i].Name = bytes.Clone(kept[i].Name)
		}
		a.tail = append(a.tail, kept)
		return nil
	}
	a.listed += len(it.Elements)
	if err := a.builder.Add(it.Elements); err != nil || !it.Last {
		return err
	}
	for _, kept := range slices.Backward(a.tail) {
		if err := a.builder.Add(kept); err != nil {
			return err
		}
	}
	if a.builder.Finish(it.Counter); it.Deadline != object.Never {
		a.SetDeadline(it.Deadline)
	}
	return nil
}
