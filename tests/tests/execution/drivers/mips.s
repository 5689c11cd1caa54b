# The state holds $0 to $15 from 0, eight floats or vectors from 256, the condition registers from 776,
# and hi and lo from 808. `WORD` is a register's size. No case names $16 or those after it.

.macro	word op, register, offset
	.if WORD == 8
	\op\()d	\register, \offset($16)
	.else
	\op\()w	\register, \offset($16)
	.endif
.endm

.macro	system_call narrow, wide, file
	li	$4, \file
	li	$5, STATE
	li	$6, SIZE
	.if WORD == 8
	li	$2, \wide
	.else
	li	$2, \narrow
	.endif
	syscall
.endm

.macro	move_registers op, vector
	.if WORD == 8
	.irp n, 0,1,2,3,4,5,6,7
	\vector\().d $w\n, 256+16*\n($16)
	.endr
	.else
	.irp n, 0,2,4,6
	\op\()dc1 $f\n, 256+16*\n($16)
	.endr
	.endif
	.set	noat
	.irp n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
	word	\op, $\n, WORD*\n
	.endr
	.set	at
.endm

load:
	system_call 4003, 5000, 0
	beqz	$2, exit
	li	$16, STATE
	move	$17, $0
	.irp n, 0,1,2,3,4,5,6,7
	lbu	$18, 776+\n($16)
	ins	$17, $18, \n, 1
	.endr
	ctc1	$17, $25
	word	l, $17, 808
	mthi	$17
	word	l, $17, 808+WORD
	mtlo	$17
	move_registers l, ld
	jr	$31
exit:
	system_call 4001, 5058, 0

store:
	move_registers s, st
	mfhi	$17
	word	s, $17, 808
	mflo	$17
	word	s, $17, 808+WORD
	cfc1	$17, $25
	.irp n, 0,1,2,3,4,5,6,7
	ext	$18, $17, \n, 1
	sb	$18, 776+\n($16)
	.endr
	system_call 4004, 5001, 1
	jr	$31

.macro	enter
	jal	load
.endm

.macro	leave
	jal	store
.endm

.macro	again
	j	_start
.endm
