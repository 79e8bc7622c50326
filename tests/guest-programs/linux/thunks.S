/* The kernel's thunks and sequences, under the names that they have in its symbols. */
	.text
	.balign 64
	.irp reg, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
	.balign 32, 0xcc
	.globl __x86_indirect_thunk_\reg
__x86_indirect_thunk_\reg:
	call 1f
	int3
1:	mov %\reg, (%rsp)
	/* This is a return site like any other, so it must have the long form. */
	{disp32} jmp __x86_return_thunk
	.endr

	.balign 64, 0xcc
	.globl __x86_return_thunk
__x86_return_thunk:
	call srso_safe_ret
	ud2
	.balign 64, 0xcc
srso_safe_ret:
	lea 8(%rsp), %rsp
	ret
	int3

/* Each sequence returns by a jump, since after most of them a return would be mispredicted. */
.macro sequence name
	.balign 64, 0xcc
	.globl sequence_\name
sequence_\name:
.endm

.macro done
	pop %rdx
	jmp *%rdx
.endm

sequence none
	done

sequence buffer_clear
	mov %ss, -8(%rsp)
	verw -8(%rsp)
	done

sequence rsb_fill
	mov $16, %eax
1:	call 2f
	int3
2:	call 3f
	int3
3:	add $16, %rsp
	dec %eax
	jnz 1b
	lfence
	done

sequence untraining
	call 1f
	done
1:	nop
	nop
	lfence
	/* The entry code's untraining always ends in the thunk, so the patching must not find it. */
	call srso_safe_ret
	ud2

	.section .note.GNU-stack, "", @progbits
