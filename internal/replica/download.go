package replica

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/persist"
)

// download replaces the data by the file that the primary is about to send.
// Nothing is touched until all of that has arrived, and has been read through.
func (c *connection) download(v verdict) error {
	c.setState(downloading)
	c.log.Info("Receiving a full sync", "primary", c.primary.String())
	started, name := time.Now(), persist.ScratchName()
	file, err := c.FS.Create(name)
	if err != nil {
		return err
	}
	defer c.FS.Remove(name) //nolint:errcheck // The next start would remove it.
	defer file.Close()
	size, err := receiveFile(c.in, io.NewOffsetWriter(file, 0))
	if err != nil {
		return fmt.Errorf("the full sync broke off: %w", err)
	}
	defer hum(c)()
	db, err := c.inspect(file, size)
	if err != nil {
		return haltError{fmt.Errorf("cannot load the primary's file, so the data here is unchanged: %w", err)}
	}
	if err := c.load(name, v, db); err != nil {
		return err
	}
	c.log.Info("Loaded a full sync", "bytes", size, "took", time.Since(started).Round(time.Millisecond))
	return nil
}

func (l *link) load(name string, v verdict, db int) (err error) {
	// From here on the server's role cannot change, so no write can be lost to the load.
	l.Engine.Exclusively(func(*keyspace.Tx) {
		if err = l.ctx.Err(); err == nil {
			l.setState(loading)
			l.Reset()
		}
	})
	if err != nil {
		return err
	}
	err = l.Store.Replace(l.ctx, name, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.resume(v.id, v.offset, db)
	})
	if err != nil {
		return haltError{err}
	}
	return nil
}

// receiveFile copies a file that is announced either by its size, or by a mark that will follow it.
func receiveFile(in *bufio.Reader, w io.Writer) (size int64, err error) {
	header, err := readLine(in)
	if err != nil {
		return 0, err
	}
	if mark, ok := strings.CutPrefix(header, "$EOF:"); ok && len(mark) == idLength {
		return copyUpTo(w, in, []byte(mark))
	}
	size, err = parseIntIn([]byte(header[1:]), 0, math.MaxInt64)
	if header[0] != '$' || err != nil {
		return 0, fmt.Errorf("the primary sent %.200q in place of a file", header)
	}
	if n, err := io.CopyBuffer(w, io.LimitReader(in, size), make([]byte, readSize)); n < size {
		return 0, cmp.Or(err, io.ErrUnexpectedEOF)
	}
	return size, nil
}

// copyUpTo copies until what has been read ends in mark, which it leaves out. The
// primary then sends nothing more until it is told that the file has been loaded.
func copyUpTo(w io.Writer, r io.Reader, mark []byte) (size int64, err error) {
	for buf := make([]byte, 0, readSize); !bytes.Equal(buf, mark); {
		n, err := io.ReadAtLeast(r, buf[len(buf):cap(buf)], 1)
		if err != nil {
			return 0, err
		}
		buf = buf[:len(buf)+n]
		sure := max(len(buf)-len(mark), 0)
		if _, err := w.Write(buf[:sure]); err != nil {
			return 0, err
		}
		size, buf = size+int64(sure), append(buf[:0], buf[sure:]...)
	}
	return size, nil
}
