/* What the preloaded watcher and the libraries that it loads know of each other. They find these
 * functions with dlsym. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/** In the watcher: has it call `on_load` whenever a library has been relocated, before that
 * library's constructors run. It keeps up to four such functions. */
void kerntap_watch_loads(void (*on_load)());

/** In the BLAS tap: taps the libraries that were loaded since its last call. If it is `too_late`
 * for that, it notes them as gaps. */
void kerntap_blas_tap_new_libraries(int too_late);

/** In the PyTorch tap: starts it, if the process has PyTorch and that has not been done yet. */
void kerntap_pytorch_attach(void);

/** In the CUDA tap: redirects the functions of each loaded copy of the driver. */
void kerntap_cuda_attach(void);

/** In the NCCL tap: taps each loaded copy of NCCL that it has not tapped yet. */
void kerntap_nccl_attach(void);

/** In the NVRTC tap: the same for NVRTC and nvJitLink. */
void kerntap_nvrtc_attach(void);

/** In the takeover library: sends the calls of every other copy of libkerntap_trace in the process
 * to the recorder that the taps use. */
void kerntap_take_over_copies(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
