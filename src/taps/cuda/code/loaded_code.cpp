#include "taps/cuda/code/loaded_code.hpp"

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "probes/capture/chooser.hpp"
#include "record/recorder.h"
#include "taps/common/handle_map.hpp"
#include "taps/common/survive.hpp"
#include "taps/common/whole_file.hpp"
#include "taps/cuda/calls.hpp"
#include "taps/cuda/capture/cubins.hpp"
#include "taps/cuda/code/code_image.hpp"
#include "taps/cuda/code/kernels.hpp"
#include "taps/cuda/code/triton_cache.hpp"
#include "taps/cuda/contexts.hpp"

namespace kerntap::cuda {
namespace {

/// Modules and functions end with their context. Libraries and their kernels belong to none.
enum class Scope : uint8_t { kContext, kProcess };

struct LoadedImage {
  Code code;
  std::vector<const void*> handles;
};

struct CodeHandle {
  std::shared_ptr<LoadedImage> image;
  CUcontext context = nullptr;
};

class CodeHandles {
 public:
  std::shared_ptr<LoadedImage> image_of(const void* handle) {
    const std::scoped_lock lock(mutex_);
    const auto found = by_handle_.find(handle);
    return found != by_handle_.end() ? found->second.image : nullptr;
  }

  void add(const void* handle, const CodeHandle& code) {
    const std::scoped_lock lock(mutex_);
    if (CodeHandle& known = by_handle_[handle]; known.image != code.image) {
      known = code;
      code.image->handles.push_back(handle);
    }
  }

  void forget(const std::shared_ptr<LoadedImage>& image) {
    const std::scoped_lock lock(mutex_);
    for (const void* handle : image->handles) {
      if (const auto found = by_handle_.find(handle);
          found != by_handle_.end() && found->second.image == image) {
        by_handle_.erase(found);
      }
    }
  }

  void forget(CUcontext context) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(by_handle_, [=](const auto& entry) { return entry.second.context == context; });
  }

 private:
  std::mutex mutex_;
  std::unordered_map<const void*, CodeHandle> by_handle_;
};

/// The first parameters of a function that makes a handle from an image, a path or another handle.
struct MakingParameters {
  const void* const* made;
  const void* source;
};

/// The parameters of a function that lists a module's functions or a library's kernels.
struct ListingParameters {
  const void* const* made;
  unsigned count;
  const void* source;
};

void add_handles(Scope scope, std::span<const void* const> handles,
                 const std::shared_ptr<LoadedImage>& image) {
  const CodeHandle code{.image = image,
                        .context = scope == Scope::kContext ? current_context() : nullptr};
  if (image && probes::is_capturing_on()) {
    claim_cubins_for(image->code.image);
  }
  for (const void* handle : image ? handles : handles.first(0)) {
    taps::immortal<CodeHandles>().add(handle, code);
  }
}

void add_image(const Call& call, Scope scope, const CodeImage& image, const char* path = nullptr) {
  static std::atomic<uint64_t> count = 0;
  if (image.hash != 0 || probes::is_capturing_on()) {
    const Code code{.hash = image.hash,
                    .build_ns = image.hash != 0 ? kerntap_recorder_compile_ns() : 0,
                    .triton = find_triton_signature(image.cubin, path),
                    .image = ++count};
    add_handles(scope, {call.parameters<MakingParameters>().made, 1},
                std::make_shared<LoadedImage>(LoadedImage{.code = code}));
  }
}

template <Scope Of>
void loaded(const Call& call) {
  add_image(call, Of, image_at(call.parameters<MakingParameters>().source));
}

template <Scope Of>
void loaded_file(const Call& call) {
  const auto* path = static_cast<const char*>(call.parameters<MakingParameters>().source);
  add_image(call, Of, image_in_file(taps::read_whole_file(path)), path);
}

template <Scope Of>
void derived(const Call& call) {
  const auto& [made, source] = call.parameters<MakingParameters>();
  add_handles(Of, {made, 1}, taps::immortal<CodeHandles>().image_of(source));
}

struct KernelNames : taps::HandleMap<std::string> {};

void keep_name(const Call& call, std::string_view name) {
  if (driver().function_name.address == nullptr) {
    taps::immortal<KernelNames>().assign(taps::key_of(*call.parameters<MakingParameters>().made),
                                         std::string(name));
  }
}

template <Scope Of>
void found_by_name(const Call& call) {
  derived<Of>(call);
  keep_name(call, call.parameters<cuModuleGetFunction_params>().name);
}

void found_by_kernel(const Call& call) {
  derived<Scope::kContext>(call);
  keep_name(call, looked_up_name(call.parameters<MakingParameters>().source));
}

template <Scope Of>
void listed(const Call& call) {
  const auto& [made, count, source] = call.parameters<ListingParameters>();
  add_handles(Of, {made, count}, taps::immortal<CodeHandles>().image_of(source));
}

/// This comes first, because another thread may be given the same handles before the call returns.
void begin_unloading(const Call& call) {
  auto& handles = taps::immortal<CodeHandles>();
  if (const auto image = handles.image_of(call.parameters<const void*>())) {
    handles.forget(image);
  }
  forget_kernel_handles();
}

void finish_unloading(const Call& /*call*/) {
  forget_kernel_handles();
}

}  // namespace

Code code_of(const void* handle) {
  const auto image = taps::immortal<CodeHandles>().image_of(handle);
  return image ? image->code : Code();
}

std::string looked_up_name(const void* handle) {
  return taps::immortal<KernelNames>().find(taps::key_of(handle));
}

void forget_code_in(CUcontext context) {
  taps::immortal<CodeHandles>().forget(context);
}

void add_code_calls(std::vector<CallRow>& rows) {
  rows.insert(rows.end(),
              {
                  on_success<loaded<Scope::kContext>>("cuModuleLoadData"),
                  on_success<loaded<Scope::kContext>>("cuModuleLoadDataEx"),
                  on_success<loaded<Scope::kContext>>("cuModuleLoadFatBinary"),
                  on_success<loaded<Scope::kProcess>>("cuLibraryLoadData"),
                  on_success<loaded_file<Scope::kContext>>("cuModuleLoad"),
                  on_success<loaded_file<Scope::kProcess>>("cuLibraryLoadFromFile"),
                  on_success<found_by_name<Scope::kContext>>("cuModuleGetFunction"),
                  on_success<derived<Scope::kContext>>("cuLibraryGetModule"),
                  on_success<found_by_kernel>("cuKernelGetFunction"),
                  on_success<found_by_name<Scope::kProcess>>("cuLibraryGetKernel"),
                  on_success<listed<Scope::kContext>>("cuModuleEnumerateFunctions"),
                  on_success<listed<Scope::kProcess>>("cuLibraryEnumerateKernels"),
                  {.name = "cuLibraryUnload", .enter = begin_unloading, .exit = finish_unloading},
                  {.name = "cuModuleUnload", .enter = begin_unloading, .exit = finish_unloading},
              });
}

}  // namespace kerntap::cuda
