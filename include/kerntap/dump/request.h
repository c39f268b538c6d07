/* What a call in a kernel asks for: whether that is sound, and which threads and elements it
 * chooses. CUDA and OpenCL share it. */
#ifndef KERNTAP_DUMP_REQUEST_H
#define KERNTAP_DUMP_REQUEST_H

#include "wire.h"

/* NOLINTBEGIN(modernize-*, readability-identifier-naming, readability-implicit-bool-conversion) */

/** An option that is left at its default. */
#define KERNTAP_DEFAULT (-(kerntap_i64)0x7fffffffffffffffL - 1)

typedef struct kerntap_dump_request {
  unsigned kind;
  unsigned type;
  unsigned is_null;
  kerntap_i64 count;
  kerntap_i64 max_count;
  kerntap_i64 first_block;
  kerntap_i64 blocks;
  kerntap_i64 threads; /**< For a tile, the one thread that dumps it. */
  kerntap_i64 elements;
  kerntap_i64 stride;
  kerntap_i64 row_length;
} kerntap_dump_request;

/** The calling thread's place in its launch. Indices have x fastest. */
typedef struct kerntap_dump_caller {
  kerntap_i64 block;
  kerntap_i64 blocks;
  unsigned grid_x;
  unsigned grid_y;
  unsigned thread;
  unsigned threads;
} kerntap_dump_caller;

KERNTAP_DUMP_INLINE kerntap_i64 kerntap_dump_or(kerntap_i64 option, kerntap_i64 fallback) {
  return option != KERNTAP_DEFAULT ? option : fallback;
}

KERNTAP_DUMP_INLINE void kerntap_dump_require(kerntap_dump_mistake* first, int subject,
                                              kerntap_i64 given, kerntap_i64 low,
                                              kerntap_i64 high) {
  if (first->subject == KERNTAP_DUMP_SOUND && given != KERNTAP_DEFAULT &&
      (given < low || given > high)) {
    const kerntap_dump_mistake mistake = {subject, given, low, high};
    *first = mistake;
  }
}

KERNTAP_DUMP_INLINE kerntap_dump_mistake kerntap_dump_check(const kerntap_dump_request* request,
                                                            const kerntap_dump_caller* caller) {
  const int is_tile = request->kind == KERNTAP_DUMP_TILE;
  kerntap_dump_mistake first = {KERNTAP_DUMP_SOUND, 0, 0, 0};
  kerntap_dump_require(&first, KERNTAP_DUMP_BAD_POINTER, request->is_null ? 0 : 1, 1,
                       request->max_count);
  kerntap_dump_require(&first, KERNTAP_DUMP_BAD_COUNT, kerntap_dump_or(request->count, 0), 1,
                       request->max_count);
  kerntap_dump_require(&first, KERNTAP_DUMP_BAD_ELEMENTS, request->elements, 1, request->count);
  kerntap_dump_require(&first, KERNTAP_DUMP_BAD_STRIDE, request->stride, 1,
                       kerntap_dump_or(request->elements, request->count));
  kerntap_dump_require(&first, KERNTAP_DUMP_BAD_ROW_LENGTH, request->row_length, 1,
                       KERNTAP_DUMP_MAX_TILE);
  kerntap_dump_require(&first, is_tile ? KERNTAP_DUMP_BAD_THREAD : KERNTAP_DUMP_BAD_THREADS,
                       request->threads, 1 - is_tile, (kerntap_i64)caller->threads - is_tile);
  kerntap_dump_require(&first, KERNTAP_DUMP_BAD_FIRST_BLOCK, request->first_block, 0,
                       caller->blocks - 1);
  /* More blocks than there are is no mistake, since one kernel serves grids of many sizes. */
  if (request->blocks < 1) {
    kerntap_dump_require(&first, KERNTAP_DUMP_BAD_BLOCKS, request->blocks, 1, caller->blocks);
  }
  return first;
}

/* The rest are for sound requests. */

KERNTAP_DUMP_INLINE int kerntap_dump_has_block(const kerntap_dump_request* request,
                                               const kerntap_dump_caller* caller) {
  const kerntap_i64 place = caller->block - kerntap_dump_or(request->first_block, 0);
  return place >= 0 && place < kerntap_dump_or(request->blocks, caller->blocks);
}

KERNTAP_DUMP_INLINE int kerntap_dump_has_thread(const kerntap_dump_request* request,
                                                const kerntap_dump_caller* caller) {
  return request->kind == KERNTAP_DUMP_TILE
             ? caller->thread == kerntap_dump_or(request->threads, 0)
             : caller->thread < kerntap_dump_or(request->threads, caller->threads);
}

/** A header with all that the request and the caller give, for the caller alone. */
KERNTAP_DUMP_INLINE kerntap_dump_header kerntap_dump_describe(const kerntap_dump_request* request,
                                                              const kerntap_dump_caller* caller) {
  const unsigned stride = (unsigned)kerntap_dump_or(request->stride, 1);
  const unsigned elements = (unsigned)kerntap_dump_or(request->elements, request->count);
  const kerntap_dump_header header = {0,
                                      0,
                                      0,
                                      0,
                                      (unsigned char)request->kind,
                                      (unsigned char)request->type,
                                      0,
                                      0,
                                      (elements + stride - 1) / stride,
                                      stride,
                                      (unsigned)kerntap_dump_or(request->row_length, 0),
                                      (kerntap_u64)caller->block,
                                      caller->grid_x,
                                      caller->grid_y,
                                      caller->thread & ~31U,
                                      1U << (caller->thread & 31U),
                                      0,
                                      {0, 0, 0, 0}};
  return header;
}

/** What a thread notes that calls for a tile which another is to dump. */
KERNTAP_DUMP_INLINE kerntap_dump_mistake kerntap_dump_bystander(const kerntap_dump_request* request,
                                                                const kerntap_dump_caller* caller) {
  const kerntap_i64 wanted = kerntap_dump_or(request->threads, 0);
  const kerntap_dump_mistake note = {KERNTAP_DUMP_BAD_BYSTANDER, caller->thread, wanted, wanted};
  return note;
}

/** The request that writes a kerntap_dump_mistake. */
KERNTAP_DUMP_INLINE kerntap_dump_request kerntap_dump_complaint(void) {
  const kerntap_dump_request request = {
      KERNTAP_DUMP_MISTAKE, KERNTAP_TYPE_INT64, 0, 4, 4, 0, 1, 1, 4, 1, KERNTAP_DEFAULT};
  return request;
}

/** How many values from value `index` on go into one printed line of at most `most`. */
KERNTAP_DUMP_INLINE unsigned kerntap_dump_line_length(const kerntap_dump_header* header,
                                                      unsigned index, unsigned most) {
  unsigned length = header->count - index;
  if (header->kind == KERNTAP_DUMP_TILE) {
    const unsigned row =
        header->row_length != 0 ? header->row_length : KERNTAP_DUMP_ROW_LENGTH(header->type);
    const unsigned in_row =
        (row - (index * header->stride % row) + header->stride - 1) / header->stride;
    length = in_row < length ? in_row : length;
  }
  return length < most ? length : most;
}

/* NOLINTEND(modernize-*, readability-identifier-naming, readability-implicit-bool-conversion) */
#endif
