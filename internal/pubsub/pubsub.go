// Package pubsub knows who listens to which channels. It sends nothing itself.
//
// One lock orders all publishing, so every subscriber is told of messages in
// the same order, and of none once its Unsubscribe has returned.
package pubsub

import (
	"maps"
	"slices"
	"sync"

	"github.com/riffledb/riffle/internal/glob"
)

// A Kind is a kind of name to subscribe to. Each has its own names.
type Kind int

// Messages are published to a Channel, whose patterns hear them too, or to a
// ShardChannel.
const (
	Channel Kind = iota
	Pattern
	ShardChannel
	Kinds
)

// A Hub holds the subscriptions of subscribers of type S. The zero value has
// none. It is safe for concurrent use.
type Hub[S comparable] struct {
	mu     sync.Mutex
	topics [Kinds]map[string]*topic[S]
	// patterns are the topics of that kind, which every message is matched against.
	patterns    set[*topic[S]]
	subscribers map[S]*subscriptions
}

// A topic is a name with at least one subscriber.
type topic[S comparable] struct {
	name        []byte
	pattern     glob.Pattern
	subscribers set[S]
}

type subscriptions [Kinds]set[string]

// Counts are numbers of names, by kind.
type Counts [Kinds]int

func (subs *subscriptions) counts() (n Counts) {
	for kind := range subs {
		n[kind] = len(subs[kind].items)
	}
	return n
}

// Subscribe subscribes s to name, unless it is already, and returns what it then has.
func (h *Hub[S]) Subscribe(s S, kind Kind, name []byte) Counts {
	h.mu.Lock()
	defer h.mu.Unlock()
	subs := h.subscribers[s]
	if subs == nil {
		subs = new(subscriptions)
		put(&h.subscribers, s, subs)
	}
	key := string(name)
	t := h.topics[kind][key]
	if t == nil {
		t = &topic[S]{name: []byte(key)}
		if put(&h.topics[kind], key, t); kind == Pattern {
			t.pattern = glob.Compile(t.name)
			h.patterns.add(t)
		}
	}
	subs[kind].add(key)
	t.subscribers.add(s)
	return subs.counts()
}

// Unsubscribe ends a subscription if s has it, and returns what it is left with.
func (h *Hub[S]) Unsubscribe(s S, kind Kind, name string) Counts {
	h.mu.Lock()
	defer h.mu.Unlock()
	subs := h.subscribers[s]
	if subs == nil {
		return Counts{}
	}
	if subs[kind].remove(name) {
		t := h.topics[kind][name]
		if t.subscribers.remove(s); len(t.subscribers.items) == 0 {
			delete(h.topics[kind], name)
			h.patterns.remove(t)
		}
	}
	left := subs.counts()
	if left == (Counts{}) {
		delete(h.subscribers, s)
	}
	return left
}

// Subscriptions returns the names of one kind that s is subscribed to.
func (h *Hub[S]) Subscriptions(s S, kind Kind) []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	if subs := h.subscribers[s]; subs != nil {
		return slices.Clone(subs[kind].items)
	}
	return nil
}

// Publish calls tell with the subscribers of a channel, and then with those of
// each pattern that matches it, and returns their total. tell must not use the
// hub, or keep its arguments.
func (h *Hub[S]) Publish(kind Kind, channel []byte, tell func(by Kind, name []byte, subscribers []S)) (total int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if t := h.topics[kind][string(channel)]; t != nil {
		tell(kind, t.name, t.subscribers.items)
		total = len(t.subscribers.items)
	}
	if kind != Channel {
		return total
	}
	for _, t := range h.patterns.items {
		if t.pattern.Match(channel) {
			tell(Pattern, t.name, t.subscribers.items)
			total += len(t.subscribers.items)
		}
	}
	return total
}

// Subscribers counts those who are subscribed to exactly this name.
func (h *Hub[S]) Subscribers(kind Kind, name []byte) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	if t := h.topics[kind][string(name)]; t != nil {
		return len(t.subscribers.items)
	}
	return 0
}

// Names returns the names of one kind that have subscribers, in no order.
func (h *Hub[S]) Names(kind Kind) []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Keys(h.topics[kind]))
}

// Census counts the names that have subscribers, and the subscribers.
func (h *Hub[S]) Census() (names Counts, subscribers int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for kind := range h.topics {
		names[kind] = len(h.topics[kind])
	}
	return names, len(h.subscribers)
}

// A set can be walked as fast as a slice, and changed in constant time.
type set[T comparable] struct {
	items []T
	index map[T]int
}

func (s *set[T]) add(item T) {
	if _, found := s.index[item]; !found {
		put(&s.index, item, len(s.items))
		s.items = append(s.items, item)
	}
}

func (s *set[T]) remove(item T) (found bool) {
	i, found := s.index[item]
	if found {
		last := len(s.items) - 1
		s.items[i], s.index[s.items[last]] = s.items[last], i
		s.items = slices.Delete(s.items, last, last+1)
		delete(s.index, item)
	}
	return found
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
