package persist

import (
	"fmt"
	"time"

	"github.com/riffledb/riffle/internal/command"
)

// status is what the store has done and is doing. It is guarded by Store.mu.
type status struct {
	saving, compaction task
	lastSave           time.Time
	// savedChanges is the keyspace's count of changes as of the last save.
	savedChanges   int64
	snapshotSize   int64
	loadingFrom    string
	loaded, toLoad int64
	// journalOwed means that the server started without the journal that it was to have.
	journalOwed bool
	shutdown    command.SaveChoice
}

// A task is a kind of work in the background.
type task struct {
	queued    int       // Instances that are waiting or running.
	started   time.Time // Zero unless one is running.
	failed    time.Time // When the last failure ended.
	failures  int       // Since the last success.
	took      time.Duration
	successes int
}

func (s *Store) read() status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.status
}

func (s *Store) update(change func(*status)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.status)
}

func (s *Store) changes() int64 { return s.engine.Keyspace().Stats().Changes }

// Report implements [command.Storage]. The journal goes by the name of Redis's AOF.
func (s *Store) Report(field func(name string, value any)) {
	st, loading := s.read(), s.Loading()
	field("loading", flag(loading))
	field("async_loading", 0)
	if loading {
		field("loading_total_bytes", st.toLoad)
		field("loading_loaded_bytes", st.loaded)
		field("loading_loaded_perc", fmt.Sprintf("%.2f", 100*float64(st.loaded)/float64(max(st.toLoad, 1))))
	}
	field("rdb_changes_since_last_save", s.changes()-st.savedChanges)
	field("rdb_bgsave_in_progress", flag(st.saving.queued > 0))
	field("rdb_last_save_time", st.lastSave.Unix())
	field("rdb_last_bgsave_status", outcome(st.saving.failures == 0))
	field("rdb_last_bgsave_time_sec", st.saving.lastSeconds())
	field("rdb_current_bgsave_time_sec", st.saving.currentSeconds())
	field("rdb_saves", st.saving.successes)
	field("aof_enabled", flag(s.engine.Config().AppendOnly))
	field("aof_rewrite_in_progress", flag(st.compaction.queued > 0))
	field("aof_rewrite_scheduled", flag(st.compaction.queued > 0 && st.compaction.started.IsZero()))
	field("aof_last_rewrite_time_sec", st.compaction.lastSeconds())
	field("aof_current_rewrite_time_sec", st.compaction.currentSeconds())
	field("aof_last_bgrewrite_status", outcome(st.compaction.failures == 0))
	field("aof_rewrites", st.compaction.successes)
	field("aof_last_write_status", outcome(!st.journalOwed && s.refusedSize.Load() == 0 && !s.troubled.Load()))
	if f := s.feed.Load(); f != nil {
		stats := f.journal.Stats()
		field("aof_current_size", st.snapshotSize+stats.Size)
		field("aof_base_size", st.snapshotSize)
		field("aof_buffer_length", stats.Pending)
	}
}

func (t task) lastSeconds() int {
	if t.took == 0 {
		return -1
	}
	return int(t.took.Seconds())
}

func (t task) currentSeconds() int {
	if t.started.IsZero() {
		return -1
	}
	return int(time.Since(t.started).Seconds())
}

func flag(b bool) int {
	if b {
		return 1
	}
	return 0
}

func outcome(ok bool) string {
	if ok {
		return "ok"
	}
	return "err"
}
