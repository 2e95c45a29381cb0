// Package command is Redis's commands, and the sessions that run them.
//
// A command is declared once, as a [Command] in its family's file. Dispatch,
// locking, prefetching, COMMAND and the reference page all come from that
// declaration, and its one handler serves plain calls, MULTI and scripts.
//
// An [Engine] is what all clients share, a [Session] is one client's state,
// and a [Worker] is the scratch space of whichever goroutine serves it. None
// of them does any I/O: the server feeds bytes to [Session.Process].
package command

import (
	"github.com/riffledb/riffle/internal/acl"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
)

// A Command declares a command, or a subcommand of one.
type Command struct {
	Name string
	// Syntax is the arguments in the usual notation: "key [NX|XX] value [value ...]".
	Syntax  string
	Summary string
	// Arity counts the arguments, names included. -n means at least n.
	Arity int
	Keys  KeySpecs
	// ShardChannels are arguments that clients route by as if they were keys.
	ShardChannels KeySpecs
	Channels      ChannelArgs
	// Member is the index of the first field or member that the command looks
	// up in its first key, if there is one. It serves only to prefetch.
	// A negative one counts from the end.
	Member int
	Flags  Flags
	// GlobalIf, if set, confines Global to the calls that may touch keys which they do not name.
	GlobalIf func(args resp.Args) bool
	// WritesIf, if set, says whether a call may write, for a command whose flags cannot.
	// It is called with the command's locks.
	WritesIf func(s *Session, args resp.Args) bool
	// Categories are the ACL categories that the group and flags do not imply.
	Categories Categories
	// Events raises the command's keyspace notifications. Without it, each key
	// that the command changes gets an event with the command's name.
	Events narrator
	// needsLeader has a command without keys wait for the end of an election.
	needsLeader bool
	// Relay tells replicas what a call did. Without it, they are sent the call.
	Relay relayFunc

	// A command has one handler, which writes its reply or returns an error
	// whose text is the reply; anything written before an error is taken back.
	// Run is for commands about data, and Serve for those that need the session.
	Run   func(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error
	Serve func(s *Session, args resp.Args, w *resp.Writer) error
	// Subcommands are chosen by the first argument. HELP is added to them.
	Subcommands []Command

	// The table fills these in.
	group    *Group
	fullName string // "get" or "config|get", as errors and COMMAND spell it.
	root     []byte // The name of the command, or of its parent.
	children *index
	id       acl.CommandID
	// scattered is what runs instead, in a cluster, if other shards are needed.
	scattered *Command
}

// These are the types of a command's Run and Serve, for functions that make handlers.
type (
	runFunc   = func(*keyspace.Tx, resp.Args, *resp.Writer) error
	serveFunc = func(*Session, resp.Args, *resp.Writer) error
)

// FullName returns the command's name as errors spell it: "get" or "config|get".
func (c *Command) FullName() string { return c.fullName }

// Is reports whether the command has any of the given flags.
func (c *Command) Is(flags Flags) bool { return c.Flags&flags != 0 }

func (c *Command) accepts(argCount int) bool {
	return argCount == c.Arity || c.Arity < 0 && argCount >= -c.Arity
}

// A Group is a family of commands.
type Group struct {
	// Name is Redis's name for the group, and Title the reference page's.
	Name, Title string
	// Categories apply to each of its commands.
	Categories Categories
	Commands   []Command
}

// Flags say how a command behaves.
type Flags uint32

// These flags are Redis's, and COMMAND reports them.
const (
	Write Flags = 1 << iota
	ReadOnly
	DenyOOM
	Admin
	NoScript
	Loading
	Stale
	SkipMonitor
	SkipSlowlog
	Fast
	NoAuth
	NoMandatoryKeys
	NoMulti
	AllowBusy
	Blocking
	PubSub

	// Brief marks a command that, like a Fast one, is over in a moment.
	Brief
	// Propagates marks a command that is no write, but is held back wherever writes are.
	Propagates
	// Immediate commands run at once inside MULTI, instead of being queued.
	Immediate
	// WhileSubscribed commands are all that a RESP2 subscriber may send.
	WhileSubscribed
	// Global commands lock every shard.
	Global
	// Stepwise commands lock one shard at a time, by themselves.
	Stepwise
	// Roaming commands may touch keys that they did not declare.
	Roaming
	// Undoable lets a command with a Serve handler into an atomic batch. It must
	// change nothing but through the transaction, and tell others only by Announce.
	Undoable
	// Builds marks a command that stores nothing, but builds its reply as a value.
	Builds
)

// Categories is a set of ACL categories.
type Categories uint32

// The categories that a declaration can name. Read, write, fast and slow follow
// from the flags, as admin does from Admin.
const (
	AtKeyspace Categories = 1 << iota
	AtSet
	AtSortedSet
	AtList
	AtHash
	AtString
	AtBitmap
	AtHyperLogLog
	AtGeo
	AtAdmin
	AtDangerous
	AtConnection
	AtTransaction
	AtScripting
	AtStream

	collections = AtSet | AtSortedSet | AtList | AtHash | AtGeo
)
