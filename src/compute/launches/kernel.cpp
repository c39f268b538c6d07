// Implements the public Kernel and Program.
#include "kerntap/compute/kernel.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "compute/launches/launch_checks.hpp"
#include "compute/memory/buffer_state.hpp"
#include "compute/queues/queue_state.hpp"

namespace kerntap {
namespace {

std::string without_spaces(std::string_view text) {
  std::string bare(text);
  std::erase(bare, ' ');
  return bare;
}

}  // namespace

const std::string& Kernel::name() const {
  return function_->name;
}

const KernelInfo& Kernel::info() const {
  return function_->info;
}

void* Kernel::native() const {
  function_->is_lent = true;
  return function_->native;
}

Event Kernel::launch_list(const LaunchOptions& options,
                          std::span<compute::Argument> arguments) const {
  using Kind = compute::Operation::Kind;
  compute::Function& function = *function_;
  const auto subject = [&function] {
    return fmt::format("kernel '{}' on {}", function.name, function.device->info.id);
  };
  return Event(compute::on_behalf_of(subject, [&] {
    compute::QueueState& queue = function.device->choose(options.queue);
    const compute::Operation operation{.kind = Kind::kKernel,
                                       .function = &function,
                                       .geometry = compute::geometry_of(options, function),
                                       .arguments = arguments,
                                       .timed = options.timed && queue.is_timed()};
    compute::check_arguments(arguments, function, operation.geometry);
    if (operation.geometry.is_empty()) {
      return queue.submit({}, function_, options.after);
    }
    auto command = queue.submit(operation, function_, options.after);
    for (const compute::BufferState* noted = nullptr;
         const compute::Argument& argument : arguments) {
      if (argument.buffer != nullptr && argument.buffer != noted) {
        argument.buffer->note_use(*command);
        noted = argument.buffer;
      }
    }
    return command;
  }));
}

Kernel Program::kernel(std::string_view name) const {
  const std::string wanted = without_spaces(name);
  std::vector<compute::Function*> found;
  std::string overloads;
  for (const auto& function : module_->functions) {
    if (wanted == without_spaces(function->name) || wanted == function->symbol ||
        (!wanted.empty() && wanted == without_spaces(function->signature))) {
      found.push_back(function.get());
      overloads += (overloads.empty() ? "" : " or ") + function->signature;
    }
  }
  if (found.size() > 1) {
    throw ComputeError(fmt::format("kernel '{}' has overloads; ask for {}", name, overloads));
  }
  if (found.empty()) {
    throw ComputeError(fmt::format("the program has no kernel '{}'; it has {}", name,
                                   module_->functions.empty() ? "none" : module_->listing()));
  }
  return Kernel({module_, found.front()});
}

std::vector<std::string> Program::kernel_names() const {
  std::vector<std::string> names;
  for (const auto& function : module_->functions) {
    names.push_back(function->name);
  }
  return names;
}

const std::string& Program::log() const {
  return module_->log;
}

}  // namespace kerntap
