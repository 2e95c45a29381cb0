package stream

// A tally tells how many entries were ever added up to an ID. Deletions leave
// no record but the greatest deleted ID, so it can tell only for some.
type tally struct {
	*State
	first  ID
	length int64
}

func (s Stream) tally() tally { return tally{&s.state, s.First().ID, int64(s.length)} }

func (t *tally) addedUpTo(id ID) int64 {
	switch {
	case t.Added == 0:
		return 0
	case t.length == 0 && !t.Last.Less(id):
		return t.Added
	case !id.IsZero() && id.Less(t.MaxDeleted):
		return Unknown
	case id == t.Last:
		return t.Added
	case t.Last.Less(id) || !t.MaxDeleted.IsZero() && !t.MaxDeleted.Less(t.first):
		return Unknown
	case id.Less(t.first):
		return t.Added - t.length
	case id == t.first:
		return t.Added - t.length + 1
	}
	return Unknown
}

// unbroken reports whether no entry at or after id has been deleted.
func (t *tally) unbroken(id ID) bool { return t.MaxDeleted.IsZero() || t.MaxDeleted.Less(id) }

// advance returns the progress of a group that goes on from p to the next entry.
func (t *tally) advance(p Progress, next ID) Progress {
	if p.Read != Unknown && !p.Last.Less(t.first) && t.unbroken(p.Last) {
		p.Read++
	} else if t.Added != 0 {
		p.Read = t.addedUpTo(next)
	}
	return Progress{next, p.Read}
}

// Lag returns the number of entries that the group has yet to read, if that is known.
func (g Group) Lag() (lag int64, known bool) {
	t, p := g.stream.tally(), g.progress
	switch {
	case t.Added == 0 || t.length == 0:
		return 0, true
	case p.Last.Less(t.first) && t.MaxDeleted.Less(t.first):
		return t.length, true
	case p.Read == Unknown || !t.unbroken(p.Last):
		p.Read = t.addedUpTo(p.Last)
	}
	return t.Added - p.Read, p.Read != Unknown
}

// ReadNew moves the group over up to count entries that it has not read, yields
// each, and returns how many. Unless c is nobody, they become pending with it.
func (g Group) ReadNew(c Consumer, count int, now int64, yield func(Entry)) (n int) {
	s, p := g.stream, g.progress
	from, ok := p.Last.Next()
	if !ok || !s.HasAfter(p.Last) {
		return 0
	}
	var cursor Cursor
	t := s.tally()
	for s.Seek(&cursor, from); n < count && cursor.Next(); n++ {
		if p = t.advance(p, cursor.ID); c.Exists() {
			g.deliver(cursor.ID, c, now, 1)
		}
		yield(cursor.Entry)
	}
	if n > 0 {
		g.SetProgress(p)
		g.activate(c, now)
	}
	return n
}

// EstimateRead returns [Progress.Read] for a group that is at last, if that can
// be told from the stream's entries and the given state.
func (s Stream) EstimateRead(state State, last ID) int64 {
	t := s.tally()
	t.State = &state
	return t.addedUpTo(last)
}
