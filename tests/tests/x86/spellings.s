# What people write by hand. Each line must be taken or refused just as GNU as does.
start:
	jz	start; jnae start; jpe start; jrcxz .; jecxz .; loopnz .; jmp .+2; jne .+300
	call	start; callq *%rax; call *8(%rax); jmp *start(,%rax,8); jmp *start(%rip)
	call	start@PLT; movq start@GOTPCREL(%rip), %rax; notrack jmp *%rax; bnd ret
	ljmp	*(%rax); lcall *(%rax); ljmpl *(%rax); lretq; lret $8; iretq; sysretl; sysretq
	xbegin	start; xabort $1; rep ret; rep nop; repz retq; ret $8; retq
	cmovzl	%eax, %ebx; cmovnc %rax, %rbx; cmovpoq (%rax), %rbx; setnae %al; setzb (%rax)
	sal	%eax; salq $1, (%rax); shl %cl, %rax; shld %rax, %rbx; rolw $8, %ax; shrl $255, %eax
	movzb	(%rax), %eax; movzx %al, %ecx; movsx %eax, %rcx; movslq %eax, %rax; movsw %ax, %ecx
	movsxd	%eax, %rax; movzwq (%rax), %rax; cltq; cdqe; cqto; cwd
	mov	$1, %rax; mov $0xffffffff, %rax; mov $-1, %eax; movabs $1, %rax; mov $start, %rax
	movabs	0x1122334455, %al; mov 0x1122334455, %rax; movabs $start, %rcx; mov %gs:40, %rax
	add	$0xffffff80, %eax; and $0xff, %al; and $0xff80, %ax; cmp $128, %rax; cmpb $-128, (%rax)
	test	$1, %al; test (%rax), %ecx; testb $0x80, 1(%rsp); xchg %eax, %eax; xchg %ax, %ax
	xchg	%rax, %rax; xchg (%rax), %ecx; imul $3, %eax; imul $300, (%rax), %ecx; div %ecx, %eax
	push	$1; pushq $start; pushw $1; push (%rax); pop %fs; pushf; popfq; enter $8, $0; leave
	rep movsb; rep stosq; repne scasb; movsl; lodsb (%rsi), %al; cmpsb %es:(%rdi), %ds:(%rsi)
	rep; stosb; stos %eax, (%rdi); xlat; insb; outsl; movsd; cmpsd
	in	$0x60, %al; inb %dx; outb %al, (%dx); outl %eax, $0x80; int $3; int3; int $0x80
	lock; cmpxchg16b (%rdi); lock xaddl %eax, (%rdi); xacquire lock decl (%rdi); lock xchg %eax, (%rdi)
	mov	%ds, %eax; mov %ax, %ds; movw %ds, (%rax); movl %eax, %ds; mov %ds, %rax; mov %cr3, %rax
	mov	%rax, %db7; str %eax; sldt %rax; ltr %ax; lgdt (%rax); verw (%rax); lsl %ax, %rax; lar %eax, %eax
	lea	(%rax,%rbx), %ecx; lea (,%rax,2), %rcx; lea (%eax), %ecx; lea 0(%rbp), %rax; lea (%r13), %rax
	lea	(%r12), %rax; lea 0x80000000(%rax), %eax; lea 8(%rip), %rax; mov (%rsp,1), %eax; mov (%rax,%rbx,), %eax
	mov	%ds:(%rax), %eax; mov %ss:(%rbp), %eax; mov %ds:(%rbp), %eax; cs nopw 0(%rax,%rax,1)
	data16 lea start@tlsgd(%rip), %rdi; rex64; rex.w fxsave (%rax); addr32 call start
	rep xcrypt-ctr; xstore-rng; xcryptecb; mov.s %eax, %ebx; pfadd (%r8,%r9), %mm0; sysexitl; sysexitq
	nop; nopl (%rax); nopw %ax; ud2a; ud1 %eax, %eax; pause; endbr64; prefetchw (%rax); clflush (%rax)
	monitor	%rax, %ecx, %edx; mwait %eax, %ecx; vmrun %rax; invlpga %rax, %ecx; tpause %ecx; rdpid %rax
	crc32b	%al, %eax; crc32 %rax, %rax; crc32w (%rax), %eax; bswapl %eax; movbe (%rax), %ax; mulxq %rax, %rbx, %rcx
	fld	%st; fadd; faddp; fsub %st, %st(1); fsubp %st, %st(2); fdivrp; fxch; fucomi %st(1); fcompp
	fildll	(%rax); fildq (%rax); fistpl (%rax); fldt (%rax); fstsw %ax; fnstsw; finit; fwait; fstcw (%rax)
	movd	%rax, %xmm0; movq %xmm0, %rax; movq (%rax), %xmm0; movq %xmm1, %xmm0; movd %mm0, %eax
	cmpltps	%xmm1, %xmm0; cmpunordsd (%rax), %xmm0; vcmpgt_oqpd %ymm0, %ymm1, %ymm2; pclmulhqlqdq %xmm0, %xmm1
	pmovmskb %xmm0, %rax; pextrw $1, %xmm0, %rax; pinsrw $1, %eax, %xmm0; pshufd $-1, %xmm0, %xmm0
	blendvps %xmm0, %xmm1, %xmm2; pblendvb %xmm1, %xmm2; sha256rnds2 %xmm1, %xmm2; cvtsi2sdq (%rax), %xmm0
	vmovaps	%xmm8, %xmm0; vmovdqa %ymm0, %ymm8; vmovq %xmm8, %xmm0; vmovss %xmm8, %xmm1, %xmm0
	{evex} vpaddd %xmm0, %xmm1, %xmm2; {vex3} vpxor %xmm0, %xmm0, %xmm0; {vex} vpdpbusd %ymm0, %ymm1, %ymm2
	{disp32} mov 1(%rax), %eax; {load} mov %eax, %ebx; {disp8} mov (%rax), %eax; {disp32} jmp .+2
	vaddps	{rz-sae}, %zmm0, %zmm1, %zmm2{%k1}{z}; vpaddq 64(%rax){1to8}, %zmm0, %zmm1; vpcmpnleud %zmm0, %zmm1, %k1
	vmovdqu8 64(%rax), %zmm0; vmovdqu8 65(%rax), %zmm0; vpgatherdd (%rax,%zmm1,4), %zmm0{%k1}; vcvtpd2psx (%rax), %xmm0

