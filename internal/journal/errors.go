package journal

import (
	"errors"
	"fmt"
)

var (
	// ErrClosed is returned by a journal after [Journal.Close].
	ErrClosed = errors.New("the journal is closed")

	// ErrSyncFailed wraps the cause of a failed sync. The system may have dropped
	// the data and would not say so twice, so the journal takes no more writes.
	ErrSyncFailed = errors.New("the journal could not be synced")
)

// A DamageError reports a log that no crash could have left. [Repair] cuts the
// log there.
type DamageError struct {
	File   string // The path of the damaged or missing file.
	Offset int64
	Reason string
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("journal %s is damaged at offset %d: %s", e.File, e.Offset, e.Reason)
}

// A VersionError reports a file in a newer format than [Version].
type VersionError struct {
	File    string
	Version uint32
}

func (e *VersionError) Error() string {
	return fmt.Sprintf("journal %s has format version %d, and this program reads up to version %d: use a newer release",
		e.File, e.Version, Version)
}
