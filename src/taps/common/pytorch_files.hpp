// How the watcher and the CUDA tap tell that a process has PyTorch, and what they then load.
#pragma once

namespace kerntap::taps {

/// Every build of PyTorch has this library, which holds its dispatcher and its autograd engine.
inline constexpr const char* kPyTorchSoname = "libtorch_cpu.so";

inline constexpr const char* kPyTorchTap = "libkerntap_pytorch.so";
inline constexpr const char* kPyTorchTapEntry = "kerntap_pytorch_attach";

}  // namespace kerntap::taps
