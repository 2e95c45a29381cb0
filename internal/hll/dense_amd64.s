//go:build !purego

#include "textflag.h"

// Gives each three of the middle 24 bytes a 32-bit word of their own.
DATA triples<>+0(SB)/8, $0x8009080780060504
DATA triples<>+8(SB)/8, $0x800f0e0d800c0b0a
DATA triples<>+16(SB)/8, $0x8005040380020100
DATA triples<>+24(SB)/8, $0x800b0a0980080706
GLOBL triples<>(SB), RODATA|NOPTR, $32

TEXT ·addDenseAVX2(SB), NOSPLIT, $0-48
	MOVQ         ranks_base+0(FP), DI
	MOVQ         ranks_len+8(FP), CX
	MOVQ         packed_base+24(FP), SI
	VMOVDQU      triples<>(SB), Y4
	MOVQ         $63, AX
	VMOVQ        AX, X5
	VPBROADCASTD X5, Y5
	VPSLLD       $8, Y5, Y6
	VPSLLD       $16, Y5, Y7
	VPSLLD       $24, Y5, Y8

loop:
	VMOVDQU (SI), Y0
	VPSHUFB Y4, Y0, Y0
	VPSLLD  $2, Y0, Y1
	VPSLLD  $4, Y0, Y2
	VPSLLD  $6, Y0, Y3
	VPAND   Y5, Y0, Y0
	VPAND   Y6, Y1, Y1
	VPAND   Y7, Y2, Y2
	VPAND   Y8, Y3, Y3
	VPOR    Y1, Y0, Y0
	VPOR    Y3, Y2, Y2
	VPOR    Y2, Y0, Y0
	VPMAXUB (DI), Y0, Y0
	VMOVDQU Y0, (DI)
	ADDQ    $24, SI
	ADDQ    $32, DI
	SUBQ    $32, CX
	JNZ     loop

	VZEROUPPER
	RET

// Closes up the low three bytes of each 32-bit word.
DATA closed<>+0(SB)/8, $0x0908060504020100
DATA closed<>+8(SB)/8, $0x808080800e0d0c0a
GLOBL closed<>(SB), RODATA|NOPTR, $16

TEXT ·packAVX2(SB), NOSPLIT, $0-48
	MOVQ           ranks_base+0(FP), SI
	MOVQ           ranks_len+8(FP), CX
	MOVQ           packed_base+24(FP), DI
	VBROADCASTI128 closed<>(SB), Y4
	MOVQ           $0x4001, AX           // Two bytes times 1 and 1<<6 make twelve bits,
	VMOVQ          AX, X5
	VPBROADCASTW   X5, Y5
	MOVQ           $0x10000001, AX       // and two of those times 1 and 1<<12 make 24.
	VMOVQ          AX, X6
	VPBROADCASTD   X6, Y6

loop:
	VMOVDQU      (SI), Y0
	VPMADDUBSW   Y5, Y0, Y0
	VPMADDWD     Y6, Y0, Y0
	VPSHUFB      Y4, Y0, Y0
	VMOVDQU      X0, (DI)
	VEXTRACTI128 $1, Y0, 12(DI)
	ADDQ         $32, SI
	ADDQ         $24, DI
	SUBQ         $32, CX
	JNZ          loop

	VZEROUPPER
	RET
