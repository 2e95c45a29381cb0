package transfer

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/riffledb/riffle/internal/client"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/rdb"
)

// sync reads a snapshot as a replica would. It returns a [client.Error] only if
// the server refuses to start.
func (x *exporter) sync(c *client.Conn) error {
	// A server may lack any of these. If the connection fails, SYNC will say so.
	grants := func(option, value string) bool {
		_, err := c.Do("REPLCONF", option, value)
		return err == nil
	}
	grants("capa", "eof")
	grants("rdb-only", "1")
	if isValkey(c) { // It sends no field deadlines to a replica that may be older.
		grants("version", "9.0.0")
	}
	if x.Format == "jsonl" {
		grants("rdb-no-compress", "1")
	}
	// The connection is trusted as for any reply, and an RDB file gets a checksum of its own.
	unsummed := grants("rdb-no-checksum", "1")
	c.Send("SYNC")
	if err := c.Flush(); err != nil {
		return err
	}
	// The file says where it ends, so its length or end mark is not needed.
	if _, err := c.In.BulkHeader(); err != nil {
		return err
	}
	w, err := rdb.NewWalker(c.In, rdb.UnknownSize, unsummed)
	if err == nil {
		err = eachItem(w, x.Note, func(it *rdb.Item) error { return x.take(w, it) })
	}
	if errors.Is(err, rdb.ErrUnsupported) {
		return fmt.Errorf("%w (--scan with --match can leave such keys out)", err)
	}
	return err
}

const scanCount = "1000"

// scan reads with SCAN and DUMP.
func (x *exporter) scan(c *client.Conn) error {
	sizes, err := countKeys(c)
	if err != nil {
		return err
	}
	if sizes == nil && x.DB == nil {
		return errors.New("INFO is refused, so the databases in use are unknown: name one with -n")
	}
	if x.Match == nil {
		if err := x.dumpLibraries(c); err != nil {
			return err
		}
	}
	if x.DB != nil {
		return x.scanDB(c, *x.DB)
	}
	for db, keys := range sizes {
		if keys == 0 {
			continue
		}
		if db > 0 {
			if _, err := c.Do("SELECT", strconv.Itoa(db)); err != nil {
				return err
			}
		}
		if err := x.scanDB(c, db); err != nil {
			return err
		}
	}
	return nil
}

func (x *exporter) dumpLibraries(c *client.Conn) error {
	payload, err := c.Do("FUNCTION", "DUMP")
	if client.Code(err) != "" {
		x.Note("Functions are left out: %v", err)
		return nil
	}
	if err != nil {
		return err
	}
	libraries, err := rdb.ParseLibraries([]byte(payload.Text))
	for i := 0; i < len(libraries) && err == nil; i++ {
		err = x.take(nil, &rdb.Item{Kind: rdb.Library, Text: libraries[i]})
	}
	return err
}

func (x *exporter) scanDB(c *client.Conn, db int) error {
	request := []string{"SCAN", "0", "COUNT", scanCount}
	if x.Match != nil {
		request = append(request, "MATCH", *x.Match)
	}
	var w rdb.Walker
	var recent recentKeys
	for {
		page, err := c.Do(request...)
		if err != nil {
			return err
		}
		var keys []string
		for _, key := range page.Item(1).Items {
			if recent.add(key.Text) {
				keys = append(keys, key.Text)
				c.Send("PEXPIRETIME", key.Text)
				c.Send("DUMP", key.Text)
			}
		}
		err = c.Flush()
		for i := 0; i < len(keys) && err == nil; i++ {
			err = x.takeDump(c.In, &w, db, keys[i])
		}
		if request[1] = page.Item(0).Text; request[1] == "0" || err != nil {
			return err
		}
	}
}

// takeDump reads the replies to PEXPIRETIME and DUMP.
func (x *exporter) takeDump(in *client.Reader, w *rdb.Walker, db int, key string) error {
	deadline, err := in.Reply()
	if err != nil {
		return err
	}
	header, err := in.BulkHeader()
	if err = cmp.Or(deadline.Err(), err); client.Code(err) == "NOPERM" {
		return fmt.Errorf("key %.200q: %w (--match can leave such keys out)", key, err)
	} else if err != nil {
		return fmt.Errorf("key %.200q: %w", key, err)
	}
	size, err := strconv.Atoi(header)
	if err != nil || size < 0 { // The key has gone.
		return err
	}
	if deadline.Int() == -2 { // It had gone, and has come back with a deadline that we do not know.
		_, err := in.Discard(size + len("\r\n"))
		return err
	}
	it, err := w.NextDump(db, []byte(key), object.Deadline(max(deadline.Int(), 0)), in, int64(size))
	if err != nil {
		return err
	}
	if err := x.take(w, it); err != nil {
		return err
	}
	if err := w.EndDump(); err != nil {
		return err
	}
	_, err = in.Discard(len("\r\n"))
	return err
}

// recentKeys remembers at least the last recentCount keys of a scan. When its
// table shrinks, Redis returns again those that it returned last, and no server
// loads a file that has a key twice.
type recentKeys struct{ newer, older map[xxh3.Uint128]struct{} }

const recentCount = 1 << 14

// add reports whether key is new.
func (r *recentKeys) add(key string) bool {
	if r.newer == nil || len(r.newer) == recentCount {
		r.older, r.newer = r.newer, map[xxh3.Uint128]struct{}{}
	}
	sum := xxh3.HashString128(key)
	_, inNewer := r.newer[sum]
	_, inOlder := r.older[sum]
	r.newer[sum] = struct{}{}
	return !inNewer && !inOlder
}
