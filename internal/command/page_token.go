package command

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/riffledb/riffle/internal/resp"
)

// A pageMark is an element's place in an order. It goes on meaning that place
// when the element is gone.
type pageMark struct {
	// number is the field's number in ADDED order, or the bits of a score.
	number uint64
	name   []byte
}

// A token is the URL-safe base 64 of
//
//	order   1 byte, with reversedFlag
//	number  varint
//	name
//	check   4 bytes
//
// The check catches a token that was cut short or mistyped, which would
// otherwise be a valid place. It is no secret: a token grants nothing.
const (
	reversedFlag   = 0x40
	tokenCheckSize = 4
)

var (
	tokenEncoding = base64.RawURLEncoding.Strict()
	errPageToken  = errors.New("ERR invalid token: AFTER expects the first element of the previous page's reply, unchanged")
)

func (q *pageQuery) tokenTag() byte {
	if q.reverse {
		return byte(q.order) | reversedFlag
	}
	return byte(q.order)
}

func (q *pageQuery) writeToken(w *resp.Writer, m pageMark) {
	var room [96]byte
	w.Bulk(q.appendToken(room[:0], m))
}

func (q *pageQuery) appendToken(text []byte, m pageMark) []byte {
	var rawRoom [72]byte
	raw := append(binary.AppendUvarint(append(rawRoom[:0], q.tokenTag()), m.number), m.name...)
	raw = binary.LittleEndian.AppendUint32(raw, uint32(xxh3.Hash(raw)))
	return tokenEncoding.AppendEncode(text, raw)
}

// KeyPageToken returns the token with which KEYPAGE goes on after key, which
// need not exist.
func KeyPageToken(key string) string {
	q := pageQuery{order: byKey}
	return string(q.appendToken(nil, pageMark{name: []byte(key)}))
}

func (q *pageQuery) decodeToken(token []byte) (pageMark, error) {
	raw, err := tokenEncoding.AppendDecode(nil, token)
	end := len(raw) - tokenCheckSize
	if err != nil || end < 2 || binary.LittleEndian.Uint32(raw[end:]) != uint32(xxh3.Hash(raw[:end])) {
		return pageMark{}, errPageToken
	}
	number, size := binary.Uvarint(raw[1:end])
	if order := pageOrder(raw[0] &^ reversedFlag); size <= 0 || order < byAdded || order > byKey {
		return pageMark{}, errPageToken
	}
	if raw[0] != q.tokenTag() {
		return pageMark{}, fmt.Errorf("ERR the token is from another order, %s: expected one from %s",
			describeTag(raw[0]), describeTag(q.tokenTag()))
	}
	return pageMark{number, raw[1+size : end : end]}, nil
}

func describeTag(tag byte) string {
	if tag&reversedFlag != 0 {
		return pageOrder(tag&^reversedFlag).String() + " REV"
	}
	return pageOrder(tag).String()
}
