// The page with its style and scripts, which cmake/AssemblePage.cmake puts together.
        .section .rodata
        .globl  kerntap_page_skeleton
        .hidden kerntap_page_skeleton
        .type   kerntap_page_skeleton, %object
kerntap_page_skeleton:
        .incbin KERNTAP_PAGE_SKELETON
        .byte   0
        .size   kerntap_page_skeleton, . - kerntap_page_skeleton

        .section .note.GNU-stack, "", %progbits
