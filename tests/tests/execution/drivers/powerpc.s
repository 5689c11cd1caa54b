# The state holds r0 to r12 from 0, vs0 to vs7 from 256, v0 to v7 from 384, cr0 at 768, a byte for each
# bit of the other fields from 780, and lr, ctr and xer from 808. No case names r28 to r31.

.macro	system_call number, file
	li	0, \number
	li	3, \file
	lis	4, STATE >> 16
	li	5, SIZE
	sc
.endm

.macro	move_registers op
	.irp n, 0,1,2,3,4,5,6,7
	li	28, 256+16*\n
	\op\()xvd2x \n, 30, 28
	li	28, 384+16*\n
	\op\()xvd2x 32+\n, 30, 28
	.endr
	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12
	\op\()d	\n, 8*\n(30)
	.endr
.endm

load:
	system_call 3, 0
	cmpdi	3, 0
	beq	exit
	lis	30, STATE >> 16
	lwz	28, 768(30)
	.set	bit, 4
	.rept	28
	lbz	29, 776+bit(30)
	add	28, 28, 28
	or	28, 28, 29
	.set	bit, bit+1
	.endr
	mtcr	28
	ld	28, 816(30)
	mtctr	28
	lbz	28, 824(30)
	lbz	29, 825(30)
	slwi	28, 28, 29
	rlwimi	28, 29, 30, 1, 1
	mtxer	28
	move_registers l
	blr
exit:
	system_call 1, 0

store:
	move_registers st
	mfctr	28
	std	28, 816(30)
	mfxer	28
	extrwi	29, 28, 1, 2
	stb	29, 824(30)
	extrwi	29, 28, 1, 1
	stb	29, 825(30)
	mfcr	28
	srwi	29, 28, 28
	stw	29, 768(30)
	.set	bit, 4
	.rept	28
	extrwi	29, 28, 1, bit
	stb	29, 776+bit(30)
	.set	bit, bit+1
	.endr
	system_call 4, 1
	blr

.macro	enter
	bl	load
	ld	28, 808(30)
	mtlr	28
.endm

.macro	leave
	mflr	28
	std	28, 808(30)
	bl	store
.endm

.macro	again
	b	_start
.endm
