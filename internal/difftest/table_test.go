package difftest

import (
	"slices"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

const (
	transcribed = "depends on no data; a transcript in the command package compares it"
	replicating = "makes the client a replica; TestRedisFollows has Redis send it"
	notInRedis  = "Redis lacks it"
	manyReplies = "may bring many replies; the server package compares them with Redis's"
)

// notGenerated says why a command, or every subcommand of one, has no template.
var notGenerated = map[string]string{
	"subscribe":       manyReplies,
	"psubscribe":      manyReplies,
	"ssubscribe":      manyReplies,
	"unsubscribe":     manyReplies,
	"punsubscribe":    manyReplies,
	"sunsubscribe":    manyReplies,
	"quit":            "ends the connection",
	"shutdown":        "ends the server",
	"migrate":         "needs another server; the interop package tests it",
	"save":            "writes files; the interop package has Redis load them",
	"bgsave":          "its reply depends on whether the last one has ended",
	"bgrewriteaof":    "its reply depends on whether the last one has ended",
	"lastsave":        "describes the server",
	"info":            "describes the server",
	"acl":             "changes who may do what; the acl package compares it with Redis's",
	"memory":          "describes the server",
	"slowlog":         transcribed,
	"latency":         transcribed,
	"debug":           transcribed,
	"role":            transcribed,
	"wait":            transcribed,
	"waitaof":         transcribed,
	"failover":        transcribed,
	"replicaof":       transcribed,
	"slaveof":         transcribed,
	"sync":            replicating,
	"psync":           replicating,
	"replconf":        replicating,
	"cluster":         transcribed,
	"clusterscan":     notInRedis,
	"sentinel":        notInRedis,
	"asking":          transcribed,
	"readonly":        transcribed,
	"readwrite":       transcribed,
	"client|pause":    transcribed,
	"client|unpause":  transcribed,
	"client|no-evict": transcribed,
	"client|no-touch": transcribed,
	"client|reply":    "drops replies; the server package compares what is left with Redis's",
	"monitor":         manyReplies,
	"module":          "Redis has modules",
	"config":          "the config package compares its settings with Redis's",
	"client|info":     "describes the connection",
	"client|list":     "describes the connections",
	"client|tracking": manyReplies,
	"client|kill":     "names connections by their ids and addresses",
	"command|count":   "Redis has more commands",
	"command|list":    "Redis has more commands",
	"command|info":    "TestDeclarationsMatchRedis compares it",
	"command|docs":    "the prose is our own",
	"script|debug":    "Riffle has no debugger",
	"hpage":           notInRedis,
	"spage":           notInRedis,
	"zpage":           notInRedis,
	"keypage":         notInRedis,
	"delmatch":        notInRedis,
	"mhget":           notInRedis,
	"delifeq":         notInRedis,
	"script|show":     notInRedis,

	"cluster|addmember":    notInRedis,
	"cluster|movestatus":   notInRedis,
	"cluster|moveslots":    notInRedis,
	"cluster|newshard":     notInRedis,
	"cluster|removemember": notInRedis,
	"cluster|report":       notInRedis,
	"cluster|retire":       notInRedis,
}

func TestEveryCommandIsGenerated(t *testing.T) {
	generated := map[string]bool{}
	for _, f := range families {
		for _, template := range f.templates {
			words := append(strings.Fields(strings.ToLower(template)), "")
			generated[words[0]], generated[words[0]+"|"+words[1]] = true, true
		}
	}
	for _, name := range redistest.Dial(t, servertest.Start(t).Addr).Do("COMMAND", "LIST").Strings() {
		parent, child, _ := strings.Cut(name, "|")
		excused := notGenerated[name] != "" || notGenerated[parent] != "" || child == "help"
		if generated[name] == excused {
			t.Errorf("%s must have either a template or a reason in notGenerated", name)
		}
	}
}

func TestDeclarationsMatchRedis(t *testing.T) {
	c := startServers(t).dial(t, "3")
	for _, name := range c.riffle.Do("COMMAND", "LIST").Strings() {
		if parent, _, _ := strings.Cut(name, "|"); notGenerated[name] == notInRedis || notGenerated[parent] == notInRedis {
			continue
		}
		got, want := c.send("COMMAND", "INFO", name)
		if name == "multi" {
			want.Items[0].Items[1].Text = "-1" // The arity, which admits ATOMIC.
		}
		if got, want := declaration(got.Items[0]), declaration(want.Items[0]); got != want {
			t.Errorf("%s:\nRiffle: %s\nRedis:  %s", name, got, want)
		}
	}
}

// declaration renders a command's name, arity, flags, key range, categories and
// key specs. It leaves out prose, and what concerns only replicas and clusters.
func declaration(info reply) string {
	const flagsAt, tipsAt, keySpecsAt = 2, 7, 8
	if info.IsNil() {
		return "no such command"
	}
	flags := &info.Items[flagsAt]
	flags.Items = slices.DeleteFunc(flags.Items, func(flag reply) bool { return flag.Text == "no_async_loading" })
	specs := info.Items[keySpecsAt]
	for i, spec := range specs.Items {
		if spec.Items[0].Text == "notes" {
			specs.Items[i].Items = spec.Items[2:]
		}
	}
	info.Items = append(info.Items[:tipsAt], specs)
	return info.String()
}
