package command

import (
	"slices"
	"strconv"

	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/number"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/rdb"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/types/dict"
	"github.com/riffledb/riffle/internal/types/hash"
	"github.com/riffledb/riffle/internal/types/list"
	"github.com/riffledb/riffle/internal/types/zset"
)

// A relayFunc sends replicas the commands that do what a call has just done,
// whatever their clocks say. Most read the outcome from the keys. They keep to
// the oldest commands that will do, so that Redis 7 and Valkey can follow too.
type relayFunc = func(tx *keyspace.Tx, args resp.Args)

// A Renderer is the half of a [keyspace.Relay] that knows the commands.
type Renderer struct{ table *Table }

// NewRenderer returns a renderer of the engine's commands.
func (e *Engine) NewRenderer() Renderer { return Renderer{e.ownNames()} }

// Render implements [keyspace.Relay].
func (r Renderer) Render(tx *keyspace.Tx, cause []byte, e *keyspace.Effect) {
	switch c, ok := r.table.Resolve(e.Args); {
	case !ok || !c.reachesReplicas() || isUsualWindow(cause, e.Args):
	case c.Relay != nil:
		c.Relay(tx, e.Args)
	case e.Failed: // A replica might stop elsewhere.
		for _, spec := range c.Keys {
			for k, end := spec.span(e.Args); k < end; k += spec.Step {
				relayKey(tx, e.Args[k])
			}
		}
	default:
		tx.Relay(e.Args...)
	}
}

// relayedByHandler is for a command whose handler calls [keyspace.Tx.Relay] as it goes.
func relayedByHandler(*keyspace.Tx, resp.Args) {}

// relayAs sends another command with args[from:], less the last few.
func relayAs(name string, from, less int) relayFunc {
	return func(tx *keyspace.Tx, args resp.Args) {
		tx.Relay(slices.Concat(resp.Args{[]byte(name)}, args[from:len(args)-less])...)
	}
}

func relayDeletion(tx *keyspace.Tx, args resp.Args) { tx.Relay([]byte("UNLINK"), args[1]) }

func spellInt[N ~int | ~int64](room *[20]byte, n N) []byte {
	return strconv.AppendInt(room[:0], int64(n), 10)
}

// relayKey sends all that a key holds.
func relayKey(tx *keyspace.Tx, key []byte) {
	o, _ := tx.Read(key, object.None) // Every type will do.
	if !o.Exists() {
		tx.Relay([]byte("UNLINK"), key)
		return
	}
	relayPayload(tx, key, tx.Peek(key).Deadline(), rdb.AppendDump(nil, o, rdb.Style{}))
}

func relayPayload(tx *keyspace.Tx, key []byte, d object.Deadline, payload []byte) {
	var room [20]byte
	tx.Relay([]byte("RESTORE"), key, spellInt(&room, d), payload, []byte("REPLACE"), []byte("ABSTTL"))
}

func relayRestore(tx *keyspace.Tx, args resp.Args) {
	if r := tx.Peek(args[1]); r.Exists() && r.Type() != object.Hash {
		relayPayload(tx, args[1], r.Deadline(), args[3])
	} else {
		relayKey(tx, args[1]) // Fields may have expired on the way in.
	}
}

// relayZSet replaces a key by a sorted set.
func relayZSet(tx *keyspace.Tx, key []byte, z zset.ZSet) {
	if tx.Relay([]byte("UNLINK"), key); !tx.Relaying() || z.Len() == 0 {
		return
	}
	args := append(make(resp.Args, 0, 2+2*z.Len()), []byte("ZADD"), key)
	z.Walk(z.Whole(), false, func(e entry.Entry) bool {
		member, score := zset.Split(e)
		args = append(args, number.AppendFloat(nil, score), member)
		return true
	})
	tx.Relay(args...)
}

// relayString sends the string at the first key, with its deadline.
func relayString(tx *keyspace.Tx, args resp.Args) {
	var room [20]byte
	switch r := tx.Peek(args[1]); {
	case !r.Exists():
		relayDeletion(tx, args)
	case r.Deadline() == object.Never:
		tx.Relay([]byte("SET"), args[1], r.Value())
	default:
		tx.Relay([]byte("SET"), args[1], r.Value(), []byte("PXAT"), spellInt(&room, r.Deadline()))
	}
}

