package command_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

func orderIndexBytes(c *redistest.Conn) int { return c.InfoInt("used_memory_order_indexes") }

// fillOrders gives a hash the fields order:0 to order:n-1, and returns its model.
func fillOrders(c *redistest.Conn, key string, n int) modelCollection {
	model, args := modelCollection{}, []string{"HSET", key}
	for i := range n {
		name := "order:" + strconv.Itoa(i)
		model[name], args = modelItem{name, "v", i}, append(args, name, "v")
	}
	c.Do(args...)
	return model
}

func TestWritesGoOnWhileAnIndexIsBuilt(t *testing.T) {
	const size = 20_000
	for _, by := range []string{"ADDED", "FIELD"} {
		server := servertest.StartWithLoops(t, 1)
		reader, writer := redistest.Dial(t, server.Addr), redistest.Dial(t, server.Addr)
		model, random := fillOrders(writer, "h", size), rand.New(rand.NewPCG(1, 2))
		reader.SendRaw(redistest.Encode("HPAGE", "h", "LIMIT", "1", "BY", by) + redistest.Encode("SET", "built", ""))
		for added := size; writer.Do("EXISTS", "built").Text == "0"; added++ {
			gone, name := fmt.Sprint("order:", random.IntN(size)), fmt.Sprint("order:", random.IntN(2*size))
			delete(model, gone)
			it, present := model[name]
			if !present {
				it = modelItem{name: name, number: added}
			}
			it.value = strings.Repeat("v", 1+random.IntN(40))
			model[name] = it
			writer.Do("HDEL", "h", gone)
			writer.Do("HSET", "h", name, it.value)
		}
		w := modelWalk{command: "HPAGE", by: by}
		want := w.texts(slices.SortedFunc(maps.Values(model), w.compare), nil)
		if got := writer.Do("HPAGE", "h", "LIMIT", "99999", "BY", by).Items[2].Strings(); !slices.Equal(got, want) {
			t.Errorf("BY %s: the %d texts differ from the model's %d", by, len(got), len(want))
		}
	}
}

func TestAKeyMayGoWhileItsIndexIsBuilt(t *testing.T) {
	server := servertest.Start(t)
	reader, writer := redistest.Dial(t, server.Addr), redistest.Dial(t, server.Addr)
	for _, removal := range [][]string{{"DEL", "h"}, {"SET", "h", "text"}, {"FLUSHALL"}, {"RENAME", "h", "other"}} {
		fillOrders(writer, "h", 20_000)
		reader.Send("HPAGE", "h", "LIMIT", "1", "REV")
		redistest.Eventually(t, "the build to begin", func() bool { return orderIndexBytes(writer) > 0 })
		writer.Do(removal...)
		got := reader.Receive()
		if !strings.HasPrefix(got.Text, "WRONGTYPE") && got.Items[1].Text != "0" && got.Items[2].Items[0].Text != "order:19999" {
			t.Errorf("beside %q: %s", removal, got)
		}
		if removal[0] == "RENAME" {
			if got := writer.Do("HPAGE", "other", "LIMIT", "1", "OFFSET", "12345"); got.Items[2].Items[0].Text != "order:12345" {
				t.Errorf("after RENAME: %s", got)
			}
		}
		writer.Do("FLUSHALL")
		redistest.Eventually(t, "the index to be freed", func() bool { return orderIndexBytes(writer) == 0 })
	}
}

func TestOnlyIndexesInUseTakeMemory(t *testing.T) {
	const size = 10_000
	server := servertest.Start(t)
	server.SetClock(epoch)
	c := redistest.Dial(t, server.Addr)
	fillOrders(c, "h", size)
	fillOrders(c, "packed", 100)
	c.Do("HPAGE", "h", "LIMIT", "0")
	c.Do("HPAGE", "packed", "LIMIT", "5", "BY", "NATURAL")
	if got := orderIndexBytes(c); got != 0 {
		t.Fatalf("%d bytes before any index is needed", got)
	}
	c.Do("HPAGE", "h", "LIMIT", "5")
	added := orderIndexBytes(c)
	if added < 5*size || added > 7*size {
		t.Fatalf("the ADDED index takes %d bytes", added)
	}
	c.Do("HPAGE", "h", "LIMIT", "5", "BY", "FIELD")

	c.Do("RENAME", "h", "moved")
	c.Do("SWAPDB", "0", "3")
	c.Do("SELECT", "3")
	server.Advance(20 * time.Minute)
	c.Do("HPAGE", "moved", "LIMIT", "5")
	server.Advance(15 * time.Minute)
	redistest.Eventually(t, "all but the ADDED index to go", func() bool { return orderIndexBytes(c) == added })
	server.Advance(time.Hour)
	redistest.Eventually(t, "the last index to go", func() bool { return orderIndexBytes(c) == 0 })
	if got := c.Do("HPAGE", "moved", "LIMIT", "1", "REV"); got.Items[2].Items[0].Text != "order:9999" {
		t.Errorf("after the index was dropped: %s", got)
	}
}
