package server

import (
	"errors"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A ring is an io_uring, used only to make many socket calls in one. No call
// ever waits, so each is over when the ring has been entered, and the kernel
// never holds on to a buffer or needs a thread of its own.
type ring struct {
	fd                  int
	queues, entryMemory []byte
	submissions         []submission
	completions         []completion

	submitTail, completeHead, completeTail *atomic.Uint32
}

// These mirror the structures of <linux/io_uring.h>.
type (
	ringParams struct {
		submissions, completions, flags uint32
		_                               [7]uint32
		submit                          struct{ head, tail, _, _, _, _, array, _, _, _ uint32 }
		complete                        struct{ head, tail, _, _, _, entries, _, _, _, _ uint32 }
	}
	submission struct {
		operation     uint8
		_             [3]uint8
		fd            int32
		_, address    uint64
		length, flags uint32
		tag           uint64
		_             [3]uint64
	}
	completion struct {
		tag    uint64
		result int32
		_      uint32
	}
)

const (
	ringSize = 128

	ringSend, ringReceive = 26, 27
	// Linux 5.18 brought this flag, so it also stands for all else that is needed.
	ringSubmitAll     = 1 << 7
	ringEntriesOffset = 0x10000000
	ringGetEvents     = 1
)

// newRing fails where the kernel is old or forbids io_uring, as in most containers.
func newRing() (_ *ring, err error) {
	p := ringParams{flags: ringSubmitAll}
	fd, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, ringSize, uintptr(unsafe.Pointer(&p)), 0)
	if errno != 0 {
		return nil, os.NewSyscallError("io_uring_setup", errno)
	}
	r := &ring{fd: int(fd)}
	size := max(p.submit.array+4*p.submissions, p.complete.entries+p.completions*uint32(unsafe.Sizeof(completion{})))
	if r.queues, err = r.share(0, size); err == nil {
		r.entryMemory, err = r.share(ringEntriesOffset, p.submissions*uint32(unsafe.Sizeof(submission{})))
	}
	if err != nil {
		r.close()
		return nil, os.NewSyscallError("mmap", err)
	}
	at := func(offset uint32) unsafe.Pointer { return unsafe.Pointer(&r.queues[offset]) }
	r.submissions = unsafe.Slice((*submission)(unsafe.Pointer(&r.entryMemory[0])), p.submissions)
	r.completions = unsafe.Slice((*completion)(at(p.complete.entries)), p.completions)
	r.submitTail = (*atomic.Uint32)(at(p.submit.tail))
	r.completeHead, r.completeTail = (*atomic.Uint32)(at(p.complete.head)), (*atomic.Uint32)(at(p.complete.tail))
	for i := range p.submissions {
		*(*uint32)(at(p.submit.array + 4*i)) = i
	}
	if err := r.checkNeverWaits(); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

// checkNeverWaits reads from an empty socket. That MSG_DONTWAIT keeps a ring from
// waiting for data is how Linux behaves, but its manual does not promise so.
func (r *ring) checkNeverWaits() error {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("socketpair", err)
	}
	defer unix.Close(pair[0])
	defer unix.Close(pair[1])
	probe := []transfer{{loopConn: &loopConn{socket: &socket{fd: pair[0]}}, buffer: probeRoom[:]}}
	if r.submit(inward, probe) != 1 || r.completeTail.Load() != 1 {
		return errors.New("a read through io_uring does not end at once")
	}
	r.completeHead.Store(1)
	return nil
}

// probeRoom outlasts a read that does wait.
var probeRoom [1]byte

func (r *ring) share(offset int64, size uint32) ([]byte, error) {
	return unix.Mmap(r.fd, offset, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_POPULATE)
}

// submit starts some of the transfers, from the first on, and returns how many.
func (r *ring) submit(d direction, transfers []transfer) int {
	transfers = transfers[:min(len(transfers), len(r.submissions))]
	tail, mask := r.submitTail.Load(), uint32(len(r.submissions)-1)
	for i := range transfers {
		t := &transfers[i]
		r.submissions[(tail+uint32(i))&mask] = submission{
			operation: d.operation, fd: int32(t.fd), flags: d.flags | unix.MSG_DONTWAIT, tag: uint64(i),
			address: uint64(uintptr(unsafe.Pointer(&t.buffer[0]))), length: uint32(min(len(t.buffer), 1<<30)),
		}
	}
	r.submitTail.Store(tail + uint32(len(transfers)))
	taken := r.enter(len(transfers), 0)
	r.submitTail.Store(tail + uint32(taken)) // Short of memory, the kernel leaves some.
	return taken
}

// move is submit, and then notes the outcomes.
func (r *ring) move(d direction, transfers []transfer) int {
	taken := r.submit(d, transfers)
	head, mask := r.completeHead.Load(), uint32(len(r.completions)-1)
	for r.completeTail.Load()-head < uint32(taken) {
		r.enter(0, taken)
	}
	for i := range uint32(taken) {
		c := &r.completions[(head+i)&mask]
		transfers[c.tag].outcome = outcomeOf(int(c.result), unix.Errno(max(-c.result, 0)))
	}
	r.completeHead.Store(head + uint32(taken))
	return taken
}

func (r *ring) enter(submit, await int) (taken int) {
	n, _, errno := unix.RawSyscall6(unix.SYS_IO_URING_ENTER, uintptr(r.fd), uintptr(submit), uintptr(await), uintptr(min(await, ringGetEvents)), 0, 0)
	if errno != 0 {
		return 0
	}
	return int(n)
}

func (r *ring) close() {
	_, _ = unix.Munmap(r.queues), unix.Munmap(r.entryMemory) // They fail only for what was never mapped.
	unix.Close(r.fd)
}
