/* The addresses that a program is given in place of the driver's functions.
 *
 * One piece of code serves every signature, even those of a later driver. It lays the six registers
 * and the first ten words of the stack out as an array, which it shows to kerntap_cuda_enter. Then
 * it hands them all on to the driver. This is for the System V ABI of x86-64. */
#include <cet.h>

#include "taps/cuda/catching/stubs.h"

        .text
        .type   kerntap_cuda_call, @function
kerntap_cuda_call:
        .cfi_startproc
        push    %rbp
        .cfi_def_cfa_offset 16
        .cfi_offset %rbp, -16
        mov     %rsp, %rbp
        .cfi_def_cfa_register %rbp
        /* Sixteen words, then two floating-point arguments, and a word for what must be kept. */
        sub     $160, %rsp
        .set    offset, 0
.irp register, rdi, rsi, rdx, rcx, r8, r9
        mov     %\register, offset(%rsp)
        .set    offset, offset + 8
.endr
.rept 10
        mov     offset - 32(%rbp), %rax
        mov     %rax, offset(%rsp)
        .set    offset, offset + 8
.endr
        movq    %xmm0, -32(%rbp)
        movq    %xmm1, -24(%rbp)
        mov     %r11d, %edi
        mov     %rsp, %rsi
        call    kerntap_cuda_enter
        mov     %rdx, -8(%rbp)
        movq    -32(%rbp), %xmm0
        movq    -24(%rbp), %xmm1
.irp register, rdi, rsi, rdx, rcx, r8, r9
        pop     %\register
.endr
        call    *%rax
        mov     -8(%rbp), %rdi
        test    %rdi, %rdi
        jz      1f
        mov     %eax, %esi
        call    kerntap_cuda_leave
1:      leave
        .cfi_def_cfa %rsp, 8
        ret
        .cfi_endproc
        .size   kerntap_cuda_call, . - kerntap_cuda_call

        .globl  kerntap_cuda_stubs
        .hidden kerntap_cuda_stubs
        .type   kerntap_cuda_stubs, @function
        .balign KERNTAP_CUDA_STUB_BYTES
kerntap_cuda_stubs:
        .cfi_startproc
        .set    slot, 0
.rept KERNTAP_CUDA_STUB_COUNT
        endbr64
        mov     $slot, %r11d
        jmp     kerntap_cuda_call
        .balign KERNTAP_CUDA_STUB_BYTES
        .set    slot, slot + 1
.endr
        .cfi_endproc
        .size   kerntap_cuda_stubs, . - kerntap_cuda_stubs

        .section .note.GNU-stack, "", @progbits
