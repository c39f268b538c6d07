/* The fusion limit of kerntap/array.hpp, for C99. Link with kerntap::compute.
 *
 * No fused kernel is taller than the limit. It is kept for each thread and back end. */
#ifndef KERNTAP_ARRAY_H
#define KERNTAP_ARRAY_H

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/** For the back end of the thread's current device. It is 0 if that device cannot be opened. */
int kerntap_max_jit_length(void); /* NOLINT(modernize-redundant-void-arg) */

/** Returns 0. If `length` is not positive, or there is no such device, it changes nothing and
 * returns -1. */
int kerntap_set_max_jit_length(long long length);

/** The same for one back end: 0 for the CPU, 1 for CUDA and 2 for OpenCL. They open no device. */
int kerntap_max_jit_length_on(int backend);
int kerntap_set_max_jit_length_on(int backend, long long length);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
