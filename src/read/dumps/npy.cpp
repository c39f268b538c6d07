#include "read/dumps/npy.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <charconv>

#include "read/error.hpp"
#include "read/file/file.hpp"

namespace kerntap::read {
namespace {

constexpr size_t kMaxHeaderBytes = size_t{1} << 20;
constexpr size_t kMaxAxes = 64;

/// Says what is wrong with the file. `read_npy` adds the path.
struct BadFile : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void skip(std::string_view& text, std::string_view letters) {
  text.remove_prefix(std::min(text.find_first_not_of(letters), text.size()));
}

/// The header is the text of a Python dictionary. This returns the rest of it from a key's value
/// on.
std::string_view value_of(std::string_view header, std::string_view key) {
  const size_t at =
      std::min(header.find(fmt::format("'{}'", key)), header.find(fmt::format("\"{}\"", key)));
  if (at == std::string_view::npos) {
    throw BadFile(fmt::format("its header is damaged: it has no '{}'", key));
  }
  header.remove_prefix(at + key.size() + 2);
  skip(header, " :");
  return header;
}

std::vector<uint64_t> parse_shape(std::string_view text) {
  std::vector<uint64_t> shape;
  const bool opens = text.starts_with('(');
  for (skip(text, "( "); opens && shape.size() <= kMaxAxes; skip(text, "L, ")) {
    uint64_t extent = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), extent);
    if (error != std::errc()) {
      break;
    }
    shape.push_back(extent);
    text.remove_prefix(static_cast<size_t>(end - text.data()));
  }
  if (!opens || !text.starts_with(')')) {
    throw BadFile("its header is damaged: the shape is no tuple of sizes");
  }
  return shape;
}

/// Returns whether the values are big-endian.
bool parse_type(std::string_view text, NpyFile& file) {
  if (text.starts_with('[')) {
    throw BadFile("it holds records with named fields; save one of them, as in a['name']");
  }
  skip(text, "'\"");
  const std::string_view whole = text.substr(0, std::min<size_t>(text.find_first_of("'\""), 32));
  std::string_view code = whole;
  skip(code, "<>|=");
  constexpr auto kRaw = std::to_array<std::string_view>({"V1", "V2", "V4", "V8", "V16"});
  if (const auto* raw = std::ranges::find(kRaw, code); raw != kRaw.end()) {
    file.is_raw = true;
    file.type = static_cast<kerntap_type>(KERNTAP_TYPE_UINT8 + (raw - kRaw.begin()));
  } else if (const auto* known = std::ranges::find(kNpyTypes, code, &NpyType::code);
             known != kNpyTypes.end()) {
    file.type = known->type;
  } else if (code.starts_with('f') || code.starts_with('c')) {
    throw BadFile(fmt::format("it holds long doubles ('{}'); convert them with astype('{}')", whole,
                              code.starts_with('f') ? "float64" : "complex128"));
  } else {
    throw BadFile(fmt::format("it holds {} ('{}'), and not numbers",
                              code.starts_with('O') ? "Python objects" : "text, dates or bytes",
                              whole));
  }
  return whole.starts_with('>');
}

void swap_bytes(NpyFile& array) {
  const ptrdiff_t part =
      KERNTAP_TYPE_BYTES(array.type) / (KERNTAP_TYPE_IS_COMPLEX(array.type) ? 2 : 1);
  for (auto next = array.bytes.begin(); next != array.bytes.end(); next += part) {
    std::reverse(next, next + part);
  }
}

/// Reorders the values from Fortran's order, with the first axis fastest, to C's.
void transpose(NpyFile& array) {
  const size_t bytes = KERNTAP_TYPE_BYTES(array.type);
  std::vector<uint64_t> shape = array.shape;
  std::erase(shape, 1);
  std::string ordered(array.bytes.size(), '\0');
  for (size_t from = 0; from < array.size(); ++from) {
    size_t rest = from;
    size_t to = 0;
    for (const uint64_t extent : shape) {
      to = (to * extent) + (rest % extent);
      rest /= extent;
    }
    array.bytes.copy(&ordered[to * bytes], bytes, from * bytes);
  }
  array.bytes = std::move(ordered);
}

std::string read_part(const File& file, uint64_t& offset, uint64_t bytes, std::string_view what) {
  const uint64_t left = file.size() - std::min(offset, file.size());
  if (bytes > left) {
    throw BadFile(
        fmt::format("it is cut short: it has {} of the {} bytes of its {}", left, bytes, what));
  }
  std::string part(bytes, '\0');
  offset += file.read_at(part.data(), part.size(), offset);
  return part;
}

