# A small file that expands to a large one, as unrolled ciphers do.

.macro quarter_round a, b, c, d, rotation
	vpaddd	%ymm\b, %ymm\a, %ymm\a
	vpxor	%ymm\a, %ymm\d, %ymm\d
.if \rotation % 8 == 0
	vpshufb	rotate\rotation(%rip), %ymm\d, %ymm\d
.else
	vpslld	$\rotation, %ymm\d, %ymm15
	vpsrld	$(32 - \rotation), %ymm\d, %ymm\d
	vpor	%ymm15, %ymm\d, %ymm\d
.endif
	vpaddd	%ymm\d, %ymm\c, %ymm\c
.endm

.macro function name, rounds=10
	.globl	\name\@
	.type	\name\@, @function
\name\@:
	.set	offset, 0
.rept \rounds
.irp rotation, 16, 12, 8, 7
	quarter_round 0, 4, 8, 12, \rotation
	quarter_round 1, 5, 9, 13, \rotation
.endr
	vmovdqu	%ymm0, offset(%rdi)
	.set	offset, offset + 32
.endr
	ret
	.size	\name\@, . - \name\@
.endm

	.text
.rept 100
	function encrypt
	function decrypt, rounds=6
.endr
