#include "compute/opencl/declarations.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "compute/launches/scalars.hpp"

namespace kerntap::compute::opencl {
namespace {

constexpr std::array<std::string_view, 4> kSpaces = {"global ", "local ", "constant ", ""};
constexpr std::string_view kProbe = "kerntap_probe_";

std::string_view space_of(std::string_view declaration) {
  return *std::ranges::find_if(kSpaces, [=](auto space) { return declaration.starts_with(space); });
}

std::string type_of(std::string_view declaration) {
  declaration.remove_prefix(space_of(declaration).size());
  return std::string(
      declaration.substr(0, std::min(declaration.find('*'), declaration.rfind(' '))));
}

bool may_be_typedef(const std::string& type) {
  const std::string element = type.substr(0, type.find_last_not_of("0123456789") + 1);
  const bool has_bits =
      element != type &&
      !std::set<std::string>{"2", "3", "4", "8", "16"}.contains(type.substr(element.size()));
  const bool is_built_in =
      (!has_bits && (scalar_named(element) != Scalar::kOther || element == "half")) ||
      type == "void" || type == "sampler_t" || (type.starts_with("image") && type.ends_with("_t"));
  return !type.empty() && !is_built_in && type.find(' ') == std::string::npos;
}

}  // namespace

std::string declaration_of(cl_kernel kernel, cl_uint index) {
  const auto get = api().clGetKernelArgInfo;
  cl_kernel_arg_address_qualifier space = 0;
  if (get(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space, nullptr) !=
      CL_SUCCESS) {
    return "";
  }
  return fmt::format("{}{} {}",
                     kSpaces.at(std::min<size_t>(space - CL_KERNEL_ARG_ADDRESS_GLOBAL, 3)),
                     text_answer(get, kernel, index, cl_uint{CL_KERNEL_ARG_TYPE_NAME}),
                     text_answer(get, kernel, index, cl_uint{CL_KERNEL_ARG_NAME}));
}

Parameter parameter_declared(const std::string& declaration) {
  using enum Parameter::Kind;
  Parameter parameter{.kind = declaration.empty() ? kUnknown : kValue, .declaration = declaration};
  if (const std::string_view space = space_of(declaration); !space.empty()) {
    parameter.kind = space == "local " ? kLocal : kPointer;
  }
  const bool is_resolved = declaration.find(", where ") != std::string::npos;
  parameter.scalar = scalar_named(is_resolved ? declaration.substr(declaration.rfind(' ') + 1)
                                              : type_of(declaration));
  parameter.bytes = parameter.kind == kValue ? row_of(parameter.scalar).bytes : 0;
  return parameter;
}

std::string typedef_probes(const Module& module) {
  std::set<std::string> types;
  std::string source;
  for (const auto& function : module.functions) {
    for (const Parameter& parameter : function->parameters) {
      const std::string type = type_of(parameter.declaration);
      if (!may_be_typedef(type) || !types.insert(type).second) {
        continue;
      }
      source += "\n\nkernel __attribute__((reqd_work_group_size(1";
      for (size_t row = 1; row < static_cast<size_t>(Scalar::kDouble); ++row) {
        source += fmt::format(" + {} * __builtin_types_compatible_p({}, {})", row, type,
                              kScalarRows.at(row).opencl_name);
      }
      source += fmt::format(
          "\n#ifdef cl_khr_fp64\n + {} * __builtin_types_compatible_p({}, double)\n#endif\n"
          ", 1, 1))) void {}{}(global int* x) {{ *x = 1; }}",
          static_cast<size_t>(Scalar::kDouble), type, kProbe, type);
    }
  }
  return source;
}

void resolve_typedefs(Module& module, const Module& probed) {
  for (const auto& function : module.functions) {
    for (Parameter& parameter : function->parameters) {
      const std::string type = type_of(parameter.declaration);
      const auto probe =
          std::ranges::find(probed.functions, std::string(kProbe) + type, &Function::name);
      const size_t row = probe != probed.functions.end()
                             ? (*probe)->info.required_group_size.value_or(Extent(1)).sizes[0] - 1
                             : 0;
      if (row > 0) {
        parameter = parameter_declared(fmt::format("{}, where {} is {}", parameter.declaration,
                                                   type, kScalarRows.at(row).opencl_name));
      }
    }
  }
}

}  // namespace kerntap::compute::opencl
