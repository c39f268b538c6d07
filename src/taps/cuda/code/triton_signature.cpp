#include "taps/cuda/code/triton_signature.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <span>

#include "taps/common/whole_file.hpp"

namespace kerntap::cuda {
namespace {

struct IrType {
  std::string_view in_ir;
  std::string_view in_signature;
  size_t size;
};

constexpr auto kIrTypes = std::to_array<IrType>({
    {"i1", "i1", 1},
    {"i8", "i8", 1},
    {"i16", "i16", 2},
    {"i32", "i32", 4},
    {"i64", "i64", 8},
    {"f16", "fp16", 2},
    {"bf16", "bf16", 2},
    {"f32", "fp32", 4},
    {"f64", "fp64", 8},
    {"f8E4M3FN", "fp8e4nv", 1},
    {"f8E4M3FNUZ", "fp8e4b8", 1},
    {"f8E5M2", "fp8e5", 1},
    {"f8E5M2FNUZ", "fp8e5b16", 1},
});

/// The text up to the first of `ends` that is outside all brackets and quotes.
std::string_view up_to(std::string_view text, std::string_view ends) {
  int depth = 0;
  bool is_quoted = false;  // MLIR writes a quote inside a string as \22.
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    is_quoted = is_quoted != (letter == '"');
    if (is_quoted) {
      continue;
    }
    if (depth == 0 && ends.find(letter) != std::string_view::npos) {
      return text.substr(0, at);
    }
    depth += static_cast<int>(std::string_view("([{<").find(letter) != std::string_view::npos) -
             static_cast<int>(std::string_view(")]}>").find(letter) != std::string_view::npos);
  }
  return text;
}

/// The text after the first `mark`, or none.
std::string_view after(std::string_view text, std::string_view mark) {
  const size_t at = text.find(mark);
  return at != std::string_view::npos ? text.substr(at + mark.size()) : "";
}

TritonParameter of_type(std::string_view type) {
  if (type.starts_with("!tt.tensordesc")) {
    return {.type = "tensordesc"};
  }
  const bool is_pointer = type.starts_with("!tt.ptr<");
  const std::string_view element = is_pointer ? up_to(after(type, "<"), ",>") : type;
  const auto* known = std::ranges::find(kIrTypes, element, &IrType::in_ir);
  const IrType found = known != kIrTypes.end() ? *known : IrType{element, element, 0};
  return {.type = std::string(is_pointer ? "*" : "").append(found.in_signature),
          .size = is_pointer ? sizeof(void*) : found.size};
}

/// Returns the name of a parameter, which Triton writes into the location of its declaration, as in
/// `loc("n"(#loc))`. The result is empty if the location is only a place, as in `loc("a.py":5:0)`.
std::string name_in(std::string_view declaration) {
  const std::string_view location = after(declaration, " loc(\"");
  std::string_view quoted = location.substr(0, location.find('"'));
  std::string name;
  if (location.substr(quoted.size()).starts_with("\":")) {
    return name;
  }
  while (!quoted.empty()) {
    // MLIR writes each byte that is not ASCII as a backslash and two hexadecimal digits.
    auto letter = static_cast<unsigned char>(quoted.front());
    const bool is_escape = letter == '\\' && quoted.size() >= 3;
    if (is_escape) {
      std::from_chars(&quoted[1], &quoted[2] + 1, letter, 16);
    }
    name += static_cast<char>(letter);
    quoted.remove_prefix(is_escape ? 3 : 1);
  }
  return name;
}

/// A descriptor is followed by an i32 for each of its extents, and then an i64 for each stride.
/// Triton 3.6 gives all of them the descriptor's name. This names them as 3.9 does.
void name_descriptor_parts(std::span<TritonParameter> parameters) {
  for (; !parameters.empty(); parameters = parameters.subspan(1)) {
    const TritonParameter& first = parameters.front();
    const auto rest = parameters.subspan(1);
    const auto is_extent = [&first](const TritonParameter& part) {
      return part.name == first.name && part.type == "i32";
    };
    const auto rank = static_cast<size_t>(std::ranges::find_if_not(rest, is_extent) - rest.begin());
    if (first.type == "tensordesc" && !first.name.empty() && 2 * rank <= rest.size()) {
      for (size_t axis = 0; axis < rank; ++axis) {
        rest[axis].name += ".shape." + std::to_string(axis);
        rest[rank + axis].name += ".stride." + std::to_string(axis);
      }
    }
  }
}

std::optional<TritonSignature> signature_in(std::string_view ir) {
  const std::string_view function = after(ir, "tt.func public @");
  const std::string_view rest = after(function, "(");
  std::string_view list = up_to(rest, ")");
  if (list.size() == rest.size()) {
    return std::nullopt;
  }
  TritonSignature signature{.kernel = std::string(up_to(function, "("))};
  while (!list.empty()) {
    const std::string_view declaration = up_to(list, ",");
    signature.parameters.push_back(of_type(up_to(after(declaration, ": "), " ")));
    signature.parameters.back().name = name_in(declaration);
    list.remove_prefix(std::min(declaration.size() + 1, list.size()));
  }
  name_descriptor_parts(signature.parameters);
  return signature;
}

}  // namespace

bool TritonSignature::keep_common(const TritonSignature& other) {
  if (other.parameters.size() != parameters.size()) {
    return false;
  }
  for (size_t index = 0; TritonParameter& own : parameters) {
    const TritonParameter& others = other.parameters[index++];
    own.name = own.name == others.name ? own.name : "";
    own.type = own.type == others.type ? own.type : "";
  }
  return true;
}

std::optional<TritonSignature> read_triton_signature(std::string_view cubin_path) {
  const std::string stem(cubin_path.substr(0, cubin_path.rfind('.')));
  // With TRITON_STORE_BINARY_ONLY, Triton keeps only its first IR.
  std::optional<TritonSignature> signature = signature_in(taps::read_whole_file(stem + ".ttgir"));
  signature = signature ? signature : signature_in(taps::read_whole_file(stem + ".source"));
  if (signature) {
    const std::string metadata = taps::read_whole_file(stem + ".json");
    for (const std::string name : {"global_scratch", "profile_scratch"}) {
      if (metadata.find('"' + name + "_size\"") != std::string::npos) {
        signature->parameters.push_back({.name = name, .type = "*i8", .size = sizeof(void*)});
      }
    }
  }
  return signature;
}

}  // namespace kerntap::cuda
