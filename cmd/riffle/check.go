package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/riffledb/riffle/internal/persist"
	"github.com/riffledb/riffle/internal/server"
	"github.com/riffledb/riffle/internal/vfs"
)

type checkCommand struct {
	Dir    string   `arg:"" help:"The server's directory."`
	Repair bool     `help:"Keep what can be trusted, so that a server starts again. The files that this changes stay in the directory, named *.original."`
	Usage  helpFlag `short:"h" hidden:""`
}

func (checkCommand) Help() string {
	return "Verifies the snapshot and journal in <dir>, where no server may be running. " +
		"If they are damaged, it says what a repair would lose, and exits with status 1."
}

func (c checkCommand) Run() error {
	if info, err := os.Stat(c.Dir); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is a file: name the server's directory, which holds riffle.snapshot and the journal", c.Dir)
	}
	out := os.Stdout
	report, err := persist.Check(vfs.OS(c.Dir), server.Commands(), c.Repair)
	if err != nil {
		return err
	}
	describeSnapshot(out, report)
	describeJournal(out, report)
	switch {
	case !report.Damaged():
		fmt.Fprintln(out, "No damage.")
	case !c.Repair:
		return errors.New("the data is damaged: restore a backup, or accept the losses above with: riffle check " + c.Dir + " --repair")
	default:
		fmt.Fprintf(out, "Repaired. Originals kept: %d\n", len(report.Originals))
		for _, path := range report.Originals {
			fmt.Fprintln(out, " ", path)
		}
	}
	return nil
}

func describeSnapshot(out io.Writer, r *persist.Report) {
	if r.SnapshotDamage == nil {
		fmt.Fprintf(out, "Snapshot: intact. Keys: %d\n", r.Keys)
		return
	}
	fmt.Fprintf(out, "Snapshot: %v\n", r.SnapshotDamage)
	if r.Salvage == nil {
		fmt.Fprintln(out, "  Lost: all keys. After a repair the server imports Redis's files if there are any, or starts empty.")
		return
	}
	fmt.Fprintf(out, "  Intact keys: %d\n", r.Keys)
	for _, gap := range r.Salvage.Gaps {
		if gap.Size == 0 {
			fmt.Fprintf(out, "  Missing: all from offset %d on\n", gap.Offset)
		} else {
			fmt.Fprintf(out, "  Unreadable: %d bytes at offset %d\n", gap.Size, gap.Offset)
		}
	}
	if r.Salvage.Header == nil {
		fmt.Fprintln(out, "  Lost: the header, with any scripts and functions in it. Scan cursors from before will not hold.")
	}
	lost := r.Salvage.Lost()
	if lost == nil {
		fmt.Fprintln(out, "  Lost: an unknown number of keys")
	}
	for db, keys := range lost {
		if keys > 0 {
			fmt.Fprintf(out, "  Lost: %d of the %d keys of database %d\n", keys, r.Salvage.Header.Keys[db], db)
		}
	}
	for _, head := range r.Salvage.Broken {
		fmt.Fprintf(out, "  Among them, for a missing piece: %q in database %d\n", head.Key, head.DB)
	}
}

func describeJournal(out io.Writer, r *persist.Report) {
	if r.NoJournal {
		fmt.Fprintln(out, "Journal: none, so no write since the snapshot is here")
		return
	}
	if r.JournalDamage == nil {
		fmt.Fprintf(out, "Journal: intact. Records since the snapshot: %d\n", r.Records)
	} else {
		fmt.Fprintf(out, "Journal: %v\n  Usable records since the snapshot: %d\n", r.JournalDamage, r.Records)
		fmt.Fprintf(out, "  Lost: every write after those, of which the files hold %d bytes\n", r.LostBytes)
	}
	if !r.LastWrite.IsZero() {
		fmt.Fprintf(out, "  Writes are kept up to at least %s\n", r.LastWrite.Format(time.RFC3339Nano))
	}
	for _, tail := range r.Tails {
		fmt.Fprintf(out, "  Unfinished after a crash, which is not damage: %d bytes at offset %d of %s\n", tail.Size, tail.Offset, tail.File)
	}
	if len(r.Dropped) > 0 {
		fmt.Fprintf(out, "  Keys lost because their later writes may depend on lost keys: %d\n", len(r.Dropped))
	}
	for _, key := range r.Dropped {
		fmt.Fprintf(out, "    %q in database %d\n", key.Name, key.DB)
	}
}
