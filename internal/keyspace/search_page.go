package keyspace

import (
	"bytes"

	"github.com/riffledb/riffle/internal/catalog"
)

// A PageQuery asks for keys in byte order.
type PageQuery struct {
	Filter
	// After is the key that the page follows, if Resumed is set. It need not exist.
	After            []byte
	Resumed, Reverse bool
	Offset, Limit    int
}

// A Page describes the keys that were visited for a [PageQuery].
type Page struct {
	// Total counts all the keys that the filter chooses.
	Total int
	// More means that another page follows, after the key Last.
	More bool
	Last []byte
}

// keysPerPageHold is how many keys of a page are read while every shard is held.
const keysPerPageHold = 1024

// Page visits a page of the selected database's keys. If the transaction holds
// no lock, others go on while the index is built and between the parts of a
// long page, and Page may fail as Lock does.
//
// The index cannot count the keys that a filter's Keep chooses, so with one the
// cost follows the number of keys with the prefix.
func (tx *Tx) Page(q PageQuery, visit func(key []byte)) (page Page, err error) {
	if q.Keep != nil {
		if err := tx.Keys(q.Filter, func([]byte) { page.Total++ }, func() { page.Total = 0 }); err != nil {
			return page, err
		}
	}
	prefix, pace, m := catalog.NewPrefix(q.Prefix), tx.newPacer(), merge{arena: tx.env.Arena, reverse: q.Reverse}
	for first, over := true, false; !over && err == nil; first = false {
		err = tx.withIndex(&pace, func() {
			if m.open(tx.db, &prefix); first && q.Keep == nil {
				page.Total = m.len()
			}
			if q.Resumed {
				m.dropThrough(q.After)
			}
			if q.Keep == nil {
				q.Offset = m.leap(q.Offset)
			}
			over = q.Limit == 0 && first || q.read(&m, &page, visit)
		})
	}
	return page, err
}

// read takes keys from m, and makes q the query for the rest of the page. It
// reports whether the page is over.
func (q *PageQuery) read(m *merge, page *Page, visit func(key []byte)) (over bool) {
	var key []byte
	m.start()
	for range keysPerPageHold {
		if len(m.heap) == 0 {
			return true
		}
		switch key = m.next(); {
		case !q.keeps(key):
		case q.Offset > 0:
			q.Offset--
		case q.Limit == 0:
			page.More = true
			return true
		default:
			visit(key)
			if q.Limit--; q.Limit == 0 {
				page.Last = bytes.Clone(key)
			}
		}
	}
	q.After, q.Resumed = bytes.Clone(key), true
	return false
}
