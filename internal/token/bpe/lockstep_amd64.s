//go:build !purego

#include "go_asm.h"
#include "textflag.h"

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
