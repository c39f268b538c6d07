// Reads a call's arguments from registers and the stack. Their places follow from the routine's row
// and from the interface that was called.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "record/recorder.h"
#include "taps/blas/frame.hpp"
#include "taps/blas/routines/problem.hpp"
#include "taps/blas/routines/symbol_name.hpp"

namespace kerntap::blas {

/// One call's arguments: those that its routine's row reads, and all of them for the trace.
struct Call {
  Call() {}  // NOLINT(modernize-use-equals-default): `= default` would zero the bytes.

  Arguments given{};
  /// The first argument that is invalid whatever the others are.
  const int64_t* invalid = nullptr;
  std::array<char, 256> packed;  ///< As KERNTAP_ARG_PACKED has them.
};

/// Where the arguments of one variant of a routine are, and what they are.
class Signature {
 public:
  /// `result_first` if a hidden first argument says where the result goes.
  Signature(const Variant& variant, bool result_first);

  /// Where a call has groups of problems, this reads only the addresses of their arrays.
  void read(const Frame& frame, Call& call) const;

  /// After `read`, it replaces the call's values by those of one group.
  void read_group(const Frame& frame, size_t group, Call& call) const;
  [[nodiscard]] bool has_groups() const { return has_groups_; }

  /// The length of the vectors in a call of BLAS level 1, which is all that counting it needs.
  [[nodiscard]] int64_t length(const Frame& frame) const {
    const uint64_t& word = frame.integers[parameters_.front().place];
    const void* bytes = variant_.interface == Interface::kFortran
                            ? reinterpret_cast<const void*>(word)
                            : static_cast<const void*>(&word);
    return bytes != nullptr ? load_integer(bytes, variant_.wide ? 8 : 4) : 0;
  }

  [[nodiscard]] size_t packed_bytes() const { return packed_bytes_; }
  [[nodiscard]] int64_t stack_words() const { return stack_words_; }

  /// These point into the signature.
  [[nodiscard]] std::vector<kerntap_parameter> describe() const;
  [[nodiscard]] std::string_view name_at(size_t index) const {
    return index < names_.size() ? std::string_view(names_[index]) : "";
  }
  [[nodiscard]] std::string_view name_of(const Arguments& given, const int64_t* member) const;

  enum class Form : uint8_t {
    kAddress,
    kLetter,
    kInteger,
    kSize,
    kStep,
    kEnum,
    kScalar,
    kReal,
    kShortScalar,
    kShort,
    kByte
  };

 private:
  struct Parameter {
    Form form;
    bool by_value : 1;
    bool in_vector : 1;
    bool per_group : 1;  ///< Whether it is passed as the address of an array of such values.
    uint8_t place;       ///< Its number among the vector registers, or else among the words.
    uint8_t bytes;
    uint32_t letters;  ///< A bit for each valid letter, or no bits if any letter is valid.
    int64_t Arguments::* member;
  };

  /// It reads no more than `size` bytes, which is 1, 2, 4 or 8.
  static int64_t load_integer(const void* bytes, size_t size) {
    const auto load = [bytes](auto value) {
      std::memcpy(&value, bytes, sizeof value);
      return int64_t{value};
    };
    if (size == sizeof(int32_t)) {
      return load(int32_t{});
    }
    if (size >= sizeof(int64_t)) {
      return load(int64_t{});
    }
    return size == sizeof(int16_t) ? load(int16_t{}) : load(int8_t{});
  }

  void add(std::string_view word);
  [[nodiscard]] Form form_in_variant(Form form) const;
  [[nodiscard]] size_t array_integer_bytes(const Frame& frame) const;
  /// Reads a value into the call's arguments, checks it, and returns it.
  int64_t take(const Parameter& parameter, const void* bytes, size_t size, Call& call) const;
  [[nodiscard]] int64_t letter(const Parameter& parameter, const void* bytes) const;

  Variant variant_;
  std::vector<Parameter> parameters_;
  std::vector<std::string> names_;
  bool has_groups_;
  uint8_t words_;
  uint8_t vectors_ = 0;
  size_t packed_bytes_ = 0;
  int64_t stack_words_;
};

}  // namespace kerntap::blas
