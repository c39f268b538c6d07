/* The addresses that a program is given in place of a driver's extension functions.
 *
 * Each stub passes its own number and the caller's arguments, as a SavedArguments of
 * extensions.hpp, to kerntap_opencl_extension. This is for the System V ABI of x86-64. */
#include <cet.h>

#include "taps/opencl/entry/stubs.h"

        .text
        .type   save_and_call, @function
save_and_call:
        .cfi_startproc
        lea     8(%rsp), %rax
        sub     $120, %rsp
        .cfi_adjust_cfa_offset 120
        .set    offset, 0
.irp register, rdi, rsi, rdx, rcx, r8, r9, xmm0, xmm1, xmm2, xmm3, xmm4, xmm5, xmm6, xmm7, rax
        movq    %\register, offset(%rsp)
        .set    offset, offset + 8
.endr
        mov     %r11d, %edi
        mov     %rsp, %rsi
        call    kerntap_opencl_extension
        add     $120, %rsp
        .cfi_adjust_cfa_offset -120
        ret
        .cfi_endproc
        .size   save_and_call, . - save_and_call

        .globl  kerntap_opencl_stubs
        .hidden kerntap_opencl_stubs
        .type   kerntap_opencl_stubs, @function
        .balign KERNTAP_EXTENSION_STUB_BYTES
kerntap_opencl_stubs:
        .cfi_startproc
        .set    slot, 0
.rept KERNTAP_EXTENSION_STUB_COUNT
        endbr64
        mov     $slot, %r11d
        jmp     save_and_call
        .balign KERNTAP_EXTENSION_STUB_BYTES
        .set    slot, slot + 1
.endr
        .cfi_endproc
        .size   kerntap_opencl_stubs, . - kerntap_opencl_stubs

        .section .note.GNU-stack, "", @progbits
