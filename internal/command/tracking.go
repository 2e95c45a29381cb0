package command

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
)

var (
	clientTrackingCommand = Command{
		Name: "TRACKING", Syntax: "ON|OFF [REDIRECT id] [PREFIX prefix [PREFIX prefix ...]] [BCAST] [OPTIN] [OPTOUT] [NOLOOP]",
		Summary: "Be told when keys change that the connection has read or, with BCAST, that have a prefix.",
		Arity:   -3, Flags: aboutClient, Serve: serveClientTracking,
	}
	clientCachingCommand = Command{
		Name: "CACHING", Syntax: "YES|NO", Summary: "Say whether to track the keys of the next command, under OPTIN or OPTOUT.",
		Arity: 3, Flags: aboutClient, Serve: serveClientCaching,
	}
	clientGetRedirCommand = Command{
		Name: "GETREDIR", Summary: "Return the id of the client that gets the connection's invalidations: 0 for itself, -1 for none.",
		Arity: 2, Flags: aboutClient | Undoable, Serve: serveClientGetRedir,
	}
	clientTrackingInfoCommand = Command{
		Name: "TRACKINGINFO", Summary: "Describe how the connection tracks keys.",
		Arity: 2, Flags: aboutClient | Undoable, Serve: serveClientTrackingInfo,
	}
)

const modeIsFixed = " before disabling tracking for this client, and then re-enabling it with a different mode."

var (
	errTwoRedirects = errors.New("ERR A client can only redirect to a single other client")
	errNoRedirect   = errors.New("ERR The client ID you want redirect to does not exist")
	errLonePrefix   = errors.New("ERR PREFIX option requires BCAST mode to be enabled")
	errSwitchBcast  = errors.New("ERR You can't switch BCAST mode on/off" + modeIsFixed)
	errSwitchOpting = errors.New("ERR You can't switch OPTIN/OPTOUT mode" + modeIsFixed)
	errOptingBcast  = errors.New("ERR OPTIN and OPTOUT are not compatible with BCAST")
	errOptingBoth   = errors.New("ERR You can't specify both OPTIN mode and OPTOUT mode")
	errLoneCaching  = errors.New("ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled")
	errCachingYes   = errors.New("ERR CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode.")
	errCachingNo    = errors.New("ERR CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode.")
)

// A tracker is the state of a client that has turned tracking on.
type tracker struct {
	id   int64
	mode atomic.Pointer[trackingMode] // Nil while tracking is off.
	// excepted means that CLIENT CACHING has reversed the default for the next
	// command. Only the client's own session uses it.
	excepted bool
}

// A trackingMode is the options of CLIENT TRACKING. Once shared, only broken changes.
type trackingMode struct {
	session, redirect            *Session
	bcast, optIn, optOut, noLoop bool
	prefixes                     []string // In order.
	// broken means that an invalidation found the redirect gone.
	broken atomic.Bool
}

// trackingMode returns nil if tracking is off. Any goroutine may call it.
func (s *Session) trackingMode() *trackingMode {
	if t := s.tracker.Load(); t != nil {
		return t.mode.Load()
	}
	return nil
}

// track follows each call by a client that has ever turned tracking on. The
// reply has been written and the keys are still locked, so an invalidation can
// neither be missed nor come before the reply.
func (s *Session) track(t *tracker, c *Command, args resp.Args) {
	if m := t.mode.Load(); m != nil && t.excepted == m.optIn {
		s.engine.rememberReads(s.tx, t, c, args)
	}
	if t.excepted && !s.nested && !s.multi.open && string(c.root) != "CLIENT" {
		t.excepted = false
	}
}

// rememberReads notes that t may be caching the keys of a call, if that only read them.
func (e *Engine) rememberReads(tx *keyspace.Tx, t *tracker, c *Command, args resp.Args) {
	// A script's keys count only as its own calls read them.
	if m := t.mode.Load(); m == nil || m.bcast || !c.Is(ReadOnly) || c.Is(NoMandatoryKeys) {
		return
	}
	for key := range c.KeysIn(args) {
		if tx.HasEvents() {
			tx.RaiseRead(key) // An earlier write of this transaction must not cancel it.
		} else {
			e.tracking.remember(t.id, key)
		}
	}
}

// endException is for a command that used up CLIENT CACHING without running.
func (s *Session) endException() {
	if t := s.tracker.Load(); t != nil && !s.multi.open {
		t.excepted = false
	}
}

func (s *Session) stopTracking() {
	if t := s.tracker.Load(); t != nil {
		t.excepted = false
		s.engine.tracking.setMode(t, nil)
	}
}

func serveClientTracking(s *Session, args resp.Args, w *resp.Writer) error {
	m, err := s.parseTrackingMode(args[3:])
	switch {
	case err != nil:
		return err
	case is(args[2], "off"):
		s.stopTracking()
	case !is(args[2], "on"):
		return errSyntax
	default:
		if err := m.succeed(s.trackingMode()); err != nil {
			return err
		}
		s.tracker.CompareAndSwap(nil, &tracker{id: s.id})
		t := s.tracker.Load()
		t.excepted = t.excepted && (m.optIn || m.optOut)
		s.engine.tracking.setMode(t, m)
	}
	w.OK()
	return nil
}

