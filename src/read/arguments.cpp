#include "read/arguments.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>

#include "format/argument_words.hpp"
#include "format/dumps.hpp"
#include "read/symbols/numba_symbol.hpp"

namespace kerntap::read {
namespace {

struct Scalar {
  std::string_view name;
  kerntap_type type;
};

// The demangler's spellings, OpenCL C's, and the stems of both languages' vector types.
constexpr auto kScalars = std::to_array<Scalar>({
    {"float", KERNTAP_TYPE_FLOAT32},
    {"int", KERNTAP_TYPE_INT32},
    {"long", KERNTAP_TYPE_INT64},
    {"double", KERNTAP_TYPE_FLOAT64},
    {"bool", KERNTAP_TYPE_BOOL},
    {"char", KERNTAP_TYPE_INT8},
    {"signed char", KERNTAP_TYPE_INT8},
    {"short", KERNTAP_TYPE_INT16},
    {"long long", KERNTAP_TYPE_INT64},
    {"longlong", KERNTAP_TYPE_INT64},
    {"unsigned char", KERNTAP_TYPE_UINT8},
    {"uchar", KERNTAP_TYPE_UINT8},
    {"unsigned short", KERNTAP_TYPE_UINT16},
    {"ushort", KERNTAP_TYPE_UINT16},
    {"unsigned int", KERNTAP_TYPE_UINT32},
    {"uint", KERNTAP_TYPE_UINT32},
    {"dim", KERNTAP_TYPE_UINT32},
    {"unsigned long", KERNTAP_TYPE_UINT64},
    {"unsigned long long", KERNTAP_TYPE_UINT64},
    {"ulong", KERNTAP_TYPE_UINT64},
    {"ulonglong", KERNTAP_TYPE_UINT64},
    {"half", KERNTAP_TYPE_FLOAT16},
    {"__half", KERNTAP_TYPE_FLOAT16},
    {"_Float16", KERNTAP_TYPE_FLOAT16},
    {"c10::Half", KERNTAP_TYPE_FLOAT16},
    {"cutlass::half_t", KERNTAP_TYPE_FLOAT16},
    {"__nv_bfloat16", KERNTAP_TYPE_BFLOAT16},
    {"std::bfloat16_t", KERNTAP_TYPE_BFLOAT16},
    {"c10::BFloat16", KERNTAP_TYPE_BFLOAT16},
    {"cutlass::bfloat16_t", KERNTAP_TYPE_BFLOAT16},
    // Triton's.
    {"i1", KERNTAP_TYPE_BOOL},
    {"i8", KERNTAP_TYPE_INT8},
    {"i16", KERNTAP_TYPE_INT16},
    {"i32", KERNTAP_TYPE_INT32},
    {"i64", KERNTAP_TYPE_INT64},
    {"fp16", KERNTAP_TYPE_FLOAT16},
    {"bf16", KERNTAP_TYPE_BFLOAT16},
    {"fp32", KERNTAP_TYPE_FLOAT32},
    {"fp64", KERNTAP_TYPE_FLOAT64},
    // Numba's. OpenCL's vectors int8 and int16 are told from these by their size.
    {"int8", KERNTAP_TYPE_INT8},
    {"int16", KERNTAP_TYPE_INT16},
    {"int32", KERNTAP_TYPE_INT32},
    {"int64", KERNTAP_TYPE_INT64},
    {"uint8", KERNTAP_TYPE_UINT8},
    {"uint16", KERNTAP_TYPE_UINT16},
    {"uint32", KERNTAP_TYPE_UINT32},
    {"uint64", KERNTAP_TYPE_UINT64},
    {"float16", KERNTAP_TYPE_FLOAT16},
    {"float32", KERNTAP_TYPE_FLOAT32},
    {"float64", KERNTAP_TYPE_FLOAT64},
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

Number decode_number(kerntap_type type, std::string_view bytes) {
  const uint64_t bits = bits_of(bytes.substr(0, KERNTAP_TYPE_BYTES(type)));
  if (type == KERNTAP_TYPE_BOOL) {
    return bits != 0;
  }
  if (KERNTAP_TYPE_IS_SIGNED_INTEGER(type)) {
    const size_t unused = 64 - KERNTAP_TYPE_BITS(type);
    return static_cast<int64_t>(bits << unused) >> unused;
  }
  if (KERNTAP_TYPE_IS_INTEGER(type)) {
    return bits;
  }
  return type == KERNTAP_TYPE_FLOAT64 ? std::bit_cast<double>(bits) : widen(type, bits);
}

/// The lanes of a vector type whose name ends in `suffix`, or 0.
size_t lane_count(std::string_view suffix) {
  constexpr std::array<std::string_view, 6> kSuffixes = {"1", "2", "3", "4", "8", "16"};
  return std::ranges::count(kSuffixes, suffix) > 0 ? std::stoul(std::string(suffix)) : 0;
}

std::string_view unqualified(std::string_view type) {
  for (const std::string_view qualifier : {" restrict", " volatile", " const"}) {
    type.remove_suffix(type.ends_with(qualifier) ? qualifier.size() : 0);
  }
  return type;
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

/// The 64 bits of each of `fields`, or fewer values if one was not recorded as such.
std::vector<int64_t> words_of(std::span<const Argument> fields) {
  std::vector<int64_t> words;
  for (const Argument& field : fields) {
    if (const auto* raw = std::get_if<RawBytes>(&field.value);
        raw != nullptr && raw->bytes.size() == sizeof(int64_t)) {
      words.push_back(static_cast<int64_t>(bits_of(raw->bytes)));
    }
  }
  return words;
}

void join_numba_arrays(std::vector<Argument>& arguments) {
  for (auto first = arguments.begin(); first != arguments.end(); ++first) {
    const std::optional<size_t> dimensions = numba_array_dimensions(first->type);
    if (!dimensions) {
      continue;
    }
    const size_t count = kArrayFields + (2 * *dimensions);
    const std::span rest(first, arguments.end());
    const std::vector<int64_t> words = words_of(rest.first(std::min(count, rest.size())));
    if (words.size() == count) {
      const auto shape = words.begin() + kArrayFields;
      const auto strides = shape + static_cast<ptrdiff_t>(*dimensions);
      first->size = count * sizeof(int64_t);
      first->value = Address{static_cast<uint64_t>(words[kData])};
      first->array = {.shape = {shape, strides}, .strides = {strides, words.end()}};
      arguments.erase(first + 1, first + static_cast<ptrdiff_t>(count));
    }
  }
}

}  // namespace

std::optional<kerntap_type> pointed_type(std::string_view type) {
  type = unqualified(type);
  if (!type.ends_with('*') && !type.starts_with('*')) {
    return std::nullopt;
  }
  type = unqualified(type.substr(type.starts_with('*') ? 1 : 0, type.size() - 1));
  const auto* found = std::ranges::find_if(kScalars, [type](const Scalar& scalar) {
    return type == scalar.name ||
           (type.starts_with(scalar.name) && lane_count(type.substr(scalar.name.size())) > 0);
  });
  return found != kScalars.end() ? std::optional(found->type) : std::nullopt;
}

Value decode_value(std::string_view type, std::string_view bytes) {
  if (type.empty()) {
    return RawBytes{bytes};
  }
  type = unqualified(type);
  // Triton writes a pointer's type as `*fp32`.
  if ((type.ends_with('*') || type.starts_with('*')) && bytes.size() == sizeof(uint64_t)) {
    return Address{bits_of(bytes)};
  }
  if (type == "character" && bytes.size() == 1) {
    return Letter{bytes};
  }
  for (const Scalar& scalar : kScalars) {
    const size_t size = KERNTAP_TYPE_BYTES(scalar.type);
    if (type == scalar.name && bytes.size() == size) {
      return decode_number(scalar.type, bytes);
    }
    const size_t lanes =
        type.starts_with(scalar.name) ? lane_count(type.substr(scalar.name.size())) : 0;
    // OpenCL pads three lanes to four.
    if (lanes > 0 &&
        (bytes.size() == lanes * size || bytes.size() == std::bit_ceil(lanes) * size)) {
      std::vector<Number> numbers;
      numbers.reserve(lanes);
      for (size_t lane = 0; lane < lanes; ++lane) {
        numbers.push_back(decode_number(scalar.type, bytes.substr(lane * size)));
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
  join_numba_arrays(arguments);
  if (launch.pointees) {
    for (const Pointee& pointee : *launch.pointees) {
      arguments.at(pointee.argument).pointee = &pointee;
    }
  }
  return arguments;
}

}  // namespace kerntap::read
