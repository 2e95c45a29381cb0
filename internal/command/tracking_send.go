package command

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/resp"
)

// invalidationChannel carries invalidations to a RESP2 client.
const invalidationChannel = "__redis__:invalidate"

// An invalidator tells clients to drop keys from their caches. One goroutine at
// a time may use it.
type invalidator struct {
	table *trackingTable
	// frame names keys or, if there are none, everything.
	frame Frame
	keys  [][]byte
	// matches are the written keys that BCAST clients have yet to be told of.
	matches []prefixMatch
}

type prefixMatch struct {
	key    []byte
	length int
	author int64
}

func (m prefixMatch) prefix() []byte { return m.key[:m.length] }

// written follows a change to key by the given client. Its bytes must last until sendBroadcasts.
func (in *invalidator) written(key []byte, author int64, mark uint64) {
	tt := in.table
	if tt.keys.Load() > 0 {
		p, pos := tt.locate(key)
		p.mu.Lock()
		if e := p.byKey.Find(pos, key); e != 0 {
			in.tellReaders(readers(e), author, mark)
			tt.forget(p, pos, e)
		}
		p.mu.Unlock()
	}
	if lengths := tt.sortedLengths.Load(); lengths != nil {
		tt.mu.RLock()
		for _, length := range *lengths {
			if length > len(key) {
				break
			}
			if tt.byPrefix[string(key[:length])] != nil {
				in.matches = append(in.matches, prefixMatch{key, length, author})
			}
		}
		tt.mu.RUnlock()
	}
}

func (in *invalidator) tellReaders(r readers, author int64, mark uint64) {
	in.keys = append(in.keys, entry.Entry(r).Name())
	for _, id := range r.ids() {
		if m := in.table.modeOf(id); m != nil && !m.bcast {
			in.tell(m, author, mark)
		}
	}
	in.reset()
}

// sendBroadcasts sends one message for each prefix, with all its written keys.
func (in *invalidator) sendBroadcasts(mark uint64) {
	if len(in.matches) == 0 {
		return
	}
	slices.SortFunc(in.matches, func(a, b prefixMatch) int {
		return cmp.Or(bytes.Compare(a.prefix(), b.prefix()), bytes.Compare(a.key, b.key))
	})
	in.table.mu.RLock()
	defer in.table.mu.RUnlock()
	var author int64 // Of all the keys, or zero.
	for i, match := range in.matches {
		if len(in.keys) == 0 || match.author == 0 {
			author = match.author
		}
		if n := len(in.keys); n == 0 || !bytes.Equal(in.keys[n-1], match.key) {
			in.keys = append(in.keys, match.key)
		}
		if i+1 == len(in.matches) || !bytes.Equal(in.matches[i+1].prefix(), match.prefix()) {
			for t := range in.table.byPrefix[string(match.prefix())] {
				in.tell(t.mode.Load(), author, mark)
			}
			in.reset()
		}
	}
	clear(in.matches)
	in.matches = in.matches[:0]
}

// flushed tells every client to drop everything. It needs every shard.
func (in *invalidator) flushed(mark uint64) {
	in.table.mu.RLock()
	defer in.table.mu.RUnlock()
	for _, t := range in.table.clients.Range {
		in.tell(t.(*tracker).mode.Load(), 0, mark)
	}
	in.reset()
	in.table.clear()
}

func (in *invalidator) reset() {
	clear(in.keys)
	in.keys = in.keys[:0]
	in.frame.Reset()
}

// tell sends the frame to whoever takes the invalidations of m.
func (in *invalidator) tell(m *trackingMode, author int64, mark uint64) {
	if in.frame.Write == nil {
		in.frame.Write = in.write
	}
	switch {
	case m.noLoop && m.session.id == author:
	case m.redirect == nil:
		m.session.postAside(&in.frame, mark, false)
	case !m.redirect.postAside(&in.frame, mark, true):
		m.broken.Store(true)
		m.session.postAside(&Frame{Write: m.writeBroken}, mark, false)
	}
}

func (in *invalidator) write(w *resp.Writer) {
	if w.RESP3 {
		w.Push(2)
		w.BulkString("invalidate")
	} else {
		w.Push(3)
		w.BulkString("message")
		w.BulkString(invalidationChannel)
	}
	if len(in.keys) == 0 {
		w.Null()
		return
	}
	w.Array(len(in.keys))
	for _, key := range in.keys {
		w.Bulk(key)
	}
}

func (m *trackingMode) writeBroken(w *resp.Writer) {
	w.Push(2)
	w.BulkString("tracking-redir-broken")
	w.Int64(m.redirect.id)
}

// postAside is like Post, but drops f unless the client can tell it from a reply:
// in RESP3 or, if orSubscribed is set, while it is subscribed. It reports whether
// the client is still connected.
func (s *Session) postAside(f *Frame, mark uint64, orSubscribed bool) (connected bool) {
	m := &s.mail
	m.mu.Lock()
	if connected = !m.closed && !s.killed.Load(); connected && (m.resp3 || orSubscribed && s.subscribed.Load()) {
		s.postAndUnlock(f.bytes(m.resp3), mark)
	} else {
		m.mu.Unlock()
	}
	return connected
}
