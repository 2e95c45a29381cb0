package command

import (
	"errors"
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/glob"
	"github.com/riffledb/riffle/internal/pubsub"
	"github.com/riffledb/riffle/internal/resp"
)

const (
	aboutChannels = PubSub | Loading | Stale
	unsubscribing = aboutChannels | NoScript | WhileSubscribed
	subscribing   = unsubscribing | DenyOOM
)

var pubSubCommands = []Command{
	{
		Name: "SUBSCRIBE", Syntax: "channel [channel ...]", Summary: "Listen to channels.",
		Arity: -2, Flags: subscribing, Channels: AllChannels, Serve: subscribe(pubsub.Channel, "subscribe"),
	},
	{
		Name: "PSUBSCRIBE", Syntax: "pattern [pattern ...]", Summary: "Listen to every channel that matches a pattern.",
		Arity: -2, Flags: subscribing, Channels: AllPatterns, Serve: subscribe(pubsub.Pattern, "psubscribe"),
	},
	{
		Name: "SSUBSCRIBE", Syntax: "shardchannel [shardchannel ...]", Summary: "Listen to shard channels.",
		Arity: -2, ShardChannels: KeyRange(1, -1, 1, NotKey), Flags: subscribing,
		Channels: AllChannels, Serve: subscribe(pubsub.ShardChannel, "ssubscribe"),
	},
	{
		Name: "UNSUBSCRIBE", Syntax: "[channel [channel ...]]", Summary: "Stop listening to some channels, or to all.",
		Arity: -1, Flags: unsubscribing, Serve: unsubscribe(pubsub.Channel, "unsubscribe"),
	},
	{
		Name: "PUNSUBSCRIBE", Syntax: "[pattern [pattern ...]]", Summary: "Stop listening to some patterns, or to all.",
		Arity: -1, Flags: unsubscribing, Serve: unsubscribe(pubsub.Pattern, "punsubscribe"),
	},
	{
		Name: "SUNSUBSCRIBE", Syntax: "[shardchannel [shardchannel ...]]", Summary: "Stop listening to some shard channels, or to all.",
		Arity: -1, ShardChannels: KeyRange(1, -1, 1, NotKey), Flags: unsubscribing, Serve: unsubscribe(pubsub.ShardChannel, "sunsubscribe"),
	},
	{
		Name: "PUBLISH", Syntax: "channel message", Summary: "Send a message to a channel's listeners, and count them.",
		Arity: 3, Flags: aboutChannels | Fast | Undoable | Propagates, Channels: FirstChannel, Serve: publish(pubsub.Channel),
	},
	{
		Name: "SPUBLISH", Syntax: "shardchannel message", Summary: "Send a message to a shard channel's listeners, and count them.",
		Arity: 3, ShardChannels: KeyAt(1, NotKey), Flags: aboutChannels | Fast | Undoable | Propagates,
		Channels: FirstChannel, Serve: publish(pubsub.ShardChannel),
	},
	{
		Name: "PUBSUB", Summary: "Inspect subscriptions.", Arity: -2,
		Subcommands: []Command{
			{
				Name: "CHANNELS", Syntax: "[pattern]", Summary: "List the channels that have listeners.",
				Arity: -2, Flags: aboutChannels | Undoable, Serve: listChannels(pubsub.Channel),
			},
			{
				Name: "NUMSUB", Syntax: "[channel [channel ...]]", Summary: "Count each channel's listeners, patterns aside.",
				Arity: -2, Flags: aboutChannels | Undoable, Serve: countSubscribers(pubsub.Channel),
			},
			{
				Name: "NUMPAT", Summary: "Count the patterns that have listeners.",
				Arity: 2, Flags: aboutChannels | Undoable, Serve: serveNumPat,
			},
			{
				Name: "SHARDCHANNELS", Syntax: "[pattern]", Summary: "List the shard channels that have listeners.",
				Arity: -2, Flags: aboutChannels | Undoable, Serve: listChannels(pubsub.ShardChannel),
			},
			{
				Name: "SHARDNUMSUB", Syntax: "[shardchannel [shardchannel ...]]", Summary: "Count each shard channel's listeners.",
				Arity: -2, Flags: aboutChannels | Undoable, Serve: countSubscribers(pubsub.ShardChannel),
			},
		},
	},
}

