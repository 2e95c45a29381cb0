package script

import (
	"errors"
	"fmt"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/lua"
	"github.com/riffledb/riffle/internal/lua/number"
	"github.com/riffledb/riffle/internal/resp"
)

// A table may hold itself, or hold another many times over, so a small result
// can stand for an endless reply.
const (
	maxReplyDepth = 8000
	// maxReplySize bounds the strings of a reply, plus valueSize for each value.
	maxReplySize = 1 << 30
	valueSize    = 64
	// checkEvery is how much of that size is written between two checks.
	checkEvery = 1 << 18
	// A reply that passes longReply is measured before more of it is written.
	longReply = 16 << 20
)

var (
	errReplyDepth = errors.New("ERR reached lua stack limit")
	errReplySize  = fmt.Errorf("ERR the script's reply is larger than the limit of %d bytes", maxReplySize)
)

// An encoder writes a script's result as a reply.
type encoder struct {
	runner               *runner
	w                    *resp.Writer
	size, checked, depth int
	values               int
	// unmeasured is the whole result, until that proves long.
	unmeasured lua.Value
}

func (r *runner) reply(w *resp.Writer, result lua.Value) error {
	e := encoder{runner: r, w: w, unmeasured: result}
	if err := e.value(result); err != nil || !w.Starved {
		return err
	}
	return command.ErrReplyMemory
}

// count accounts for a value with some bytes of text, before it is written.
func (e *encoder) count(text int) error {
	e.values++
	if e.size += valueSize + text; e.size-e.checked < checkEvery {
		return nil
	}
	return e.check()
}

func (e *encoder) check() error {
	if e.checked = e.size; e.size > maxReplySize {
		return errReplySize
	}
	if e.size > longReply && !e.unmeasured.IsNil() {
		return e.measure()
	}
	return e.runner.check()
}

// measure refuses a reply that is too long before it has taken any memory, and
// gives any other its room at once.
func (e *encoder) measure() error {
	const usualFraming = 16
	whole := encoder{runner: e.runner, w: &resp.Writer{Starved: true}} // Which writes nothing.
	if err := whole.value(e.unmeasured); err != nil {
		return err
	}
	e.unmeasured = lua.Value{}
	if !e.w.Grow(whole.size - whole.values*(valueSize-usualFraming)) {
		return command.ErrReplyMemory
	}
	return nil
}

func (e *encoder) value(v lua.Value) error {
	text := v.Bytes()
	if err := e.count(len(text)); err != nil {
		return err
	}
	switch kind := v.Kind(); {
	case kind == lua.KindString:
		e.w.Bulk(text)
	case kind == lua.KindNumber:
		f, _ := v.AsNumber()
		e.w.Int64(number.Int(f))
	case kind == lua.KindTable:
		if e.depth++; e.depth > maxReplyDepth {
			return errReplyDepth
		}
		err := e.table(v.AsTable())
		e.depth--
		return err
	case kind == lua.KindBool && e.runner.replies.RESP3:
		e.w.Bool(v.Truth())
	case kind == lua.KindBool && v.Truth():
		e.w.Int(1)
	default:
		e.w.Null()
	}
	return nil
}

// table writes the kind of reply that a field of t marks it as, or else an array.
func (e *encoder) table(t *lua.Table) error {
	if start := e.w.Len(); e.scalar(t) {
		return e.count(e.w.Len() - start)
	}
	if pairs := t.Field("map").AsTable(); pairs != nil {
		return e.keyed(pairs, true)
	}
	if members := t.Field("set").AsTable(); members != nil {
		return e.keyed(members, false)
	}
	n := 0
	for !t.Item(n + 1).IsNil() {
		n++
	}
	e.w.Array(n)
	for i := range n {
		if err := e.value(t.Item(i + 1)); err != nil {
			return err
		}
	}
	return nil
}

// scalar writes t if it stands for a single value.
func (e *encoder) scalar(t *lua.Table) (written bool) {
	if text, ok := t.Field("err").AsString(); ok {
		e.w.Error(quotable(text))
	} else if text, ok := t.Field("ok").AsString(); ok {
		e.w.Status(lua.CString(text))
	} else if f, ok := t.Field("double").AsNumber(); ok {
		e.w.Double(f)
	} else if digits, ok := t.Field("big_number").AsString(); ok {
		e.w.BigNumber(digits)
	} else if verbatim := t.Field("verbatim_string").AsTable(); verbatim != nil {
		format, hasFormat := verbatim.Field("format").AsString()
		text, hasText := verbatim.Field("string").AsString()
		if !hasFormat || !hasText {
			return false
		}
		e.w.VerbatimIn(lua.CString(format), text)
	} else {
		return false
	}
	return true
}

func (e *encoder) keyed(t *lua.Table, isMap bool) error {
	n := 0
	for range t.All() {
		n++
	}
	e.size += t.Capacity() - n // Passing over empty places takes time too.
	if isMap {
		e.w.Map(n)
	} else {
		e.w.Set(n)
	}
	for key, value := range t.All() {
		err := e.value(key)
		if err == nil && isMap {
			err = e.value(value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
