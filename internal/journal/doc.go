// Package journal keeps an ordered, checksummed log of opaque entries, and
// recovers it after a crash.
//
// # Writing
//
// A writer calls [Journal.Reserve], makes its change, and calls
// [Journal.Append] before it unlocks what it changed. Append only copies into
// memory. [Journal.Flush] writes all pending entries as one numbered record,
// which is replayed whole or not at all. Entries are joined without framing, so
// they must show their own ends. The change may be acknowledged once
// [Journal.Committed] has reached the entry's [Mark].
//
// Writers on several cores use [Journal.AppendAs] instead, and say by a logical
// clock which entries theirs must follow.
//
// # Compacting
//
// Call [Journal.Rotate]; then, with all writers held off, [Journal.Cut]. Save
// the state of that instant with the number that Cut returned, call
// [Journal.Sync], publish the snapshot, and pass the number to
// [Journal.RemoveBefore]. At the next start, pass it to [Replay].
//
// # Format, version 1
//
// The log is a run of files named riffle-NNNNNN.journal, numbered
// consecutively. Integers are little-endian and checksums are CRC-32C. A file
// is a header, then records without padding, then zeros: space allocated ahead.
//
//	offset size  file header
//	     0    8  "RIFFLE-J"
//	     8    4  format version
//	    12    4  state: 0 open, 1 closed, 2 continued in the next file
//	    16    8  the file's number
//	    24    8  number of its first record, or 0 for "whatever follows the previous file"
//	    32    8  sync point: all bytes before this offset have been synced
//	    40    4  header salt, random
//	    44    4  payload salt, random
//	    48   12  start of the SHA-256 of the writer's boot id; zeros if unknown
//	    60    4  checksum of bytes 0 to 59
//
// Every version keeps the magic, the version and the checksum in those places.
// The header is rewritten in place, which relies on a disk writing one sector
// whole or not at all. A closed or continued file is sealed: its records end
// exactly at its sync point.
//
//	offset size  record
//	     0    8  n, the length of the payload
//	     8    8  the record's number: from 1, rising by 1, across files
//	    16    8  the file's sync point when the record was written
//	    24    4  checksum of the payload
//	    28    4  checksum of bytes 0 to 27
//	    32    n  payload
//	  32+n    1  0xA5
//
// A record's checksums continue, as [hash/crc32.Update] does, from the matching
// salt XOR both 32-bit halves of the record's offset. Bytes that a user stored
// therefore cannot pose as a record. The last byte tells a write that was cut
// short from a whole record that has been damaged.
//
// # Recovery
//
// Replay starts at the newest file whose first record is not past the one it
// needs, and reads each file up to the first thing that is not the next record.
// If only zeros follow, the file has ended. Otherwise what follows is either a
// tail, which no one was promised and which is set aside, or damage, which is
// a [*DamageError]:
//
//   - Anything wrong or missing in a sealed file, or below a sync point that
//     the header or any later record notes, is damage.
//   - Within the boot that wrote the file, the system cannot have lost a write,
//     so a tail is the beginning of one record and nothing else.
//   - After another boot, or an unknown one, unsynced pages may have been lost
//     in any order, so all that lies past the sync point may be a tail.
//   - A missing file and a gap in the record numbers are damage.
package journal
