package persist

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/riffledb/riffle/internal/vfs"
)

// recognisedName is a text file of the fingerprints that dump.rdb may have if
// nobody but Riffle has touched it.
const (
	recognisedName    = "riffle.rdb-seen"
	recognisedHeading = "riffle-rdb-seen-v1"
)

// A fingerprint identifies a file's contents. It is empty for a missing file.
type fingerprint string

func fingerprintOf(write func(io.Writer) error) (fingerprint, error) {
	sum := xxh3.New()
	err := write(sum)
	return fingerprint(fmt.Sprintf("%x", sum.Sum128().Bytes())), err
}

func fingerprintFile(dir vfs.FS, name string) (seen fingerprint, err error) {
	err = vfs.Read(dir, name, func(file *io.SectionReader) (err error) {
		seen, err = fingerprintOf(func(sum io.Writer) error {
			_, err := io.CopyBuffer(sum, file, make([]byte, 256<<10))
			return err
		})
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return seen, err
}

func (s *Store) recognises(seen fingerprint) (bool, error) {
	text, err := vfs.ReadFile(s.FS, recognisedName)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	return seen == "" || slices.Contains(strings.Fields(string(text)), string(seen)), nil
}

// recogniseRDB replaces the fingerprints that are recognised.
func (s *Store) recogniseRDB(prints ...fingerprint) error {
	return vfs.WriteAtomic(s.FS, recognisedName, func(w io.Writer) error {
		text := recognisedHeading
		for _, seen := range prints {
			text += "\n" + string(seen)
		}
		_, err := io.WriteString(w, text+"\n")
		return err
	})
}
