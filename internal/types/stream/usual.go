package stream

import (
	"encoding/binary"

	"github.com/riffledb/riffle/internal/types/listpack"
)

// Most entries are usual: they are live, share their node's names, lie near its ID
// and have only short texts. The loops here convert a run of those twice as fast as
// the general code, since they call nothing. They move whole windows of bytes, and
// so also stop near the end of either buffer.
const (
	// A small integer in a listpack, as two little-endian bytes, is this plus itself.
	smallInt   = 0x0100
	usualFlags = smallInt + packedSharesNames
	// With more names than this, the count that ends an entry is not small.
	mostUsualNames = listpack.SmallLimit - 1 - 3

	windowSize = listpack.ShortLimit
)

type window = [windowSize]byte

func windowAt(b []byte, at int) *window { return (*window)(b[at : at+windowSize : at+windowSize]) }

// moveShort copies a length and that many bytes, and some more.
func moveShort(to, from *window, length int) {
	type block = [windowSize / 4]byte
	*(*block)(to[:]) = block(from[:])
	if length >= len(block{}) {
		*(*block)(to[16:]) = block(from[16:])
		*(*block)(to[32:]) = block(from[32:])
		*(*block)(to[48:]) = block(from[48:])
	}
}

func putUvarint(b []byte, at int, n uint64) (end int) {
	for ; n >= 0x80; at, n = at+1, n>>7 {
		b[at] = byte(n) | 0x80
	}
	b[at] = byte(n)
	return at + 1
}

// takeUsualEntries is takeEntry for any number of usual entries after the first.
func (u *Unpacker) takeUsualEntries(b []byte) (rest []byte) {
	out, used := u.node[:cap(u.node)], len(u.node)
	at, names := 0, int(u.names)
	for at+windowSize < len(b) && names <= mostUsualNames {
		head := windowAt(b, at)
		ms, msSize := listpack.NarrowInt(binary.LittleEndian.Uint32(head[2:]))
		seq, seqSize := listpack.NarrowInt(binary.LittleEndian.Uint32(head[2+msSize:]))
		id, from := ID{u.id.Ms + uint64(ms), u.id.Seq + uint64(seq)}, at+2+msSize+seqSize
		if binary.LittleEndian.Uint16(head[:]) != usualFlags || msSize == 0 || seqSize == 0 || !u.last.Less(id) {
			break
		}
		end := listpack.SkipShortTexts(b, from, names)
		if end+windowSize > len(b) || used+maxEntryHead+end-from+windowSize > len(out) ||
			int(binary.LittleEndian.Uint16(b[end:end+2:end+2])) != smallInt+3+names {
			break
		}
		used = putUvarint(out, used, uint64(end-from-names)<<flagBits)
		used = putUvarint(out, putUvarint(out, used, uint64(ms)), id.Seq)
		for from < end {
			text, to := windowAt(b, from), windowAt(out, used)
			length := int(text[0] - listpack.ShortTag)
			moveShort(to, text, length)
			to[0], used, from = byte(length), used+1+length, from+2+length
		}
		u.last, u.entries, u.count, at = id, u.entries+1, u.count+4+u.names, end+2
	}
	u.node = out[:used]
	return b[at:]
}

// putUsualEntries is putEntry for any number of usual entries, which it takes off n.
func (p *Packer) putUsualEntries(n *Node) {
	out, used := p.out[:cap(p.out)], len(p.out)
	b, at := n.rest, 0
entries:
	for at < len(b) && p.names <= mostUsualNames {
		tag, from := checkedUvarint(b, at)
		ms, from := checkedUvarint(b, from)
		seq, from := checkedUvarint(b, from)
		end := from + int(tag>>flagBits)
		if tag&(deletedFlag|ownNamesFlag) != 0 || end+windowSize > len(b) || used+2*(end-from+windowSize) > len(out) {
			break
		}
		msEntry, msSize := listpack.NarrowEntry(int64(ms))
		seqEntry, seqSize := listpack.NarrowEntry(int64(seq - n.ID.Seq))
		if msSize == 0 || seqSize == 0 {
			break
		}
		head, next := windowAt(out, used), used+2+msSize+seqSize
		binary.LittleEndian.PutUint64(head[:], usualFlags|uint64(msEntry)<<16)
		binary.LittleEndian.PutUint32(head[2+msSize:], seqEntry)
		for from < end {
			text, to := windowAt(b, from), windowAt(out, next)
			length := int(text[0])
			if length+2 > windowSize || listpack.MayStartInt(text[1]) {
				break entries
			}
			moveShort(to, text, length)
			to[0], to[1+length] = listpack.ShortTag|byte(length), byte(1+length)
			from, next = from+1+length, next+2+length
		}
		binary.LittleEndian.PutUint16(out[next:next+2:next+2], uint16(smallInt+3+p.names))
		p.live, p.count, at, used = p.live+1, p.count+4+p.names, end, next+2
	}
	n.rest, p.out = b[at:], out[:used]
}
