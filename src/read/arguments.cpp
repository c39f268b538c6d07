#include "read/arguments.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>

#include "format/argument_words.hpp"
#include "format/dumps.hpp"

namespace kerntap::read {
namespace {

enum class Encoding : uint8_t { kBool, kSigned, kUnsigned, kHalf, kBfloat16, kFloat, kDouble };

struct Scalar {
  std::string_view name;
  Encoding encoding;
  size_t bytes;
};

using enum Encoding;

// The demangler's spellings, OpenCL C's, and the stems of both languages' vector types.
constexpr auto kScalars = std::to_array<Scalar>({
    {"float", kFloat, 4},
    {"int", kSigned, 4},
    {"long", kSigned, 8},
    {"double", kDouble, 8},
    {"bool", kBool, 1},
    {"char", kSigned, 1},
    {"signed char", kSigned, 1},
    {"short", kSigned, 2},
    {"long long", kSigned, 8},
    {"longlong", kSigned, 8},
    {"unsigned char", kUnsigned, 1},
    {"uchar", kUnsigned, 1},
    {"unsigned short", kUnsigned, 2},
    {"ushort", kUnsigned, 2},
    {"unsigned int", kUnsigned, 4},
    {"uint", kUnsigned, 4},
    {"dim", kUnsigned, 4},
    {"unsigned long", kUnsigned, 8},
    {"unsigned long long", kUnsigned, 8},
    {"ulong", kUnsigned, 8},
    {"ulonglong", kUnsigned, 8},
    {"half", kHalf, 2},
    {"__half", kHalf, 2},
    {"_Float16", kHalf, 2},
    {"c10::Half", kHalf, 2},
    {"cutlass::half_t", kHalf, 2},
    {"__nv_bfloat16", kBfloat16, 2},
    {"std::bfloat16_t", kBfloat16, 2},
    {"c10::BFloat16", kBfloat16, 2},
    {"cutlass::bfloat16_t", kBfloat16, 2},
});

uint64_t bits_of(std::string_view bytes) {
  uint64_t bits = 0;
  std::memcpy(&bits, bytes.data(), std::min(bytes.size(), sizeof bits));
  return bits;
}

/// The double that prints as the float does, so that 0.1f shows as 0.1 and reads back exactly.
double widen(kerntap_type type, uint64_t bits) {
  const auto value = std::bit_cast<float>(kerntap_dump_widen(type, static_cast<uint32_t>(bits)));
  std::array<char, 32> text{};
  double wide = value;
  std::from_chars(text.data(), std::to_chars(text.begin(), text.end(), value).ptr, wide);
  return wide;
}

Number decode_number(const Scalar& scalar, std::string_view bytes) {
  const uint64_t bits = bits_of(bytes.substr(0, scalar.bytes));
  const size_t unused = 64 - (8 * scalar.bytes);
  switch (scalar.encoding) {
    case kBool:
      return bits != 0;
    case kSigned:
      return static_cast<int64_t>(bits << unused) >> unused;
    case kUnsigned:
      return bits;
    case kHalf:
      return widen(KERNTAP_TYPE_FLOAT16, bits);
    case kBfloat16:
      return widen(KERNTAP_TYPE_BFLOAT16, bits);
    case kFloat:
      return widen(KERNTAP_TYPE_FLOAT32, bits);
    case kDouble:
      break;
  }
  return std::bit_cast<double>(bits);
}

/// The lanes of a vector type whose name ends in `suffix`, or 0.
size_t lane_count(std::string_view suffix) {
  constexpr std::array<std::string_view, 6> kSuffixes = {"1", "2", "3", "4", "8", "16"};
  return std::ranges::count(kSuffixes, suffix) > 0 ? std::stoul(std::string(suffix)) : 0;
}

void unpack(std::string_view bytes, const std::vector<Parameter>& parameters,
            std::vector<Argument>& arguments) {
  for (const Parameter& parameter : parameters) {
    if (parameter.size > bytes.size()) {
      return;
    }
    arguments.push_back({.name = parameter.name,
                         .type = parameter.type,
                         .size = parameter.size,
                         .value = decode_value(parameter.type, bytes.substr(0, parameter.size))});
    bytes.remove_prefix(parameter.size);
  }
}

}  // namespace

Value decode_value(std::string_view type, std::string_view bytes) {
  for (const std::string_view qualifier : {" restrict", " volatile", " const"}) {
    type.remove_suffix(type.ends_with(qualifier) ? qualifier.size() : 0);
  }
  if (type.ends_with('*') && bytes.size() == sizeof(uint64_t)) {
    return Address{bits_of(bytes)};
  }
  if (type == "character" && bytes.size() == 1) {
    return Letter{bytes};
  }
  for (const Scalar& scalar : kScalars) {
    if (type == scalar.name && bytes.size() == scalar.bytes) {
      return decode_number(scalar, bytes);
    }
    const size_t lanes =
        type.starts_with(scalar.name) ? lane_count(type.substr(scalar.name.size())) : 0;
    // OpenCL pads three lanes to four.
    if (lanes > 0 && (bytes.size() == lanes * scalar.bytes ||
                      bytes.size() == std::bit_ceil(lanes) * scalar.bytes)) {
      std::vector<Number> numbers;
      numbers.reserve(lanes);
      for (size_t lane = 0; lane < lanes; ++lane) {
        numbers.push_back(decode_number(scalar, bytes.substr(lane * scalar.bytes)));
      }
      return numbers;
    }
  }
  return RawBytes{bytes};
}

std::optional<std::vector<Argument>> arguments_of(const Launch& launch) {
  if (launch.fact(KERNTAP_FACT_NO_ARGS)) {
    return std::nullopt;
  }
  const std::vector<Parameter>& parameters = launch.kernel().parameters;
  std::vector<Argument> arguments;
  const auto words = launch.arguments ? launch.arguments->words : std::span<const uint64_t>();
  format::for_each_argument(words, [&](uint64_t form, uint64_t size, std::string_view bytes) {
    if (form == KERNTAP_ARG_PACKED) {
      unpack(bytes, parameters, arguments);
      return;
    }
    Argument argument{.size = size, .truncated = form == KERNTAP_ARG_TRUNCATED};
    if (arguments.size() < parameters.size()) {
      argument.name = parameters[arguments.size()].name;
      argument.type = parameters[arguments.size()].type;
    }
    if (form == KERNTAP_ARG_VALUE) {
      argument.value = decode_value(argument.type, bytes);
    } else if (form == KERNTAP_ARG_POINTER) {
      argument.value = Address{bits_of(bytes)};
    } else if (form == KERNTAP_ARG_LOCAL) {
      argument.value = LocalMemory{};
    }
    arguments.push_back(std::move(argument));
  });
  if (launch.pointees) {
    for (const Pointee& pointee : *launch.pointees) {
      arguments.at(pointee.argument).pointee = &pointee;
    }
  }
  return arguments;
}

}  // namespace kerntap::read
