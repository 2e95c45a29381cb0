package command

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/pubsub"
)

// eventLetters are the letters of notify-keyspace-events that choose events. The
// others choose channels, or stand for arrays and modules, which Riffle lacks.
var eventLetters = map[rune]keyspace.Classes{
	'g': keyspace.GenericEvents, '$': keyspace.StringEvents, 'l': keyspace.ListEvents, 's': keyspace.SetEvents,
	'h': keyspace.HashEvents, 'z': keyspace.ZSetEvents, 't': keyspace.StreamEvents,
	'x': keyspace.ExpiryEvents, 'e': keyspace.EvictionEvents, 'm': keyspace.MissEvents,
	'n': keyspace.CreationEvents, 'o': keyspace.OverwriteEvents, 'c': keyspace.RetypeEvents,
	'A': keyspace.MissEvents - 1,
}

// heedEvents has the keyspace raise the notifications that cfg asks for.
func (e *Engine) heedEvents(cfg *config.Config) {
	var wanted keyspace.Classes
	if letters := cfg.NotifyKeyspaceEvents; strings.ContainsAny(letters, "KESTIV") {
		for _, letter := range letters {
			wanted |= eventLetters[letter]
		}
	}
	e.keyspace.Heed(keyspace.Notifications, wanted)
}

// A notifier passes one transaction's events on to subscribers, and to clients that cache keys.
type notifier struct {
	engine      *Engine
	publisher   publisher
	invalidator invalidator
	// These are scratch space for a message, and for the list of its fields.
	channel, text, fields []byte
}

func (e *Engine) newNotifier() keyspace.Observer {
	return &notifier{engine: e, publisher: publisher{hub: &e.channels}, invalidator: invalidator{table: &e.tracking}}
}

// Observe implements [keyspace.Observer].
func (n *notifier) Observe(events []keyspace.Event, client int64, mark uint64) {
	letters := n.engine.Config().NotifyKeyspaceEvents
	for i := range events {
		switch e := &events[i]; e.Class {
		case keyspace.Writes:
			n.invalidator.written(e.Key, client, mark)
		case keyspace.Losses:
			n.invalidator.written(e.Key, 0, mark)
		case keyspace.Flushes:
			n.invalidator.flushed(mark)
		case keyspace.Reads:
			n.engine.tracking.remember(client, e.Key)
		default:
			n.publish(e, letters, mark)
		}
	}
	n.invalidator.sendBroadcasts(mark)
	if max(cap(n.channel), cap(n.text), cap(n.fields)) > keptMail {
		n.channel, n.text, n.fields = nil, nil, nil
	}
}

// publish sends e on each kind of channel that letters ask for.
func (n *notifier) publish(e *keyspace.Event, letters string, mark uint64) {
	send := func(channel, text []byte) {
		n.channel, n.text = channel, text
		n.publisher.send(message{pubsub.Channel, channel, text}, mark)
	}
	wants := func(letter byte) bool { return strings.IndexByte(letters, letter) >= 0 }
	if wants('K') {
		send(append(n.start("__keyspace@", e), e.Key...), append(n.text[:0], e.Name...))
	}
	if wants('E') {
		send(append(n.start("__keyevent@", e), e.Name...), append(n.text[:0], e.Key...))
	}
	if len(e.Fields) == 0 || !strings.ContainsAny(letters, "STIV") {
		return
	}
	n.fields = appendCounted(n.fields[:0], e.Fields...)
	if wants('S') {
		send(append(n.start("__subkeyspace@", e), e.Key...), appendAfter(append(n.text[:0], e.Name...), '|', n.fields))
	}
	if wants('T') {
		send(append(n.start("__subkeyevent@", e), e.Name...), appendAfter(appendCounted(n.text[:0], e.Key), '|', n.fields))
	}
	// A newline in the key would make the channel's name ambiguous.
	if wants('I') && bytes.IndexByte(e.Key, '\n') < 0 {
		for _, field := range e.Fields {
			send(appendAfter(append(n.start("__subkeyspaceitem@", e), e.Key...), '\n', field), append(n.text[:0], e.Name...))
		}
	}
	if wants('V') {
		send(appendAfter(append(n.start("__subkeyspaceevent@", e), e.Name...), '|', e.Key), append(n.text[:0], n.fields...))
	}
}

// start begins the name of a channel.
func (n *notifier) start(prefix string, e *keyspace.Event) []byte {
	return append(strconv.AppendInt(append(n.channel[:0], prefix...), int64(e.DB), 10), "__:"...)
}

func appendAfter(b []byte, separator byte, more []byte) []byte {
	return append(append(b, separator), more...)
}

// appendCounted appends names in the form "3:one,5:three".
func appendCounted(b []byte, names ...[]byte) []byte {
	for i, name := range names {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendAfter(strconv.AppendInt(b, int64(len(name)), 10), ':', name)
	}
	return b
}
