package consensus

import (
	"bytes"
	"io"
	"testing"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

var sampleRoster = roster{Seats: []seat{{memberOf(1), 7}}, Removed: []uint64{2}}

func sampleEntries() []*pb.Entry {
	change, _ := proto.Marshal(&pb.ConfChange{NodeId: new(uint64(1)), Context: mustMarshal(sampleRoster)})
	return []*pb.Entry{
		{Term: new(uint64(1)), Index: new(uint64(1)), Type: pb.EntryConfChange.Enum(), Data: change},
		{Term: new(uint64(2)), Index: new(uint64(2)), Data: []byte("\x00effects")},
	}
}

func FuzzMessage(f *testing.F) {
	f.Add(appendMessage(nil, &pb.Message{Type: pb.MsgApp.Enum(), Term: new(uint64(2)), Entries: sampleEntries()})[frameHeaderSize:])
	f.Add(appendMessage(nil, &pb.Message{Type: pb.MsgHeartbeat.Enum(), Term: new(uint64(2)), Context: make([]byte, 8)})[frameHeaderSize:])
	f.Fuzz(func(t *testing.T, body []byte) {
		_, _ = readFrame(bytes.NewReader(body))
		m, err := decodeMessage(body, 1, 2)
		if err != nil {
			return
		}
		if again, err := readFrame(bytes.NewReader(appendMessage(nil, m))); !bytes.Equal(again, body) {
			t.Errorf("%x is written back as %x (%v)", body, again, err)
		}
	})
}

func FuzzLog(f *testing.F) {
	first := appendBatch(nil, state{identity{1, 2, 3}, 2, 1, 1}, sampleEntries())
	f.Add(appendBatch(first, state{identity{1, 2, 3}, 2, 1, 2}, sampleEntries()[1:]))
	f.Fuzz(func(t *testing.T, record []byte) {
		d, log := &disk{state: state{identity: identity{id: 1}}}, &raftLog{}
		log.reset(snapshot{})
		if eachBatch(record, func(s state, entries []*pb.Entry) error { return d.load(log, s, entries) }) != nil {
			return
		}
		for i, e := range log.entries {
			if index := log.first + uint64(i); e.GetIndex() != index || log.terms.at(index) != e.GetTerm() {
				t.Errorf("entry %d is %v, of term %d", index, e, log.terms.at(index))
			}
		}
	})
}

func FuzzSnapshot(f *testing.F) {
	var file bytes.Buffer
	_ = writeSnapshot(&file, func(w io.Writer) (snapshot, error) {
		_, err := io.WriteString(w, "state")
		return snapshot{Index: 5, Term: 2, Roster: sampleRoster}, err
	})
	f.Add(file.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		r := bytes.NewReader(data)
		s, err := describeSnapshot(r, r.Size())
		if err != nil {
			return
		}
		if s.machineSize > r.Size() || len(s.forRaft(9).Metadata.ConfState.Voters) == 0 {
			t.Errorf("accepted %+v", s)
		}
		if intact := bytes.Equal(data, file.Bytes()); (verifySnapshot(r, r.Size()) == nil) != intact {
			t.Errorf("intact: %v, but the checksum says otherwise", intact)
		}
	})
}
