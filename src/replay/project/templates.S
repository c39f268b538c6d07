// The files of a stand-alone reproducer that are the same for every launch. The build adds the
// folder templates/ to the assembler's search path.
.macro template name, file
        .globl  \name
        .hidden \name
        .type   \name, %object
\name:
        .incbin "\file"
        .byte   0
        .size   \name, . - \name
.endm

        .section .rodata
        template kerntap_project_cuda, cuda.cpp.in
        template kerntap_project_launch, launch.hpp.in
        template kerntap_project_opencl, opencl.cpp.in
        template kerntap_project_shared, shared.hpp.in

        .section .note.GNU-stack, "", %progbits
