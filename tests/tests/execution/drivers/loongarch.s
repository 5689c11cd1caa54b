# The state holds r0 to r15 from 0, eight floats or vectors from 256, and the condition registers from 776.
# No case names r16 or those after it.

.macro	system_call number, file
	li.d	$a0, \file
	li.d	$a1, STATE
	li.d	$a2, SIZE
	li.d	$a7, \number
	syscall	0
.endm

.macro	move_registers op
	.irp n, 0,1,2,3,4,5,6,7
	.ifdef VECTORS
	xv\op	$xr\n, $r30, 256+32*\n
	.else
	f\op\().d $f\n, $r30, 256+8*\n
	.endif
	.endr
	.irp n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
	\op\().d $r\n, $r30, 8*\n
	.endr
.endm

load:
	system_call 63, 0
	beqz	$a0, exit
	li.d	$r30, STATE
	.irp n, 0,1,2,3,4,5,6,7
	ld.b	$r28, $r30, 776+\n
	movgr2cf $fcc\n, $r28
	.endr
	move_registers ld
	jr	$r29
exit:
	system_call 93, 0

store:
	move_registers st
	.irp n, 0,1,2,3,4,5,6,7
	movcf2gr $r28, $fcc\n
	st.b	$r28, $r30, 776+\n
	.endr
	system_call 64, 1
	jr	$r29

.macro	enter
	pcaddi	$r29, 2
	b	load
.endm

.macro	leave
	pcaddi	$r29, 2
	b	store
.endm

.macro	again
	b	_start
.endm
