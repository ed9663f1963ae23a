//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// MATCH sets the bits of set for the bytes of Y0 and Y1 that are in byteRanges[i].
#define MATCH(i, set) \
	VMOVDQU   (64*i+32)(DX), Y4 \
	VPADDB    (64*i)(DX), Y0, Y2 \
	VPADDB    (64*i)(DX), Y1, Y3 \
	VPCMPGTB  Y2, Y4, Y2 \
	VPCMPGTB  Y3, Y4, Y3 \
	VPMOVMSKB Y2, set \
	VPMOVMSKB Y3, SI \
	SHLQ      $32, SI \
	ORQ       SI, set

// func classifyAVX2(s *blockSets, block *[blockSize]byte)
TEXT ·classifyAVX2(SB), NOSPLIT, $0-16
	MOVQ    s+0(FP), DI
	MOVQ    block+8(FP), SI
	LEAQ    ·byteRanges(SB), DX
	VMOVDQU (SI), Y0
	VMOVDQU 32(SI), Y1

	MATCH(0, AX)
	MATCH(1, BX)
	ORQ  BX, AX
	MOVQ AX, blockSets_letters(DI)
	MOVQ BX, blockSets_capitals(DI)
	MATCH(2, BX)
	MOVQ BX, blockSets_digits(DI)
	ORQ  BX, AX
	MATCH(3, BX)
	XORQ AX, BX
	MOVQ BX, blockSets_symbols(DI)

	MATCH(4, AX)
	MOVQ AX, blockSets_spaces(DI)
	MATCH(5, BX)
	ORQ  BX, AX
	MOVQ AX, blockSets_blanks(DI)
	MATCH(6, AX)
	MATCH(7, BX)
	ORQ  BX, AX
	MOVQ AX, blockSets_newlines(DI)

	MATCH(8, AX)
	MOVQ AX, blockSets_apostrophes(DI)
	MATCH(9, AX)
	MOVQ AX, blockSets_slashes(DI)
	VZEROUPPER
	RET

// func fillKeysPrefetching(keys *pieceKey, text *byte, at int, ends []int, pieces *[pieceBuckets]pieceBucket)
TEXT ·fillKeysPrefetching(SB), NOSPLIT, $0-56
	MOVQ keys+0(FP), DI
	MOVQ text+8(FP), SI
	MOVQ at+16(FP), DX
	MOVQ ends_base+24(FP), R8
	MOVQ ends_len+32(FP), R9
	MOVQ pieces+48(FP), R10
	LEAQ ·pieceMasks(SB), R11
	MOVQ $const_lowFactor, R12
	MOVQ $const_highFactor, R13
	MOVQ $(const_shortPiece+1), R14

piece:
	MOVQ    (SI)(DX*1), AX  // The low word.
	MOVQ    8(SI)(DX*1), BX // The high word.
	MOVQ    (R8), CX
	SUBQ    DX, CX          // The size.
	MOVQ    (R8), DX
	CMPQ    CX, R14
	CMOVQHI R14, CX
	SHLQ    $4, CX
	ANDQ    (R11)(CX*1), AX
	ANDQ    8(R11)(CX*1), BX
	SHLQ    $52, CX
	ORQ     CX, BX
	MOVQ    AX, pieceKey_low(DI)
	MOVQ    BX, pieceKey_high(DI)

	IMULQ      R12, AX
	IMULQ      R13, BX
	ADDQ       BX, AX
	SHRQ       $(64-const_pieceBits), AX
	MOVL       AX, pieceKey_bucket(DI)
	SHLQ       $6, AX
	PREFETCHT0 (R10)(AX*1)

	ADDQ $8, R8
	ADDQ $pieceKey__size, DI
	DECQ R9
	JNZ  piece
	RET

// LIST moves the lowest bit of AX to place i of the list.
#define LIST(i) \
	TZCNTQ AX, CX \
	BLSRQ  AX, AX \
	ADDQ   DX, CX \
	MOVQ   CX, (8*(i))(DI)

#define LIST7(i) LIST(i); LIST(i+1); LIST(i+2); LIST(i+3); LIST(i+4); LIST(i+5); LIST(i+6)

// func listBitsBMI(list *[blockSize]int, base int, set uint64) int
TEXT ·listBitsBMI(SB), NOSPLIT, $0-32
	MOVQ    list+0(FP), DI
	MOVQ    base+8(FP), DX
	MOVQ    set+16(FP), AX
	POPCNTQ AX, BX
	MOVQ    BX, ret+24(FP)

third: // Most blocks have fewer pieces than this, so the branch is foreseen.
	LIST7(0)
	LIST7(7)
	LIST7(14)
	ADDQ  $(8*21), DI
	TESTQ AX, AX
	JNZ   third
	RET

// func copyKnown(room []int32, keys []pieceKey, pieces *[pieceBuckets]pieceBucket) (written, known int)
TEXT ·copyKnown(SB), NOSPLIT, $0-72
	MOVQ room_base+0(FP), DI
	MOVQ keys_base+24(FP), SI
	MOVQ keys_len+32(FP), R9
	MOVQ pieces+48(FP), R10
	XORL R11, R11 // Written.
	XORL R12, R12 // Known.

key:
	MOVL  pieceKey_bucket(SI), AX
	SHLQ  $6, AX
	MOVQ  pieceKey_low(SI), BX
	MOVQ  pieceKey_high(SI), CX
	XORQ  pieceEntry_low(R10)(AX*1), BX
	XORQ  pieceEntry_high(R10)(AX*1), CX
	ORQ   CX, BX
	JNZ   done
	MOVL  pieceEntry_count(R10)(AX*1), CX
	CMPL  CX, $3
	JHI   done
	MOVOU pieceEntry_ids(R10)(AX*1), X0
	MOVOU X0, (DI)(R11*4)
	ADDQ  CX, R11
	ADDQ  $pieceKey__size, SI
	INCQ  R12
	CMPQ  R12, R9
	JLT   key

done:
	MOVQ R11, written+56(FP)
	MOVQ R12, known+64(FP)
	RET

// func skipOthersAVX2(s *byteSet, text []byte) int
TEXT ·skipOthersAVX2(SB), NOSPLIT, $0-40
	MOVQ           s+0(FP), DI
	MOVQ           text_base+8(FP), SI
	MOVQ           text_len+16(FP), DX
	VBROADCASTI128 byteSet_low(DI), Y4
	VBROADCASTI128 byteSet_high(DI), Y5
	MOVL           $15, AX
	VMOVD          AX, X6
	VPBROADCASTB   X6, Y6
	VPXOR          Y7, Y7, Y7
	XORL           AX, AX

vector:
	LEAQ      32(AX), BX
	CMPQ      BX, DX
	JGT       done
	VMOVDQU   (SI)(AX*1), Y0
	VPSRLW    $4, Y0, Y1
	VPAND     Y6, Y0, Y0
	VPAND     Y6, Y1, Y1
	VPSHUFB   Y0, Y4, Y0
	VPSHUFB   Y1, Y5, Y1
	VPAND     Y0, Y1, Y0
	VPCMPEQB  Y7, Y0, Y0
	VPMOVMSKB Y0, CX
	NOTL      CX
	TZCNTL    CX, CX         // 32, with a carry, if there is none.
	JCC       found
	MOVQ      BX, AX
	JMP       vector

found:
	ADDQ CX, AX

done:
	MOVQ AX, ret+32(FP)
	VZEROUPPER
	RET
