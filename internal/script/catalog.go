package script

import (
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
)

// A catalog holds libraries, whose functions share one set of names.
type catalog struct {
	libraries map[string]*library
	functions map[string]*function // By name, in lower case.
	// FUNCTION STATS reads these without the turn.
	libraryCount, functionCount atomic.Int64
}

// add installs libraries that do not clash with each other, all or none. Each
// replaces the one of its name.
func (c *catalog) add(added map[string]*library) error {
	for _, lib := range added {
		for key, f := range lib.functions {
			if rival := c.functions[key]; rival != nil && added[rival.library.name] == nil {
				return fmt.Errorf("ERR Function %s already exists", f.name)
			}
		}
	}
	if c.libraries == nil {
		c.libraries, c.functions = map[string]*library{}, map[string]*function{}
	}
	for name := range added {
		c.remove(name)
	}
	for name, lib := range added {
		c.libraries[name] = lib
		maps.Copy(c.functions, lib.functions)
	}
	c.recount()
	return nil
}

// remove reports whether there was a library of that name.
func (c *catalog) remove(name string) bool {
	lib := c.libraries[name]
	if lib == nil {
		return false
	}
	delete(c.libraries, name)
	for key := range lib.functions {
		delete(c.functions, key)
	}
	c.recount()
	return true
}

// flush reports whether there was any library.
func (c *catalog) flush() bool {
	had := len(c.libraries) > 0
	c.libraries, c.functions = nil, nil
	c.recount()
	return had
}

func (c *catalog) recount() {
	c.libraryCount.Store(int64(len(c.libraries)))
	c.functionCount.Store(int64(len(c.functions)))
}

func (c *catalog) sorted() []*library { return inOrder(c.libraries) }

// inOrder returns the values of m in the order of their keys.
func inOrder[T any](m map[string]T) (values []T) {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[key])
	}
	return values
}
