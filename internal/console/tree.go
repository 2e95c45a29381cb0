package console

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/command"
)

const (
	entriesPerLevel = 100
	keysPerRead     = 32
	// maxKey is how much of a key's name is kept. A longer key is listed, but cannot be opened.
	maxKey = 8 << 10
	// levelPatience ends a level early for a user whose ACL makes each page slow.
	levelPatience = 500 * time.Millisecond
)

// A levelQuery asks for what is directly inside a prefix.
type levelQuery struct {
	DB                int
	Prefix, Separator octets
	After             *octets // The Next of the level before.
}

// A level is a run of folders and keys, in byte order.
type level struct {
	Entries []entry `json:"entries"`
	Total   int64   `json:"total"` // Of the keys with the prefix.
	Next    *octets `json:"next"`  // Nil at the end.
}

// An entry is a folder of Count keys, or else a key.
type entry struct {
	Name    octets `json:"name"` // The whole key or prefix.
	Count   int64  `json:"count,omitempty"`
	Type    string `json:"type,omitempty"`
	TooLong bool   `json:"tooLong,omitempty"`
}

func (c *Console) serveTree(w http.ResponseWriter, r *http.Request) error {
	var q levelQuery
	if err := readJSON(w, r, maxBodyBytes, &q); err != nil {
		return err
	}
	conn, err := c.connectTo(r, q.DB)
	if err != nil {
		return err
	}
	defer conn.close()
	conn.In.MaxText = maxKey + 1
	f := folding{conn: conn, prefix: string(q.Prefix), separator: string(q.Separator), level: level{Entries: []entry{}, Next: q.After}}
	if err := f.fold(); err != nil {
		return err
	}
	if err := f.addTypes(); err != nil {
		return err
	}
	return writeJSON(w, f.level)
}

// A folding builds a level. It never reads through a folder: it asks for its
// count and last key, and goes on from there. So the cost follows the entries
// that are shown, whatever the number of keys in them or after them.
type folding struct {
	conn              *conn
	prefix, separator string
	level
}

func (f *folding) fold() error {
	if err := f.read(); err != nil { // It may wait for the index to be built.
		return err
	}
	for start := time.Now(); f.Next != nil && len(f.Entries) < entriesPerLevel && time.Since(start) < levelPatience; {
		if err := f.read(); err != nil {
			return err
		}
	}
	return nil
}

// read adds the entries that begin among the next few keys.
func (f *folding) read() error {
	args := []string{"KEYPAGE", f.prefix, "LIMIT", strconv.Itoa(min(keysPerRead, entriesPerLevel-len(f.Entries)))}
	if f.Next != nil {
		args = append(args, "AFTER", command.KeyPageToken(string(*f.Next)))
	}
	page, err := f.conn.Do(args...)
	if err != nil {
		return err
	}
	f.Total, f.Next = page.Item(1).Int(), nil
	keys, more := page.Item(2).Items, page.Item(0).Text != ""
	for len(keys) > 0 {
		first := keys[0].Text
		folder, inFolder := f.folderOf(first)
		run := 1
		for inFolder && run < len(keys) && strings.HasPrefix(keys[run].Text, folder) {
			run++
		}
		last, count := keys[run-1].Text, int64(run)
		if keys = keys[run:]; len(keys) == 0 && more {
			if inFolder {
				if last, count, err = f.measure(folder, last); err != nil {
					return err
				}
			}
			f.Next = new(past(last))
		}
		f.add(first, last, count)
	}
	return nil
}

// folderOf returns key up to the first separator after the prefix.
func (f *folding) folderOf(key string) (folder string, ok bool) {
	rest, _ := strings.CutPrefix(key, f.prefix)
	i := strings.Index(rest, f.separator)
	if i < 0 || f.separator == "" {
		return "", false
	}
	return f.prefix + rest[:i+len(f.separator)], true
}

// measure returns a folder's last key, or seen if that is later, and its count.
func (f *folding) measure(folder, seen string) (last string, count int64, err error) {
	page, err := f.conn.Do("KEYPAGE", folder, "LIMIT", "1", "REV")
	return max(seen, page.Item(2).Item(0).Text), page.Item(1).Int(), err
}

// past returns a place after key, even if only the start of its name was kept.
func past(key string) octets {
	if len(key) > maxKey {
		return octets(key + "\xff\xff\xff\xff")
	}
	return octets(key)
}

// add shows a folder of one as its key, and folders that hold only each other as one.
func (f *folding) add(first, last string, count int64) {
	if count <= 1 {
		f.Entries = append(f.Entries, entry{Name: octets(first), TooLong: len(first) > maxKey})
		return
	}
	shared := 0
	for shared < min(len(first), len(last)) && first[shared] == last[shared] {
		shared++
	}
	end := strings.LastIndex(first[:shared], f.separator) + len(f.separator)
	f.Entries = append(f.Entries, entry{Name: octets(first[:end]), Count: count})
}

// addTypes leaves out those that the user may not ask for.
func (f *folding) addTypes() error {
	var asked []*entry
	for i := range f.Entries {
		if e := &f.Entries[i]; e.Count == 0 && !e.TooLong {
			f.conn.Send("TYPE", string(e.Name))
			asked = append(asked, e)
		}
	}
	if err := f.conn.Flush(); err != nil {
		return err
	}
	for _, e := range asked {
		reply, err := f.conn.Receive()
		if err != nil {
			return err
		}
		if reply.Err() == nil {
			e.Type = reply.Text
		}
	}
	return nil
}
