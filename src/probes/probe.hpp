// A probe is work that kerntap does before or after a launch, and only on request.
//
// Unlike the rest of the code in a traced program, it may use the device. A probe derives from
// Probe and is turned on with `turn_on`. From then on, the taps call it through hooks.hpp.
#pragma once

#include <any>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "probes/device.hpp"
#include "record/recorder.h"
#include "taps/common/fact_list.hpp"

namespace kerntap::probes {

/// What the program stated for a launch.
struct LaunchDetails {
  struct Argument {
    kerntap_arg_form form;
    size_t size;
    std::string bytes;  ///< Empty for the forms that have none.
  };

  void add(const kerntap_arg& argument) {
    const auto* bytes = static_cast<const char*>(argument.bytes);
    arguments.push_back({argument.form, argument.size,
                         bytes != nullptr ? std::string(bytes, argument.size) : std::string()});
  }

  uint32_t kernel = 0;  ///< From kerntap_recorder_kernel.
  taps::FactList facts;
  std::vector<Argument> arguments;
};

/// A kernel launch, copy or fill that has been written to the trace, and that the driver gets next.
struct Launch {
  uint64_t id = 0;  ///< It is 0 if the launch is not being recorded.
  /// The variable from which its kernel reads the address of a dump buffer, or 0 if it has none.
  Memory dump_port = 0;
  bool takes_dump_buffer = false;  ///< Whether its kernel gets such a buffer as arguments.
  /// Copies the details, so a probe that needs none pays nothing. It is empty for the commands of
  /// an OpenCL command buffer and for native kernels.
  std::function<LaunchDetails()> details;
};

/// What the driver made of a call.
struct Response {
  bool accepted = false;
};

/// Any thread may call these, and several at once. A probe is never destroyed.
class Probe {
 public:
  /// `its_loss` is counted whenever the probe runs out of memory.
  explicit Probe(kerntap_counter its_loss) : loss(its_loss) {}
  virtual ~Probe() = default;

  /// These run around a driver call, which has one launch or those of a graph. `kept` is what
  /// `before` returned, and is empty if that threw.
  virtual std::any before(Stream& stream, std::span<const Launch> launches) = 0;
  virtual void after(Stream& stream, const Response& response, const std::any& kept) = 0;

  /// Writes new results into the trace. It runs whenever the program may have learnt that a launch
  /// has ended, so it must be quick when there are none.
  virtual void collect() {}

  /// Collects when no more results will come, after a fault or at exit. It returns whether the
  /// reader needs the driver's own records of the launches to make sense of the results.
  virtual bool collect_last() { return false; }

  /// The context is about to be destroyed, and its memory and mappings with it.
  virtual void forget(Context /*context*/) {}

  const kerntap_counter loss;
};

/// Adds a probe for the rest of the process's life, unless it is on already. Probes run before a
/// launch in the order in which they were turned on, and after it in reverse.
void turn_on(Probe& probe);

}  // namespace kerntap::probes
