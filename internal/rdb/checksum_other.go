//go:build !amd64

package rdb

const canFold = false

func fold(uint64, []byte, *[2]uint64) (first, second uint64) {
	panic("rdb: this processor cannot fold")
}
