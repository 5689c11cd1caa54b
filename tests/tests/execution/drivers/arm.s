@ The state holds r0 to r14 from 0, APSR at 64, FPSCR at 68 and the vectors from 72.

.macro	system_call number, file
	mov	r0, #\file
	mov	r1, #STATE
	mov	r2, #SIZE
	mov	r7, #\number
	svc	#0
.endm

@ Loads all but r12 and lr.
load:
	mov	r12, lr
	system_call 3, 0
	cmp	r0, #0
	beq	exit
	mov	lr, #STATE
	ldrd	r0, r1, [lr, #64]
	msr	apsr_nzcvqg, r0
	vmsr	fpscr, r1
	add	r0, lr, #72
	vldm	r0!, {d0-d15}
	vldm	r0!, {d16-d31}
	ldr	r0, [lr, #52]
	mov	sp, r0
	ldm	lr, {r0-r11}
	clrex
	bx	r12
exit:
	system_call 1, 0

@ Stores all but r12 and lr.
store:
	mov	r12, lr
	mov	lr, #STATE
	stm	lr, {r0-r11}
	mov	r0, sp
	str	r0, [lr, #52]
	mrs	r0, apsr
	vmrs	r1, fpscr
	strd	r0, r1, [lr, #64]
	add	r0, lr, #72
	vstm	r0!, {d0-d15}
	vstm	r0!, {d16-d31}
	system_call 4, 1
	bx	r12

.macro	enter
	bl	load
	ldr	r12, [lr, #48]
	ldr	lr, [lr, #56]
.endm

@ The user's own thread register is the only place to spare.
.macro	leave
	mcr	p15, 0, lr, c13, c0, 2
	mov	lr, #STATE
	str	r12, [lr, #48]
	mrc	p15, 0, r12, c13, c0, 2
	str	r12, [lr, #56]
	bl	store
.endm

.macro	again
	b	_start
.endm
