//go:build !purego

#include "textflag.h"

// func prefetchEach(base unsafe.Pointer, refs []Ref, reach int)
TEXT ·prefetchEach(SB), NOSPLIT, $0-40
	MOVQ base+0(FP), AX
	MOVQ refs_base+8(FP), SI
	MOVQ refs_len+16(FP), CX
	MOVQ reach+32(FP), BX
	ADDQ AX, BX
	JMP  test

next:
	MOVQ       (SI), DX
	PREFETCHT0 (AX)(DX*1)
	PREFETCHT0 (BX)(DX*1)
	ADDQ       $8, SI

test:
	DECQ CX
	JGE  next
	RET

// func prefetchRange(addr uintptr, n int)
TEXT ·prefetchRange(SB), NOSPLIT, $0-16
	MOVQ addr+0(FP), AX
	MOVQ n+8(FP), BX
	ADDQ AX, BX
	ANDQ $-64, AX

next:
	PREFETCHT0 (AX)
	ADDQ       $64, AX
	CMPQ       AX, BX
	JCS        next
	RET
