package keyspace

import (
	"encoding/binary"
	"errors"

	"github.com/riffledb/riffle/internal/journal"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/process"
)

// A Log takes the effects of transactions. Append is called before their keys
// are unlocked, so two that conflict arrive in the order in which they ran.
type Log interface {
	// Append copies effects, which must be replayed all or not at all. It returns
	// a mark that is greater than every earlier one.
	Append(effects []byte) (mark uint64)
}

// A ConcurrentLog orders only the effects that it is told to, and so need not
// make cores take turns.
type ConcurrentLog interface {
	// AppendAs is like Append, but its mark may equal earlier ones.
	AppendAs(w *journal.Writer, effects []byte) (mark uint64)
}

// An Effect is a command that changed something, and does so in the same way
// whenever it is run on the same data at the same time. It is encoded as
//
//	database  varint
//	time      varint; 0 if the command did not depend on it
//	failed    a byte of 1, only if the command ended in an error all the same
//	arguments for each, its length plus one as a varint, and its bytes
//	end       a zero byte
//
// With the time in the effect, SET EX and its kin are logged as they were sent.
// A command that uses chance, or the network, says what it did by [Tx.Outcome].
type Effect struct {
	DB   int
	Now  object.Deadline
	Args [][]byte
	// Failed means that an error from the replay is no sign of trouble.
	Failed bool
}

// effects is what a transaction has yet to hand to the log.
type effects struct {
	encoded []byte
	outcome []byte // The running command's substitute arguments, encoded.
	writer  journal.Writer
	relayed Relayed
	// rendered is scratch space for the relay.
	rendered Effect
	// changed means that the running command has changed something, and
	// promised that encoded holds more than expiries.
	changed, promised bool
	failed            bool // The running command has changed something, and then failed.
	// seen is the mark of the latest effects that the transaction may have seen.
	seen uint64
	// replaying means that commands come from a log, and not from clients.
	replaying bool
}

// keptEffects is the largest buffer that is kept for later transactions.
const keptEffects = 4 << 20

// pending reports whether the log or the relay is owed anything.
func (e *effects) pending() bool { return len(e.encoded)|e.relayed.Count != 0 }

// SetLog sends later effects to log, or nowhere if that is nil. It needs the
// turn and every shard.
func (tx *Tx) SetLog(log Log) {
	tx.hold(AllShards)
	if !tx.ks.abandoned() {
		tx.ks.log = log
		tx.ks.concurrentLog, _ = log.(ConcurrentLog)
	}
}

// Outcome adds arguments to a command that is to be logged instead of the running one.
func (tx *Tx) Outcome(args ...[]byte) {
	if tx.Logging() {
		tx.effects.outcome = appendArgs(tx.effects.outcome, args)
	}
}

// NextOutcome is like Outcome, but starts another command if there is one already.
func (tx *Tx) NextOutcome(args ...[]byte) {
	if e := &tx.effects; len(e.outcome) > 0 {
		e.outcome = binary.AppendUvarint(binary.AppendUvarint(append(e.outcome, 0), uint64(tx.dbNum)), uint64(tx.now))
	}
	tx.Outcome(args...)
}

// Logging reports whether outcomes are of any use.
func (tx *Tx) Logging() bool { return tx.ks.log != nil || tx.Relaying() }

// NoteFailure says that the command which has just settled ended in an error.
func (tx *Tx) NoteFailure() { tx.effects.failed = tx.effects.changed }

// Record logs the command that has just settled, if it changed anything.
func (tx *Tx) Record(name []byte, args [][]byte) {
	if e := &tx.effects; e.changed || len(e.outcome) > 0 {
		tx.record(name, args)
	}
}

func (tx *Tx) record(name []byte, args [][]byte) {
	e := &tx.effects
	if e.changed && tx.Logging() {
		start := len(e.encoded)
		b := appendFailed(tx.beginEffect(), e.failed)
		if len(e.outcome) > 0 {
			b = append(b, e.outcome...)
		} else {
			b = appendArgs(appendArg(b, name), args)
		}
		b = append(b, 0)
		if e.encoded, e.promised = b, true; tx.Relaying() {
			tx.render(name, start)
		}
	}
	e.changed, e.failed, e.outcome = false, false, e.outcome[:0]
}

// Remark logs a command that changes no key, but that a replay must see.
func (tx *Tx) Remark(args ...[]byte) {
	tx.effects.changed = true
	tx.record(args[0], args[1:])
}

// recordExpiry logs a deletion that replay could not tell the moment of. No
// reply waits for it: were it lost, the key would only expire again.
func (tx *Tx) recordExpiry(command string, key []byte, fields [][]byte) {
	if tx.Logging() {
		start := len(tx.effects.encoded)
		tx.effects.encoded = append(appendArgs(appendArg(appendArg(tx.beginEffect(), []byte(command)), key), fields), 0)
		tx.relayAsLogged(start)
	}
}

