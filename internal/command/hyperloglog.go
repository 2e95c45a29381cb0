package command

import (
	"github.com/riffledb/riffle/internal/hll"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
)

var hyperLogLogCommands = []Command{
	{
		Name: "PFADD", Syntax: "key [element [element ...]]",
		Summary: "Add elements to a HyperLogLog, and return whether it changed.",
		Arity:   -2, Keys: KeyAt(1, RW|Insert), Flags: Write | DenyOOM | Fast, Run: runPFAdd,
	},
	{
		Name: "PFCOUNT", Syntax: "key [key ...]",
		Summary: "Estimate how many distinct elements some HyperLogLogs have seen between them.",
		Arity:   -2, Keys: KeyRange(1, -1, 1, RW|Access), Flags: ReadOnly | Propagates, Run: runPFCount,
	},
	{
		Name: "PFMERGE", Syntax: "destkey [sourcekey [sourcekey ...]]",
		Summary: "Add to a HyperLogLog all that others have seen.",
		Arity:   -2, Keys: KeyAt(1, RW|Access|Insert).And(KeyRange(2, -1, 1, RO|Access)), Flags: Write | DenyOOM, Run: runPFMerge,
		Events: event("pfadd"),
	},
}

// A sketchEditor changes a HyperLogLog. It checks all of a sparse one before
// the first change, so that a command that fails has changed nothing.
type sketchEditor struct {
	*object.Object
	patch   hll.Patch
	changed bool
	// outgrown means that it became dense, which may have depended on a setting.
	outgrown bool
}

// open opens key, and creates it if it is missing.
func (e *sketchEditor) open(tx *keyspace.Tx, key []byte) (err error) {
	if e.Object, err = tx.Edit(key, object.String); err != nil {
		return err
	}
	if e.changed = !e.Exists(); e.changed {
		copy(e.Reform(object.Patched, len(hll.Empty)), hll.Empty)
	}
	return hll.CheckHeader(e.Value())
}

func (e *sketchEditor) sketch() hll.Sketch { return e.Value() }

func (e *sketchEditor) apply() error {
	p := &e.patch
	if size := len(p.Bytes()); size != p.To-p.From {
		e.Splice(p.From, p.To, size)
	}
	return patchString(e.Object, int64(p.From), p.Bytes())
}

func (e *sketchEditor) offer(o hll.Offer) error {
	switch e.sketch().Consider(o, e.Limits.SparseSketchSize, &e.patch) {
	case hll.Unchanged:
		return nil
	case hll.Corrupt:
		return hll.ErrCorrupt
	case hll.Outgrown:
		if err := e.makeDense(); err != nil {
			return err
		}
		e.outgrown = true
		return e.offer(o)
	}
	if !e.changed {
		if err := e.sketch().CheckRuns(); err != nil {
			return err
		}
		e.changed = true
	}
	return e.apply()
}

func (e *sketchEditor) makeDense() error {
	var u hll.Union
	if err := u.Add(e.sketch()); err != nil {
		return err
	}
	e.storeDense(&u)
	return nil
}

func (e *sketchEditor) storeDense(u *hll.Union) {
	u.Dense(e.sketch(), func(size int) []byte { return e.Reform(object.Patched, size) })
	e.changed = true
}

// finish ends a change of the sketch at key, whose cached estimate is now stale.
func (e *sketchEditor) finish(tx *keyspace.Tx, key []byte) error {
	e.patch.Invalidate(e.sketch())
	err := e.apply()
	if e.outgrown {
		tx.Outcome([]byte("SET"), key, e.sketch(), []byte("KEEPTTL"))
	}
	return err
}

func runPFAdd(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	var e sketchEditor
	if err := e.open(tx, args[1]); err != nil {
		return err
	}
	expectWork(tx, len(args))
	for _, element := range args[2:] {
		if err := e.offer(hll.OfferOf(element)); err != nil {
			return err
		}
	}
	if w.Flag(e.changed); e.changed {
		return e.finish(tx, args[1])
	}
	return nil
}

// readSketch returns nil for a missing key.
func readSketch(tx *keyspace.Tx, key []byte) (hll.Sketch, error) {
	value, found, err := tx.String(key)
	if found {
		err = hll.CheckHeader(value)
	}
	return value, err
}

// uniteSketches adds keys to u, and reports whether any is dense.
func uniteSketches(tx *keyspace.Tx, keys resp.Args, u *hll.Union) (dense bool, err error) {
	expectByteWork(tx, len(keys)*hll.DenseSize)
	for _, key := range keys {
		s, err := readSketch(tx, key)
		if err == nil && s != nil {
			dense, err = dense || s.IsDense(), u.Add(s)
		}
		if err != nil {
			return false, err
		}
	}
	return dense, nil
}

func estimateUnion(tx *keyspace.Tx, keys resp.Args) (uint64, error) {
	var u hll.Union
	if _, err := uniteSketches(tx, keys, &u); err != nil {
		return 0, err
	}
	return u.Estimate(), nil
}

// estimateCached returns the estimate of one key, and keeps it in the sketch.
func estimateCached(tx *keyspace.Tx, key []byte) (uint64, error) {
	s, err := readSketch(tx, key)
	if err != nil || s == nil {
		return 0, err
	}
	if estimate, fresh := s.Cached(); fresh {
		return estimate, nil
	}
	var u hll.Union
	if err := u.Add(s); err != nil {
		return 0, err
	}
	estimate := u.Estimate()
	if tx.Following() && !tx.Replaying() {
		return estimate, nil
	}
	var e sketchEditor
	if err := e.open(tx, key); err != nil {
		return 0, err
	}
	e.patch.Cache(estimate)
	return estimate, e.apply()
}

func runPFCount(tx *keyspace.Tx, args resp.Args, w *resp.Writer) (err error) {
	var estimate uint64
	if len(args) == 2 {
		estimate, err = estimateCached(tx, args[1])
	} else {
		estimate, err = estimateUnion(tx, args[1:])
	}
	w.Int64(int64(estimate))
	return err
}

func runPFMerge(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	var u hll.Union
	dense, err := uniteSketches(tx, args[1:], &u)
	if err != nil {
		return err
	}
	var e sketchEditor
	if err := e.open(tx, args[1]); err != nil {
		return err
	}
	if dense {
		e.storeDense(&u)
	} else {
		for o := range u.Offers {
			if err := e.offer(o); err != nil {
				return err
			}
		}
	}
	w.OK()
	return e.finish(tx, args[1])
}
