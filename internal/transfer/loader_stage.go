package transfer

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"sync"

	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/slot"
	"github.com/riffledb/riffle/internal/types/element"
)

// A large collection is put together under another name, its stage, and then
// renamed. So nobody sees half of it, and a failure leaves the key as it was.

var addCommands = [...]string{object.List: "RPUSH", object.Set: "SADD", object.ZSet: "ZADD", object.Hash: "HSET"}

// slotTags has a hash tag for each slot.
var slotTags = sync.OnceValue(func() *[slot.Count]string {
	tags := new([slot.Count]string)
	for n, missing := 0, slot.Count; missing > 0; n++ {
		tag := strconv.Itoa(n)
		if s := slot.Of([]byte(tag)); tags[s] == "" {
			tags[s] = "{" + tag + "}"
			missing--
		}
	}
	return tags
})

// stageFor returns a name in the key's slot that, if it can, starts as the key
// does, so that ACLs allow it too.
func (l *loader) stageFor(key []byte) []byte {
	suffix := ":importing:" + rand.Text()[:12]
	if !l.sender.layout.clustered() {
		return fmt.Appendf(nil, "%s%s", key, suffix)
	}
	tag := slotTags()[slot.Of(key)]
	if name := fmt.Appendf(nil, "%s%s%s", key, suffix, tag); slot.Of(name) == slot.Of(key) {
		return name
	}
	return fmt.Appendf(nil, "%s%s%s", tag, key, suffix)
}

// command returns an op in the collection's database and slot.
func (l *loader) command(name string, args ...[]byte) op {
	return l.request(resp.AppendRequest(nil, append(resp.Args{[]byte(name)}, args...)...))
}

func (l *loader) request(b []byte) op {
	return op{key: l.value.Key, db: l.dbOf(&l.value.Item), request: b}
}

// step delivers ops, and concludes the collection if one goes wrong.
func (l *loader) step(ops ...op) outcome {
	if !l.value.wanted || len(ops) == 0 {
		return unconfirmed
	}
	last := l.exchange(ops...)
	if last.outcome == failed || last.outcome == unconfirmed {
		l.conclude(last)
	}
	return last.outcome
}

// stagePiece sends the elements that are held.
func (l *loader) stagePiece() {
	c := &l.value
	if err := l.stopped(); err != nil {
		l.conclude(op{outcome: failed, err: err})
		return
	}
	if c.stage == nil {
		// EXISTS answers as a write does that has been made: with 1.
		if l.drain(); !l.replace && l.step(l.command("EXISTS", c.Key)) == imported {
			l.conclude(op{outcome: existing})
		}
		if !c.wanted {
			return
		}
		c.stage = l.stageFor(c.Key)
	}
	w := resp.Writer{Buf: c.payload[:0]}
	writeAddition(&w, c.Type, c.stage, c.held)
	c.payload = w.Buf
	l.step(l.request(w.Buf))
	var deadlines []op
	for _, e := range c.held {
		if e.Deadline != object.Never {
			deadlines = append(deadlines, l.command("HPEXPIREAT", c.stage, millis(e.Deadline), []byte("FIELDS"), []byte("1"), e.Name))
		}
	}
	l.step(deadlines...)
	c.held, c.bytes = c.held[:0], c.bytes[:0]
}

func millis(d object.Deadline) []byte { return strconv.AppendInt(nil, int64(d), 10) }

func writeAddition(w *resp.Writer, kind object.Type, key []byte, elements []element.Element) {
	w.Array(2 + len(elements)*(1+count(kind == object.Hash || kind == object.ZSet)))
	w.BulkString(addCommands[kind])
	w.Bulk(key)
	for _, e := range elements {
		if kind == object.ZSet {
			w.BulkFloat(e.Score())
		}
		if w.Bulk(e.Name); kind == object.Hash {
			w.Bulk(e.Value)
		}
	}
}

func (l *loader) commitStage() {
	c := &l.value
	if len(c.held) > 0 {
		l.stagePiece()
	}
	if l.lately = l.now(); c.wanted && l.passed(c.Deadline) {
		l.expired.count(c.Kind)
		return
	}
	if c.Deadline != object.Never {
		l.step(l.command("PEXPIREAT", c.stage, millis(c.Deadline)))
	}
	rename := "RENAMENX"
	if l.replace {
		rename = "RENAME"
	}
	if result := l.step(l.command(rename, c.stage, c.Key)); c.wanted {
		if result == imported {
			c.stage = nil
		}
		l.conclude(op{outcome: result})
	}
}
