// Fields to bytes and back. Integers are LEB128, signed ones zigzagged first; a string is its
// length and its bytes. Fields missing from the end of a record are zero or empty.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace kerntap::format {

inline constexpr size_t kMaxVarintBytes = 10;

inline char* put_varint(char* out, uint64_t value) {
  while (value >= 0x80) {
    *out++ = static_cast<char>(value | 0x80);
    value >>= 7;
  }
  *out++ = static_cast<char>(value);
  return out;
}

/// Maps 0, -1, 1, -2 and so on to 0, 1, 2, 3, so that a small negative number is short too.
constexpr uint64_t zigzag(int64_t value) {
  return (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63);
}
constexpr uint64_t unzigzag(uint64_t value) {
  return (value >> 1) ^ (0 - (value & 1));
}

/// `a + b` and `a - b` with wraparound, so that any deltas round-trip and damaged ones are
/// harmless.
constexpr int64_t wrapping_add(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}
constexpr int64_t wrapping_sub(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) - static_cast<uint64_t>(b));
}

/// Writes fields into memory that has room for `max_bytes` of them.
class Encoder {
 public:
  explicit Encoder(char* out) : next_(out), significant_end_(out) {}

  template <typename... Fields>
  void operator()(const Fields&... fields) {
    (put(fields), ...);
  }

  template <typename... Fields>
  static size_t max_bytes(const Fields&... fields) {
    return (field_bound(fields) + ...);
  }

  [[nodiscard]] char* end() const { return next_; }
  /// The end of the last field that is not zero or empty.
  [[nodiscard]] char* significant_end() const { return significant_end_; }

 private:
  static size_t field_bound(uint64_t /*value*/) { return kMaxVarintBytes; }
  static size_t field_bound(int64_t /*value*/) { return kMaxVarintBytes; }
  static size_t field_bound(std::string_view text) { return kMaxVarintBytes + text.size(); }

  void put(uint64_t value) {
    next_ = put_varint(next_, value);
    significant_end_ = value != 0 ? next_ : significant_end_;
  }
  void put(int64_t value) { put(zigzag(value)); }
  void put(std::string_view text) {
    put(uint64_t{text.size()});
    if (!text.empty()) {
      std::memcpy(next_, text.data(), text.size());
      next_ += text.size();
      significant_end_ = next_;
    }
  }

  char* next_;
  char* significant_end_;
};

/// Reads fields. Strings point into the input. It never reads past the input, whatever that holds.
class Decoder {
 public:
  explicit Decoder(std::string_view input) : next_(input.data()), end_(next_ + input.size()) {}

  template <typename... Fields>
  void operator()(Fields&... fields) {
    (get(fields), ...);
  }

  [[nodiscard]] bool at_end() const { return next_ == end_; }
  [[nodiscard]] size_t remaining() const { return static_cast<size_t>(end_ - next_); }
  /// False once a field has run past the input.
  [[nodiscard]] bool ok() const { return ok_; }

 private:
  void get(uint64_t& value) {
    value = 0;
    if (at_end()) {
      return;
    }
    for (unsigned shift = 0; shift < 64 && !at_end(); shift += 7) {
      const auto byte = static_cast<uint8_t>(*next_++);
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) {
        return;
      }
    }
    fail();
  }
  void get(int64_t& value) {
    uint64_t stored = 0;
    get(stored);
    value = static_cast<int64_t>(unzigzag(stored));
  }
  void get(std::string_view& text) {
    uint64_t size = 0;
    get(size);
    if (size > remaining()) {
      fail();
      size = 0;
    }
    text = {next_, size};
    next_ += size;
  }
  void fail() {
    ok_ = false;
    next_ = end_;
  }

  const char* next_;
  const char* end_;
  bool ok_ = true;
};

/// An upper bound on the encoded size of a struct from records.hpp.
template <typename Item>
size_t max_bytes(Item item) {
  size_t bytes = 0;
  item.fields([&bytes](const auto&... fields) { bytes = Encoder::max_bytes(fields...); });
  return bytes;
}

/// The fields of a record, as the payload that `decode` takes.
template <typename Record>
std::string encode(Record record) {
  std::string payload(max_bytes(record), '\0');
  Encoder encoder(payload.data());
  record.fields(encoder);
  payload.resize(static_cast<size_t>(encoder.significant_end() - payload.data()));
  return payload;
}

/// Fills `item` from `payload`. Returns false if the payload is malformed.
template <typename Item>
[[gnu::flatten]] bool decode(std::string_view payload, Item& item) {
  Decoder decoder(payload);
  item.fields(decoder);
  return decoder.ok();
}

/// Calls `visit` with each whole item of a list.
template <typename Item, typename Visit>
void for_each_item(std::string_view list, Visit visit) {
  for (Decoder decoder(list); !decoder.at_end();) {
    Item item;
    item.fields(decoder);
    if (decoder.ok()) {
      visit(item);
    }
  }
}

/// Builds a list: items one after another. It keeps its memory from one list to the next.
class ListBuilder {
 public:
  template <typename Item>
  void add(Item item) {
    const size_t needed = size_ + max_bytes(item);
    if (needed > storage_.size()) {
      storage_.resize(2 * needed);
    }
    Encoder encoder(storage_.data() + size_);
    item.fields(encoder);
    size_ = static_cast<size_t>(encoder.end() - storage_.data());
  }

  void clear() { size_ = 0; }
  [[nodiscard]] std::string_view bytes() const { return {storage_.data(), size_}; }

 private:
  std::string storage_;
  size_t size_ = 0;
};

}  // namespace kerntap::format
