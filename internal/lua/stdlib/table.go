package stdlib

import "github.com/riffledb/riffle/internal/lua"

var tableLibrary = lua.Library{
	"concat":   concat,
	"foreach":  forEach,
	"foreachi": forEachItem,
	"getn":     func(c lua.Call) lua.Value { return lua.Int(c.Table(1).Len()) },
	"insert":   insert,
	"maxn":     largestKey,
	"remove":   remove,
	"setn":     setLength,
	"sort":     sortTable,
}

func setLength(c lua.Call) lua.Value {
	c.Table(1)
	return c.Errorf("'setn' is obsolete")
}

func concat(c lua.Call) lua.Value {
	separator := c.OptionalString(2, "")
	t := c.Table(1)
	first, last := c.OptionalInt32(3, 1), lastIndex(c, 4, t)
	b := c.NewBuilder()
	for i := first; i <= last; i++ {
		c.Spend(1)
		if v := t.Item(i); !b.AddValue(v) {
			c.Errorf("invalid value (%s) at index %d in table for 'concat'", v.Kind(), i)
		}
		if i < last && separator != "" {
			b.Add(separator)
		}
	}
	return b.Finish()
}

func forEach(c lua.Call) lua.Value {
	t, visit := c.Table(1), c.Function(2).Value()
	c.Spend(t.Capacity())
	for key, value := range t.All() {
		if result := c.Call(visit, key, value); !result.IsNil() {
			return result
		}
	}
	return lua.Pushed
}

func forEachItem(c lua.Call) lua.Value {
	t, visit := c.Table(1), c.Function(2).Value()
	for i := range t.Len() {
		c.Spend(1)
		if result := c.Call(visit, lua.Int(i+1), t.Item(i+1)); !result.IsNil() {
			return result
		}
	}
	return lua.Pushed
}

func largestKey(c lua.Call) lua.Value {
	t, largest := c.Table(1), 0.0
	c.Spend(t.Capacity())
	for key := range t.All() {
		if n, ok := key.AsNumber(); ok {
			largest = max(largest, n)
		}
	}
	return lua.Number(largest)
}

func insert(c lua.Call) lua.Value {
	t := c.Table(1)
	at := t.Len() + 1
	switch len(c.Args) {
	case 2:
	case 3:
		end := at
		at = c.Int32(2)
		for ; end > at; end-- {
			c.Spend(1)
			c.SetItem(t, end, t.Item(end-1))
			if items := c.MovableItems(t, end-1); items != nil && at >= 1 {
				c.Spend(copy(items[at:], items[at-1:]) / 8)
				break
			}
		}
	default:
		c.Errorf("wrong number of arguments to 'insert'")
	}
	c.SetItem(t, at, c.Args[len(c.Args)-1])
	return lua.Pushed
}

func remove(c lua.Call) lua.Value {
	t := c.Table(1)
	last := t.Len()
	at := c.OptionalInt32(2, last)
	if at < 1 || at > last {
		return lua.Pushed
	}
	removed := t.Item(at)
	if items := c.MovableItems(t, last); items != nil && at < last {
		c.Spend(copy(items[at-1:], items[at:]) / 8)
	} else {
		for ; at < last; at++ {
			c.Spend(1)
			c.SetItem(t, at, t.Item(at+1))
		}
	}
	c.SetItem(t, last, lua.Nil)
	return removed
}