std::string read_header(const File& file, uint64_t& offset) {
  std::string front(8, '\0');
  offset = file.read_at(front.data(), front.size(), 0);
  if (front.starts_with("PK")) {
    throw BadFile("it is a zip archive, such as .npz or .pt; save one array with numpy.save");
  }
  if (!front.starts_with(kNpyMagic)) {
    throw BadFile("it is no .npy file; write one with numpy.save");
  }
  const auto version = static_cast<uint8_t>(front[6]);
  if (offset == front.size() && (version < 1 || version > 3)) {
    throw BadFile(
        fmt::format("it has version {} of the .npy format, and kerntap reads 1 to 3", version));
  }
  const kerntap_type length = version == 1 ? KERNTAP_TYPE_UINT16 : KERNTAP_TYPE_UINT32;
  const auto bytes =
      DumpValue::at(length, read_part(file, offset, KERNTAP_TYPE_BYTES(length), "header's length"),
                    0)
          .bits;
  if (bytes > kMaxHeaderBytes) {
    throw BadFile("its header is longer than the limit of 1 MiB");
  }
  return read_part(file, offset, static_cast<uint64_t>(bytes), "header");
}

NpyFile read_array(const File& file) {
  uint64_t offset = 0;
  const std::string header = read_header(file, offset);
  NpyFile array;
  const bool big_endian = parse_type(value_of(header, "descr"), array);
  const std::string_view order = value_of(header, "fortran_order");
  if (!order.starts_with("True") && !order.starts_with("False")) {
    throw BadFile("its header is damaged: the order is neither True nor False");
  }
  array.shape = parse_shape(value_of(header, "shape"));
  uint64_t bytes = KERNTAP_TYPE_BYTES(array.type);
  for (const uint64_t extent : array.shape) {
    if (__builtin_mul_overflow(bytes, extent, &bytes)) {
      throw BadFile("its header is damaged: the shape is larger than any file");
    }
  }
  array.bytes = read_part(file, offset, bytes, "values");
  if (offset < file.size()) {
    throw BadFile(fmt::format("it has {} bytes after its array; save one array to a file",
                              file.size() - offset));
  }
  if (big_endian) {
    swap_bytes(array);
  }
  if (order.starts_with("True")) {
    transpose(array);
  }
  return array;
}

}  // namespace

NpyFile read_npy(const std::filesystem::path& path) {
  try {
    if (std::error_code ignored; std::filesystem::is_other(path, ignored)) {
      throw BadFile("it is a pipe or a device; give a .npy file");
    }
    return read_array(File(path));
  } catch (const BadFile& cause) {
    throw TraceError(fmt::format("{}: {}", path.string(), cause.what()));
  }
}

kerntap_type npy_type_for(kerntap_type type) {
  if (type == KERNTAP_TYPE_INT4 || type == KERNTAP_TYPE_UINT4) {
    return static_cast<kerntap_type>(type + 1);
  }
  const bool is_known =
      type != KERNTAP_TYPE_FLOAT8_E5M2 && std::ranges::count(kNpyTypes, type, &NpyType::type) > 0;
  return is_known || KERNTAP_TYPE_IS_INTEGER(type) ? type : KERNTAP_TYPE_FLOAT32;
}

std::string npy_header(kerntap_type stored, std::span<const uint64_t> extents) {
  constexpr size_t kFrontBytes = 10;
  constexpr size_t kAlignment = 64;
  const auto* known = std::ranges::find(kNpyTypes, stored, &NpyType::type);
  std::string text = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 known != kNpyTypes.end() ? known->code : "V16",
                                 fmt::join(extents, ", "), extents.size() == 1 ? "," : "");
  text.append(kAlignment - 1 - ((kFrontBytes + text.size()) % kAlignment), ' ') += '\n';
  const std::string front = {1, 0, static_cast<char>(text.size()),
                             static_cast<char>(text.size() >> 8)};
  return std::string(kNpyMagic) + front + text;
}

std::string npy_values(kerntap_type type, std::string values) {
  const kerntap_type stored = npy_type_for(type);
  if (stored == type) {
    return values;
  }
  std::string wide;
  for (size_t index = 0; index < values.size() / KERNTAP_TYPE_BYTES(type); ++index) {
    // A narrow number becomes a float32, and a 4-bit integer becomes a byte.
    const DumpValue value = DumpValue::at(type, values, index);
    auto bits = static_cast<uint32_t>(value.bits);
    bits = value.is_integer() ? bits | (value.is_negative() ? ~15U : 0)
                              : kerntap_dump_widen(type, bits);
    wide.append(reinterpret_cast<const char*>(&bits), KERNTAP_TYPE_BYTES(stored));
  }
  return wide;
}

}  // namespace kerntap::read
