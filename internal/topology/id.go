package topology

import (
	"crypto/rand"
	"encoding/hex"
)

// NewID returns a random name for a cluster, a shard or a member.
func NewID() string {
	var id [20]byte
	rand.Read(id[:])
	return hex.EncodeToString(id[:])
}
