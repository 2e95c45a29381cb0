package cluster

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/riffledb/riffle/internal/await"
	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/pubsub"
	"github.com/riffledb/riffle/internal/topology"
)

// The bus carries published messages from each member straight to the others, in
// order and at most once. They wait first for the writes before them to commit,
// and then in a queue for each member, so that a slow one delays no other.
const (
	busService = "bus"
	// maxQueued bounds each queue, in bytes. A message that finds one full is dropped.
	maxQueued = 32 << 20
	// linkPatience is how long a member may take to answer a dial, or to accept a batch.
	linkPatience = 10 * time.Second
)

// A bus is the messages that have yet to leave this member.
type bus struct {
	posted await.Broadcast

	mu      sync.Mutex
	waiting []batch
	size    int
	dropped int
	links   map[string]*link // By member.
	// former is the map as it had committed before the last rebuild. rows is the audience for view.
	former, rows topology.Map
	view         *topology.View
}

// A batch is messages for the same members that wait for the same writes.
type batch struct {
	kind pubsub.Kind
	// reign is nil if mark has been reached.
	reign *reign
	mark  uint64
	// encoded has, for each, the length and bytes of its channel and of its text.
	encoded []byte
}

// A link is the way to one member.
type link struct {
	created time.Time
	stop    func()
	filled  await.Broadcast
	frames  []byte // Guarded by the bus's lock.
}

// Spread implements [command.Cluster].
func (n *Node) Spread(from *command.Session, kind pubsub.Kind, channel, text []byte, mark uint64) {
	r := n.reign.Load()
	// A client that has outlived a reign has seen none of its lost writes, whatever marks it has met.
	if r == nil || mark <= r.passed() || r.concluded.Load() && !from.Killed() {
		r, mark = nil, 0
	}
	b := &n.bus
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.size > maxQueued {
		b.dropped++
		return
	}
	if last := len(b.waiting) - 1; last < 0 || b.waiting[last].kind != kind || b.waiting[last].mark != mark {
		const batchOverhead = 64
		b.waiting, b.size = append(b.waiting, batch{kind: kind, reign: r, mark: mark}), b.size+batchOverhead
	}
	last := &b.waiting[len(b.waiting)-1]
	before := len(last.encoded)
	last.encoded = appendSized(appendSized(last.encoded, channel), text)
	b.size += len(last.encoded) - before
	b.posted.Raise()
}

func appendSized(dst, text []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

func cutSized(b []byte) (text, rest []byte, ok bool) {
	size, n := binary.Uvarint(b)
	if n <= 0 || size > uint64(len(b)-n) {
		return nil, nil, false
	}
	return b[n:][:size], b[n:][size:], true
}

// pumpMessages moves messages to the links as their writes commit.
func (n *Node) pumpMessages(ctx context.Context) {
	var links sync.WaitGroup
	defer links.Wait()
	var warned time.Time
	for b := &n.bus; ctx.Err() == nil; {
		posted := b.posted.Next()
		b.mu.Lock()
		batches, dropped := b.waiting, b.dropped
		b.waiting, b.size = nil, 0
		b.mu.Unlock()
		for _, bt := range batches {
			if bt.reign == nil || n.await(ctx, bt.reign, bt.mark) == nil {
				n.distribute(ctx, bt, &links)
			}
		}
		if dropped > 0 && time.Since(warned) > time.Minute {
			n.log.Warn("dropped published messages that other members were too slow to take", "count", dropped)
			b.mu.Lock()
			b.dropped, warned = b.dropped-dropped, time.Now()
			b.mu.Unlock()
		}
		select {
		case <-posted:
		case <-ctx.Done():
		}
	}
}

func (n *Node) distribute(ctx context.Context, bt batch, running *sync.WaitGroup) {
	v, b := n.View(), &n.bus
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, shard := range b.audience(v) {
		if home := v.Home != nil && shard.ID == v.Home.ID; shard.Retired || bt.kind == pubsub.ShardChannel && !home {
			continue
		}
		for _, m := range shard.Members {
			if m.ID != v.Self.ID {
				b.enqueue(n.linkTo(ctx, m, running), bt)
			}
		}
	}
}

// remember keeps the rows of a map that is about to be rebuilt from the log.
func (b *bus) remember(m *topology.Map) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.former.Merge(m.Shards)
	b.view = nil
}

