package consensus

import (
	"strings"

	"github.com/riffledb/riffle/internal/vfs"
)

// FilePrefix begins the name of every file that a group keeps.
const FilePrefix = "raft-"

const journalPrefix = "riffle-"

// journalFS gives the journal's files names that a single server does not take for its own.
type journalFS struct{ vfs.FS }

func renamed(name string) string { return FilePrefix + strings.TrimPrefix(name, journalPrefix) }

func (f journalFS) Create(name string) (vfs.File, error) { return f.FS.Create(renamed(name)) }
func (f journalFS) Open(name string) (vfs.File, error)   { return f.FS.Open(renamed(name)) }
func (f journalFS) Rename(from, to string) error         { return f.FS.Rename(renamed(from), renamed(to)) }
func (f journalFS) Remove(name string) error             { return f.FS.Remove(renamed(name)) }
func (f journalFS) Stat(name string) (vfs.Info, error)   { return f.FS.Stat(renamed(name)) }
func (f journalFS) Path(name string) string              { return f.FS.Path(renamed(name)) }

func (f journalFS) OpenWritable(name string) (vfs.File, error) {
	return f.FS.OpenWritable(renamed(name))
}

func (f journalFS) List(dir string) (names []string, err error) {
	all, err := f.FS.List(dir)
	for _, name := range all {
		if rest, ours := strings.CutPrefix(name, FilePrefix); ours {
			names = append(names, journalPrefix+rest)
		}
	}
	return names, err
}
