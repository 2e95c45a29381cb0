package interop

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/rdb"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/snapshot"
	"github.com/riffledb/riffle/internal/vfs"
)

// Export writes the named snapshot to w as an RDB file that Redis and Valkey
// load. It keeps functions, but the format has no place for scripts.
//
// Memory use is a few megabytes, besides the snapshot's largest block and the
// groups of large streams. Large values pass through a scratch file beside it.
func Export(dir vfs.FS, snapshotName string, w io.Writer, style rdb.Style) error {
	return export(dir, snapshotName, w, style, runSize)
}

func export(dir vfs.FS, name string, w io.Writer, style rdb.Style, runSize int) error {
	err := vfs.Read(dir, name, func(file *io.SectionReader) error {
		d, err := snapshot.NewDecoder(io.NewSectionReader(file, 0, file.Size()), file.Size())
		if err != nil {
			return err
		}
		version, err := versionFor(d)
		if err != nil {
			return err
		}
		if d, err = snapshot.NewDecoder(file, file.Size()); err != nil {
			return err
		}
		e := exporter{
			w:      rdb.NewWriter(w, version, d.Header().Served(), style),
			open:   map[uint64]int{},
			sorter: sorter{fs: dir, name: name + ".sort" + vfs.TempSuffix, runSize: runSize},
		}
		return cmp.Or(e.convert(d), e.sorter.close())
	})
	if damage := (*snapshot.Error)(nil); errors.As(err, &damage) {
		return fmt.Errorf("%s: %w", dir.Path(name), err)
	}
	return err
}

// An exporter writes small values as they come. An RDB file needs a large value
// in one stretch, so the pieces of those go to a sorter, which is drained
// whenever none is incomplete.
type exporter struct {
	w *rdb.Writer
	// large are the values in the sorter, and open finds the incomplete ones by id.
	large   []largeValue
	open    map[uint64]int
	sorter  sorter
	encoded []byte
}

type largeValue struct {
	snapshot.Head
	outline rdb.Outline // Of a stream.
}

func (e *exporter) convert(d *snapshot.Decoder) error {
	for _, args := range d.Header().Preamble {
		if len(args) > 2 && resp.Is(args[0], "function") && resp.Is(args[1], "load") {
			e.w.Library(args[len(args)-1])
		}
	}
	for e.w.Err() == nil {
		items, err := d.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		for i := 0; i < len(items) && err == nil; i++ {
			if it := &items[i]; it.DB < len(d.Header().Served()) {
				err = e.add(it)
			}
		}
		if err != nil {
			return err
		}
	}
	return e.w.Finish()
}

func (e *exporter) add(it *snapshot.Item) error {
	switch it.Shape {
	case snapshot.Whole:
		if it.Type == object.Stream {
			return e.writeStream(it)
		}
		e.writeWhole(it)
	case snapshot.Opening:
		e.open[it.ID], e.large = len(e.large), append(e.large, largeValue{Head: it.Head})
	case snapshot.Piece:
		if err := e.addPiece(e.open[it.ID], it); err != nil || !it.Last {
			return err
		}
		if delete(e.open, it.ID); len(e.open) == 0 {
			return e.writeLarge()
		}
	}
	return nil
}

func (e *exporter) writeWhole(it *snapshot.Item) {
	if it.Type == object.Hash {
		rdb.SortFields(it.Elements)
		e.w.HashKey(it.DB, it.Key, it.Deadline, it.Due, it.Count)
		e.w.Fields(it.Elements, it.Due)
		return
	}
	e.w.Key(it.DB, it.Key, it.Type, it.Deadline)
	if it.Type == object.String {
		e.w.String(it.Text)
		return
	}
	e.w.Count(it.Count)
	e.w.Elements(it.Type, it.Elements)
}

func (e *exporter) addPiece(value int, it *snapshot.Item) error {
	if it.Type == object.Stream {
		return e.addStreamPiece(value, it)
	}
	if it.Type == object.Hash {
		for _, field := range it.Elements {
			e.encoded = e.w.AppendField(e.encoded[:0], field, it.Due)
			if err := e.sorter.add(rank{value, field.Number}, e.encoded); err != nil {
				return err
			}
		}
		return nil
	}
	e.encoded = append(e.encoded[:0], it.Text...)
	for _, member := range it.Elements {
		e.encoded = e.w.AppendElement(e.encoded, it.Type, member)
	}
	return e.sorter.add(rank{value, uint64(it.Index)}, e.encoded)
}

func (e *exporter) writeLarge() error {
	started := 0
	err := e.sorter.drain(func(at rank, encoded []byte) {
		if at.value == started {
			e.startLarge(&e.large[started])
			started++
		}
		e.w.Raw(encoded)
	})
	e.large = e.large[:0]
	return err
}

func (e *exporter) startLarge(v *largeValue) {
	switch v.Type {
	case object.Stream:
		e.w.StreamKey(v.DB, v.Key, &v.outline, v.Deadline)
	case object.Hash:
		e.w.HashKey(v.DB, v.Key, v.Deadline, v.Due, v.Count)
	default:
		e.w.Key(v.DB, v.Key, v.Type, v.Deadline)
		e.w.Count(v.Count)
	}
}
