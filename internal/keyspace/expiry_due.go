package keyspace

// ExpireDue deletes every key and field whose deadline has come, however long
// that takes. It gives up only if a script has declared itself busy.
//
// A key otherwise lives through the millisecond of its deadline, which on a
// clock that stands still is for ever.
func (ks *Keyspace) ExpireDue() {
	s := ks.NewSweeper()
	defer s.tx.Trim()
	justAfter := s.tx.Now() + 1
	for s.shard = range shardCount {
		s.db, s.from, s.hashesFrom = 0, 0, 0
		for finished := false; !finished; s.tx.Unlock() {
			if s.tx.Lock(1<<s.shard) != nil {
				return
			}
			s.tx.now = justAfter
			finished = s.step()
		}
	}
}