func (s *Session) parseTrackingMode(args resp.Args) (*trackingMode, error) {
	m := &trackingMode{session: s}
	for i := 0; i < len(args); i++ {
		switch hasOperand := i+1 < len(args); {
		case is(args[i], "bcast"):
			m.bcast = true
		case is(args[i], "optin"):
			m.optIn = true
		case is(args[i], "optout"):
			m.optOut = true
		case is(args[i], "noloop"):
			m.noLoop = true
		case is(args[i], "prefix") && hasOperand:
			i++
			m.prefixes = append(m.prefixes, string(args[i]))
		case !is(args[i], "redirect") || !hasOperand:
			return nil, errSyntax
		case m.redirect != nil:
			return nil, errTwoRedirects
		default:
			i++
			id, err := parseInt(args[i])
			if err != nil {
				return nil, err
			}
			if m.redirect = s.engine.clients.find(id); m.redirect == nil {
				return nil, errNoRedirect
			}
		}
	}
	return m, nil
}

// succeed checks that m may follow old, which may be nil, and takes on its prefixes.
func (m *trackingMode) succeed(old *trackingMode) error {
	switch {
	case !m.bcast && len(m.prefixes) > 0:
		return errLonePrefix
	case old != nil && old.bcast != m.bcast:
		return errSwitchBcast
	case m.bcast && (m.optIn || m.optOut):
		return errOptingBcast
	case m.optIn && m.optOut:
		return errOptingBoth
	case old != nil && (m.optIn && old.optOut || m.optOut && old.optIn):
		return errSwitchOpting
	case !m.bcast:
		return nil
	}
	var existing []string
	if old != nil {
		existing = old.prefixes
	}
	if err := checkPrefixes(m.prefixes, existing); err != nil {
		return err
	}
	if len(m.prefixes) == 0 {
		m.prefixes = []string{""}
	}
	m.prefixes = slices.Compact(slices.Sorted(slices.Values(append(m.prefixes, existing...))))
	return nil
}

// checkPrefixes refuses a given prefix that overlaps another, or an existing one.
func checkPrefixes(given, existing []string) error {
	overlap := func(prefix, kind, other string) error {
		return fmt.Errorf("ERR Prefix '%s' overlaps with %s prefix '%s'. Prefixes for a single client must not overlap.",
			quotableWhole([]byte(prefix)), kind, quotableWhole([]byte(other)))
	}
	// In order, a prefix is followed at once by those that extend it.
	all := slices.Sorted(slices.Values(slices.Concat(given, existing)))
	isOld := func(prefix string) bool { _, found := slices.BinarySearch(existing, prefix); return found }
	for i, root := 1, 0; i < len(all); i++ {
		switch short, long := all[root], all[i]; {
		case !strings.HasPrefix(long, short):
			root = i
		case isOld(short) && (!isOld(long) || long == all[i-1]):
			return overlap(long, "an existing", short)
		case isOld(short): // BCAST without PREFIX adds the empty one unchecked.
		case isOld(long):
			return overlap(short, "an existing", long)
		case slices.Index(given, short) <= slices.Index(given, long):
			return overlap(short, "another provided", long)
		default:
			return overlap(long, "another provided", short)
		}
	}
	return nil
}

func serveClientCaching(s *Session, args resp.Args, w *resp.Writer) error {
	switch m, yes, no := s.trackingMode(), is(args[2], "yes"), is(args[2], "no"); {
	case m == nil:
		return errLoneCaching
	case yes && !m.optIn:
		return errCachingYes
	case no && !m.optOut:
		return errCachingNo
	case !yes && !no:
		return errSyntax
	}
	s.tracker.Load().excepted = true
	w.OK()
	return nil
}

// redirectID is 0 if m has no redirect, and -1 if m is nil.
func (m *trackingMode) redirectID() int64 {
	switch {
	case m == nil:
		return -1
	case m.redirect == nil:
		return 0
	}
	return m.redirect.id
}

// flags returns the letters for CLIENT LIST. m may be nil.
func (m *trackingMode) flags() string {
	if m == nil {
		return ""
	}
	return "t" + either(m.broken.Load(), "R", "") + either(m.bcast, "B", "")
}

func serveClientGetRedir(s *Session, _ resp.Args, w *resp.Writer) error {
	w.Int64(s.trackingMode().redirectID())
	return nil
}

func serveClientTrackingInfo(s *Session, _ resp.Args, w *resp.Writer) error {
	m, flags, prefixes := s.trackingMode(), []string{"off"}, []string(nil)
	if m != nil {
		excepted := s.tracker.Load().excepted
		flags, prefixes = slices.DeleteFunc([]string{
			"on", either(m.bcast, "bcast", ""),
			either(m.optIn, "optin", ""), either(m.optIn && excepted, "caching-yes", ""),
			either(m.optOut, "optout", ""), either(m.optOut && excepted, "caching-no", ""),
			either(m.noLoop, "noloop", ""), either(m.broken.Load(), "broken_redirect", ""),
		}, func(flag string) bool { return flag == "" }), m.prefixes
	}
	w.Map(3)
	w.BulkString("flags")
	w.Set(len(flags))
	for _, flag := range flags {
		w.BulkString(flag)
	}
	w.BulkString("redirect")
	w.Int64(m.redirectID())
	w.BulkString("prefixes")
	w.Array(len(prefixes))
	for _, prefix := range prefixes {
		w.BulkString(prefix)
	}
	return nil
}
