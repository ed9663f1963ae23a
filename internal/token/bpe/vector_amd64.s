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

// ASK writes a query for the lane R13, and counts it if the set of neighbours is not empty.
#define ASK(start, middle, end, neighbours) \
	MOVB    R13, query_lane(DI) \
	MOVB    start, query_start(DI) \
	MOVB    middle, query_middle(DI) \
	MOVB    end, query_end(DI) \
	LEAQ    query__size(DI), R8 \
	TESTQ   neighbours, neighbours \
	CMOVQNE R8, DI

// func stepLanesAVX2(lanes *[laneCount]lane, active []uint8, queries *[2 * stepSize]query) (left, asked int)
TEXT ·stepLanesAVX2(SB), NOSPLIT, $0-56
	MOVQ active_base+8(FP), SI
	MOVQ active_len+16(FP), R9
	ADDQ SI, R9                // The end of active.
	MOVQ SI, R10               // Where the next lane that is left goes.
	MOVQ queries+32(FP), DI

lane:
	MOVBLZX (SI), R13
	IMUL3Q  $lane__size, R13, R11
	ADDQ    lanes+0(FP), R11

	VPCMPEQD Y0, Y0, Y0
	XORL     AX, AX

group:
	VPMINUD lane_ranks(R11)(AX*4), Y0, Y0
	VPMINUD (lane_ranks+32)(R11)(AX*4), Y0, Y0
	ADDL    $const_rankGroup, AX
	CMPQ    AX, lane_size(R11)
	JLT     group

	VEXTRACTI128 $1, Y0, X1
	VPMINUD      X1, X0, X0
	VPSHUFD      $0x4e, X0, X1
	VPMINUD      X1, X0, X0
	VPSHUFD      $0xb1, X0, X1
	VPMINUD      X1, X0, X0
	VMOVD        X0, AX
	CMPL         AX, $~const_inLane
	JCC          next

	ANDL   $const_inLane, AX                // Start.
	MOVL   (lane_parts+4)(R11)(AX*8), CX
	MOVL   CX, lane_parts(R11)(AX*8)
	MOVQ   lane_borders(R11), DX
	BZHIQ  AX, DX, R12                      // The borders before it.
	MOVQ   DX, BX
	XORQ   R12, BX
	BLSRQ  BX, BX                           // The borders after it.
	TZCNTQ BX, CX
	BTRQ   CX, DX
	MOVQ   DX, lane_borders(R11)
	MOVL   $-1, lane_ranks(R11)(AX*4)
	MOVL   $-1, lane_ranks(R11)(CX*4)
	BLSRQ  BX, BX
	TZCNTQ BX, CX                           // End.
	BLSRQ  BX, BX                           // The borders beyond that.
	MOVQ   R12, DX
	ORQ    $1, DX
	BSRQ   DX, DX                           // Previous.
	MOVL   $-1, lane_ranks(R11)(DX*4)
	ASK(DX, AX, CX, R12)
	TZCNTQ BX, DX
	ASK(AX, CX, DX, BX)
	MOVB   R13, (R10)
	INCQ   R10

next:
	INCQ SI
	CMPQ SI, R9
	JCS  lane

	SUBQ active_base+8(FP), R10
	MOVQ R10, left+40(FP)
	SUBQ queries+32(FP), DI
	SHRQ $4, DI                 // The size of a query.
	MOVQ DI, asked+48(FP)
	VZEROUPPER
	RET

// HOME turns a hash into the address of its bucket, with the table in R8 and its length in R9.
#define HOME(hash) \
	IMULQ R9, hash \
	SHRQ  $32, hash \
	SHLQ  $6, hash \
	ADDQ  R8, hash

// func fetchShort(lanes *[laneCount]lane, t table, queries []query, touched *uint32) (done int)
TEXT ·fetchShort(SB), NOSPLIT, $0-72
	MOVQ t_base+8(FP), R8
	MOVQ t_len+16(FP), R9
	MOVQ queries_base+32(FP), SI
	LEAQ ·pieceMasks(SB), R12
	MOVQ $const_mixFactor, R13
	XORL R10, R10                // Done.
	XORL R14, R14

