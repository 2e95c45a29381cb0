package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
	"golang.org/x/term"

	"github.com/riffledb/riffle/internal/admin"
	"github.com/riffledb/riffle/internal/client"
	"github.com/riffledb/riffle/internal/config"
)

type clusterCommand struct {
	Create    clusterCreate    `cmd:"" help:"Make a cluster of nodes that are running with --cluster-enabled yes."`
	Status    clusterStatus    `cmd:"" help:"Show the shards, their slots and their members."`
	Add       clusterAdd       `cmd:"" help:"Add a shard, add members to one, or replace a member."`
	Remove    clusterRemove    `cmd:"" help:"Remove members, or a whole shard."`
	Rebalance clusterRebalance `cmd:"" help:"Share the slots evenly among the shards, moving as few as can be."`
	Failover  clusterFailover  `cmd:"" help:"Change a shard's leader, losing nothing."`
	Dev       clusterDev       `cmd:"" help:"Run a cluster on this machine, in the foreground."`
}

func (clusterCommand) Help() string {
	return "A node is written HOST:PORT, with its client port, and -h and -p name any member of the cluster. " +
		"A command that was interrupted is finished by running it again. See docs/cluster.md."
}

// manage runs an operation until it is done or interrupted.
func manage(options client.Options, yes bool, operate func(context.Context, *admin.Admin) error) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	confirm := func(warning string) error {
		if yes {
			return nil
		}
		return askConsent(ctx, warning)
	}
	err := operate(ctx, &admin.Admin{Options: options, Out: os.Stdout, Confirm: confirm})
	if err != nil && ctx.Err() != nil {
		return errors.New("interrupted: the step under way goes on in the cluster, and the same command does the rest")
	}
	return err
}

func askConsent(ctx context.Context, warning string) error {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return errors.New(warning + " Add --yes to go on.")
	}
	fmt.Printf("%s\nGo on? [y/N] ", warning)
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // No answer is no.
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("nothing was changed")
}

type clusterCreate struct {
	Nodes   []string `arg:"" name:"node" help:"The nodes, shard by shard."`
	Members int      `placeholder:"N" help:"Members in each shard: 1, 3 or 5 (default: 3, or all if there are 1 or 5 nodes)."`
	Name    string   `default:"mymaster" help:"The name that Sentinel clients ask for."`

	client.Options `embed:""`
}

func (clusterCreate) Help() string {
	return "Example: riffle cluster create 10.0.0.1:6379 10.0.0.2:6379 10.0.0.3:6379"
}

func (c clusterCreate) Run() error {
	if c.Members == 0 {
		if c.Members = 3; admin.CheckSize(len(c.Nodes)) == nil {
			c.Members = len(c.Nodes)
		}
	}
	return manage(c.Options, false, func(ctx context.Context, a *admin.Admin) error {
		return a.Create(ctx, c.Name, c.Members, c.Nodes)
	})
}

// anyMember is the flags and argument of a command that needs only to find the cluster.
type anyMember struct {
	Node string `arg:"" optional:"" help:"Any member, in place of -h and -p."`

	client.Options `embed:""`
}

func (m anyMember) manage(operate func(*admin.Admin, context.Context) error) (err error) {
	if m.Node != "" {
		if m.Options, err = m.At(m.Node); err != nil {
			return err
		}
	}
	return manage(m.Options, false, func(ctx context.Context, a *admin.Admin) error { return operate(a, ctx) })
}

type clusterStatus struct {
	Member anyMember `embed:""`
}

func (clusterStatus) Help() string { return "The exit status is 1 if any slot is not served." }

func (c clusterStatus) Run() error { return c.Member.manage((*admin.Admin).Status) }

type clusterRebalance struct {
	Member anyMember `embed:""`
}

func (c clusterRebalance) Run() error { return c.Member.manage((*admin.Admin).Rebalance) }

