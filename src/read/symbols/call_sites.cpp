#include "read/symbols/call_sites.hpp"

#include <array>

#include "read/process.hpp"
#include "read/symbols/name_match.hpp"

namespace kerntap::read {
namespace {

constexpr std::array kRuntimeLibraries = {"*/libkerntap_*", "*/libcuda.so*", "*/libcudart*",
                                          "*/libcupti*",    "*/libcublas*",  "*/libnvidia-*",
                                          "*/libOpenCL*",   "*/libpocl*"};

/// The CUDA runtime is usually linked statically, and nvcc makes stubs around it. kerntap's own
/// templates are compiled into the program.
constexpr std::array kRuntimeFunctions = {
    "libcudart_static_*", "__cudart*",        "cudart::*",   "__cudaLaunch*", "*__device_stub_*",
    "cudaLaunch*",        "cudaGraphLaunch*", "cudaMemcpy*", "cudaMemset*",   "kerntap::*"};

constexpr std::array kRuntimeSources = {"*/kerntap/trace.hpp", "*/include/kerntap/*",
                                        "*kerntap.f90",        "*/cuda_runtime.h",
                                        "*/CL/opencl.hpp",     "*/CL/cl.hpp"};

bool is_runtime(const Site& site, const Kernel& kernel) {
  const bool is_host_stub = kernel.backend == KERNTAP_BACKEND_CUDA && site.function == kernel.name;
  return is_host_stub || matches_any(kRuntimeFunctions, site.function) ||
         matches_any(kRuntimeSources, site.file);
}

}  // namespace

const std::vector<Site>& CallSites::of(const Launch& launch) {
  const Stack* stack = launch.process->catalog().stack(launch.fact(KERNTAP_FACT_STACK));
  const auto [entry, is_new] =
      by_stack_.try_emplace({stack, stack != nullptr ? &launch.kernel() : nullptr});
  std::vector<Site>& sites = entry->second;
  if (!is_new || stack == nullptr) {
    return sites;
  }
  bool in_program = false;
  for (const Frame& frame : *stack) {
    if (frame.line != nullptr) {
      sites.push_back({frame.line->function, frame.line->file, frame.line->line, frame});
      in_program = true;
      continue;
    }
    if (!in_program && matches_any(kRuntimeLibraries, frame.module->path)) {
      sites.clear();
      continue;
    }
    for (const Site& site : sites_at(frame)) {
      if (!in_program && is_runtime(site, launch.kernel())) {
        sites.clear();  // Any nameless frames inside this one were the runtime's too.
      } else {
        sites.push_back(site);
        in_program = in_program || !site.function.empty();
      }
    }
  }
  return sites;
}

const std::vector<Site>& CallSites::sites_at(const Frame& frame) {
  std::vector<Site>& sites = by_frame_[{frame.module, frame.address}];
  if (sites.empty()) {
    const Module& module = *frame.module;
    sites =
        files_.try_emplace({module.path, module.build_id}, module).first->second.sites_at(frame);
  }
  return sites;
}

std::set<std::string> CallSites::problems() const {
  std::set<std::string> all;
  for (const auto& [key, file] : files_) {
    if (!file.problem().empty()) {
      all.insert(file.problem());
    }
  }
  return all;
}

}  // namespace kerntap::read
