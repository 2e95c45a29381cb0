//go:build linux

package main

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
)

// A fixture is a kind of value, and the cases that run on it.
type fixture struct {
	name string
	// add is run for each element of a value, and then finish once.
	add, finish string
	cases       string
	settings    []string
	copies      int  // How many times the usual number of large values there are, if they are cheap.
	inOrder     bool // The elements cannot be added at random.
	oneSize     bool // There is no large value.
	loose       bool // The elements are keys, and the value is the database.
}

// A size is one of the three at which each case runs.
type size int

const (
	small size = iota
	large
	tenfold
)

func (s size) String() string { return [...]string{"small", "large", "tenfold"}[s] }

func (s size) elements(o *options) int { return [...]int{10, o.items / 100, o.items / 10}[s] }

// A stock is a fixture's values at one size.
type stock struct {
	*options
	*fixture
	values, elements int
	order            []int // In which the elements are visited.
	text, dump       string
}

func (f *fixture) stock(o *options, s size) *stock {
	k := &stock{options: o, fixture: f, values: 1, elements: s.elements(o)}
	if !f.loose {
		k.values = max(1, min(o.items/500, o.items/50*max(1, f.copies)/k.elements))
	}
	k.order = newRandom().Perm(k.elements)
	k.text = noise(10 * k.elements)
	return k
}

// noise returns letters in no order, which DUMP cannot make much shorter.
func noise(length int) string {
	text, random := make([]byte, length), newRandom()
	for i := range text {
		text[i] = 'a' + byte(random.IntN(26))
	}
	return string(text)
}

// A target is the value, and the element of it, that one call is about.
type target struct {
	*stock
	value, index int
}

func (t target) keyNamed(prefix string) string { return numbered(prefix, t.value, 16-len(prefix)) }

func elementName(index int) string { return numbered("item:", index, 11) }

func (t target) place() (lon, lat string) { return placeAmong(t.elements, t.index) }

var placeholders = map[string]func(target) string{
	"$key":      func(t target) string { return t.keyNamed("key:") },
	"$other":    func(t target) string { return t.keyNamed("other:") },    // Is never changed.
	"$to":       func(t target) string { return t.keyNamed("to:") },       // Is missing at first.
	"$original": func(t target) string { return t.keyNamed("original:") }, // What $key is restored from.
	"$item":     func(t target) string { return elementName(t.index) },
	"$shifted":  func(t target) string { return elementName(t.index + t.elements/2) }, // Half of these are items.
	"$new":      func(t target) string { return elementName(t.index + 2*t.elements) },
	"$value":    func(t target) string { return t.options.value(t.index) },
	"$index":    func(t target) string { return strconv.Itoa(t.index) },
	"$index+20": func(t target) string { return strconv.Itoa(t.index + 20) },
	"$id":       func(t target) string { return strconv.Itoa(t.index+1) + "-0" },
	"$lon":      func(t target) string { lon, _ := t.place(); return lon },
	"$lat":      func(t target) string { _, lat := t.place(); return lat },
	"$half":     func(t target) string { return strconv.Itoa(t.elements / 2) },
	"$most":     func(t target) string { return strconv.Itoa(t.elements * 9 / 10) },
	"$bytes":    func(t target) string { return strconv.Itoa(len(t.text)) },
	"$text":     func(t target) string { return t.text }, // Ten bytes for each element.
	"$dump":     func(t target) string { return t.dump }, // The server's own DUMP of a value.

	"$switches": always("local f = coroutine.wrap(function() while true do coroutine.yield(1) end end) for i = 1, 50 do f() end"),
	"$throws":   always("local function f() error('no') end for i = 1, 10 do pcall(f) end"),
	"$faults":   always("local function f(t) return t.field end for i = 1, 10 do pcall(f) end"),
}

func always(text string) func(target) string { return func(target) string { return text } }

// A template is some commands, whose words may end in placeholders.
type template [][]string

func parseTemplate(text string) (t template) {
	for line := range strings.SplitSeq(text, ";") {
		if words := strings.Fields(line); len(words) > 0 {
			t = append(t, words)
		}
	}
	return t
}

// record calls the template n times. Calls go from value to value, and then to the next element.
func (k *stock) record(t template, n int) (recorded tape) {
	const depth, pipelineBytes = 500, 64 << 10
	var args []string
	for call := range n {
		if last := len(recorded) - 1; last < 0 || recorded[last].operations == depth || len(recorded[last].data) > pipelineBytes {
			recorded = append(recorded, request{})
		}
		r, at := &recorded[len(recorded)-1], target{k, call % k.values, k.order[call/k.values%k.elements]}
		for _, words := range t {
			args = append(args[:0], words...)
			for i, word := range words {
				if start := strings.IndexByte(word, '$'); start >= 0 {
					args[i] = word[:start] + placeholders[word[start:]](at)
				}
			}
			r.add(args...)
		}
		r.operations++
	}
	return slices.DeleteFunc(recorded, func(r request) bool { return r.replies == 0 })
}

// loader returns the requests that store the values.
func (k *stock) loader() tape {
	if k.inOrder {
		slices.Sort(k.order)
	}
	t := slices.Concat(
		k.record(parseTemplate(k.add), k.values*k.elements),
		k.record(parseTemplate(k.finish+"; COPY $key $original; SET word abcdefgh"), k.values))
	return t.unchecked()
}

// restore undoes whatever cases have done.
func (k *stock) restore(s *server) error {
	if k.loose {
		return s.reload()
	}
	return s.playOnce(1, k.record(parseTemplate("DEL $key $to; COPY $original $key"), k.values).unchecked())
}

func (k *stock) fetchDump(s *server) error {
	reply, err := s.do("DUMP", target{stock: k}.keyNamed("original:"))
	_, payload, _ := bytes.Cut(reply, []byte("\r\n"))
	k.dump = strings.TrimSuffix(string(payload), "\r\n")
	return err
}