// through returns options, pointed at the first of names that is an address if they name no server.
func through(options client.Options, names ...string) client.Options {
	if options.Host != "" || options.Port != 0 || options.Socket != "" {
		return options
	}
	for _, name := range names {
		if at, err := options.At(name); err == nil {
			return at
		}
	}
	return options
}

type clusterAdd struct {
	Nodes   []string `arg:"" name:"node" help:"The new nodes. Without --to or --replace they become a new shard."`
	To      string   `xor:"place" placeholder:"SHARD" help:"The shard that they join: its ID, or any of its members."`
	Replace string   `xor:"place" placeholder:"MEMBER" help:"The member, live or dead, whose place the one node takes: its address or ID."`
	Yes     bool     `short:"y" help:"Do not ask before adding a second shard."`

	client.Options `embed:""`
}

func (clusterAdd) Help() string {
	return "A shard must end with 1, 3 or 5 members. A new one gets slots from riffle cluster rebalance."
}

func (c clusterAdd) Run() error {
	return manage(through(c.Options, c.To, c.Replace), c.Yes, func(ctx context.Context, a *admin.Admin) error {
		switch {
		case c.To != "":
			return a.AddMembers(ctx, c.To, c.Nodes)
		case c.Replace == "":
			return a.AddShard(ctx, c.Nodes)
		case len(c.Nodes) > 1:
			return errors.New("--replace takes one new node")
		}
		return a.Replace(ctx, c.Replace, c.Nodes[0])
	})
}

type clusterRemove struct {
	Members []string `arg:"" optional:"" name:"member" help:"Members of one shard, by address or ID. All of them is the same as --shard."`
	Shard   string   `placeholder:"SHARD" help:"A shard to remove once its slots have moved to the others: its ID, or any of its members."`

	client.Options `embed:""`
}

// AfterApply has kong report a mistake in usage.
func (c clusterRemove) AfterApply(*kong.Context) error {
	if (c.Shard == "") == (len(c.Members) == 0) {
		return errors.New("name either members or --shard")
	}
	return nil
}

func (c clusterRemove) Run() error {
	return manage(through(c.Options, append(c.Members, c.Shard)...), false, func(ctx context.Context, a *admin.Admin) error {
		if c.Shard != "" {
			return a.RemoveShard(ctx, c.Shard)
		}
		return a.Remove(ctx, c.Members)
	})
}

type clusterFailover struct {
	Member string `arg:"" help:"The follower that is to lead, by address or ID. For a leader or a shard's ID, the best follower takes over."`

	client.Options `embed:""`
}

func (c clusterFailover) Run() error {
	return manage(through(c.Options, c.Member), false, func(ctx context.Context, a *admin.Admin) error {
		return a.Failover(ctx, c.Member)
	})
}

type clusterDev struct {
	Shards   int      `default:"3" help:"How many shards."`
	Members  int      `default:"3" help:"Members in each: 1, 3 or 5."`
	Port     int      `short:"p" default:"7000" help:"The first member's port. The others follow it."`
	Dir      string   `default:"riffle-cluster" help:"Where the data is kept. Run it again to go on with that data."`
	Settings []string `arg:"" optional:"" name:"setting" help:"After --, settings for every member, such as --maxmemory 1gb."`
	Usage    helpFlag `short:"h" hidden:""`
}

func (clusterDev) Help() string {
	return "Each member is a process of its own, on 127.0.0.1. If one dies the others go on, and SIGINT or SIGTERM stops them all."
}

func (c clusterDev) Run() error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	cfg, _, err := config.Load(append([]string{"--cluster-enabled", "yes"}, c.Settings...), os.Stdin)
	if err != nil {
		return err
	}
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // As it is under nohup.
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	a := admin.Admin{Options: client.Options{Port: uint16(c.Port), Password: cfg.RequirePass}, Out: os.Stdout}
	return a.RunDev(ctx, admin.Dev{
		Layout: admin.Layout{Shards: c.Shards, Members: c.Members, Port: c.Port}, Dir: c.Dir, Program: program, Settings: c.Settings,
	})
}
