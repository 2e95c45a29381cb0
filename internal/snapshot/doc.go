// Package snapshot is the file format in which Riffle keeps its data as it was
// at one instant.
//
// The format is logical: it holds keys and elements, never the way they lie in
// memory. It is made to be written while the data changes, so keys come in any
// order, and a large value comes in pieces that other items may come between.
// Every flipped bit and every truncation is reported, as an [*Error].
//
// # Format, version 1
//
// In what follows u32 and u64 are little-endian, a number is an unsigned
// LEB128 varint, and a text is a number and then that many bytes.
//
//	file   = "RIFFLESN", version u32, header block, item blocks, end block
//	block  = checksum u32, sequence u32, kind byte, length u64, payload
//
// The checksum is the CRC-32C of the rest of the block, continued from the version
// less one, which tells a damaged version from a later one. Sequence counts blocks
// from 0, and wraps. Kind is 'H', 'I' or 'E'. The end block has no payload, and
// nothing after it is read. The payload of the header block is
//
//	secret    u64      of the hash that orders keys and scan cursors
//	record    u64      the last journal record that the snapshot includes
//	databases number   then for each, from 0: its count of keys, a number
//	commands  number   then for each: a count of arguments, and that many texts
//
// A member of a cluster goes on with
//
//	order     number   1: keys were ordered by slot first, and not by hash alone
//	slots     number   0 or 16384, then for each: its count of keys in database 0
//
// The payload of an item block is items, end to end. Each starts with a tag:
//
//	bits 0-2  type: 1 string, 2 list, 3 set, 4 sorted set, 5 hash, 6 stream
//	bit  3    a database number follows; otherwise it is 0
//	bit  4    a deadline follows; otherwise the key does not expire
//	bits 5-7  shape: 0 whole, 1 head, 2 piece
//
//	whole  = head, contents
//	head   = tag, [database number], [deadline u64], key text, count number,
//	         [counter dated, for a hash], [id number, unless in a whole]
//	piece  = tag, id number, index number, count u32, contents
//
// A deadline is in Unix milliseconds. A count is of bytes for a string, whose
// contents are those bytes. For any other type it is of elements, and is not 0:
//
//	list, set   member text
//	sorted set  member text, score u64 (IEEE 754)
//	hash        field text, value text, added dated
//	stream      name text, value text: a part, as package stream defines it
//
// A dated is a number, doubled, plus one if a deadline follows as another. The
// counter is the added number for the hash's next field, dated with the earliest
// deadline of a field. A piece belongs
// to the earlier head with its id, and has only the type in its tag. The value
// is complete, and the id free again, when the counts of its pieces add up to
// the head's. Index is the place of a piece's first byte or element in a string
// or list, and each such piece lies at one end of what is still missing. For
// other types it is 0, and the pieces come in any order.
package snapshot