query:
	MOVBLZX query_lane(SI), R11
	IMUL3Q  $lane__size, R11, R11
	ADDQ    lanes+0(FP), R11
	MOVBLZX query_start(SI), AX
	MOVBLZX query_end(SI), CX
	MOVQ    lane_text(R11)(AX*1), DI     // The first word.
	MOVQ    (lane_text-8)(R11)(CX*1), BX // The last, which can start in the field before.
	SUBQ    AX, CX                       // The size.
	CMPQ    CX, $(2*const_wordSize)
	JHI     done
	MOVQ    DI, AX
	MOVQ    CX, DX
	SHLQ    $4, DX
	ANDQ    (R12)(DX*1), AX
	CMPQ    CX, $const_wordSize
	CMOVQLS AX, DI
	CMOVQLS R14, BX

	MOVQ DI, AX
	ADDQ CX, BX
	XORQ ·seedA(SB), AX
	XORQ ·seedB(SB), BX
	MULQ BX
	XORQ DX, AX
	MULQ R13
	XORL DX, AX

	MOVL       AX, query_hash(SI)
	CMPQ       CX, $const_wordSize
	CMOVQHI    AX, DI
	MOVQ       DI, query_want(SI)
	HOME(AX)
	PREFETCHT0 (AX)

	ADDQ $query__size, SI
	INCQ R10
	CMPQ R10, queries_len+40(FP)
	JLT  query

done:
	MOVQ R10, done+64(FP)
	RET

// PREFER makes R11 point to slot i of the bucket BX if that matches DX.
#define PREFER(i) \
	LEAQ    (i*slot__size)(BX), AX \
	CMPL    DX, slot_key(AX) \
	CMOVQEQ AX, R11

// func rateShort(lanes *[laneCount]lane, t table, queries, doubts []query) (doubted int)
TEXT ·rateShort(SB), NOSPLIT, $0-88
	MOVQ  t_base+8(FP), R8
	MOVQ  t_len+16(FP), R9
	MOVQ  queries_base+32(FP), SI
	MOVQ  queries_len+40(FP), R10
	MOVQ  doubts_base+56(FP), DI
	TESTQ R10, R10
	JZ    done

query:
	MOVL query_hash(SI), BX
	MOVL BX, R12
	HOME(BX)
	MOVQ query_want(SI), DX
	LEAQ (3*slot__size)(BX), R11
	ANDL $3, R12
	ADDL R12, R12
	MOVL slot_idSize(BX)(R12*8), R12
	SHRL $31, R12                // Not zero if there is doubt. With no match, that is if the bucket is crowded.
	PREFER(2)
	PREFER(1)
	PREFER(0)

	MOVBLZX query_start(SI), R13
	MOVBLZX query_end(SI), CX
	SUBB    R13, CX
	XORB    slot_idSize(R11), CX
	MOVL    slot_rule(R11), AX
	CMPB    AX, $1
	ADCL    $0, CX               // The size differs, or there is no set of splits.
	XORQ    slot_key(R11), DX
	ORQ     DX, CX
	XORL    BX, BX
	TESTL   DX, DX
	CMOVQEQ CX, R12
	CMOVLNE BX, AX               // With no match, no split fits.

	MOVBLZX query_middle(SI), CX
	SUBL    R13, CX
	ANDL    $(const_wordSize-1), CX
	BTL     CX, AX
	ADCL    $-1, BX                 // All ones unless the split fits.
	SHRL    $8, AX
	ORL     BX, AX
	SHLL    $const_laneBits, AX
	ORL     R13, AX
	MOVL    slot_idSize(R11), CX
	BTRL    $31, CX
	SHRL    $8, CX
	MOVBLZX query_lane(SI), BX
	IMUL3Q  $lane__size, BX, BX
	ADDQ    lanes+0(FP), BX
	MOVL    AX, lane_ranks(BX)(R13*4)
	MOVL    CX, (lane_parts+4)(BX)(R13*8)

	MOVOU   (SI), X0
	MOVOU   X0, (DI)
	LEAQ    query__size(DI), AX
	TESTQ   R12, R12
	CMOVQNE AX, DI
	ADDQ    $query__size, SI
	DECQ    R10
	JNZ     query

done:
	SUBQ doubts_base+56(FP), DI
	SHRQ $4, DI
	MOVQ DI, doubted+80(FP)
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
