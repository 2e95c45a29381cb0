package persist

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/riffledb/riffle/internal/interop"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/topology"
	"github.com/riffledb/riffle/internal/vfs"
)

// A Keeper keeps the data of a cluster's member, in place of the snapshot and
// the journal. The store is then left with dump.rdb.
type Keeper interface {
	// Snapshot writes the data of one instant, at which it calls atInstant. It
	// fails unless all of that has committed.
	Snapshot(ctx context.Context, w io.Writer, atInstant func(*keyspace.Tx)) error
	Compact(ctx context.Context) error
}

const (
	// memberName is a text file of a heading and the member's ID.
	memberName    = "riffle.member"
	memberHeading = "riffle-member-v1"
	// scratchSnapshot is what a member's dump.rdb is made from.
	scratchSnapshot = snapshotName + ".export" + vfs.TempSuffix
)

// OpenMember takes the place of Load for a store with a Keeper. It returns the
// member's ID, which is made up at the first start.
func (s *Store) OpenMember() (id string, err error) {
	s.filesMu.Lock()
	defer s.filesMu.Unlock()
	cfg := s.engine.Config()
	if err := errors.Join(checkRDBName(cfg.DBFilename), s.claimDirectory()); err != nil {
		return "", err
	}
	removeUnfinished(s.FS, cfg.DBFilename)
	if id, err = readMemberID(s.FS); errors.Is(err, fs.ErrNotExist) {
		id, err = s.enrol()
	}
	if err != nil {
		return "", err
	}
	if s.rdb, err = fingerprintFile(s.FS, cfg.DBFilename); err != nil {
		return "", err
	}
	if known, err := s.recognises(s.rdb); err != nil || !known {
		return "", errors.Join(err, errNotImported(s.FS.Path(cfg.DBFilename)))
	}
	s.loading.Store(false)
	return id, nil
}

// enrol makes the directory a member's, unless it holds data that would then be passed over.
func (s *Store) enrol() (id string, err error) {
	if own, err := ownFiles(s.FS); err != nil || len(own) > 0 {
		return "", errors.Join(err, errNotImported("the single server's data in "+s.FS.Path(".")))
	}
	if source, err := interop.Find(s.FS, s.engine.Config()); err != nil {
		return "", err
	} else if source != nil {
		return "", errNotImported(source.String())
	}
	id = topology.NewID()
	return id, vfs.WriteAtomic(s.FS, memberName, func(w io.Writer) error {
		_, err := fmt.Fprintf(w, "%s\n%s\n", memberHeading, id)
		return err
	})
}

func errNotImported(what string) error {
	return fmt.Errorf("a member of a cluster gets its data from its shard, and cannot load %s: "+
		"move that out of the directory, and bring it in with riffle import once the cluster runs", what)
}

func readMemberID(dir vfs.FS) (string, error) {
	text, err := vfs.ReadFile(dir, memberName)
	if err != nil {
		return "", err
	}
	if lines := strings.Fields(string(text)); len(lines) == 2 && lines[0] == memberHeading {
		if _, err := hex.DecodeString(lines[1]); err == nil && len(lines[1]) == len(topology.NewID()) {
			return lines[1], nil
		}
	}
	return "", fmt.Errorf("%s does not hold a member's ID", dir.Path(memberName))
}

// refuseMember keeps a single server out of a member's directory, where it
// would find no more than an old dump.rdb.
func refuseMember(dir vfs.FS) error {
	if _, err := dir.Stat(memberName); err == nil {
		return fmt.Errorf("%s holds the data of a member of a cluster: start with --cluster-enabled yes, or with another dir", dir.Path("."))
	}
	return nil
}

// saveMember writes dump.rdb from a snapshot that serves nothing else.
func (s *Store) saveMember(ctx context.Context, atInstant func(*keyspace.Tx)) error {
	file, err := s.FS.Create(scratchSnapshot)
	if err != nil {
		return err
	}
	defer s.FS.Remove(scratchSnapshot) //nolint:errcheck // The next start would remove it.
	if err := errors.Join(s.Keeper.Snapshot(ctx, io.NewOffsetWriter(file, 0), atInstant), file.Close()); err != nil {
		return err
	}
	return s.writeRDB(ctx, scratchSnapshot)
}
