package transfer

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/riffledb/riffle/internal/client"
	"github.com/riffledb/riffle/internal/slot"
)

// An op is a command about one key, and what came of it.
type op struct {
	key   []byte
	db    int
	place int64
	// request is the whole command or, if pair is set, only the key and value of
	// a string that never expires, which can share a command with others.
	request []byte
	pair    bool
	// rest, if set, returns the remainder of a request that is too long to hold.
	rest func() io.Reader

	asked   *client.Options // Where an ASK has sent it.
	outcome outcome
	err     error
}

const (
	// patience is how long a server may go on saying that it is not ready.
	patience = 30 * time.Second
	// groupSize is the most strings that share a command.
	groupSize = 256
)

// A sender delivers ops to the servers that own their keys.
type sender struct {
	ctx     context.Context // Its end closes the connections.
	layout  layout
	replace bool
	// groups is set while strings are sent with MSET or MSETNX, which cost a
	// server half of what SET does. One existing key spoils an MSETNX.
	groups bool
	// stamps marks the keys of the group being made, by their hashes.
	stamps [1 << 15]uint16
	stamp  uint16

	links map[route]*link
	// lost is set for good once a connection fails.
	lost error
}

// A route has its own connection, so that no key follows a SELECT that failed.
type route struct {
	server client.Options
	db     int
}

type link struct {
	*client.Conn
	server  client.Options
	refusal error // Of its database.
	queue   []*op
	// commands holds the number of ops in each command that has been sent.
	commands []int
}

func (s *sender) link(r route) *link {
	if l := s.links[r]; l != nil {
		return l
	}
	l, server := &link{server: r.server}, r.server
	server.DB = &r.db
	if l.Conn, l.refusal = server.Dial(s.ctx); l.refusal == nil {
		context.AfterFunc(s.ctx, func() { l.Close() })
	} else if client.Code(l.refusal) == "" {
		s.lost = cmp.Or(s.lost, l.refusal)
	}
	s.links[r] = l
	return l
}

// deliver settles the outcome of each op, unless a connection is lost.
func (s *sender) deliver(ops []op) {
	for start, pause := time.Now(), time.Duration(0); s.lost == nil && s.enqueue(ops); pause = min(2*pause+time.Millisecond, time.Second) {
		time.Sleep(pause)
		s.eachBusy(s.send)
		patient := time.Since(start) < patience
		s.eachBusy(func(l *link) error { return s.receive(l, patient) })
	}
}

// enqueue reports whether there is anything left to send.
func (s *sender) enqueue(ops []op) (any bool) {
	var l *link
	lastOwner, lastDB := -1, 0
	for i := range ops {
		o, owner := &ops[i], 0
		if o.outcome != unconfirmed {
			continue
		}
		if s.layout.clustered() {
			owner = s.layout.owners[slot.Of(o.key)]
		}
		if o.asked != nil {
			l, lastOwner = s.link(route{*o.asked, o.db}), -1
		} else if owner != lastOwner || o.db != lastDB {
			l, lastOwner, lastDB = s.link(route{s.layout.primaries[owner], o.db}), owner, o.db
		}
		switch {
		case s.lost != nil:
			return false
		case l.refusal != nil:
			o.outcome, o.err = failed, l.refusal
		default:
			l.queue, any = append(l.queue, o), true
		}
	}
	return any
}

func (s *sender) eachBusy(step func(*link) error) {
	for _, l := range s.links {
		if len(l.queue) == 0 {
			continue
		}
		if err := step(l); err != nil {
			l.queue, s.lost = nil, cmp.Or(s.lost, fmt.Errorf("%s: %w", l.server.Addr(), err))
		}
	}
}

func (s *sender) send(l *link) error {
	const sendSize = 32 << 10 // So that the server starts early.
	l.commands = l.commands[:0]
	for queue := l.queue; len(queue) > 0; {
		first, n := queue[0], s.groupLength(queue)
		if first.asked != nil {
			l.Send("ASKING")
		}
		s.encode(l, queue[:n])
		l.commands, queue = append(l.commands, n), queue[n:]
		if l.Out.Len() < sendSize && first.rest == nil && len(queue) > 0 {
			continue
		}
		err := l.Flush()
		if err == nil && first.rest != nil {
			_, err = io.Copy(l.Conn, first.rest())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// groupLength returns how many ops from the start of queue share a command. No
// key is in a group twice, since MSETNX would take it twice.
func (s *sender) groupLength(queue []*op) (n int) {
	for s.stamp++; s.groups && n < min(len(queue), groupSize) && queue[n].pair; n++ {
		if !s.replace {
			mark := &s.stamps[xxh3.Hash(queue[n].key)%uint64(len(s.stamps))]
			if *mark == s.stamp {
				break
			}
			*mark = s.stamp
		}
	}
	return max(n, 1)
}

func (s *sender) encode(l *link, group []*op) {
	w, tail := &l.Out, ""
	switch {
	case !group[0].pair:
	case s.replace:
		w.Array(1 + 2*len(group))
		w.BulkString([]string{"SET", "MSET"}[min(len(group)-1, 1)])
	case len(group) > 1:
		w.Array(1 + 2*len(group))
		w.BulkString("MSETNX")
	default:
		w.Buf, tail = append(w.Buf, "*4\r\n$3\r\nSET\r\n"...), "$2\r\nNX\r\n"
	}
	for _, o := range group {
		w.Buf = append(w.Buf, o.request...)
	}
	w.Buf = append(w.Buf, tail...)
}

func (s *sender) receive(l *link, patient bool) error {
	queue := l.queue
	l.queue = l.queue[:0]
	for _, n := range l.commands {
		group := queue[:n]
		if queue = queue[n:]; group[0].asked != nil {
			if _, err := l.Receive(); err != nil {
				return err
			}
		}
		reply, err := l.In.Token()
		for range reply.Len {
			_, err = l.Receive()
		}
		if err != nil {
			return err
		}
		s.settle(l, group, reply, patient)
	}
	return nil
}

// settle takes the reply to a command. A null or a zero means that nothing was
// written, because the key exists.
func (s *sender) settle(l *link, group []*op, reply client.Token, patient bool) {
	declined := reply.Kind == client.Null || reply.Kind == client.Integer && string(reply.Text) == "0"
	switch o := group[0]; {
	case reply.Kind != client.Failure && !declined:
		for _, o := range group {
			o.outcome = imported
		}
	case len(group) > 1:
		s.groups = false // Each key needs an answer of its own.
	case declined:
		o.outcome = existing
	default:
		s.refused(l, o, client.Error(reply.Text), patient)
	}
}

// refused leaves o unconfirmed if it is to be sent again.
func (s *sender) refused(l *link, o *op, refusal error, patient bool) {
	switch o.asked = nil; client.Code(refusal) {
	case "BUSYKEY":
		o.outcome = existing
	case "MOVED", "ASK":
		addr, ask := client.Redirect(refusal)
		if server, err := l.server.At(addr); err != nil || !s.layout.clustered() || !patient {
			o.outcome, o.err = failed, refusal
		} else if ask {
			o.asked = &server
		} else {
			s.layout.assign(slot.Of(o.key), server)
		}
	case "TRYAGAIN", "CLUSTERDOWN", "LOADING", "BUSY":
		if !patient {
			s.lost = cmp.Or(s.lost, fmt.Errorf("%s: %w", l.server.Addr(), refusal))
		}
	default:
		o.outcome, o.err = failed, refusal
	}
}
