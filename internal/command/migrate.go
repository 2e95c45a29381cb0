package command

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/rdb"
	"github.com/riffledb/riffle/internal/resp"
)

var migrateCommand = Command{
	Name:    "MIGRATE",
	Syntax:  "host port key db timeout [COPY] [REPLACE] [AUTH password] [AUTH2 username password] [KEYS key [key ...]]",
	Summary: "Move keys to another server.",
	Arity:   -6, Flags: Write, Categories: AtDangerous, Serve: serveMigrate,
	Keys: KeySpecs{
		{First: migrateKeyAt, Last: migrateKeyAt, Step: 1, Use: RW | Access | Delete, Locate: migratedKeys(false)},
		{Keyword: "KEYS", First: -2, Last: -1, Step: 1, Use: RW | Access | Delete | Incomplete, Locate: migratedKeys(true)},
	},
}

const migrateKeyAt, migrateOptionsAt = 3, 6

var (
	errMigrateKeys = errors.New("ERR When using MIGRATE KEYS option, the key argument must be set to the empty string")
	errMigrateSlot = errors.New("ERR The slot began to change hands during MIGRATE, so keys that were copied are not deleted")
)

type migration struct {
	copies, replaces bool
	credentials      resp.Args
	// The keys are the arguments from first to end.
	first, end int
}

func parseMigration(args resp.Args) (migration, error) {
	m := migration{first: migrateKeyAt, end: migrateKeyAt + 1}
	for rest := args[migrateOptionsAt:]; len(rest) > 0; rest = rest[1:] {
		switch {
		case is(rest[0], "copy"):
			m.copies = true
		case is(rest[0], "replace"):
			m.replaces = true
		case is(rest[0], "auth") && len(rest) > 1:
			m.credentials, rest = rest[1:2], rest[1:]
		case is(rest[0], "auth2") && len(rest) > 2:
			m.credentials, rest = rest[1:3], rest[2:]
		case !is(rest[0], "keys"):
			return m, errSyntax
		case len(args[migrateKeyAt]) > 0:
			return migration{}, errMigrateKeys
		default:
			m.first, m.end = len(args)-len(rest)+1, len(args)
			return m, nil
		}
	}
	return m, nil
}

// migratedKeys locates the keys that are listed after KEYS, or the single one.
func migratedKeys(listed bool) func(resp.Args) (first, end int) {
	return func(args resp.Args) (first, end int) {
		if m, _ := parseMigration(args); listed == (m.first != migrateKeyAt) { // The handler reports the error.
			return m.first, m.end
		}
		return 0, 0
	}
}

// A migrant is a key on its way to the target.
type migrant struct {
	key      []byte
	payload  []byte // Nil if the key has ceased to exist.
	deadline object.Deadline
	// watch notices a change after the payload was taken.
	watch keyspace.Watch
	// placed is set once the target holds some version of the key.
	placed bool
}

// unlockedRounds is how often a key that keeps changing is sent with no lock held.
const unlockedRounds = 3

// serveMigrate holds no lock while it waits for the target. A key is deleted
// only if the target has its latest value, so one that was written meanwhile is
// sent again. The last round keeps the locks, as MULTI and scripts always must.
func serveMigrate(s *Session, args resp.Args, w *resp.Writer) error {
	m, err := parseMigration(args)
	if err != nil {
		return err
	}
	t, err := newTarget(args, m.credentials)
	if err != nil {
		return err
	}
	defer t.close()
	var pending []*migrant
	for _, key := range args[m.first:m.end] {
		if s.tx.Inspect(key).Exists() {
			pending = append(pending, &migrant{key: key})
		}
	}
	if len(pending) == 0 {
		w.Status("NOKEY")
		return nil
	}
	s.tx.Yield()
	for round := 0; len(pending) > 0; round++ {
		var failure error
		pending, failure = m.round(s, t, pending, !s.nested && round < unlockedRounds)
		err = cmp.Or(err, failure)
	}
	w.OK()
	return err
}

// round sends keys, and deletes those that the target has accepted. It returns
// the ones that changed on the way, with their shards locked.
func (m *migration) round(s *Session, t *target, keys []*migrant, unlock bool) (changed []*migrant, err error) {
	var shards keyspace.Shards
	for _, k := range keys {
		defer s.engine.keyspace.Unwatch(&k.watch)
		if err := k.pack(s); err != nil {
			return nil, err
		}
		shards |= k.watch.Shards()
	}
	version := s.homeVersion()
	if s.tx.Settle(); unlock {
		s.tx.Unlock()
	}
	accepted, err := m.transfer(s, t, keys)
	if m.copies {
		return nil, err
	}
	if unlock {
		if err := s.lockUnpaused(0, shards, func() bool { return true }); err != nil {
			return nil, err
		}
		if err := s.obeyCurbs(true); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(keys, func(k *migrant) bool { return !s.serves(k.key) }) {
			return nil, errMigrateSlot
		}
		s.tx.Elapse()
	}
	var moved resp.Args
	for _, k := range accepted {
		if k.placed = k.payload != nil; unlock && (s.tx.Disturbed(&k.watch) || s.homeVersion() != version) {
			changed = append(changed, k)
		} else if k.placed {
			moved = append(moved, k.key)
		}
	}
	deleteMoved(s.tx, moved)
	return changed, err
}

func (k *migrant) pack(s *Session) error {
	s.tx.Watch(&k.watch, k.key)
	k.payload = nil
	if o, _ := s.tx.Read(k.key, object.None); o.Exists() { // Any type will do.
		const copies = 3 // As it grows, and in the request.
		if err := affordScratch(copies * dumpRoom(s.tx, o)); err != nil {
			return err
		}
		k.payload, k.deadline = rdb.AppendDump(nil, o, RDBStyle(s.config)), o.Deadline()
	}
	return nil
}

// deleteMoved logs the deletions at once, since the locks may be released before
// the command ends.
func deleteMoved(tx *keyspace.Tx, keys resp.Args) {
	for _, key := range keys {
		tx.Delete(key)
	}
	tx.Settle()
	tx.Record([]byte("DEL"), keys)
}

// transfer returns the keys that the target has accepted, and the first failure.
func (m *migration) transfer(s *Session, t *target, keys []*migrant) (accepted []*migrant, failure error) {
	if err := t.connect(); err != nil {
		return nil, err
	}
	if !s.nested {
		s.tx.Elapse()
	}
	for _, k := range keys {
		if err := t.send(k.request(s.tx.Now(), m.replaces)); err != nil {
			return nil, err
		}
	}
	for _, k := range keys {
		err := t.receive(k.payload == nil)
		if failure = cmp.Or(failure, err); err == nil {
			accepted = append(accepted, k)
		}
	}
	return accepted, failure
}

// request returns the command that brings the target up to date with k.
func (k *migrant) request(now object.Deadline, replaces bool) resp.Args {
	if k.payload == nil {
		return resp.Args{[]byte("DEL"), k.key}
	}
	var ttl object.Deadline
	if k.deadline != object.Never {
		ttl = max(k.deadline-now, 1)
	}
	restore := resp.Args{[]byte("RESTORE"), k.key, strconv.AppendInt(nil, int64(ttl), 10), k.payload}
	if replaces || k.placed {
		return append(restore, []byte("REPLACE"))
	}
	return restore
}
