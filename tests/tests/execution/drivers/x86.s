# The state holds the integer registers from 0, ymm0 to ymm15 from 256, the flags at 768 and MXCSR at 772.

.macro	system_call number, file
	mov	$\number, %eax
	mov	$\file, %edi
	mov	$STATE, %esi
	mov	$SIZE, %edx
	syscall
.endm

.macro	each_integer op
	at = STATE
	.irp register, rax,rcx,rdx,rbx,rsp,rbp,rsi,rdi,r8,r9,r10,r11,r12,r13,r14,r15
	.ifc \op, load
	mov	at, %\register
	.else
	mov	%\register, at
	.endif
	at = at + 8
	.endr
.endm

	.lcomm	stack, 256
	.lcomm	control, 4

load:
	system_call 0, 0
	test	%eax, %eax
	jz	exit
	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
	vmovdqu	STATE + 256 + 32 * \n, %ymm\n
	.endr
	mov	STATE + 772, %eax
	or	$0x1f80, %eax
	mov	%eax, control
	ldmxcsr	control
	mov	STATE + 768, %eax
	push	%rax
	popf
	ret
exit:
	system_call 60, 0

store:
	pushf
	pop	%rax
	mov	%eax, STATE + 768
	stmxcsr	STATE + 772
	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
	vmovdqu	%ymm\n, STATE + 256 + 32 * \n
	.endr
	system_call 1, 1
	ret

.macro	enter
	mov	$stack + 256, %esp
	call	load
	each_integer load
.endm

.macro	leave
	each_integer store
	mov	$stack + 256, %esp
	call	store
.endm

.macro	again
	jmp	_start
.endm
