// Turns structs that own their data into bytes and back, with the encoding of format/codec.hpp.
//
// A struct lists its members in a function `fields` that ties them. A struct inside another is
// stored as a string, and so is a list. Fields that are missing from the end are zero or empty.
#pragma once

#include <array>
#include <bit>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "format/codec.hpp"

namespace kerntap::capture {

template <typename Struct>
std::string pack(const Struct& whole);

/// Returns false if the bytes are malformed.
template <typename Struct>
[[nodiscard]] bool unpack(std::string_view bytes, Struct& whole);

template <typename Field>
void put_field(std::string& out, const Field& field) {
  if constexpr (std::is_same_v<Field, double>) {
    put_field(out, std::bit_cast<uint64_t>(field));
  } else if constexpr (std::is_same_v<Field, int64_t>) {
    put_field(out, format::zigzag(field));
  } else if constexpr (std::is_scalar_v<Field>) {
    std::array<char, format::kMaxVarintBytes> digits{};
    const char* end = format::put_varint(digits.data(), static_cast<uint64_t>(field));
    out.append(digits.data(), static_cast<size_t>(end - digits.data()));
  } else if constexpr (std::is_same_v<Field, std::string>) {
    put_field(out, field.size());
    out += field;
  } else if constexpr (requires { field.begin(); }) {
    std::string items;
    for (const auto& item : field) {
      put_field(items, item);
    }
    put_field(out, items);
  } else {
    put_field(out, pack(field));
  }
}

template <typename Field>
bool get_field(format::Decoder& in, Field& field) {
  if constexpr (std::is_same_v<Field, int64_t>) {
    in(field);
  } else if constexpr (std::is_scalar_v<Field>) {
    uint64_t number = 0;
    in(number);
    if constexpr (std::is_same_v<Field, double>) {
      field = std::bit_cast<double>(number);
    } else {
      field = static_cast<Field>(number);
    }
  } else {
    std::string_view bytes;
    in(bytes);
    if constexpr (std::is_same_v<Field, std::string>) {
      field = bytes;
    } else if constexpr (requires { field.begin(); }) {
      for (format::Decoder items(bytes); !items.at_end();) {
        if (!get_field(items, field.emplace_back())) {
          return false;
        }
      }
    } else if (!unpack(bytes, field)) {
      return false;
    }
  }
  return in.ok();
}

template <typename Struct>
std::string pack(const Struct& whole) {
  std::string out;
  // `fields` serves both directions, so it is not const. Here its result is only read.
  std::apply([&out](const auto&... field) { (put_field(out, field), ...); },
             const_cast<Struct&>(whole).fields());
  return out;
}

template <typename Struct>
bool unpack(std::string_view bytes, Struct& whole) {
  format::Decoder in(bytes);
  return std::apply([&in](auto&... field) { return (get_field(in, field) && ...); },
                    whole.fields());
}

}  // namespace kerntap::capture
