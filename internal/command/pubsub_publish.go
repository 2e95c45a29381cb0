package command

import (
	"bytes"

	"github.com/riffledb/riffle/internal/pubsub"
	"github.com/riffledb/riffle/internal/resp"
)

// A message is what is published.
type message struct {
	kind          pubsub.Kind
	channel, text []byte
}

// A publisher sends one worker's messages.
type publisher struct {
	hub *pubsub.Hub[*Session]
	// outbox is the messages that wait for the end of a command, batch or
	// script, since only then is it known which writes are behind them.
	outbox []message

	// frame writes current as those hear it who are subscribed by name.
	frame   Frame
	current message
	by      pubsub.Kind
	name    []byte
}

func publish(kind pubsub.Kind) serveFunc {
	name := []byte("PUBLISH") // Whatever rename-command has made of it.
	if kind == pubsub.ShardChannel {
		name = []byte("SPUBLISH")
	}
	return func(s *Session, args resp.Args, w *resp.Writer) error {
		s.tx.Relay(name, args[1], args[2])
		if m := (message{kind, args[1], args[2]}); s.nested {
			w.Int(s.worker.publishLater(m))
		} else {
			w.Int(s.worker.publisher.spread(s, m, max(s.awaited, s.tx.Seal())))
		}
		return nil
	}
}

// publishLater counts the listeners of m and, if there may be any, sends it once
// the transaction is complete. If that is undone, m is dropped.
func (wk *Worker) publishLater(m message) (listeners int) {
	p := &wk.publisher
	if listeners = p.hub.Publish(m.kind, m.channel, func(pubsub.Kind, []byte, []*Session) {}); listeners > 0 || wk.session.cluster != nil {
		kept := message{m.kind, bytes.Clone(m.channel), bytes.Clone(m.text)}
		wk.tx.Announce(func() { p.outbox = append(p.outbox, kept) })
	}
	return listeners
}

// flush sends the outbox, to be held until the journal has reached mark.
func (p *publisher) flush(from *Session, mark uint64) {
	for _, m := range p.outbox {
		p.spread(from, m, mark)
	}
	clear(p.outbox)
	p.outbox = p.outbox[:0]
}

func (p *publisher) send(m message, mark uint64) (listeners int) {
	if p.frame.Write == nil {
		p.frame.Write = p.write
	}
	return p.hub.Publish(m.kind, m.channel, func(by pubsub.Kind, name []byte, subscribers []*Session) {
		p.current, p.by, p.name = m, by, name
		for _, s := range subscribers {
			s.Post(&p.frame, mark)
		}
		p.frame.Reset()
		p.current = message{}
	})
}

func (p *publisher) write(w *resp.Writer) {
	switch p.by {
	case pubsub.Pattern:
		w.Push(4)
		w.BulkString("pmessage")
		w.Bulk(p.name)
	case pubsub.ShardChannel:
		w.Push(3)
		w.BulkString("smessage")
	default:
		w.Push(3)
		w.BulkString("message")
	}
	w.Bulk(p.current.channel)
	w.Bulk(p.current.text)
}
