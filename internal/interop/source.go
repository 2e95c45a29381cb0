// Package interop moves whole data sets between Riffle and Redis or Valkey. It
// finds and loads their files, and turns a Riffle snapshot into an RDB file.
//
// Their files are only ever read. Whatever they hold that Riffle cannot is an
// error that names the file, the offset and the key, or else a notice.
package interop

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/vfs"
)

// A Source is a data set that Redis or Valkey wrote.
type Source struct {
	fs vfs.FS
	// name stands for the whole: the only file, or the manifest.
	name string
	// files are loaded in order. Those of an AOF may hold commands.
	files []string
	isAOF bool
	// mayBeCut allows the last file of an AOF to end part of the way through a command.
	mayBeCut bool
	notices  []string
}

// RDB returns the source that is the RDB file alone.
func RDB(dir vfs.FS, cfg *config.Config) *Source { return File(dir, cfg.DBFilename) }

// File returns the source that is the named RDB file.
func File(dir vfs.FS, name string) *Source {
	return &Source{fs: dir, name: name, files: []string{name}}
}

// Find returns the data of Redis's or Valkey's in a directory, or nil. If there
// is both an RDB file and an AOF, appendonly chooses as it does for Redis; if
// that was not set, the one that was modified last is taken.
func Find(dir vfs.FS, cfg *config.Config) (*Source, error) {
	rdb, err := RDB(dir, cfg).ifPresent()
	if err != nil || rdb != nil && cfg.IsSet("appendonly") && !cfg.AppendOnly {
		return rdb, err
	}
	aof, err := findAOF(dir, cfg)
	switch {
	case err != nil:
		return nil, err
	case aof == nil:
		return rdb, nil
	case rdb == nil || cfg.IsSet("appendonly"):
		return aof, nil
	}
	return newer(aof, rdb)
}

func findAOF(dir vfs.FS, cfg *config.Config) (*Source, error) {
	single := &Source{fs: dir, name: cfg.AppendFilename, files: []string{cfg.AppendFilename}, isAOF: true, mayBeCut: cfg.AOFLoadTruncated}
	manifest := path.Join(cfg.AppendDirname, cfg.AppendFilename+".manifest")
	text, err := vfs.ReadFile(dir, manifest)
	if errors.Is(err, fs.ErrNotExist) {
		if source, err := single.ifPresent(); source != nil || err != nil {
			return source, err
		}
		return nil, refuseUnlisted(dir, cfg, manifest)
	} else if err != nil {
		return nil, err
	}
	parts, err := parseManifest(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir.Path(manifest), err)
	}
	multi := &Source{fs: dir, name: manifest, isAOF: true, mayBeCut: cfg.AOFLoadTruncated}
	for _, part := range parts {
		multi.files = append(multi.files, path.Join(cfg.AppendDirname, part))
	}
	// Redis 7 adopts a single file by listing it, and only then moving it.
	if len(parts) == 1 && parts[0] == cfg.AppendFilename {
		if _, err := multi.stat(); errors.Is(err, fs.ErrNotExist) {
			return single, nil
		}
	}
	return multi, nil
}

// partSuffix is what Redis adds to appendfilename to name a part of an AOF.
var partSuffix = regexp.MustCompile(`^\.\d+\.(base|incr)\.(rdb|aof)$`)

// refuseUnlisted fails if there are parts of an AOF, whose manifest is missing.
func refuseUnlisted(dir vfs.FS, cfg *config.Config, manifest string) error {
	names, err := dir.List(cfg.AppendDirname)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, name := range names {
		if suffix, ok := strings.CutPrefix(name, cfg.AppendFilename); ok && partSuffix.MatchString(suffix) {
			return fmt.Errorf("%s is missing, so %s cannot be imported: restore the manifest, or move the AOF's files away", dir.Path(manifest), name)
		}
	}
	return err
}

func (s *Source) ifPresent() (*Source, error) {
	switch _, err := s.stat(); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return s, nil
}

// newer returns the source that was modified last, or else a, with a notice of why.
func newer(a, b *Source) (*Source, error) {
	ofA, errA := a.stat()
	ofB, errB := b.stat()
	if err := errors.Join(errA, errB); err != nil {
		return nil, err
	}
	if ofB.ModTime.After(ofA.ModTime) {
		a, b, ofB = b, a, ofA
	}
	a.notice("%s was passed over, as it is no newer (%s); set appendonly to choose", b, ofB.ModTime.Format(time.RFC3339))
	return a, nil
}

// stat returns the total size of the files, and their last modification.
func (s *Source) stat() (all vfs.Info, err error) {
	for _, name := range s.files {
		info, err := s.fs.Stat(name)
		if err != nil {
			return all, err
		}
		if all.Size += info.Size; info.ModTime.After(all.ModTime) {
			all.ModTime = info.ModTime
		}
	}
	return all, nil
}

// String returns the path of the file, or of the manifest that lists the files.
func (s *Source) String() string { return s.fs.Path(s.name) }

// Notices returns what [Find] and [Source.Load] left out, for the log.
func (s *Source) Notices() []string { return s.notices }

func (s *Source) notice(format string, args ...any) {
	s.notices = append(s.notices, fmt.Sprintf(format, args...))
}
