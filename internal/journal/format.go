package journal

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/riffledb/riffle/internal/vfs"
)

// Version is the version of the format that this package reads and writes.
const Version = 1

const (
	magic            = "RIFFLE-J"
	namePattern      = "riffle-%06d.journal"
	fileHeaderSize   = 64
	recordHeaderSize = 32
	recordOverhead   = recordHeaderSize + 1
	trailer          = 0xA5
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	le         = binary.LittleEndian
)

func fileName(number uint64) string { return fmt.Sprintf(namePattern, number) }

// listFiles returns the numbers of the journal's files in rising order.
func listFiles(fs vfs.FS) ([]uint64, error) {
	names, err := fs.List(".")
	var numbers []uint64
	for _, name := range names {
		var number uint64
		if _, err := fmt.Sscanf(name, "riffle-%d.journal", &number); err == nil && name == fileName(number) {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

type fileState uint32

const (
	stateOpen fileState = iota
	stateClosed
	stateContinued
)

// bootTag identifies one boot of a machine. The zero tag is an unknown boot.
type bootTag [12]byte

func currentBoot(fs vfs.FS) (tag bootTag) {
	if id := fs.BootID(); id != "" {
		sum := sha256.Sum256([]byte(id))
		copy(tag[:], sum[:])
	}
	return tag
}

func (b bootTag) same(other bootTag) bool { return b == other && b != bootTag{} }

type fileHeader struct {
	state  fileState
	number uint64
	first  uint64
	synced int64
	salts  salts
	boot   bootTag
}

func (h *fileHeader) sealed() bool { return h.state != stateOpen }

func (h *fileHeader) encode() []byte {
	b := append(make([]byte, 0, fileHeaderSize), magic...)
	b = le.AppendUint32(b, Version)
	b = le.AppendUint32(b, uint32(h.state))
	b = le.AppendUint64(b, h.number)
	b = le.AppendUint64(b, h.first)
	b = le.AppendUint64(b, uint64(h.synced))
	b = le.AppendUint32(b, h.salts.header)
	b = le.AppendUint32(b, h.salts.payload)
	b = append(b, h.boot[:]...)
	return le.AppendUint32(b, crc32.Checksum(b, castagnoli))
}

// decodeFileHeader returns a *VersionError, or an error that describes damage.
func decodeFileHeader(b []byte) (h fileHeader, err error) {
	switch {
	case len(b) < fileHeaderSize:
		return h, errors.New("the file is shorter than its header")
	case string(b[:len(magic)]) != magic:
		return h, errors.New("the file does not begin as a journal does")
	case le.Uint32(b[60:]) != crc32.Checksum(b[:60], castagnoli):
		return h, errors.New("the file's header has a bad checksum")
	case le.Uint32(b[8:]) > Version:
		return h, &VersionError{Version: le.Uint32(b[8:])}
	}
	h = fileHeader{
		state:  fileState(le.Uint32(b[12:])),
		number: le.Uint64(b[16:]),
		first:  le.Uint64(b[24:]),
		synced: int64(le.Uint64(b[32:])),
		salts:  salts{header: le.Uint32(b[40:]), payload: le.Uint32(b[44:])},
		boot:   bootTag(b[48:60]),
	}
	if h.state > stateContinued || h.synced < fileHeaderSize {
		return h, errors.New("the file's header holds impossible values")
	}
	return h, nil
}

// salts bind records to one file.
type salts struct{ header, payload uint32 }

func checksum(salt uint32, offset int64, b []byte) uint32 {
	return crc32.Update(salt^uint32(offset)^uint32(offset>>32), castagnoli, b)
}

// recordHeader is the first recordHeaderSize bytes of a record.
type recordHeader []byte

func (h recordHeader) length() uint64          { return le.Uint64(h) }
func (h recordHeader) number() uint64          { return le.Uint64(h[8:]) }
func (h recordHeader) synced() int64           { return int64(le.Uint64(h[16:])) }
func (h recordHeader) payloadChecksum() uint32 { return le.Uint32(h[24:]) }

func payloadOf(record []byte) []byte { return record[recordHeaderSize : len(record)-1] }

// stamp fills in the header of a record that is to be written at offset.
func (s salts) stamp(record []byte, number uint64, offset, synced int64) {
	payload := payloadOf(record)
	le.PutUint64(record, uint64(len(payload)))
	le.PutUint64(record[8:], number)
	le.PutUint64(record[16:], uint64(synced))
	le.PutUint32(record[24:], checksum(s.payload, offset, payload))
	le.PutUint32(record[28:], checksum(s.header, offset, record[:28]))
}

func (s salts) headerIntact(h recordHeader, offset int64) bool {
	return le.Uint32(h[28:]) == checksum(s.header, offset, h[:28])
}

func (s salts) bodyIntact(record []byte, offset int64) bool {
	return record[len(record)-1] == trailer &&
		recordHeader(record).payloadChecksum() == checksum(s.payload, offset, payloadOf(record))
}
