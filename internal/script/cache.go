package script

import (
	"container/list"
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/lua"
)

// Of the scripts that only EVAL has sent, the cache keeps the most recently
// used, within both of these bounds.
const (
	maxTransient      = 500
	maxTransientBytes = 64 << 20
)

const digestLen = 2 * sha1.Size

func digestOf(text []byte) (digest [digestLen]byte) {
	sum := sha1.Sum(text)
	hex.Encode(digest[:], sum[:])
	return digest
}

// A script is a routine whose name is the digest of its source.
type script struct {
	routine
	source string
	// recency is its place among the transient scripts, or nil if it was loaded.
	recency *list.Element
	// shared means that a cluster's log has it as it now is: transient or loaded.
	shared   bool
	sharedAt int
}

func (s *script) size() int { return len(s.source) + s.program.Size() }

// A cache holds compiled scripts.
type cache struct {
	byDigest map[string]*script
	// bySource spares EVAL the SHA-1, which costs more than a short script does.
	bySource       map[string]*script
	transient      list.List // The most recently used is first.
	transientBytes int
	shares         int          // Counts the times that a transient script was logged.
	count          atomic.Int64 // INFO reads it without the turn.
}

func (c *cache) flush() {
	c.byDigest, c.bySource, c.transientBytes = nil, nil, 0
	c.transient.Init()
	c.count.Store(0)
}

// find returns the script with a digest, which may be in either case, or nil.
func (c *cache) find(digest []byte) *script { return findFolded(c.byDigest, digest) }

// findFolded looks a name up among keys that are in lower case.
func findFolded[T any](m map[string]*T, name []byte) *T {
	if found := m[string(name)]; found != nil {
		return found
	}
	folded := append(make([]byte, 0, 64), name...)
	for i, b := range folded {
		if 'A' <= b && b <= 'Z' {
			folded[i] += 'a' - 'A'
		}
	}
	return m[string(folded)]
}

// obtain returns the script with the given source. If it is new, it is transient.
func (c *cache) obtain(session *command.Session, source []byte) (*script, error) {
	if s := c.bySource[string(source)]; s != nil {
		return s, nil
	}
	s, err := compileScript(session.Tx(), source)
	session.TookLong()
	if err != nil {
		return nil, err
	}
	if c.byDigest == nil {
		c.byDigest, c.bySource = map[string]*script{}, map[string]*script{}
	}
	c.byDigest[s.name], c.bySource[s.source] = s, s
	c.count.Add(1)
	s.recency = c.transient.PushFront(s)
	c.transientBytes += s.size()
	return s, nil
}

func compileScript(tx *keyspace.Tx, source []byte) (*script, error) {
	if err := admitSource(tx, len(source)); err != nil {
		return nil, err
	}
	digest := digestOf(source)
	s := &script{routine: routine{name: string(digest[:])}, source: string(source)}
	declared, code, err := parseScript(s.source)
	if err != nil {
		return nil, err
	}
	s.flags = declared
	if s.program, err = lua.Compile("@user_script", code); err != nil {
		return nil, fmt.Errorf("ERR Error compiling script (new function): %w", err)
	}
	return s, nil
}

// use makes s the last to be evicted, and evicts what is beyond the bounds.
func (c *cache) use(s *script) {
	if s.recency == nil {
		return
	}
	c.transient.MoveToFront(s.recency)
	for c.transient.Len() > maxTransient || c.transientBytes > maxTransientBytes && c.transient.Len() > 1 {
		oldest := c.transient.Back().Value.(*script)
		c.unlist(oldest)
		delete(c.byDigest, oldest.name)
		delete(c.bySource, oldest.source)
		c.count.Add(-1)
	}
}

// unlist takes s off the transient scripts, and reports whether it was one.
// Unless it is then deleted, it stays until the cache is flushed.
func (c *cache) unlist(s *script) bool {
	if s.recency == nil {
		return false
	}
	c.transient.Remove(s.recency)
	c.transientBytes -= s.size()
	s.recency, s.shared = nil, false
	return true
}

func (c *cache) hasLoaded() bool { return len(c.byDigest) > c.transient.Len() }

// loaded returns the scripts that are not transient, in the order of their digests.
func (c *cache) loaded() []*script {
	return slices.DeleteFunc(inOrder(c.byDigest), func(s *script) bool { return s.recency != nil })
}