func (tx *Tx) beginEffect() []byte {
	return binary.AppendUvarint(binary.AppendUvarint(tx.effects.encoded, uint64(tx.dbNum)), uint64(tx.now))
}

// failedMark would be an empty first argument, which no command has.
const failedMark = 1

func appendFailed(b []byte, failed bool) []byte {
	if failed {
		return append(b, failedMark)
	}
	return b
}

func appendArg(b, arg []byte) []byte { return append(appendArgSize(b, arg), arg...) }

func appendArgSize(b, arg []byte) []byte { return binary.AppendUvarint(b, uint64(len(arg))+1) }

func appendArgs(b []byte, args [][]byte) []byte {
	for _, arg := range args {
		b = process.Append(appendArgSize(b, arg), arg)
	}
	return b
}

// logEffects hands over the effects, and notes on each held shard that whoever
// uses it next must wait for them too.
func (tx *Tx) logEffects() {
	e := &tx.effects
	var mark uint64
	if len(e.encoded) > 0 && tx.ks.log != nil {
		mark = tx.appendEffects()
	}
	if e.relayed.Count > 0 {
		tx.flushRelayed(mark)
	}
	if e.promised && mark > 0 {
		e.seen = mark
		for held := tx.held; held != 0; held = held.rest() {
			tx.ks.shards[held.first()].mark = mark
		}
	}
	if tx.held&tx.ks.tapped != 0 {
		tx.waitLater(tx.ks.tap.Take(e.encoded))
	}
	if e.encoded, e.promised = e.encoded[:0], false; cap(e.encoded) > keptEffects {
		e.encoded, e.outcome = nil, nil
	}
}

// appendEffects logs the effects after those of all who held the same locks before.
func (tx *Tx) appendEffects() (mark uint64) {
	ks, w := tx.ks, &tx.effects.writer
	if ks.concurrentLog == nil || tx.held == 0 {
		return ks.log.Append(tx.effects.encoded)
	}
	for held := tx.held; held != 0; held = held.rest() {
		w.Stamp = max(w.Stamp, ks.shards[held.first()].stamp)
	}
	if tx.roaming {
		w.Stamp = max(w.Stamp, ks.turn.stamp)
	}
	mark = ks.concurrentLog.AppendAs(w, tx.effects.encoded)
	for held := tx.held; held != 0; held = held.rest() {
		ks.shards[held.first()].stamp = w.Stamp
	}
	if tx.roaming {
		ks.turn.stamp = w.Stamp
	}
	return mark
}

// Unlogged returns the size of the effects that Unlock will hand to the log.
func (tx *Tx) Unlogged() int { return len(tx.effects.encoded) }

// Wrote reports whether those effects include more than expiries.
func (tx *Tx) Wrote() bool { return tx.effects.promised }

// TakeSeen returns the mark that the log must reach before anything that the
// transaction has done or read since the last call is shown to a client.
func (tx *Tx) TakeSeen() (mark uint64) {
	mark, tx.effects.seen = tx.effects.seen, 0
	return mark
}

// SetNow stops the clock at the time of an effect, for its replay.
func (tx *Tx) SetNow(now object.Deadline) {
	tx.now, tx.effects.replaying = max(now, 1), true
	tx.micros = int64(tx.now) * 1000
}

// ResumeClock undoes SetNow.
func (tx *Tx) ResumeClock() { tx.now, tx.effects.replaying = 0, false }

// Replaying reports whether SetNow is in force. Redis logs some commands in
// forms that it refuses from clients.
func (tx *Tx) Replaying() bool { return tx.effects.replaying }

var errBadEffect = errors.New("malformed journal entry")

// Append appends the encoding of e to b.
func (e *Effect) Append(b []byte) []byte {
	b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(e.DB)), uint64(e.Now))
	return append(appendArgs(appendFailed(b, e.Failed), e.Args), 0)
}

// Decode reads the first effect in b, whose arguments point into b, and returns the rest.
func (e *Effect) Decode(b []byte) (rest []byte, err error) {
	ok := true
	next := func() uint64 {
		n, size := binary.Uvarint(b)
		if size <= 0 {
			ok = false
			return 0
		}
		b = b[size:]
		return n
	}
	e.DB, e.Now, e.Args = int(next()), object.Deadline(next()), e.Args[:0]
	if e.Failed = len(b) > 0 && b[0] == failedMark; e.Failed {
		b = b[1:]
	}
	for size := next(); size > 0; size = next() {
		if size-1 > uint64(len(b)) {
			return nil, errBadEffect
		}
		e.Args, b = append(e.Args, b[:size-1:size-1]), b[size-1:]
	}
	if !ok || len(e.Args) == 0 || e.DB < 0 || e.Now < 0 {
		return nil, errBadEffect
	}
	return b, nil
}
