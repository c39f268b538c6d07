// The environment variables through which `kerntap run` instructs the recorder and the taps.
#pragma once

#include <cstdint>

namespace kerntap::format {

/// The trace's folder, as an absolute path. Without it nothing is recorded.
inline constexpr const char* kTraceVariable = "KERNTAP_TRACE";

/// In a job, the slot of the `kerntap run` above the process.
inline constexpr const char* kTaskVariable = "KERNTAP_TASK";

/// Comma-separated patterns: only kernels that match one are recorded.
inline constexpr const char* kOnlyVariable = "KERNTAP_ONLY";

/// The highest level of marks to record. Without it, all are.
inline constexpr const char* kLevelVariable = "KERNTAP_LEVEL";

/// If set: start paused; record native call stacks.
inline constexpr const char* kPausedVariable = "KERNTAP_PAUSED";
inline constexpr const char* kStacksVariable = "KERNTAP_STACKS";

/// If set: record neither Python's lines nor the frameworks' operators.
inline constexpr const char* kNoLinesVariable = "KERNTAP_NO_LINES";

/// If set: record the tensors of PyTorch's operators.
inline constexpr const char* kShapesVariable = "KERNTAP_SHAPES";

/// The size in bytes at which a process's file stops growing, and the one at which it starts to
/// write over its oldest launches instead. With neither, it does the latter at the default size.
inline constexpr const char* kMaxSizeVariable = "KERNTAP_MAX_SIZE";
inline constexpr const char* kKeepLastVariable = "KERNTAP_KEEP_LAST";
inline constexpr uint64_t kDefaultKeepLastBytes = uint64_t{4} << 30;

/// The size in bytes of a buffer that kernels dump into.
inline constexpr const char* kDumpBufferVariable = "KERNTAP_DUMP_BUFFER";
inline constexpr uint64_t kDefaultDumpBufferBytes = uint64_t{128} << 20;
inline constexpr uint64_t kLeastDumpBufferBytes = uint64_t{1} << 10;
inline constexpr uint64_t kMostDumpBufferBytes = uint64_t{16} << 30;

/// If set: take no device times unless `kerntap time` asks for them, count every launch, and keep a
/// small file.
inline constexpr const char* kLightVariable = "KERNTAP_LIGHT";
inline constexpr uint64_t kLightKeepLastBytes = uint64_t{16} << 20;

/// If set: put a progress marker behind each launch. Otherwise a stream has one for every
/// kMarkerSpacing launches.
inline constexpr const char* kPinpointVariable = "KERNTAP_PINPOINT";
inline constexpr uint32_t kMarkerSpacing = 64;

/// The launches to capture. format/captures/choice.hpp gives the encoding.
inline constexpr const char* kCaptureVariable = "KERNTAP_CAPTURE";

/// If set: record the calls of the CUDA driver.
inline constexpr const char* kCudaVariable = "KERNTAP_CUDA";

/// The routines to tap, as letters: b for BLAS and LAPACK, and c for cuBLAS. With 1, the calls of
/// BLAS level 1 are recorded as launches, and not only counted.
inline constexpr const char* kBlasVariable = "KERNTAP_BLAS";

/// If set: record the calls of NCCL.
inline constexpr const char* kNcclVariable = "KERNTAP_NCCL";

/// If set: add -cl-kernel-arg-info to OpenCL builds.
inline constexpr const char* kOpenClArgInfoVariable = "KERNTAP_OPENCL_ARG_INFO";

/// Copies of OPENCL_LAYERS and OCL_ICD_FILENAMES, because OpenCL's loaders split those in place.
inline constexpr const char* kOpenClLayersVariable = "KERNTAP_OPENCL_LAYERS";
inline constexpr const char* kOpenClDriversVariable = "KERNTAP_OPENCL_DRIVERS";

/// The user's own CUDA_INJECTION64_PATH, which the CUDA tap loads in its turn.
inline constexpr const char* kNextInjectionVariable = "KERNTAP_CUDA_NEXT_INJECTION";

/// The CUPTI library to use. Only the user sets this one.
inline constexpr const char* kCuptiVariable = "KERNTAP_CUPTI";

}  // namespace kerntap::format
