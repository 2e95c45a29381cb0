//go:build !purego

#include "textflag.h"

// SUM adds up the four words of Y0 into AX.
#define SUM \
	VEXTRACTI128 $1, Y0, X1 \
	VPADDQ       X1, X0, X0 \
	VPEXTRQ      $1, X0, BX \
	VMOVQ        X0, AX     \
	ADDQ         BX, AX     \
	VZEROUPPER

TEXT ·lowAddress(SB), NOSPLIT, $0-32
	MOVQ b_base+0(FP), AX
	ANDQ $0xfff, AX
	MOVQ AX, ret+24(FP)
	RET

TEXT ·countAVX512(SB), NOSPLIT, $0-32
	MOVQ   b_base+0(FP), SI
	MOVQ   b_len+8(FP), CX
	VPXORQ Z0, Z0, Z0

loop:
	VPOPCNTQ (SI), Z1
	VPOPCNTQ 64(SI), Z2
	VPOPCNTQ 128(SI), Z3
	VPOPCNTQ 192(SI), Z4
	VPADDQ   Z2, Z1, Z1
	VPADDQ   Z4, Z3, Z3
	VPADDQ   Z3, Z1, Z1
	VPADDQ   Z1, Z0, Z0
	ADDQ     $256, SI
	SUBQ     $256, CX
	JNZ      loop

	VEXTRACTI64X4 $1, Z0, Y1
	VPADDQ        Y1, Y0, Y0
	SUM
	MOVQ          AX, ret+24(FP)
	RET

// The number of set bits in each nibble.
DATA nibbleBits<>+0(SB)/8, $0x0302020102010100
DATA nibbleBits<>+8(SB)/8, $0x0403030203020201
GLOBL nibbleBits<>(SB), RODATA|NOPTR, $16

// TALLY adds the set bits in each of 32 bytes to the bytes of Y1.
#define TALLY(at) \
	VMOVDQU at(SI), Y2 \
	VPSRLW  $4, Y2, Y3 \
	VPAND   Y5, Y2, Y2 \
	VPAND   Y5, Y3, Y3 \
	VPSHUFB Y2, Y4, Y2 \
	VPSHUFB Y3, Y4, Y3 \
	VPADDB  Y3, Y2, Y2 \
	VPADDB  Y2, Y1, Y1

TEXT ·countAVX2(SB), NOSPLIT, $0-32
	MOVQ           b_base+0(FP), SI
	MOVQ           b_len+8(FP), CX
	VBROADCASTI128 nibbleBits<>(SB), Y4
	MOVQ           $15, AX
	VMOVQ          AX, X5
	VPBROADCASTB   X5, Y5
	VPXOR          Y0, Y0, Y0
	VPXOR          Y6, Y6, Y6

loop:
	VPXOR   Y1, Y1, Y1
	TALLY(0)
	TALLY(32)
	TALLY(64)
	TALLY(96)
	VPSADBW Y6, Y1, Y1
	VPADDQ  Y1, Y0, Y0
	ADDQ    $128, SI
	SUBQ    $128, CX
	JNZ     loop

	SUM
	MOVQ AX, ret+24(FP)
	RET

// COMBINE combines up to CX bytes at SI into those at DI, and counts them in AX.
#define COMBINE(op) \
	XORQ    AX, AX                   \
	CMPB    ·hasAVX2(SB), $0         \
	JEQ     done                     \
	ANDQ    $-64, CX                 \
	JZ      done                     \
loop:                                \
	VMOVDQU (SI)(AX*1), Y0           \
	VMOVDQU 32(SI)(AX*1), Y1         \
	op      (DI)(AX*1), Y0, Y0       \
	op      32(DI)(AX*1), Y1, Y1     \
	VMOVDQU Y0, (DI)(AX*1)           \
	VMOVDQU Y1, 32(DI)(AX*1)         \
	ADDQ    $64, AX                  \
	CMPQ    AX, CX                   \
	JLT     loop                     \
	VZEROUPPER                       \
done:

TEXT ·andVectors(SB), NOSPLIT, $0-56
	MOVQ dst_base+0(FP), DI
	MOVQ src_base+24(FP), SI
	MOVQ src_len+32(FP), CX
	COMBINE(VPAND)
	MOVQ AX, ret+48(FP)
	RET

TEXT ·orVectors(SB), NOSPLIT, $0-56
	MOVQ dst_base+0(FP), DI
	MOVQ src_base+24(FP), SI
	MOVQ src_len+32(FP), CX
	COMBINE(VPOR)
	MOVQ AX, ret+48(FP)
	RET

TEXT ·andNotVectors(SB), NOSPLIT, $0-56
	MOVQ dst_base+0(FP), DI
	MOVQ src_base+24(FP), SI
	MOVQ src_len+32(FP), CX
	COMBINE(VPANDN)
	MOVQ AX, ret+48(FP)
	RET
