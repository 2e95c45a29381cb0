package interop

import (
	"errors"
	"io"
	"math"

	"github.com/riffledb/riffle/internal/rdb"
	"github.com/riffledb/riffle/internal/snapshot"
	"github.com/riffledb/riffle/internal/types/stream"
)

// versionFor returns the RDB version that a snapshot's data needs. A file starts
// with its version, so this takes a pass of its own.
func versionFor(d *snapshot.Decoder) (version int, err error) {
	version = rdb.VersionFor(0, nil)
	for err == nil {
		var items []snapshot.Item
		items, err = d.Next()
		for i := range items {
			version = max(version, rdb.VersionFor(items[i].Type, items[i].Elements))
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return version, err
}

// eachNode encodes the nodes in an item of a stream, and leaves its other parts to o.
func (e *exporter) eachNode(it *snapshot.Item, o *rdb.Outline, visit func(id stream.ID, encoded []byte) error) error {
	var c stream.Content
	for _, part := range it.Elements {
		err := c.Parse(part.Name, part.Value)
		if err == nil {
			e.encoded, err = e.w.AppendPart(e.encoded[:0], o, &c)
		}
		if err != nil {
			return &snapshot.Error{Offset: it.Offset, Err: err}
		}
		if c.Kind == stream.NodePart {
			if err := visit(stream.IDFrom(c.Name), e.encoded); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *exporter) writeStream(it *snapshot.Item) error {
	var o rdb.Outline
	var nodes []byte
	err := e.eachNode(it, &o, func(_ stream.ID, encoded []byte) error {
		nodes = append(nodes, encoded...)
		return nil
	})
	e.w.StreamKey(it.DB, it.Key, &o, it.Deadline)
	e.w.Raw(e.w.AppendOutline(nodes, &o))
	return err
}

// addStreamPiece sorts a large stream's nodes by ID, and its outline after them.
func (e *exporter) addStreamPiece(value int, it *snapshot.Item) error {
	o := &e.large[value].outline
	err := e.eachNode(it, o, func(id stream.ID, encoded []byte) error {
		return e.sorter.add(rank{value, min(id.Key(), math.MaxUint64-1)}, encoded)
	})
	if err != nil || !it.Last {
		return err
	}
	return e.sorter.add(rank{value, math.MaxUint64}, e.w.AppendOutline(nil, o))
}
