#include "textflag.h"

// func fold(sum uint64, b []byte, factors *[2]uint64) (first, second uint64)
TEXT ·fold(SB), NOSPLIT, $0-56
	MOVQ  b_base+8(FP), SI
	MOVQ  b_len+16(FP), CX
	MOVQ  factors+32(FP), AX
	MOVOU (AX), X3
	MOVQ  sum+0(FP), X0
	MOVOU (SI), X1
	PXOR  X1, X0

next:
	ADDQ      $16, SI
	SUBQ      $16, CX
	MOVO      X0, X1
	PCLMULQDQ $0x00, X3, X0
	PCLMULQDQ $0x11, X3, X1
	MOVOU     (SI), X2
	PXOR      X2, X0
	PXOR      X1, X0
	CMPQ      CX, $16
	JA        next

	MOVQ   X0, first+40(FP)
	PSRLDQ $8, X0
	MOVQ   X0, second+48(FP)
	RET
