package arena

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// reserve claims addresses, but no memory.
func reserve(size int) (unsafe.Pointer, error) {
	addr, err := windows.VirtualAlloc(0, uintptr(size), windows.MEM_RESERVE, windows.PAGE_READWRITE)
	return unsafe.Add(nil, addr), err
}

// probe reports whether reserve would succeed.
func probe(size int) error {
	p, err := reserve(size)
	if err != nil {
		return err
	}
	return windows.VirtualFree(uintptr(p), 0, windows.MEM_RELEASE)
}

// commit makes reserved addresses usable.
func commit(b []byte) error { return virtualAlloc(b, windows.MEM_COMMIT) }

// discard lets the system take the memory behind b, which stays usable.
func discard(b []byte) {
	_ = virtualAlloc(b, windows.MEM_RESET) // If it refuses, the memory is still ours to reuse.
}

// preferHugePages has nothing to ask for: large pages need a privilege here.
func preferHugePages([]byte) {}

func avoidHugePages([]byte) {}

func virtualAlloc(b []byte, action uint32) error {
	_, err := windows.VirtualAlloc(uintptr(unsafe.Pointer(&b[0])), uintptr(len(b)), action, windows.PAGE_READWRITE)
	return err
}
