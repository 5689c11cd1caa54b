// The state holds x0 to x30 and sp from 0, the vectors from 256, NZCV at 768, FPSR at 772,
// and the predicates from 784. SVE's vectors are as short as they can be.

.macro	system_call number, file
	mov	x0, #\file
	mov	x1, #STATE
	mov	x2, #SIZE
	mov	x8, #\number
	svc	#0
.endm

.macro	move_vectors op
	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	\op	q\n, [x30, #256 + 16 * \n]
	.endr
.endm

.macro	move_predicates op
	add	x30, x30, #784
	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
	\op	p\n, [x30, #\n, mul vl]
	.endr
	sub	x30, x30, #784
.endm

.macro	move_integers op
	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28
	\op	x\n, [x30, #8 * \n]
	.endr
.endm

// Loads all but x29 and x30.
load:
	mov	x29, x30
	system_call 63, 0
	cbz	x0, exit
.ifdef	STREAMING
	smstart
	mov	w12, #0
	adr	x0, load
	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
	ldr	za[w12, \n], [x0, #\n, mul vl]
	.endr
.endif
	mov	x30, #STATE
	ldr	w0, [x30, #768]
	msr	nzcv, x0
	ldr	w0, [x30, #772]
	msr	fpsr, x0
	ldr	x0, [x30, #248]
	mov	sp, x0
	move_vectors ldr
	move_predicates ldr
	setffr
	move_integers ldr
	clrex
	ret	x29
exit:
	system_call 93, 0

// Stores all but x29 and x30.
store:
	mov	x29, x30
	mov	x30, #STATE
	move_integers str
	move_vectors str
	move_predicates str
	mov	x0, sp
	str	x0, [x30, #248]
	mrs	x0, nzcv
	str	w0, [x30, #768]
	mrs	x0, fpsr
	str	w0, [x30, #772]
	system_call 64, 1
	ret	x29

.macro	enter
	bl	load
	ldp	x29, x30, [x30, #232]
.endm

// The thread pointer is the only place to spare.
.macro	leave
	msr	tpidr_el0, x30
	mov	x30, #STATE
	str	x29, [x30, #232]
	mrs	x29, tpidr_el0
	str	x29, [x30, #240]
	msr	tpidr_el0, xzr
	bl	store
.endm

.macro	again
	b	_start
.endm
