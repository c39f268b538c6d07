/* The numbers that stubs.S and extensions.cpp share. */
#pragma once

/* NOLINTBEGIN(modernize-macro-to-enum): the assembler reads them too. */
#define KERNTAP_EXTENSION_STUB_COUNT 1024
#define KERNTAP_EXTENSION_STUB_BYTES 16
/* NOLINTEND(modernize-macro-to-enum) */
