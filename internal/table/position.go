package table

import (
	"github.com/zeebo/xxh3"

	hashslot "github.com/riffledb/riffle/internal/slot"
)

const (
	// PositionBits is the width of a Position.
	PositionBits = 40
	// End is one more than the last Position.
	End Position = 1 << PositionBits
)

// A Position is an entry's place in the order of a table. It depends on the
// name alone, so it outlasts any change to the table and serves as a cursor.
type Position uint64

// A Hasher turns names into positions.
type Hasher struct {
	// Without the Secret nobody can choose names that crowd one place.
	Secret uint64
	// unused is the low bits that positions go without.
	unused Position
}

// Sum returns the hash of name. Its low bits are the name's position.
func (h Hasher) Sum(name []byte) uint64 { return xxh3.HashSeed(name, h.Secret) }

// Position returns the position of name.
func (h Hasher) Position(name []byte) Position { return Position(h.Sum(name)) % End &^ h.unused }

// An Order gives names their positions in a [Rack].
type Order struct {
	Secret uint64
	// BySlot puts a name's cluster slot above SlotShift bits of its hash.
	BySlot bool
}

// SlotShift is the number of bits below the slot in a position.
const SlotShift = 32

// Sum returns a number whose low bits are the position of name. Those above
// are fit to choose among racks, and hold the rest of the slot.
func (o Order) Sum(name []byte) uint64 {
	sum := xxh3.HashSeed(name, o.Secret)
	if o.BySlot {
		return uint64(hashslot.Of(name))<<SlotShift | uint64(Position(sum)%End>>shelfBits)
	}
	return sum
}

// Position returns the position of name.
func (o Order) Position(name []byte) Position { return Position(o.Sum(name)) % End }

// hasher returns the hasher for a rack's tables.
func (o Order) hasher() Hasher {
	if o.BySlot {
		return Hasher{o.Secret, Shelves - 1}
	}
	return Hasher{Secret: o.Secret}
}
