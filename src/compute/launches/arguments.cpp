// Checks a launch's arguments against its kernel's parameters, and words the errors.
#include <fmt/core.h>

#include <algorithm>

#include "compute/launches/launch_checks.hpp"
#include "compute/launches/scalars.hpp"
#include "compute/memory/buffer_state.hpp"

namespace kerntap::compute {
namespace {

using Given = Argument::Kind;
using Wanted = Parameter::Kind;

/// Checking an argument of `nullptr` makes it point at this null handle, which the driver can copy.
/// The same list of arguments may be launched again, so `is_nullptr` accepts both forms.
constexpr void* kNullHandle = nullptr;

bool is_nullptr(const Argument& argument) {
  return argument.data == nullptr || argument.data == static_cast<const void*>(&kNullHandle);
}

/// Whether a scalar fits a parameter. Their signs may differ, and an unknown type fits any.
bool are_alike(Scalar given, Scalar wanted) {
  return given == wanted || given == Scalar::kOther || wanted == Scalar::kOther ||
         (row_of(given).bytes == row_of(wanted).bytes &&
          row_of(given).is_float == row_of(wanted).is_float);
}

bool fits(const Argument& argument, const Parameter& parameter, Backend backend) {
  if (argument.kind == Given::kLocal || parameter.kind == Wanted::kLocal) {
    return argument.kind == Given::kLocal && backend == Backend::kOpenCl &&
           (parameter.kind == Wanted::kLocal || parameter.kind == Wanted::kUnknown);
  }
  if (parameter.bytes != 0 && parameter.bytes != argument.bytes) {
    return false;
  }
  if (argument.kind == Given::kPointer &&
      (parameter.kind == Wanted::kSpan || (backend == Backend::kOpenCl && !is_nullptr(argument)))) {
    return false;
  }
  const bool is_address = argument.kind != Given::kValue;
  const bool wants_bytes = is_address && row_of(parameter.scalar).bytes == 1;
  return parameter.kind == Wanted::kUnknown ||
         (is_address == (parameter.kind != Wanted::kValue) &&
          (wants_bytes || are_alike(argument.scalar, parameter.scalar)));
}

std::string argument_text(const Argument& argument) {
  const std::string type = row_of(argument.scalar).name;
  switch (argument.kind) {
    case Given::kBuffer:
      return type.empty() ? "a buffer" : "a buffer of " + type;
    case Given::kPointer:
      return "a bare pointer";
    case Given::kLocal:
      return "LocalBytes";
    case Given::kValue:
      break;
  }
  return type.empty() ? fmt::format("a value of {} bytes", argument.bytes) : type;
}

std::string parameter_text(const Parameter& parameter) {
  const ScalarRow& row = row_of(parameter.scalar);
  if (!parameter.declaration.empty()) {
    return parameter.declaration;
  }
  if (parameter.kind == Wanted::kPointer || parameter.kind == Wanted::kSpan) {
    return parameter.scalar == Scalar::kOther ? "a buffer"
                                              : fmt::format("a buffer of {}", row.name);
  }
  return parameter.scalar == Scalar::kOther ? fmt::format("{} bytes", parameter.bytes) : row.name;
}

void check_count(size_t given, const Function& function, const Geometry& geometry) {
  const std::vector<Parameter>& parameters = function.parameters;
  const bool ends_in_local = !parameters.empty() && parameters.back().kind == Wanted::kLocal;
  const bool takes_shared =
      function.device->info.backend == Backend::kOpenCl &&
      (geometry.shared_bytes > 0 || (ends_in_local && given + 1 == parameters.size()));
  if (takes_shared && !ends_in_local &&
      (parameters.empty() || parameters.back().kind != Wanted::kUnknown)) {
    throw ComputeError("on OpenCL, .shared_bytes needs a last parameter in local memory");
  }
  const size_t wanted = parameters.size() - (takes_shared ? 1 : 0);
  if (given != wanted) {
    throw ComputeError(fmt::format("it takes {} argument{}{}, and was given {}", wanted,
                                   wanted == 1 ? "" : "s",
                                   takes_shared ? " beside .shared_bytes" : "", given));
  }
}

void check_local(std::span<const Argument> arguments, const Function& function,
                 const Geometry& geometry) {
  const size_t limit = function.device->info.max_local_bytes;
  size_t total = function.info.local_bytes.value_or(0);
  const auto add = [&total, limit](size_t bytes) {
    if (bytes > limit || total + bytes > limit) {
      throw ComputeError(
          fmt::format("{} bytes of shared memory beside {} are too many; the limit is {}", bytes,
                      total, limit));
    }
    total += bytes;
  };
  add(geometry.shared_bytes);
  for (const Argument& argument : arguments) {
    add(argument.kind == Given::kLocal ? argument.bytes : 0);
  }
}

void take_buffer(Argument& argument) {
  argument.data = static_cast<const void*>(&argument.buffer->handle());
  argument.buffer_bytes = argument.buffer->bytes();
  argument.buffer_number = argument.buffer->number();
}

/// Whether it is a value, or a buffer of the device, and just what its parameter is known to take.
bool is_exact(const Argument& argument, const Parameter& parameter, const DeviceState* device) {
  const bool is_value = argument.kind == Given::kValue;
  return (is_value || (argument.buffer != nullptr && &argument.buffer->device() == device)) &&
         (argument.bytes == parameter.bytes || parameter.bytes == 0) &&
         (parameter.kind == Wanted::kUnknown ||
          (parameter.kind == (is_value ? Wanted::kValue : Wanted::kPointer) &&
           argument.scalar == parameter.scalar));
}

[[gnu::noinline]] void check_each(std::span<Argument> arguments, const Function& function,
                                  const Geometry& geometry) {
  check_count(arguments.size(), function, geometry);
  for (size_t index = 0; index < arguments.size(); ++index) {
    Argument& argument = arguments[index];
    if (!fits(argument, function.parameters[index], function.device->info.backend)) {
      throw ComputeError(fmt::format("argument {} is {}, and it takes {}", index + 1,
                                     argument_text(argument),
                                     parameter_text(function.parameters[index])));
    }
    if (argument.buffer != nullptr) {
      if (&argument.buffer->device() != function.device) {
        throw ComputeError(fmt::format("argument {} is a buffer of {}", index + 1,
                                       argument.buffer->device().info.id));
      }
      take_buffer(argument);
    } else if (argument.kind == Given::kBuffer) {
      throw ComputeError(
          fmt::format("argument {} is a Buffer that was never made, or was moved from", index + 1));
    } else if (argument.kind == Given::kLocal && argument.bytes == 0) {
      throw ComputeError(
          fmt::format("argument {} is LocalBytes{{0}}, which OpenCL forbids", index + 1));
    } else if (argument.kind == Given::kPointer && argument.data == nullptr) {
      argument.data = static_cast<const void*>(&kNullHandle);
    }
  }
  check_local(arguments, function, geometry);
}

}  // namespace

void check_arguments(std::span<Argument> arguments, const Function& function,
                     const Geometry& geometry) {
  bool is_plain = arguments.size() == function.parameters.size() && geometry.shared_bytes == 0 &&
                  function.info.local_bytes.value_or(0) <= function.device->info.max_local_bytes;
  for (size_t index = 0; is_plain && index < arguments.size(); ++index) {
    is_plain = is_exact(arguments[index], function.parameters[index], function.device);
    if (arguments[index].buffer != nullptr) {
      take_buffer(arguments[index]);
    }
  }
  if (!is_plain) {
    check_each(arguments, function, geometry);
  }
}

}  // namespace kerntap::compute
