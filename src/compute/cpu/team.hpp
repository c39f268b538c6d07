// Divides a CPU kernel's index space among threads.
#pragma once

#include <functional>

#include "compute/driver.hpp"

namespace kerntap::compute {

class CpuFunction final : public Function {
 public:
  std::function<void(const IndexRange&, const Argument*)> call;
};

/// Runs a kernel on this thread and its helpers, and throws what it threw first.
void run_on_team(const Operation& operation);

}  // namespace kerntap::compute
