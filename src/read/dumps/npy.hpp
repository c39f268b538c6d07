// NumPy's .npy files.
#pragma once

#include <array>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "read/dumps/dump_value.hpp"

namespace kerntap::read {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

struct NpyType {
  kerntap_type type;
  std::string_view code;  ///< Without its byte order.
};

inline constexpr auto kNpyTypes = std::to_array<NpyType>({
    {KERNTAP_TYPE_BOOL, "b1"},
    {KERNTAP_TYPE_INT8, "i1"},
    {KERNTAP_TYPE_INT16, "i2"},
    {KERNTAP_TYPE_INT32, "i4"},
    {KERNTAP_TYPE_INT64, "i8"},
    {KERNTAP_TYPE_UINT8, "u1"},
    {KERNTAP_TYPE_UINT16, "u2"},
    {KERNTAP_TYPE_UINT32, "u4"},
    {KERNTAP_TYPE_UINT64, "u8"},
    {KERNTAP_TYPE_FLOAT16, "f2"},
    {KERNTAP_TYPE_FLOAT32, "f4"},
    {KERNTAP_TYPE_FLOAT64, "f8"},
    {KERNTAP_TYPE_COMPLEX64, "c8"},
    {KERNTAP_TYPE_COMPLEX128, "c16"},
    {KERNTAP_TYPE_FLOAT8_E5M2, "f1"},
});

struct NpyFile {
  kerntap_type type = KERNTAP_TYPE_BOOL;
  /// Whether the file gives only the values' size, as it does for the types that NumPy lacks. The
  /// type is then an unsigned integer of that size.
  bool is_raw = false;
  std::vector<uint64_t> shape;
  std::string bytes;  ///< In this machine's byte order and with the last axis fastest.

  [[nodiscard]] size_t size() const { return bytes.size() / KERNTAP_TYPE_BYTES(type); }
};

/// Throws TraceError, with the path and the cause, if the file holds no array of numbers.
NpyFile read_npy(const std::filesystem::path& path);

/// The type in which a file stores values of `type`. A type that NumPy lacks becomes the next wider
/// one, which changes no value.
kerntap_type npy_type_for(kerntap_type type);

/// All that comes before the values in a file of such a type.
std::string npy_header(kerntap_type stored, std::span<const uint64_t> extents);

/// Converts values of `type` to the type in which a file stores them.
std::string npy_values(kerntap_type type, std::string values);

}  // namespace kerntap::read
