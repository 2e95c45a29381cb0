package table

import "github.com/zeebo/xxh3"

const (
	// PositionBits is the width of a Position.
	PositionBits = 40
	// End is one more than the last Position.
	End Position = 1 << PositionBits
)

// A Position is an entry's place in the order of a table. It depends on the
// name alone, so it outlasts any change to the table and serves as a cursor.
type Position uint64

// A Hasher is the secret that turns names into positions. Without it nobody
// can choose names that crowd one place.
type Hasher uint64

// Sum returns the hash of name. Its low bits are the name's position.
func (h Hasher) Sum(name []byte) uint64 { return xxh3.HashSeed(name, uint64(h)) }

// Position returns the position of name.
func (h Hasher) Position(name []byte) Position { return Position(h.Sum(name)) % End }
