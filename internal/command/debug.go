package command

import (
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/glob"
	"github.com/riffledb/riffle/internal/resp"
)

// Redis declares DEBUG as one command, whatever follows it.
var debugCommand = Command{
	Name: "DEBUG", Syntax: "subcommand [arg [arg ...]]", Summary: "Help to test the server, if enable-debug-command allows.",
	Arity: -2, Flags: administrative | Global, Serve: serveDebug,
}

var debugSubcommands = []Command{
	{Name: "DIGEST", Summary: "Return a hash of all keys and values.", Arity: 2, Serve: serveDebugDigest},
	{Name: "DIGEST-VALUE", Syntax: "[key ...]", Summary: "Return a hash of each key's value.", Arity: -2, Serve: serveDebugDigestValue},
	{Name: "ERROR", Syntax: "text", Summary: "Answer with this error.", Arity: 3, Serve: serveDebugError},
	{Name: "OBJECT", Syntax: "key", Summary: "Describe how a key is stored.", Arity: 3, Serve: serveDebugObject},
	{Name: "PROTOCOL", Syntax: "type", Summary: "Answer with a reply of this type.", Arity: 3, Serve: serveDebugProtocol},
	{Name: "RELOAD", Summary: "Rebuild every value from its RDB encoding.", Arity: 2, Serve: serveDebugReload},
	{Name: "SET-ACTIVE-EXPIRE", Syntax: "0|1", Summary: "With 0, delete expired keys only when commands meet them.", Arity: 3, Serve: serveDebugActiveExpire},
	{Name: "SLEEP", Syntax: "seconds", Summary: "Keep every key locked for so long.", Arity: 3, Serve: serveDebugSleep},
	{Name: "STRINGMATCH-LEN", Summary: "Match random patterns against random text.", Arity: 2, Serve: serveDebugMatch},
}

var errDebugOff = errors.New(`ERR DEBUG command not allowed. If the enable-debug-command option is set to "local", ` +
	"you can run it from a local connection, otherwise you need to set this option in the configuration file, and then restart the server.")

func serveDebug(s *Session, args resp.Args, w *resp.Writer) error {
	if !s.config.EnableDebugCommand.Includes(s.peer.Local) {
		return errDebugOff
	}
	if s.worker.loading {
		return errLoading
	}
	var subs []*Command
	for i := range debugSubcommands {
		sub := &debugSubcommands[i]
		if is(args[1], lowerASCII(sub.Name)) && sub.accepts(len(args)) {
			s.tx.Yield()
			return sub.Serve(s, args, w)
		}
		subs = append(subs, sub)
	}
	if len(args) > 2 || !is(args[1], "help") {
		return errSubcommandArity("DEBUG", args[1])
	}
	writeHelp(w, "DEBUG", subs)
	return nil
}

func serveDebugError(_ *Session, args resp.Args, _ *resp.Writer) error {
	return errors.New(string(args[2]))
}

func serveDebugSleep(s *Session, args resp.Args, w *resp.Writer) error {
	const nap = 50 * time.Millisecond
	seconds, err := parseFloat(args[2])
	if err != nil {
		return err
	}
	end := time.Now().Add(time.Duration(min(max(seconds, 0), math.MaxInt32) * float64(time.Second)))
	for time.Now().Before(end) && !s.killed.Load() {
		time.Sleep(min(time.Until(end), nap))
	}
	w.OK()
	return nil
}

func serveDebugActiveExpire(s *Session, args resp.Args, w *resp.Writer) error {
	on, err := parseIntIn(args[2], 0, 1, nil)
	if err != nil {
		return err
	}
	s.engine.sweepsOff.Store(on == 0)
	w.OK()
	return nil
}

// MaySweep reports whether expired keys are to be sought out and deleted.
func (e *Engine) MaySweep() bool { return !e.sweepsOff.Load() && !e.Paused() }

func serveDebugMatch(_ *Session, _ resp.Args, w *resp.Writer) error {
	const rounds, alphabet = 100_000, `ab*?[]^-\`
	random := func() string {
		text := make([]byte, rand.IntN(32))
		for i := range text {
			text[i] = alphabet[rand.IntN(len(alphabet))]
		}
		return string(text)
	}
	for range rounds {
		glob.MatchFold(random(), random())
	}
	w.Status("Riffle did not crash: test passed")
	return nil
}

// specimens write the values that client libraries' tests expect of DEBUG PROTOCOL.
var specimens = map[string]func(w *resp.Writer){
	"string":   func(w *resp.Writer) { w.BulkString("Hello World") },
	"integer":  func(w *resp.Writer) { w.Int(12345) },
	"double":   func(w *resp.Writer) { w.Double(3.141) },
	"bignum":   func(w *resp.Writer) { w.BigNumber("1234567999999999999999999999999999999") },
	"null":     (*resp.Writer).Null,
	"true":     func(w *resp.Writer) { w.Bool(true) },
	"false":    func(w *resp.Writer) { w.Bool(false) },
	"verbatim": func(w *resp.Writer) { w.Verbatim("This is a verbatim\nstring") },
	"array":    func(w *resp.Writer) { w.Array(3); w.Int(0); w.Int(1); w.Int(2) },
	"set":      func(w *resp.Writer) { w.Set(3); w.Int(0); w.Int(1); w.Int(2) },
	"map": func(w *resp.Writer) {
		w.Map(3)
		for i := range 3 {
			w.Int(i)
			w.Bool(i == 1)
		}
	},
	"attrib": func(w *resp.Writer) {
		if w.RESP3 {
			w.Buf = append(w.Buf, "|1\r\n"...)
			w.BulkString("key-popularity")
			w.Array(2)
			w.BulkString("key:123")
			w.Int(90)
		}
		w.BulkString("Some real reply following the attribute")
	},
	"push": func(w *resp.Writer) {
		w.BulkString("Some real reply following the push reply")
		w.Push(2)
		w.BulkString("server-cpu-usage")
		w.Int(42)
	},
}

var errNeedsRESP3 = errors.New("ERR RESP2 is not supported by this command")

func serveDebugProtocol(_ *Session, args resp.Args, w *resp.Writer) error {
	kind := lowerASCII(string(args[2]))
	write := specimens[kind]
	switch {
	case write == nil:
		return errors.New("ERR Wrong protocol type name. Please use one of the following: " +
			strings.Join(slices.Sorted(maps.Keys(specimens)), "|"))
	case kind == "push" && !w.RESP3:
		return errNeedsRESP3
	}
	write(w)
	return nil
}
