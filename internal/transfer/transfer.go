// Package transfer is `riffle export` and `riffle import`: it moves data between
// a running Riffle, Redis or Valkey and a file in RDB or JSON Lines.
//
// Every source is read as the same sequence of items, in which a collection
// comes a batch of elements at a time. Nothing holds a whole collection, so
// memory depends neither on the number of keys nor on their size.
package transfer

import (
	"errors"
	"io"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/riffledb/riffle/internal/glob"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/rdb"
)

// standardStream is the name of a file that is standard input or output.
const standardStream = "-"

// A sink takes decoded items, each of which is valid only during the call.
type sink interface {
	// add takes a string or a library of functions.
	add(it *rdb.Item) error
	// begin starts a collection, which is shown to the Visitor until end.
	begin(it *rdb.Item) error
	rdb.Visitor
	end() error
}

// decode gives s the item that w has just returned.
func decode(s sink, w *rdb.Walker, it *rdb.Item) error {
	switch {
	case it.Kind == rdb.Library:
		return s.add(it)
	case it.Type == object.String:
		if err := w.Text(); err != nil {
			return err
		}
		return s.add(it)
	}
	if err := s.begin(it); err != nil {
		return err
	}
	if err := w.Walk(s); err != nil {
		return err
	}
	return s.end()
}

// A selection is the part of the data that was asked for.
type selection struct {
	db      *int
	pattern *glob.Pattern
}

func selectBy(db *int, pattern *string) selection {
	if pattern == nil {
		return selection{db: db}
	}
	return selection{db, new(glob.Compile([]byte(*pattern)))}
}

func (s selection) hasDB(db int) bool { return s.db == nil || *s.db == db }

// has leaves functions out if there is a pattern, which asks for keys.
func (s selection) has(it *rdb.Item) bool {
	if it.Kind == rdb.Library {
		return s.pattern == nil
	}
	return s.hasDB(it.DB) && (s.pattern == nil || s.pattern.Match(it.Key))
}

// eachItem calls take for the keys and libraries of an RDB file, and note for
// what neither format has a place for.
func eachItem(w *rdb.Walker, note func(string, ...any), take func(*rdb.Item) error) error {
	for {
		it, err := w.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case it.Kind == rdb.ModuleState:
			note("The state of the module type %s is left out.", it.Text)
		default:
			if err := take(it); err != nil {
				return err
			}
		}
	}
}

// A census counts items.
type census struct{ keys, libraries int }

func (c *census) count(kind rdb.ItemKind) {
	if kind == rdb.Library {
		c.libraries++
	} else {
		c.keys++
	}
}

func (c census) String() string {
	switch libraries := counted(c.libraries, "function library", "function libraries"); {
	case c.libraries == 0:
		return counted(c.keys, "key", "keys")
	case c.keys == 0:
		return libraries
	default:
		return counted(c.keys, "key", "keys") + " and " + libraries
	}
}

func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return message.NewPrinter(language.English).Sprintf("%d %s", n, many)
}
