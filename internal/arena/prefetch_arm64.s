//go:build !purego

#include "textflag.h"

// func prefetchEach(base unsafe.Pointer, refs []Ref, reach int)
TEXT ·prefetchEach(SB), NOSPLIT, $0-40
	MOVD base+0(FP), R0
	MOVD refs_base+8(FP), R1
	MOVD refs_len+16(FP), R2
	MOVD reach+32(FP), R3
	CBZ  R2, done

next:
	MOVD.P 8(R1), R4
	ADD    R0, R4
	PRFM   (R4), PLDL1KEEP
	ADD    R3, R4
	PRFM   (R4), PLDL1KEEP
	SUB    $1, R2
	CBNZ   R2, next

done:
	RET

// func prefetchRange(addr uintptr, n int)
TEXT ·prefetchRange(SB), NOSPLIT, $0-16
	MOVD addr+0(FP), R0
	MOVD n+8(FP), R1
	ADD  R0, R1
	AND  $-64, R0

next:
	PRFM (R0), PLDL1KEEP
	ADD  $64, R0
	CMP  R1, R0
	BLO  next
	RET
