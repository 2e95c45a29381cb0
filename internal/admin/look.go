package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/riffledb/riffle/internal/slot"
	"github.com/riffledb/riffle/internal/topology"
)

// A picture is what all the members say at about one moment.
type picture struct {
	// The view has the latest version of each row, and no sightings.
	*topology.View
	// By member ID, each has a report or the reason for its absence.
	reports map[string]*topology.Report
	absent  map[string]error
}

// look asks every member.
func (a *Admin) look(ctx context.Context) (*picture, error) {
	if a.latest.Cluster == "" {
		r, err := a.report(ctx, a.Options.Addr())
		if err != nil {
			return nil, err
		}
		if r.Home == "" {
			return nil, fmt.Errorf("%s is in no cluster: name a member with -h and -p, or make one with riffle cluster create", a.Options.Addr())
		}
		a.note(r)
	}
	p := &picture{reports: map[string]*topology.Report{}, absent: map[string]error{}}
	// An answer may name members that were not known before.
	for {
		unasked := slices.DeleteFunc(membersOf(a.latest.Shards), func(m topology.Member) bool {
			return p.reports[m.ID] != nil || p.absent[m.ID] != nil
		})
		if len(unasked) == 0 {
			break
		}
		for answer := range a.askAll(ctx, unasked) {
			if p.reports[answer.id], p.absent[answer.id] = answer.report, answer.err; answer.err == nil {
				a.note(answer.report)
			}
		}
	}
	m := a.latest
	m.Shards = slices.Clone(m.Shards)
	p.View = topology.NewView(m, topology.Member{}, "", false, nil)
	return p, context.Cause(ctx)
}

func (a *Admin) note(r *topology.Report) {
	if a.latest.Cluster == "" {
		a.latest = topology.Map{Cluster: r.Map.Cluster, Name: r.Map.Name}
	}
	if r.Map.Cluster == a.latest.Cluster {
		a.latest.Merge(r.Map.Shards)
	}
}

func membersOf(shards []topology.Shard) (members []topology.Member) {
	for _, shard := range shards {
		if !shard.Retired {
			members = append(members, shard.Members...)
		}
	}
	return members
}

type answer struct {
	id     string
	report *topology.Report
	err    error
}

// askAll returns a channel of the members' answers, which need not be drained.
func (a *Admin) askAll(ctx context.Context, members []topology.Member) <-chan answer {
	answers := make(chan answer, len(members))
	var asking sync.WaitGroup
	for _, m := range members {
		asking.Go(func() {
			r, err := a.report(ctx, m.Address())
			if err == nil && r.Self.ID != m.ID {
				r, err = nil, errors.New("another node now has its address")
			}
			answers <- answer{m.ID, r, err}
		})
	}
	go func() {
		asking.Wait()
		close(answers)
	}()
	return answers
}

// findLeader returns the report of the first member of a shard that says that it leads.
func (a *Admin) findLeader(ctx context.Context, shard string) (*topology.Report, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var causes error
	for answer := range a.askAll(ctx, a.latest.Shard(shard).Members) {
		if causes = errors.Join(causes, answer.err); answer.err != nil {
			continue
		}
		if a.note(answer.report); answer.report.Leading && answer.report.Home == shard {
			return answer.report, nil
		}
	}
	return nil, notYet{errors.Join(fmt.Errorf("shard %s has no leader, which takes a majority of its members", short(shard)), causes)}
}

// shards returns those that have not left, in the order of their slots.
func (p *picture) shards() (shards []*topology.Shard) {
	for i := range p.Shards {
		if !p.Shards[i].Retired {
			shards = append(shards, &p.Shards[i])
		}
	}
	first := func(s *topology.Shard) int {
		lowest := slot.Count
		for _, claim := range s.Claims {
			lowest = min(lowest, int(claim.First))
		}
		return lowest
	}
	slices.SortFunc(shards, func(a, b *topology.Shard) int { return cmp.Or(first(a)-first(b), strings.Compare(a.ID, b.ID)) })
	return shards
}

