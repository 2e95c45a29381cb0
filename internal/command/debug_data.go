package command

import (
	"bytes"
	"crypto/sha1" // Clients expect forty digits, and nothing is secured by them.
	"crypto/subtle"
	"encoding/hex"
	"fmt"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/rdb"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/types/element"
)

// A digest is a hash of a set of things, whatever their order. That of nothing is zero.
type digest [sha1.Size]byte

func (d *digest) add(format string, parts ...any) {
	sum := sha1.Sum(fmt.Appendf(nil, format, parts...))
	subtle.XORBytes(d[:], d[:], sum[:])
}

func (d digest) String() string { return hex.EncodeToString(d[:]) }

// digestOfValue depends on what a key holds and whether it expires, not on its layout.
func digestOfValue(tx *keyspace.Tx, key []byte) (d digest) {
	defer tx.Settle()
	o, _ := tx.Read(key, object.None) // Every type will do.
	if !o.Exists() {
		return d
	}
	d.add("%v %t", o.Type(), o.Deadline() != object.Never)
	switch o.Type() {
	case object.String:
		d.add("%q", o.Value())
		return d
	case object.Stream:
		// Its elements are nodes, which a reload may cut elsewhere.
		var entries resp.Writer
		err := xrange(tx, resp.Args{nil, key, []byte("-"), []byte("+")}, &entries, false)
		d.add("%q %v", entries.Buf, err)
		return d
	}
	place := uint64(0)
	element.Each(o, func(e element.Element) {
		switch place++; o.Type() {
		case object.List:
			e.Number = place
		case object.Hash:
			e.Number = 0
		}
		d.add("%q %q %d", e.Name, e.Value, e.Number)
	})
	return d
}

// eachKey visits every key, with its database selected.
func (s *Session) eachKey(visit func(key []byte) error) error {
	defer s.tx.Select(s.db)
	for db := range s.tx.Databases() {
		s.tx.Select(db)
		var keys [][]byte
		if _, err := s.tx.Scan(0, keyspace.End, nil, 1024, func(r object.Record) bool {
			keys = append(keys, bytes.Clone(r.Entry.Name()))
			return true
		}); err != nil {
			return err
		}
		for _, key := range keys {
			if err := visit(key); err != nil {
				return err
			}
		}
	}
	return nil
}

func serveDebugDigest(s *Session, _ resp.Args, w *resp.Writer) error {
	var d digest
	err := s.eachKey(func(key []byte) error {
		d.add("%d %q %v", s.tx.DB(), key, digestOfValue(s.tx, key))
		return nil
	})
	w.Status(d.String())
	return err
}

func serveDebugDigestValue(s *Session, args resp.Args, w *resp.Writer) error {
	w.Array(len(args) - 2)
	for _, key := range args[2:] {
		w.Status(digestOfValue(s.tx, key).String())
	}
	return nil
}

func serveDebugObject(s *Session, args resp.Args, w *resp.Writer) error {
	const dumpFraming = 11 // The type, the version and the checksum.
	r := s.tx.Peek(args[2])
	if !r.Exists() {
		return errNoSuchKey
	}
	idle := s.tx.IdleSeconds(r)
	o, _ := s.tx.Read(args[2], object.None) // Every type will do.
	w.Status(fmt.Sprintf("Value at:%#x refcount:1 encoding:%s serializedlength:%d lru_seconds_idle:%d", uint64(r.Entry),
		encodingName(r), len(rdb.AppendDump(nil, o, RDBStyle(s.config)))-dumpFraming, idle))
	return nil
}

func serveDebugReload(s *Session, _ resp.Args, w *resp.Writer) error {
	w.OK()
	// Nothing changes that a replay needs.
	defer s.tx.Outcome([]byte("PING"))
	return s.eachKey(func(key []byte) error {
		defer s.tx.Settle()
		old, _ := s.tx.Read(key, object.None) // Every type will do.
		if !old.Exists() {
			return nil
		}
		rebuilt, err := rdb.ParseDump(rdb.AppendDump(nil, old, RDBStyle(s.config)), s.tx.Scratch)
		if err != nil {
			return fmt.Errorf("ERR cannot reload %q: %w", key, err)
		}
		s.tx.Store(key, rebuilt, old.Deadline())
		return nil
	})
}
