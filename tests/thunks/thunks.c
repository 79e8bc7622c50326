/* The kernel's thunks, after arch/x86/lib/retpoline.S, for gcc's thunk-extern to call. */
__asm__(".text\n"
	".balign 64\n"
	".globl thunks_begin, thunks_end, __x86_return_thunk\n"
	"thunks_begin:\n"

	".irp reg, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15\n"
	".balign 32, 0xcc\n"
	".globl __x86_indirect_thunk_\\reg\n"
	"__x86_indirect_thunk_\\reg:\n"
	"	call 1f\n"
	"	int3\n"
	"1:	mov %\\reg, (%rsp)\n"
	"	ret\n"
	"	int3\n"
	".endr\n"

	".balign 64, 0xcc\n"
	"__x86_return_thunk:\n"
#ifdef SAFE_RETURN
	"	call 1f\n"
	"	ud2\n"
	".balign 64, 0xcc\n"
	"1:	lea 8(%rsp), %rsp\n"
#endif
	"	ret\n"
	"	int3\n"
	"thunks_end:\n");
