package command

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/types/list"
)

const sortSyntax = "key [BY pattern] [LIMIT offset count] [GET pattern [GET pattern ...]] [ASC|DESC] [ALPHA]"

var sortCommands = []Command{
	{
		Name: "SORT", Syntax: sortSyntax + " [STORE destination]",
		Summary: "Return or store the elements of a list, set or sorted set in order, or the values of keys named after them.",
		Arity:   -2, Flags: Write | DenyOOM | Global | Undoable, GlobalIf: sortsWithPatterns, Categories: sortCategories, Serve: sortHandler(true),
		Events: event("sortstore"), Relay: relaySort,
		Keys: KeyAt(1, RO|Access).And(KeySpecs{sortPatternKeys, {Step: 1, Use: OW | Update, Locate: keyAfter("store", 2, sortOperands...)}}),
	},
	{
		Name: "SORT_RO", Syntax: sortSyntax,
		Summary: "Do as SORT does, without STORE.",
		Arity:   -2, Flags: ReadOnly | Global | Undoable, GlobalIf: sortsWithPatterns, Categories: sortCategories, Serve: sortHandler(false),
		Keys: KeyAt(1, RO|Access).And(KeySpecs{sortPatternKeys}),
	},
}

const sortCategories = AtSet | AtSortedSet | AtList | AtDangerous

var (
	sortOperands = []optionShape{{"by", 1}, {"get", 1}, {"limit", 2}, {"store", 1}}
	// sortPatternKeys tells clients of the keys that no argument names.
	sortPatternKeys = KeySpec{Step: 1, Use: RO | Access, Locate: func(resp.Args) (int, int) { return 0, 0 }}

	errSortWeight    = errors.New("ERR One or more scores can't be converted into double")
	errSortByDenied  = errors.New("ERR BY option of SORT denied due to insufficient ACL permissions.")
	errSortGetDenied = errors.New("ERR GET option of SORT denied due to insufficient ACL permissions.")
)

// sortsWithPatterns reports whether a SORT may read keys that it does not name.
func sortsWithPatterns(args resp.Args) bool {
	for i := 3; i < len(args); i++ {
		if (is(args[i-1], "by") || is(args[i-1], "get")) && bytes.Contains(args[i], []byte("*")) {
			return true
		}
	}
	return false
}

type sortOptions struct {
	by            keyPattern
	gets          []keyPattern
	offset, count int64
	desc, alpha   bool
	unsorted      bool
	// target is nil unless the result is to be stored.
	target *[]byte
}

func parseSortOptions(args resp.Args, mayStore bool) (o sortOptions, err error) {
	o.by.self, o.count = true, -1
	for i := 0; i < len(args) && err == nil; i++ {
		switch name, left := args[i], len(args)-i-1; {
		case is(name, "asc"), is(name, "desc"):
			o.desc = is(name, "desc")
		case is(name, "alpha"):
			o.alpha = true
		case is(name, "limit") && left >= 2:
			if o.offset, err = parseInt(args[i+1]); err == nil {
				o.count, err = parseInt(args[i+2])
			}
			i += 2
		case is(name, "store") && left >= 1 && mayStore:
			i++
			o.target = &args[i]
		case is(name, "by") && left >= 1:
			i++
			o.by = parseKeyPattern(args[i])
			o.unsorted = o.unsorted || !o.by.starred
		case is(name, "get") && left >= 1:
			i++
			o.gets = append(o.gets, parseKeyPattern(args[i]))
		default:
			err = errSyntax
		}
	}
	return o, err
}

// authorize keeps patterns from a user who may not read every key they could name.
func (o *sortOptions) authorize(s *Session, args resp.Args) error {
	switch {
	case !o.by.starred && len(o.gets) == 0, s.readsAnyKey(args):
		return nil
	case o.by.starred:
		return errSortByDenied
	}
	return errSortGetDenied
}

// window returns the half-open range of n elements that LIMIT keeps.
func (o *sortOptions) window(n int) (from, to int) {
	from = int(min(max(o.offset, 0), int64(n)))
	if o.count < 0 || o.count > int64(n-from) {
		return from, n
	}
	return from, from + int(o.count)
}

func sortHandler(mayStore bool) serveFunc {
	return func(s *Session, args resp.Args, w *resp.Writer) error {
		options, err := parseSortOptions(args[2:], mayStore)
		if err != nil {
			return err
		}
		if err := cmp.Or(s.confinePatterns(&options, args[1]), options.authorize(s, args)); err != nil {
			return err
		}
		source, err := s.tx.Read(args[1], object.None)
		if err != nil {
			return err
		}
		// A set has no order of its own that a replay, or another server, would share.
		isSet := source.Type() == object.Set
		if isSet && options.unsorted && (options.target != nil || s.nested) {
			options.unsorted, options.alpha, options.by = false, true, keyPattern{self: true}
		}
		sorter := newSorter(s.tx, options)
		defer sorter.release()
		if err := sorter.arrange(source); err != nil {
			return err
		}
		if options.target != nil {
			return sorter.store(w)
		}
		w.Array(sorter.resultLen())
		sorter.results(w.BulkOrNull)
		return sorter.starved()
	}
}

func (s *sorter) resultLen() int { return len(s.items) * max(len(s.gets), 1) }

// results visits, for each element in turn, itself or what each GET finds for it.
func (s *sorter) results(visit func(value []byte, found bool)) {
	if len(s.gets) > 0 {
		s.lookUp(s.gets, func(_ *sortItem, value []byte, found bool) { visit(value, found) })
		return
	}
	for _, item := range s.items {
		visit(s.elements.at(item.Value), true)
	}
}

func (s *sorter) store(w *resp.Writer) error {
	s.weights.reset() // They have served, and their room can hold the results.
	s.results(func(value []byte, _ bool) { s.weights.add(value) })
	const framing = 4 // Of an element in a list.
	if err := cmp.Or(s.starved(), afford(s.tx, len(s.weights.text)+framing*s.resultLen())); err != nil {
		return err
	}
	result := s.tx.Scratch(object.List)
	if s.resultLen() > 0 {
		list.Of(result).Reserve(s.resultLen(), len(s.weights.text))
	}
	for i := range s.resultLen() {
		list.Of(result).Push(list.Right, s.weights.at(i))
	}
	s.tx.Store(*s.target, result, object.Never)
	w.Int(s.resultLen())
	return nil
}

// A keyPattern names, for each element, the element itself, a string or a hash's field.
type keyPattern struct {
	self, starred         bool
	prefix, suffix, field []byte
}

func parseKeyPattern(arg []byte) (p keyPattern) {
	p.self = string(arg) == "#"
	p.prefix, p.suffix, p.starred = bytes.Cut(arg, []byte("*"))
	if suffix, field, _ := bytes.Cut(p.suffix, []byte("->")); len(field) > 0 {
		p.suffix, p.field = suffix, field
	}
	return p
}

// read returns what a starred pattern finds at key.
func (p *keyPattern) read(tx *keyspace.Tx, key []byte) (value []byte, found bool) {
	if p.field == nil {
		value, found, _ = tx.String(key) // Another type counts as missing.
	} else if h, err := tx.Hash(key); err == nil {
		value, found = h.Get(p.field)
	}
	return value, found
}
