package consensus

import (
	"encoding/json"
	"fmt"
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

// A Member is one of a group. A learner gets the log but has no vote.
type Member struct {
	ID      uint64 `json:"id"`
	Address string `json:"address"`
	Learner bool   `json:"learner,omitempty"`
}

// A seat is a member together with the disk that it joined with.
type seat struct {
	Member
	Disk uint64 `json:"disk"`
}

// A roster says who belongs to a group. It is never changed in place.
type roster struct {
	Seats   []seat   `json:"members"`
	Removed []uint64 `json:"removed,omitempty"`
}

func (r roster) find(id uint64) (seat, bool) {
	if i := slices.IndexFunc(r.Seats, func(s seat) bool { return s.ID == id }); i >= 0 {
		return r.Seats[i], true
	}
	return seat{}, false
}

func (r roster) removed(id uint64) bool { return slices.Contains(r.Removed, id) }

func (r roster) soleVoter(id uint64) bool { return slices.Equal(r.confState().Voters, []uint64{id}) }

// with returns the roster with s added, or in the place of the member of its id.
func (r roster) with(s seat) roster {
	r.Seats = slices.Clone(r.Seats)
	if i := slices.IndexFunc(r.Seats, func(old seat) bool { return old.ID == s.ID }); i >= 0 {
		r.Seats[i] = s
	} else {
		r.Seats = append(r.Seats, s)
	}
	return r
}

func (r roster) without(id uint64) roster {
	return roster{
		Seats:   slices.DeleteFunc(slices.Clone(r.Seats), func(s seat) bool { return s.ID == id }),
		Removed: append(slices.Clone(r.Removed), id),
	}
}

func (r roster) confState() *pb.ConfState {
	state := &pb.ConfState{AutoLeave: new(false)}
	for _, s := range r.Seats {
		if s.Learner {
			state.Learners = append(state.Learners, s.ID)
		} else {
			state.Voters = append(state.Voters, s.ID)
		}
	}
	return state
}

func checkID(id uint64) error {
	if id == raft.None || raft.IsLocalMsgTarget(id) {
		return fmt.Errorf("%x cannot be the id of a member", id)
	}
	return nil
}

// check refuses a roster on which Raft would panic.
func (r roster) check() error {
	seen := map[uint64]bool{}
	for _, s := range r.Seats {
		if checkID(s.ID) != nil || seen[s.ID] {
			return errMalformed
		}
		seen[s.ID] = true
	}
	if len(r.confState().Voters) == 0 {
		return errMalformed
	}
	return nil
}

func decodeChange(data []byte) (*pb.ConfChange, roster, error) {
	var r roster
	change := &pb.ConfChange{}
	if proto.Unmarshal(data, change) != nil || json.Unmarshal(change.Context, &r) != nil {
		return nil, r, errMalformed
	}
	return change, r, r.check()
}

func mustMarshal(v any) []byte {
	b, err := json.Marshal(v)
	if err != nil {
		panic(err) // Our types hold only numbers, strings and slices.
	}
	return b
}
