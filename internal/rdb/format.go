// Package rdb reads and writes Redis's binary formats: the RDB file, and the
// payloads of DUMP and FUNCTION DUMP.
//
// It reads every version up to Redis's 14, and Valkey's 80. The two lines share
// version 11 and then give the same bytes different meanings, so 11 is what it
// writes, unless the data has no place in that. It prefers the plain
// encodings, which leave the layout in memory to whoever loads them. Only a
// list's payload is packed, since its chunks are listpacks already.
//
// Input is not trusted. A length is checked against the bytes that remain
// before anything is allocated for it, and every element is checked before it
// reaches the keyspace.
package rdb

import (
	"errors"
	"fmt"

	"github.com/riffledb/riffle/internal/object"
)

const (
	redisMagic  = "REDIS"
	valkeyMagic = "VALKEY"
	// HeaderSize is the length of the magic and the version that start a file.
	HeaderSize = 9

	firstChecksummed = 5
	writtenVersion   = 11
	newestRedis      = 14
	valkeyVersion    = 80

	checksumSize = 8
)

// Opcodes come between keys.
const (
	opKeyMetadata = 243 // To Valkey, a slot import in progress.
	opSlotInfo    = 244
	opFunction    = 245
	opOldFunction = 246
	opModuleAux   = 247
	opIdle        = 248
	opFrequency   = 249
	opAux         = 250
	opResize      = 251
	opDeadlineMS  = 252
	opDeadline    = 253
	opSelect      = 254
	opEnd         = 255
)

// streamDBField is the auxiliary field that holds [Style.StreamDB].
const streamDBField = "repl-stream-db"

// A length's first byte starts with one of these.
const (
	length6  = 0x00
	length14 = 0x40
	length32 = 0x80
	length64 = 0x81

	// These stand in for the length of a string.
	stringInt8  = 0xc0
	stringInt16 = 0xc1
	stringInt32 = 0xc2
	stringLZF   = 0xc3
)

// plainCodes are the type bytes that are written.
var plainCodes = [...]byte{object.String: 0, object.List: 1, object.Set: 2, object.Hash: 4, object.ZSet: 5}

// quicklistCode is the type byte of a list whose nodes each say which of these they are.
const (
	quicklistCode         = 18
	plainNode, packedNode = 1, 2
)

// The causes of an error, other than those of the underlying reader.
var (
	ErrNotRDB    = errors.New("not an RDB file")
	ErrVersion   = errors.New("unknown RDB version")
	ErrTruncated = errors.New("the data is cut short")
	ErrChecksum  = errors.New("checksum mismatch")
	ErrMalformed = errors.New("malformed data")
	ErrTrailing  = errors.New("the RDB data ends, but more follows, as in an AOF or in files joined together")
	// ErrUnsupported is for data that is sound, but that Riffle cannot hold.
	ErrUnsupported = errors.New("Riffle does not support")
)

func malformed(problem string) error { return fmt.Errorf("%w: %s", ErrMalformed, problem) }
func unsupported(what string) error  { return fmt.Errorf("%w %s", ErrUnsupported, what) }
