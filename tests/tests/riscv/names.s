	.attribute stack_align, 16
	.equ	CSR_CUSTOM, 0x7c0
	.variant_cc entry
	.globl	entry
entry:	call	ra
	call	t0, a0
	tail	sp
	jump	gp, t1
	j	zero
	jal	tp
	jal	ra, fp
	beqz	a0, ta
	bltu	a0, a1, rw
	la	a0, a3
	lla	a0, e32
	la.tls.ie a0, tls_a
	lw	a0, a4
	sw	a0, a5, t0
	fld	fa0, rne, t0
	call	far@plt
	lui	a0, %hi(high)
	addi	a0, a0, %lo(high + 4)
	lw	a0, %lo(low)(a0)
1:	auipc	a0, %got_pcrel_hi(shared)
	lw	a0, %pcrel_lo(1b)(a0)
	add	a0, a0, tp, %tprel_add(tls_b)
	lw	a0, (a1)
	lw	a0, (4 * 2)(a1)
	amoswap.w.aqrl a0, a1, (a2)
	csrr	a0, mstatus
	csrw	CSR_CUSTOM, a0
	csrrwi	a0, sscratch, 1
	fence	iorw, ow
	fadd.d	fa0, fa1, fa2, rtz
	fcvt.w.s a0, fa0, dyn
	fli.s	fa0, inf
	fli.d	fa0, 0.5
	vsetvli	t0, a0, e8, mf2, ta, mu
	vle8.v	v8, (a0), v0.t
	.insn	r OP, 0, 0, a0, a1, a2
	.insn	i LOAD, 2, a0, %lo(by_insn)(a1)
	.insn	j JAL, ra, s1
	.insn	4, 0x13
	.half	1, 2
	.word	word_sized
	.option	arch, +zba, -c
dollar$: ADD	a0, a0, a1	# a comment; not_a_label:
