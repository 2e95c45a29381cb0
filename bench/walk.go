//go:build linux

package main

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// A walk is a workload whose operation is a whole search on one connection:
// a scan from cursor 0 to cursor 0, or a call of KEYS.
type walk struct {
	command  func(cursor, pattern string) []string
	searches func(o *options) []search
}

// A search is a glob pattern, and the digest of all that it should find.
type search struct {
	pattern string
	want    digest
}

func (w walk) prepare(o *options) probe {
	searches := w.searches(o)
	done := map[*server]int{}
	return func(s *server) (sample, error) {
		return timeTraffic(s, 1, func(p *pool, sent *traffic) error {
			for end := time.Now().Add(o.roundLength); sent.operations == 0 || time.Until(end) > 0; done[s]++ {
				if err := w.run(p, sent, searches[done[s]%len(searches)]); err != nil {
					return err
				}
			}
			return nil
		})
	}
}

func (w walk) run(p *pool, sent *traffic, s search) error {
	var found digest
	next := new(request).add(w.command("0", s.pattern)...)
	take := func() (r *request) {
		r, next = next, nil
		return r
	}
	err := p.drive(take, func(c *conn) error {
		sent.latencies = append(sent.latencies, time.Since(c.sentAt))
		found.values += c.values
		found.sum += c.sum
		if cursor, paged := cursorOf(c.in); paged {
			s.want.add(cursor)
			if string(cursor) != "0" {
				next = new(request).add(w.command(string(cursor), s.pattern)...)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	sent.operations++
	if err := found.check(s.want); err != nil {
		return fmt.Errorf("searching for %s: %w", s.pattern, err)
	}
	return nil
}

// cursorOf returns the cursor of a reply shaped [cursor, [...]].
func cursorOf(reply []byte) (cursor []byte, paged bool) {
	lines := bytes.SplitN(reply, []byte("\r\n"), 4)
	if len(lines) < 4 || !bytes.HasPrefix(lines[3], []byte("*")) {
		return nil, false
	}
	return lines[2], true
}

func scanAll(cursor, _ string) []string { return []string{"SCAN", cursor, "COUNT", "1000"} }

func scanMatching(cursor, pattern string) []string {
	return []string{"SCAN", cursor, "MATCH", pattern, "COUNT", "1000"}
}

func scanLargeHash(cursor, _ string) []string {
	return []string{"HSCAN", largeKey, cursor, "COUNT", "1000"}
}

func keysMatching(_, pattern string) []string { return []string{"KEYS", pattern} }

func keysEndingIn(suffix string) func(*options) []search {
	return func(o *options) []search {
		s := search{pattern: "*" + suffix}
		for item := range o.items {
			if key := o.key(item); strings.HasSuffix(key, suffix) {
				s.want.add([]byte(key))
			}
		}
		return []search{s}
	}
}

func fieldsAndValues(o *options) []search {
	searches := keysEndingIn("")(o)
	for item := range o.items {
		searches[0].want.add([]byte(o.value(item)))
	}
	return searches
}

// keysByPrefix returns, shuffled, all prefixes of the length that selects 100
// keys, or as few more as the key shape allows.
func keysByPrefix(o *options) []search {
	const matches = 100
	keys := make([]string, o.items)
	for item := range keys {
		keys[item] = o.key(item)
	}
	slices.Sort(keys)
	length := len(keys[0])
	for keys[0][:length] != keys[matches-1][:length] {
		length--
	}

	wants := map[string]digest{}
	for _, key := range keys {
		want := wants[key[:length]]
		want.add([]byte(key))
		wants[key[:length]] = want
	}
	prefixes := slices.Sorted(maps.Keys(wants))
	var searches []search
	for _, i := range newRandom().Perm(len(prefixes)) {
		searches = append(searches, search{prefixes[i] + "*", wants[prefixes[i]]})
	}
	return searches
}
