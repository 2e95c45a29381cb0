// Package consensus runs one member of a Raft group: its log on disk, its
// snapshots and its connections. Elections and quorums are go.etcd.io/raft's.
//
// # Rounds
//
// The leader's [Machine] runs a write first, and hands the effects to its
// [Reign]. They gather in a round, which becomes one log entry; a round of reads
// alone becomes a ReadIndex. Replies wait until their round has passed. A leader
// that is deposed with writes that have not passed is rebuilt from its snapshot
// and log.
//
// A round of more than a megabyte is logged in pieces and applied whole, so no
// message, disk write or hold of a lock is long. Pieces whose end never commits
// are followed by the next leader's empty entry, and dropped there.
//
// # Goroutines
//
// One mutex guards Raft. Whoever has news takes it, steps Raft, and sorts what
// comes out into queues ([Group.do]); nothing waits while holding it. The writer
// owns the disk, the applier the machine, and each connection has a reader and a
// sender, so none of them delays a heartbeat.
//
// # What Raft leaves to its caller
//
//   - Writes to storage are done in order, and synced before their responses go.
//     A commit index is synced only if it puts a change of members in force.
//   - A candidate counts no vote until its own is synced, so it leads only once in a term.
//   - Every change of members is applied, and none is proposed while one is pending.
//   - A proposal or a ReadIndex is lost only with the leadership, which ends the reign.
//   - Each wish to send a snapshot is answered with a report.
//   - No id is used twice, and no entry changes once Raft has it.
//
// # Catching up
//
// Memory holds only the end of the log. To a member that needs more, the leader
// streams the log from its disk on a separate connection, after its snapshot if
// even that does not reach back far enough.
//
// # Identity
//
// A group has a random number, and so has each member's disk, which it draws
// when it founds the group or is invited. Every connection names both. A member
// that has lost its files therefore takes no part until it is added under a new
// id, and the id of a removed member is never accepted again.
//
// # Format, version 1
//
// Integers are little-endian and checksums are CRC-32C.
//
// The log is a [journal] in files named raft-NNNNNN.journal. A record holds one
// or more batches:
//
//	batch: version u8, member id u64, group u64, disk u64,
//	       term u64, vote u64, commit u64, count u32, entries
//	entry: term u64, index u64, Raft's type u8, length u32, data
//
// An entry replaces those at and after its index. The data of a normal entry is
// empty, or a byte (1 if the round goes on in the next entry, else 0) and then
// effects. That of a change of members is Raft's ConfChange, whose context is the
// whole new roster in JSON.
//
// The snapshot is raft-N.snapshot, where the log goes on after journal record N:
//
//	"RIFFLE-R", version u32, the machine's bytes,
//	JSON (index, term and roster), its length u32, checksum of all before u32
//
// Connections carry frames: length u32, checksum u32, body. The first each way is
// JSON (a greeting and its answer), and the rest are Raft's messages.
package consensus