// slotsOf returns the slots of a shard, or for nil those that have no owner.
func (p *picture) slotsOf(shard *topology.Shard) *slot.Set {
	var set slot.Set
	for s := range slot.Slot(slot.Count) {
		if p.Owner(s) == shard {
			set.Add(slot.Range{First: s, Last: s})
		}
	}
	return &set
}

// leader returns the report of the member that leads in the latest term, or nil.
func (p *picture) leader(shard *topology.Shard) (leader *topology.Report) {
	term := func(r *topology.Report) uint64 { return r.Sightings[r.Self.ID].Term }
	for _, m := range shard.Members {
		if r := p.reports[m.ID]; r != nil && r.Leading && (leader == nil || term(r) > term(leader)) {
			leader = r
		}
	}
	return leader
}

// disagreement says what some member has yet to learn, if there is anything.
// Those of a shard that has no leader can learn nothing, and do not count.
func (p *picture) disagreement() error {
	led := slices.DeleteFunc(p.shards(), func(s *topology.Shard) bool { return p.leader(s) == nil })
	for _, home := range led {
		for _, m := range home.Members {
			if p.reports[m.ID] == nil {
				continue
			}
			v := p.reports[m.ID].View()
			for _, row := range p.Shards {
				if copied := v.Shard(row.ID); copied == nil || copied.Version != row.Version {
					return fmt.Errorf("%s has an old copy of the map", m.Address())
				}
			}
			for _, shard := range led {
				if seen := v.Primary(v.Shard(shard.ID)); seen == nil || seen.ID != p.leader(shard).Self.ID {
					return fmt.Errorf("%s is not in touch with the leader %s", m.Address(), p.leader(shard).Self.Address())
				}
			}
		}
	}
	return nil
}

// settle returns once every member would send a client to the right place.
func (a *Admin) settle(ctx context.Context) (p *picture, err error) {
	err = persist(ctx, func() error {
		if p, err = a.look(ctx); err != nil {
			return err
		}
		if err := p.disagreement(); err != nil {
			return notYet{err}
		}
		return nil
	})
	return p, err
}

// shortLen is how much of an ID is shown, and the least that names one.
const shortLen = 8

func short(id string) string { return id[:min(len(id), shortLen)] }

func namesID(name, id string) bool { return len(name) >= shortLen && strings.HasPrefix(id, name) }

// A place is a member, and the shard that lists it.
type place struct {
	topology.Member
	shard *topology.Shard
}

// members returns those whom name stands for: an address, or the start of an ID.
// Two have one address while a node that lost its disk is being replaced.
func (a *Admin) members(ctx context.Context, p *picture, name string) (found []place) {
	search := func(matches func(topology.Member) bool) {
		for _, shard := range p.shards() {
			for _, m := range shard.Members {
				if matches(m) {
					found = append(found, place{m, shard})
				}
			}
		}
	}
	search(func(m topology.Member) bool { return m.Address() == name || namesID(name, m.ID) })
	if _, _, err := net.SplitHostPort(name); err == nil && found == nil {
		if r, err := a.report(ctx, name); err == nil { // It may be another name for a member's host.
			search(func(m topology.Member) bool { return m.ID == r.Self.ID })
		}
	}
	return found
}

// shard returns the shard that name stands for: the start of its ID, or any of its members.
func (a *Admin) shard(ctx context.Context, p *picture, name string) (*topology.Shard, error) {
	for i := range p.Shards {
		if namesID(name, p.Shards[i].ID) {
			return &p.Shards[i], nil
		}
	}
	if found := a.members(ctx, p, name); found != nil {
		return found[0].shard, nil
	}
	for i, shard := range p.Shards {
		if slices.ContainsFunc(shard.Members, func(m topology.Member) bool { return m.Address() == name }) {
			return &p.Shards[i], nil // It has left.
		}
	}
	return nil, fmt.Errorf("the cluster has no shard or member %q: riffle cluster status lists them", name)
}
