package persist

import (
	"cmp"
	"io"
	"math/rand/v2"
	"slices"

	"github.com/riffledb/riffle/internal/journal"
	"github.com/riffledb/riffle/internal/snapshot"
	"github.com/riffledb/riffle/internal/vfs"
)

// SalvagedOption of REPLCONF ends the preamble of a repaired snapshot. A replica
// must not go on from the place that its files name, since data may be missing.
const SalvagedOption = "salvaged"

// salvage deals with a damaged snapshot. That stays in place, and stops any
// server from starting, until the files that replace it are complete.
func (c *checker) salvage() (err error) {
	name := snapshotName
	if c.repair {
		// Work from the copy: some systems cannot replace a file that is open.
		if name, err = c.copyAside(name); err != nil {
			return err
		}
	}
	return vfs.Read(c.dir, name, func(file *io.SectionReader) (err error) {
		if c.Salvage, err = snapshot.NewSalvage(file); err != nil {
			return err
		}
		c.Keys = sum(c.Salvage.Kept)
		return c.rebuild()
	})
}

func (c *checker) copyAside(name string) (aside string, err error) {
	if aside, err = asideName(c.dir, name, original); err != nil {
		return "", err
	}
	c.Originals = append(c.Originals, c.dir.Path(aside))
	return aside, vfs.Read(c.dir, name, func(file *io.SectionReader) error {
		return vfs.WriteAtomic(c.dir, aside, func(w io.Writer) error {
			_, err := io.Copy(w, file)
			return err
		})
	})
}

func (c *checker) rebuild() (err error) {
	header, placed := c.header()
	lost := c.Salvage.Lost()
	sifted := placed && len(c.journals) > 0 && (lost == nil || sum(lost) > 0)
	switch {
	case sifted:
		header.Record, err = c.sift(header.Record, lost)
	case placed:
		err = c.checkJournal(header.Record)
	default:
		err = c.giveUpJournal("the snapshot no longer says at which record to start")
	}
	if err != nil || !c.repair {
		return err
	}
	header.Preamble = append(header.Preamble, [][]byte{[]byte("REPLCONF"), []byte(SalvagedOption)})
	err = vfs.WriteAtomic(c.dir, snapshotName, func(w io.Writer) error { return c.Salvage.Write(w, header) })
	if err == nil && sifted {
		err = c.retireJournal()
	}
	if err == nil {
		_, err = verifySnapshot(c.dir)
	}
	return err
}

// header returns the snapshot's header or a new one, and whether its Record is known.
func (c *checker) header() (h snapshot.Header, placed bool) {
	if c.Salvage.Header != nil {
		return *c.Salvage.Header, true
	}
	return snapshot.Header{Secret: rand.Uint64()}, journal.IsFirst(c.dir)
}

// sift passes the journal through a sieve, into a new one if this is a repair.
// It returns the record after which the new journal begins.
func (c *checker) sift(after uint64, lost []int) (uint64, error) {
	s := sieve{
		commands: c.commands,
		doubtful: func(db int) bool { return lost == nil || db < len(lost) && lost[db] > 0 },
		flushed:  map[int]bool{}, sure: map[Key]bool{}, dropped: map[Key]bool{},
	}
	err := c.Salvage.Keys(func(db int, name []byte) {
		if s.doubtful(db) {
			s.sure[Key{db, string(name)}] = true
		}
	})
	if err != nil {
		return 0, err
	}
	// With the numbers far apart, neither journal can be taken for the other's sequel.
	next := after + 1<<40
	var sifted *journal.Journal
	_, err = c.readJournal(after, func(record []byte) error {
		kept, err := s.filter(record)
		if err != nil || !c.repair {
			return err
		}
		if sifted == nil { // Only now, so that the reading does not come upon it.
			if sifted, err = journal.Create(c.dir, next, journal.Options{Policy: journal.Never}); err != nil {
				return err
			}
		}
		sifted.Append(kept)
		sifted.Flush()
		return sifted.Err()
	})
	c.Dropped = slices.SortedFunc(slices.Values(s.droppedKeys()), compareKeys)
	if sifted != nil {
		return next, cmp.Or(err, sifted.Close())
	}
	if err == nil && c.repair {
		err, c.journals = c.retireJournal(), nil
	}
	return next, err
}
