// The driver functions that launch a kernel.
#include <span>

#include "taps/cuda/code/kernels.hpp"
#include "taps/cuda/launches/issue.hpp"
#include "taps/cuda/streams/events.hpp"

namespace kerntap::cuda {
namespace {

/// A cooperative function launches as if it were given this attribute.
constexpr CUlaunchAttribute kCooperative{.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
                                         .value = {.cooperative = 1}};

[[gnu::noinline]] void add_attribute(taps::FactList& facts, const CUlaunchAttribute& attribute) {
  const CUlaunchAttributeValue& value = attribute.value;
  if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION && value.clusterDim.x > 0) {
    const auto& [x, y, z] = value.clusterDim;
    facts.add_extents(KERNTAP_FACT_CLUSTER_X, x, y, z);
  } else if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && value.cooperative != 0) {
    static const auto key =
        kerntap_recorder_attribute("cooperative", KERNTAP_ATTRIBUTE_FLAG, nullptr);
    facts.add(key, 1);
  } else if (attribute.id == CU_LAUNCH_ATTRIBUTE_PRIORITY) {
    static const auto key =
        kerntap_recorder_attribute("priority", KERNTAP_ATTRIBUTE_SIGNED, nullptr);
    facts.add(key, static_cast<uint64_t>(int64_t{value.priority}));
  }
}

[[gnu::always_inline]] inline void issue_kernel(
    const Call& call, CUstream stream, const KernelCall& kernel,
    std::span<const CUlaunchAttribute> attributes = {}) {
  const auto destination = Destination::of(call, stream, kernel.function);
  if (!destination) {
    return;
  }
  Work work = describe_kernel(kernel, destination->ordinal());
  work.attributes = attributes;
  for (const CUlaunchAttribute& attribute : attributes) {
    add_attribute(work.facts, attribute);
  }
  issue(*destination, work);
}

// The two usual ways to launch are flattened. They run between the driver's calls with cold caches,
// and each separate function would also look the thread's variables up again.
[[gnu::flatten]] void launch(const Call& call) {
  const auto& given = call.parameters<cuLaunchKernel_params>();
  issue_kernel(call, given.hStream, kernel_call(given, given.f, given.kernelParams, given.extra));
}

void launch_cooperative(const Call& call) {
  const auto& given = call.parameters<cuLaunchCooperativeKernel_params>();
  issue_kernel(call, given.hStream, kernel_call(given, given.f, given.kernelParams, nullptr),
               {&kCooperative, 1});
}

/// A launch can record an event that fires while its kernel is still running. So the event stands
/// neither for that launch's end, nor for whatever it stood for before.
[[gnu::noinline]] void note_early_events(std::span<const CUlaunchAttribute> attributes) {
  constexpr int kLaunchCompletionEvent = 12;  // It is newer than the headers of CUDA 12.0.
  for (const CUlaunchAttribute& attribute : attributes) {
    // The values of both attributes begin with the event.
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT ||
        static_cast<int>(attribute.id) == kLaunchCompletionEvent) {
      stands_for_unseen(attribute.value.programmaticEvent.event);
    }
  }
}

[[gnu::flatten]] void launch_with_config(const Call& call) {
  const auto& given = call.parameters<cuLaunchKernelEx_params>();
  const CUlaunchConfig config = given.config != nullptr ? *given.config : CUlaunchConfig{};
  const std::span attributes(config.attrs, config.attrs != nullptr ? config.numAttrs : 0);
  if (!attributes.empty()) {
    note_early_events(attributes);
  }
  issue_kernel(call, config.hStream, kernel_call(config, given.f, given.kernelParams, given.extra),
               attributes);
}

void launch_on_several_devices(const Call& call) {
  const auto& given = call.parameters<cuLaunchCooperativeKernelMultiDevice_params>();
  const CUDA_LAUNCH_PARAMS* list = given.launchParamsList;
  for (const CUDA_LAUNCH_PARAMS& one : std::span(list, list != nullptr ? given.numDevices : 0)) {
    issue_kernel(call, one.hStream, kernel_call(one, one.function, one.kernelParams, nullptr),
                 {&kCooperative, 1});
  }
}

template <typename Parameters>
void launch_legacy(const Call& call) {
  const auto& given = call.parameters<Parameters>();
  if (const auto destination = Destination::of(call, stream_in(given))) {
    Work work = describe_legacy_kernel(given.f, destination->ordinal());
    issue(*destination, work);
  }
}

}  // namespace

void add_launch_calls(std::vector<CallRow>& rows) {
  rows.insert(
      rows.end(),
      {
          issuing_row<launch>("cuLaunchKernel",
                              kPacker<cuLaunchKernel_params, decltype(cuLaunchKernel)>),
          issuing_row<launch_with_config>("cuLaunchKernelEx"),
          issuing_row<launch_cooperative>(
              "cuLaunchCooperativeKernel",
              kPacker<cuLaunchCooperativeKernel_params, decltype(cuLaunchCooperativeKernel)>),
          issuing_row<launch_on_several_devices>("cuLaunchCooperativeKernelMultiDevice"),
          issuing_row<launch_legacy<cuLaunch_params>>("cuLaunch"),
          issuing_row<launch_legacy<cuLaunchGrid_params>>("cuLaunchGrid"),
          issuing_row<launch_legacy<cuLaunchGridAsync_params>>(
              "cuLaunchGridAsync",
              kPacker<cuLaunchGridAsync_params, CUresult(CUfunction, int, int, CUstream)>),
      });
}

}  // namespace kerntap::cuda
