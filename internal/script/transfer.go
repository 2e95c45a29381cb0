package script

import (
	"errors"
	"fmt"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/rdb"
	"github.com/riffledb/riffle/internal/resp"
)

var (
	errPolicy     = errors.New("ERR Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.")
	errFooter     = errors.New("ERR DUMP payload version or checksum are wrong")
	errNotLibrary = errors.New("ERR given type is not a function")
	errOldLibrary = errors.New("ERR Pre-GA function format not supported")
	errPayload    = errors.New("ERR Failed loading library payload")
)

// Libraries returns the source of each library. The caller must hold the turn.
func (h *Host) Libraries() (sources [][]byte) {
	for _, lib := range h.catalog.sorted() {
		sources = append(sources, []byte(lib.source))
	}
	return sources
}

func (h *Host) serveFunctionDump(s *command.Session, _ resp.Args, w *resp.Writer) error {
	w.Bulk(rdb.AppendLibraries(nil, h.Libraries(), s.Engine().Config().RDBCompression))
	return nil
}

func (h *Host) serveFunctionRestore(s *command.Session, args resp.Args, w *resp.Writer) error {
	policy := []byte("append")
	if len(args) > 4 {
		return errTooManyArgs(args[1])
	} else if len(args) == 4 {
		policy = args[3]
	}
	if !resp.Is(policy, "append") && !resp.Is(policy, "replace") && !resp.Is(policy, "flush") {
		return errPolicy
	}
	s.Tx().Yield()
	restored, err := h.loadPayload(s, args[2])
	if err != nil {
		return err
	}
	for _, lib := range inOrder(restored) {
		if resp.Is(policy, "append") && h.catalog.libraries[lib.name] != nil {
			return fmt.Errorf("ERR Library %s already exists", lib.name)
		}
	}
	flushed := resp.Is(policy, "flush") && h.catalog.flush()
	if err := h.catalog.add(restored); err != nil {
		return err
	}
	if flushed || len(restored) > 0 {
		s.Tx().NoteChange()
	}
	w.OK()
	return nil
}

// loadPayload returns the libraries in a payload, none of which clash.
func (h *Host) loadPayload(s *command.Session, payload []byte) (map[string]*library, error) {
	sources, err := rdb.ParseLibraries(payload)
	switch {
	case errors.Is(err, rdb.ErrFooter):
		return nil, errFooter
	case errors.Is(err, rdb.ErrNotLibrary):
		return nil, errNotLibrary
	case errors.Is(err, rdb.ErrOldLibrary):
		return nil, errOldLibrary
	case err != nil:
		return nil, errPayload
	}
	var staged catalog
	for _, source := range sources {
		if _, err := h.loadInto(&staged, s, source, false); err != nil {
			return nil, err
		}
	}
	return staged.libraries, nil
}
