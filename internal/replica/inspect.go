package replica

import (
	"errors"
	"fmt"
	"io"

	"github.com/riffledb/riffle/internal/rdb"
	"github.com/riffledb/riffle/internal/snapshot"
)

// inspect reads the file of a full sync through, and returns the database in which the stream goes on.
func (h *Host) inspect(file io.ReaderAt, size int64) (db int, err error) {
	d, err := snapshot.NewDecoder(io.NewSectionReader(file, 0, size), size)
	switch {
	case errors.Is(err, snapshot.ErrNotSnapshot):
		return inspectRDB(file, size, h.Engine.Keyspace().Databases())
	case err != nil:
		return 0, err
	}
	if last := len(d.Header().Keys) - 1; last >= h.Engine.Keyspace().Databases() {
		return 0, errFewDatabases(last)
	}
	// A primary may do no more by the preamble than by the stream.
	replayer := h.Engine.NewReplayer()
	defer replayer.Close()
	preamble := streamReader{accepts: replayer.Accepts}
	for _, args := range d.Header().Preamble {
		if err := preamble.interpret(args, new(batch)); err != nil {
			return 0, err
		}
	}
	return preamble.db, d.Verify()
}

func inspectRDB(file io.ReaderAt, size int64, databases int) (db int, err error) {
	w, err := rdb.NewWalker(io.NewSectionReader(file, 0, size), size, false)
	for err == nil {
		var it *rdb.Item
		switch it, err = w.Next(); {
		case errors.Is(err, io.EOF):
			return w.StreamDB(), nil
		case err != nil || it.Kind != rdb.Key:
		case it.DB >= databases:
			err = errFewDatabases(it.DB)
		default:
			err = w.Skip()
		}
	}
	return 0, err
}

func errFewDatabases(db int) error {
	return fmt.Errorf("there is data in database %d: set databases to %d or more", db, db+1)
}