func relaySet(tx *keyspace.Tx, args resp.Args) {
	if len(args) == 3 {
		tx.Relay(args...)
	} else {
		relayString(tx, args)
	}
}

func relayMSetEx(tx *keyspace.Tx, args resp.Args) {
	count, _ := parseInt(args[1]) // The handler has checked it.
	for i := range int(count) {
		relayString(tx, args[1+2*i:])
	}
}

// relayDeadline sends the deadline of the first key.
func relayDeadline(tx *keyspace.Tx, args resp.Args) {
	var room [20]byte
	switch r := tx.Peek(args[1]); {
	case !r.Exists():
		relayDeletion(tx, args)
	case r.Deadline() == object.Never:
		tx.Relay([]byte("PERSIST"), args[1])
	default:
		tx.Relay([]byte("PEXPIREAT"), args[1], spellInt(&room, r.Deadline()))
	}
}

// The parsing from here on has succeeded once already.

// relaySort sends the result if patterns made it: they pass over expired fields
// that a replica has yet to be told of.
func relaySort(tx *keyspace.Tx, args resp.Args) {
	o, _ := parseSortOptions(args[2:], true)
	if o.target == nil || !sortsWithPatterns(args) {
		tx.Relay(args...)
		return
	}
	tx.Relay([]byte("UNLINK"), *o.target)
	if result, _ := tx.Read(*o.target, object.List); result.Exists() {
		l := list.Of(result)
		push := append(make(resp.Args, 0, 2+l.Len()), []byte("RPUSH"), *o.target)
		l.Walk(0, l.Len(), list.Right, func(element []byte) { push = append(push, slices.Clone(element)) })
		tx.Relay(push...)
	}
}

func relayHExpire(tx *keyspace.Tx, args resp.Args) {
	fields, _, _ := parseFieldExpiry(args[3:])
	relayFieldDeadlines(tx, args[1], fields, 1, false)
}

func relayHGetEx(tx *keyspace.Tx, args resp.Args) {
	var o fieldOptions
	_ = o.parse(tx, args[2:], &hgetexSyntax)
	relayFieldDeadlines(tx, args[1], o.fields, 1, o.deadline == object.Never)
}

func relayHSetEx(tx *keyspace.Tx, args resp.Args) {
	var o fieldOptions
	_ = o.parse(tx, args[2:], &hsetexSyntax)
	tx.Relay(slices.Concat(resp.Args{[]byte("HSET"), args[1]}, o.fields)...)
	relayFieldDeadlines(tx, args[1], o.fields, 2, false)
}

func relayHIncrByFloat(tx *keyspace.Tx, args resp.Args) {
	h, _ := tx.Hash(args[1])
	sum, _ := h.Get(args[2])
	tx.Relay([]byte("HSET"), args[1], args[2], sum)
	relayFieldDeadlines(tx, args[1], args[2:3], 1, false)
}

func relayHGetDel(tx *keyspace.Tx, args resp.Args) {
	tx.Relay(slices.Concat(resp.Args{[]byte("HDEL"), args[1]}, args[4:])...)
}

// relayFieldDeadlines sends the deadlines of names[0], names[step] and so on, or
// their deletion. Those without one are sent only if they may have had one.
func relayFieldDeadlines(tx *keyspace.Tx, key []byte, names resp.Args, step int, persisted bool) {
	const deleted object.Deadline = -1
	var run resp.Args // Neighbours that share a fate go in one command.
	var fate object.Deadline
	send := func() {
		var when, count [20]byte
		switch listed := (resp.Args{[]byte("FIELDS"), spellInt(&count, len(run))}); {
		case len(run) == 0:
		case fate == deleted:
			tx.Relay(slices.Concat(resp.Args{[]byte("HDEL"), key}, run)...)
		case fate != object.Never:
			tx.Relay(slices.Concat(resp.Args{[]byte("HPEXPIREAT"), key, spellInt(&when, fate)}, listed, run)...)
		case persisted:
			tx.Relay(slices.Concat(resp.Args{[]byte("HPERSIST"), key}, listed, run)...)
		}
	}
	h, _ := tx.Hash(key)
	h.FindEach(names, step, func(i int, at dict.Spot) {
		next := deleted
		if at.Entry != 0 {
			next = hash.Deadline(at.Entry)
		}
		if next != fate {
			send()
			run, fate = run[:0], next
		}
		run = append(run, names[i])
	})
	send()
}
