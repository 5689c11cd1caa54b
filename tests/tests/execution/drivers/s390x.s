# The state holds r0 to r11 from 0, v0 to v15 from 256 with the leftmost half first, and the condition
# code at 768. Each doubleword has its lowest byte first. No case names r12 to r14.

.macro	system_call number, file
	lghi	%r2, \file
	llilf	%r3, STATE
	lghi	%r4, SIZE
	svc	\number
.endm

load:
	system_call 3, 0
	cgije	%r2, 0, exit
	llilf	%r13, STATE
	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
	lrvg	%r1, 256+16*\n(%r13)
	lrvg	%r2, 264+16*\n(%r13)
	vlvgp	\n, %r1, %r2
	.endr
	lrv	%r1, 768(%r13)
	sll	%r1, 28
	spm	%r1
	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11
	lrvg	\n, 8*\n(%r13)
	.endr
	br	%r14
exit:
	system_call 1, 0

store:
	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11
	strvg	\n, 8*\n(%r13)
	.endr
	ipm	%r1
	srl	%r1, 28
	strv	%r1, 768(%r13)
	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
	vlgvg	%r1, \n, 0
	vlgvg	%r2, \n, 1
	strvg	%r1, 256+16*\n(%r13)
	strvg	%r2, 264+16*\n(%r13)
	.endr
	system_call 4, 1
	br	%r14

.macro	enter
	brasl	%r14, load
.endm

.macro	leave
	brasl	%r14, store
.endm

.macro	again
	jg	_start
.endm
