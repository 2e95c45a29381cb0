package acl

import (
	"slices"
	"sync"
	"time"
)

// A Reason is what was denied.
type Reason uint8

// Among the first four, a greater reason means that a selector came nearer to
// allowing a command.
const (
	Allowed Reason = iota
	DeniedCommand
	DeniedKey
	DeniedChannel
	DeniedAuth
	DeniedCertificate
	reasons
)

func (r Reason) String() string {
	return [reasons]string{"", "command", "key", "channel", "auth", "tls-cert"}[r]
}

// MaxLogged is how many bytes of a name the log keeps.
const MaxLogged = 4096

// A denial counts toward an equal entry that is among the newest few, and recent.
const (
	groupingDepth = 10
	groupingAge   = time.Minute
)

// A Denial is something that a client was refused.
type Denial struct {
	Reason Reason
	// Context is "toplevel", "multi" or "lua".
	Context string
	// Object is the command, key or channel.
	Object   string
	Username string
}

// An Entry is a run of equal denials.
type Entry struct {
	Denial
	ID, Count        int64
	Created, Updated time.Time
	// Client describes the last one to be denied.
	Client string
}

// A Log is the latest denials, and a count of all. It is safe for concurrent
// use, and the zero value is empty.
type Log struct {
	mu      sync.Mutex
	entries []Entry // Oldest first.
	nextID  int64
	counts  [reasons]int64
}

// Add notes a denial, and keeps at most limit entries.
func (l *Log) Add(d Denial, client string, now time.Time, limit int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.counts[d.Reason]++
	e := l.take(d, now)
	e.Count, e.Updated, e.Client = e.Count+1, now, client
	l.entries = append(l.entries, e)
	l.entries = l.entries[max(0, len(l.entries)-limit):]
}

// take removes and returns the entry that d counts toward, or makes one.
func (l *Log) take(d Denial, now time.Time) Entry {
	for i := len(l.entries) - 1; i >= max(0, len(l.entries)-groupingDepth); i-- {
		if e := l.entries[i]; e.Denial == d && now.Sub(e.Updated) <= groupingAge {
			l.entries = slices.Delete(l.entries, i, i+1)
			return e
		}
	}
	l.nextID++
	return Entry{Denial: d, ID: l.nextID - 1, Created: now}
}

// Latest returns up to n entries, newest first.
func (l *Log) Latest(n int) []Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	latest := slices.Clone(l.entries[max(0, len(l.entries)-n):])
	slices.Reverse(latest)
	return latest
}

// Clear drops the entries, but not the counts.
func (l *Log) Clear() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = nil
}

// Count returns how many denials there have been for a reason.
func (l *Log) Count(r Reason) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.counts[r]
}

// ResetCounts sets the counts to zero.
func (l *Log) ResetCounts() {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.counts[:])
}
