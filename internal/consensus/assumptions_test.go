package consensus

import (
	"context"
	"testing"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/riffledb/riffle/internal/vfs"
)

// These tests are about what Raft leaves to its caller, or does without promising.

// standForElection has n campaign as if its leader had handed over to it.
func (n *node) standForElection() {
	n.do(func() {
		_ = n.raft.Step(&pb.Message{Type: new(pb.MsgTimeoutNow), From: new(n.leader), To: &n.id, Term: new(n.term())})
	})
}

// A member that led in a term, and forgot it, could lead in it again and give
// other entries the same index and term.
func TestNoMemberLeadsTwiceInATerm(t *testing.T) {
	for seed := range uint64(4) {
		simulate(t, seed, Options{}, func(w *world) {
			nodes := w.form(1, 3)
			old, forgetful, voter := nodes[0], nodes[1], nodes[2]
			time.Sleep(time.Second)
			w.net.Partition([]string{ipOf(old.id)}, []string{ipOf(voter.id)})
			forgetful.slow.SetDelay(time.Minute)
			old.run("unacknowledged", 20*time.Millisecond)

			forgetful.standForElection()
			_ = forgetful.awaitFor(w.Context(), 100*time.Millisecond, func() bool { return forgetful.leader == forgetful.id })
			w.net.Partition([]string{ipOf(forgetful.id)}, []string{ipOf(voter.id)})
			time.Sleep(50 * time.Millisecond)
			disk := w.crash(forgetful, vfs.PowerLoss)
			w.stop(old)
			w.net.Heal()

			forgetful = w.start(forgetful.id, disk)
			forgetful.do(func() { _ = forgetful.raft.Campaign() })
			leader := w.leader()
			w.write(leader, "a")
			want := leader.contents()
			w.stop(leader)
			w.start(old.id, old.mem)
			w.write(w.leader(), "b")
			w.converge(want + "b;")
		})
	}
}

// Raft turns a change of members into an empty entry, and reports no error, if an earlier one is pending.
func TestAChangeWaitsForOneOfAnEarlierReign(t *testing.T) {
	simulate(t, 1, Options{}, func(w *world) {
		nodes := w.form(1, 5)
		leader := nodes[0]
		time.Sleep(time.Second)
		for _, n := range nodes[1:] {
			n.slow.SetDelay(3 * time.Second)
		}
		brief, cancel := context.WithTimeout(w.Context(), 10*time.Millisecond)
		defer cancel()
		wantError(w, leader.RemoveMember(brief, 5), "deadline")
		wantError(w, leader.Abdicate(w.Context()), "did not take over")

		w.must(leader.RemoveMember(w.Context(), 4))
		if members := leader.Status().Members; len(members) != 3 {
			w.Errorf("the members are %+v", members)
		}
	})
}

// A reign reuses the buffer of a round as soon as it has been proposed.
func TestRaftCopiesWhatIsProposed(t *testing.T) {
	simulate(t, 1, Options{}, func(w *world) {
		nodes := w.form(1, 2)
		leader, data := nodes[0], append([]byte{lastPiece}, "a;"...)
		leader.do(func() {
			leader.propose(leader.Group.reign, data)
			data[1] = 'b'
		})
		w.eventually("the follower had the entry", func() bool { return nodes[1].contents() != "" })
		if got := nodes[1].contents(); got != "a;" {
			w.Errorf("the follower holds %q", got)
		}
	})
}
