# The state holds x0 to x31 from 0, the floats from 256 and fflags at 768. `WORD` is a register's size.
# With `VECTORS`, those are at 256, and eight floats at 776.

.macro	word op, register, offset, base
	.if WORD == 8
	\op\()d	\register, \offset(\base)
	.else
	\op\()w	\register, \offset(\base)
	.endif
.endm

.macro	system_call number, file
	li	a0, \file
	li	a1, STATE
	li	a2, SIZE
	li	a7, \number
	ecall
.endm

# All but ra, gp and tp.
.macro	move_registers op
	.irp n, 2,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	word	\op, x\n, WORD*\n, gp
	.endr
	.ifdef VECTORS
	.irp n, 0,8,16,24
	addi	gp, gp, 256+16*\n
	v\op\()8r.v v\n, (gp)
	li	gp, STATE
	.endr
	.irp n, 0,1,2,3,4,5,6,7
	f\op\()d	f\n, 776+8*\n(gp)
	.endr
	.else
	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	f\op\()d	f\n, 256+8*\n(gp)
	.endr
	.endif
.endm

load:
	system_call 63, 0
	beqz	a0, exit
	li	gp, STATE
	lw	a0, 768(gp)
	fsflags	a0
	move_registers l
	jr	tp
exit:
	system_call 93, 0

store:
	move_registers s
	frflags	a0
	sw	a0, 768(gp)
	system_call 64, 1
	jr	tp

# No case names gp or tp, so the driver keeps them.
.macro	enter
	jal	tp, load
	word	l, ra, WORD, gp
.endm

.macro	leave
	word	s, ra, WORD, gp
	jal	tp, store
.endm

.macro	again
	j	_start
.endm
