/* See lookup.h. On other processors, only programs that are linked to the runtime are reached. */
#if defined(__x86_64__)
#include <cet.h>
	.text
	.globl dlsym
	.type dlsym, @function
dlsym:
	.cfi_startproc
	_CET_ENDBR
	sub $24, %rsp
	.cfi_adjust_cfa_offset 24
	mov %rdi, (%rsp)
	mov %rsi, 8(%rsp)
	call lookup_choose
	mov (%rsp), %rdi
	mov 8(%rsp), %rsi
	add $24, %rsp
	.cfi_adjust_cfa_offset -24
	jmp *%rax
	.cfi_endproc
	.size dlsym, . - dlsym
#elif defined(__aarch64__)
	.text
	.balign 4
	.globl dlsym
	.type dlsym, %function
dlsym:
	.cfi_startproc
	hint 25 /* paciasp, which is also a landing pad */
	.cfi_window_save
	stp x29, x30, [sp, -32]!
	.cfi_adjust_cfa_offset 32
	.cfi_rel_offset x29, 0
	.cfi_rel_offset x30, 8
	stp x0, x1, [sp, 16]
	bl lookup_choose
	mov x16, x0
	ldp x0, x1, [sp, 16]
	ldp x29, x30, [sp], 32
	.cfi_adjust_cfa_offset -32
	.cfi_restore x29
	.cfi_restore x30
	hint 29 /* autiasp */
	.cfi_window_save
	br x16
	.cfi_endproc
	.size dlsym, . - dlsym

	/* A library keeps its branch protection only if each object says that it has BTI and PAC. */
	.section .note.gnu.property, "a"
	.balign 8
	.long 4, 16, 5
	.asciz "GNU"
	.long 0xc0000000, 4, 3, 0
#endif
	.section .note.GNU-stack, "", %progbits