# Refused
	movl	%rax, %ebx
	movq	%eax, %rbx
	add	(%rax), (%rbx)
	push	%eax
	movb	%ah, %sil
	lea	(%rax,%rsp), %rax
	leaq	(%rax,%ebx), %rax
	addq	$0x80000000, %rax
	shl	%dl, %eax
	lock movl %eax, (%rax)
	lock addl (%rax), %eax
	pusha
	rep add	%eax, %ebx
	paddd	%xmm16, %xmm0
	vpxor	%xmm16, %xmm0, %xmm0
	pshufd	$256, %xmm0, %xmm0
	bswap	%ax
	cmove	%al, %bl
	inc	$1

	.intel_syntax noprefix
	mov	eax, 1; mov eax, [rax+rbx*4+8]; mov eax, 8[rax][rbx*2]; mov rax, offset start; mov eax, start
	mov	eax, dword ptr start[rip]; lea rax, [rip+start]; mov rax, qword ptr fs:[40]; mov rax, fs:40
	mov	byte ptr [rax], 1; movzx eax, word ptr [rax]; movsxd rax, dword ptr [rax]; lea rax, [rbx+rsp]
	jmp	start; jmp rax; jmp [rax]; call qword ptr [rax]; jmp short start; jmp fword ptr [rax]; push 1; push [rax]
	rep movsd; rep stos qword ptr [rdi], rax; movsd xmm0, [rax]; pushfq; iretq; retfq; in al, dx; out 0x80, al
	fld	qword ptr [rax]; fsub st(1), st; fdivp st(1), st; fstp tbyte ptr [rax]; shl eax, 1; imul eax, 3
	vaddps	zmm0{k1}{z}, zmm1, zmm2, {rn-sae}; vpaddd zmm0, zmm1, dword ptr [rax]{1to16}; vpaddd zmm0, zmm1, dword bcst [rax]
	inc	[rax]
	mov	eax, word ptr [rax]

	.att_syntax
	.code32
	pusha; popal; push %es; ljmp $8, $start; lcall $8, $0; mov start, %eax; inc %eax; aam; bound %eax, (%eax)
	jcxz	.; mov (%bx,%si), %ax; lgdtl start; iret; arpl %ax, %bx; pushl %ds; les (%eax), %eax; into
	sysret; sysexit; swapgs

	.code16
	mov	(%bx), %ax; mov %eax, %cr0; ljmpl $8, $start; push $1; pushl $1; call start; calll start; retl; lgdtl start
	mov	start, %ax; movl (%esp), %eax; jmp start; rep movsl; int $0x10; lidt (%bx); ljmpw $0, $start; pushfl
	.code16gcc
	push	$1; call start; ret; leave; pushf