// audience returns the rows of v, or those from before a rebuild where they are newer. It needs b.mu.
func (b *bus) audience(v *topology.View) []topology.Shard {
	if v != b.view {
		b.view, b.rows.Shards = v, slices.Clone(v.Shards)
		b.rows.Merge(b.former.Shards)
	}
	return b.rows.Shards
}

// enqueue needs b.mu.
func (b *bus) enqueue(l *link, bt batch) {
	if len(l.frames) > maxQueued {
		b.dropped++
		return
	}
	l.frames = append(append(binary.BigEndian.AppendUint64(l.frames, uint64(len(bt.encoded))), byte(bt.kind)), bt.encoded...)
	l.filled.Raise()
}

// linkTo needs the bus's lock. A link that fails is forgotten with what it
// held, and the next message makes another.
func (n *Node) linkTo(ctx context.Context, m topology.Member, running *sync.WaitGroup) *link {
	b := &n.bus
	if l := b.links[m.ID]; l != nil {
		return l
	}
	if b.links == nil {
		b.links = map[string]*link{}
	}
	l := &link{created: time.Now()}
	ctx, l.stop = context.WithCancel(ctx)
	b.links[m.ID] = l
	running.Go(func() {
		defer l.stop()
		if err := n.feed(ctx, l, m.Peer, running); err != nil {
			n.log.Debug("cannot send published messages", "member", m.ID, "cause", err)
			const redialPause = 100 * time.Millisecond
			await.Sleep(ctx, redialPause)
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.links, m.ID)
	})
	return l
}

// feed sends a link's frames until ctx ends or the connection does.
func (n *Node) feed(ctx context.Context, l *link, address string, running *sync.WaitGroup) error {
	dialing, cancel := context.WithTimeout(ctx, linkPatience)
	defer cancel()
	conn, err := n.mesh.Dial(dialing, address, busService)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	// Nothing comes back. But to read is to learn of a restart before a message is lost to it.
	running.Go(func() {
		_, _ = io.Copy(io.Discard, conn)
		l.stop()
	})
	var sending []byte
	for {
		filled := l.filled.Next()
		n.bus.mu.Lock()
		sending, l.frames = l.frames, sending[:0]
		n.bus.mu.Unlock()
		if len(sending) > 0 {
			_ = conn.SetWriteDeadline(time.Now().Add(linkPatience))
			if _, err := conn.Write(sending); err != nil {
				return err
			}
		}
		if cap(sending) > keptBuffer {
			sending = nil
		}
		select {
		case <-filled:
		case <-ctx.Done():
			return nil
		}
	}
}

// serveBus gives another member's messages to this one's listeners.
func (n *Node) serveBus(_ context.Context, conn net.Conn) {
	deliver, in := n.engine.NewDeliverer(), bufio.NewReader(conn)
	var frame []byte
	for {
		rest, kind, err := readFrame(in, frame[:0])
		if err != nil || pubsub.Kind(kind) != pubsub.Channel && pubsub.Kind(kind) != pubsub.ShardChannel {
			return
		}
		if cap(rest) <= keptBuffer {
			frame = rest
		}
		for len(rest) > 0 {
			channel, after, ok := cutSized(rest)
			text, after, whole := cutSized(after)
			if !ok || !whole {
				return
			}
			deliver(pubsub.Kind(kind), channel, text)
			rest = after
		}
	}
}

// Links implements [command.Cluster].
func (n *Node) Links() (links []command.Link) {
	n.bus.mu.Lock()
	defer n.bus.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(n.bus.links)) {
		l := n.bus.links[id]
		links = append(links, command.Link{Member: id, Created: l.created, Queued: len(l.frames), Allocated: cap(l.frames)})
	}
	return links
}