var errNestedShardSubscribe = errors.New("ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client")

func errSubscribed(c *Command) error {
	return fmt.Errorf("ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET "+
		"are allowed in this context", c.fullName)
}

// onlyListens reports whether the client could not tell a reply from a message.
func (s *Session) onlyListens() bool { return s.subscribed.Load() && !s.resp3 }

func (s *Session) setSubscriptions(counts pubsub.Counts) {
	s.subscriptions = counts
	s.subscribed.Store(counts != pubsub.Counts{})
}

func subscribe(kind pubsub.Kind, verb string) serveFunc {
	return func(s *Session, args resp.Args, w *resp.Writer) error {
		if kind == pubsub.ShardChannel && s.nested {
			return errNestedShardSubscribe
		}
		for _, name := range args[1:] {
			s.setSubscriptions(s.engine.channels.Subscribe(s, kind, name))
			s.confirm(w, kind, verb, name, true)
		}
		s.confirmSubscriptions(kind, args[1:])
		if s.cluster != nil && s.cluster.View() != s.worker.view {
			s.reviewChannels() // A slot may have left since the request was routed.
		}
		return nil
	}
}

func unsubscribe(kind pubsub.Kind, verb string) serveFunc {
	return func(s *Session, args resp.Args, w *resp.Writer) error {
		var names []string
		for _, name := range args[1:] {
			names = append(names, string(name))
		}
		if names == nil {
			names = s.engine.channels.Subscriptions(s, kind)
		}
		for _, name := range names {
			s.setSubscriptions(s.engine.channels.Unsubscribe(s, kind, name))
			s.collectBeforeReply(w)
			s.confirm(w, kind, verb, []byte(name), true)
		}
		if len(names) == 0 {
			s.confirm(w, kind, verb, nil, false)
		}
		return nil
	}
}

// confirm tells the client of a change to its subscriptions, and how many it has.
func (s *Session) confirm(w *resp.Writer, kind pubsub.Kind, verb string, name []byte, named bool) {
	w.Push(3)
	w.BulkString(verb)
	w.BulkOrNull(name, named)
	if n := s.subscriptions; kind == pubsub.ShardChannel {
		w.Int(n[kind])
	} else {
		w.Int(n[pubsub.Channel] + n[pubsub.Pattern])
	}
}

// unsubscribeAll does so silently.
func (s *Session) unsubscribeAll() {
	for kind := pubsub.Channel; kind < pubsub.Kinds && s.subscribed.Load(); kind++ {
		for _, name := range s.engine.channels.Subscriptions(s, kind) {
			s.setSubscriptions(s.engine.channels.Unsubscribe(s, kind, name))
		}
	}
}

func listChannels(kind pubsub.Kind) serveFunc {
	return func(s *Session, args resp.Args, w *resp.Writer) error {
		if len(args) > 3 {
			return errSubcommandArity("PUBSUB", args[1])
		}
		names := s.engine.channels.Names(kind)
		if len(args) == 3 {
			pattern := glob.Compile(args[2])
			names = slices.DeleteFunc(names, func(name string) bool { return !pattern.Match([]byte(name)) })
		}
		w.Array(len(names))
		for _, name := range names {
			w.BulkString(name)
		}
		return nil
	}
}

func countSubscribers(kind pubsub.Kind) serveFunc {
	return func(s *Session, args resp.Args, w *resp.Writer) error {
		w.Array(2 * len(args[2:]))
		for _, name := range args[2:] {
			w.Bulk(name)
			w.Int(s.engine.channels.Subscribers(kind, name))
		}
		return nil
	}
}

func serveNumPat(s *Session, _ resp.Args, w *resp.Writer) error {
	names, _ := s.engine.channels.Census()
	w.Int(names[pubsub.Pattern])
	return nil
}
