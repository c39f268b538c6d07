/* The numbers that stubs.S and entry_points.cpp share. */
#pragma once

/* NOLINTBEGIN(modernize-macro-to-enum): the assembler reads them too. */
#define KERNTAP_CUDA_STUB_COUNT 2048
#define KERNTAP_CUDA_STUB_BYTES 16
/* NOLINTEND(modernize-macro-to-enum) */
