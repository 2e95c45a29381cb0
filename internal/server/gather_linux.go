package server

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// mostPieces is the system's limit on the pieces of one send.
const mostPieces = 1024

// A gatherer sends replies that lie in several pieces, in one system call.
type gatherer struct{ pieces []unix.Iovec }

func (g *gatherer) send(c *loopConn) outcome {
	pieces, left := g.pieces[:0], maxSend
	for piece := range c.out.Pieces(c.sent) {
		pieces = append(pieces, unix.Iovec{Base: &piece[0]})
		pieces[len(pieces)-1].SetLen(min(len(piece), left))
		if left -= len(piece); left <= 0 || len(pieces) == mostPieces {
			break
		}
	}
	message := unix.Msghdr{Iov: &pieces[0]}
	message.SetIovlen(len(pieces))
	n, _, errno := unix.RawSyscall(unix.SYS_SENDMSG, uintptr(c.fd), uintptr(unsafe.Pointer(&message)), uintptr(outward.flags))
	clear(pieces)
	g.pieces = pieces
	return outcomeOf(int(n), errno)
}
