// Marks for a program's own work, as scopes. See trace.h for the rules, and docs/marks.md.
//
//   kerntap::Range phase("factorize");
//   kerntap::CpuLaunch gemm("gemm", {.m = m, .n = n, .k = k, .flops = 2.0 * m * n * k});
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "kerntap/dump/vendor_types.hpp"
#include "kerntap/trace.h"

namespace kerntap {  // NOLINT(modernize-concat-nested-namespaces): the inner name varies.
// Files that were compiled with and without the marks can share a program.
#ifdef KERNTAP_DISABLE
inline namespace unmarked {
#else
inline namespace marked {
#endif

// NOLINTBEGIN(google-explicit-constructor): these are written as plain numbers and strings.

/// A number that may be left out. Any integer converts to it, signed or not.
template <typename Number>
struct Stated {
  constexpr Stated() = default;

  template <typename From,
            std::enable_if_t<  // NOLINT(modernize-use-constraints): it serves C++17 too.
                std::is_convertible_v<From, Number> &&
                    (std::is_floating_point_v<Number> || !std::is_floating_point_v<From>),
                bool> = true>
  constexpr Stated(const From& number) : value(static_cast<Number>(number)), given(true) {}

  Number value = 0;
  bool given = false;
};

/// A mark's name, from any kind of string. A null pointer is a mistake that the trace counts.
struct Name {
  constexpr Name(const char* text)
      : data(text), size(text != nullptr ? std::char_traits<char>::length(text) : 0) {}
  constexpr Name(std::string_view text)
      : data(text.empty() ? "" : text.data()), size(text.size()) {}
  Name(const std::string& text) : data(text.data()), size(text.size()) {}

  const char* data;
  std::size_t size;
};

/// The user's own bucket: a string, or an integer or enum that stands for its decimal digits.
struct Group {
  constexpr Group() = default;
  constexpr Group(const char* name) : text(name) {}
  Group(const std::string& name) : text(name.c_str()) {}

  template <typename From,
            std::enable_if_t<  // NOLINT(modernize-use-constraints)
                std::is_integral_v<From> || std::is_enum_v<From>, bool> = true>
  constexpr Group(From index) : number(static_cast<std::int64_t>(index)) {}

  const char* text = nullptr;
  Stated<std::int64_t> number;
};

// NOLINTEND(google-explicit-constructor)

/// What a mark computes. What is left out stays unknown, which is not zero.
struct Facts {
  // NOLINTBEGIN(readability-redundant-member-init): no warning for the members that a user omits.
  Stated<std::int64_t> m{};
  Stated<std::int64_t> n{};
  Stated<std::int64_t> k{};
  Stated<double> flops{};
  Stated<double> bytes{};
  Stated<std::int32_t> level{};  ///< 0 phases, 1 kernels, 2 their inner steps.
  Group group{};                 ///< By default, that of the enclosing mark.
  // NOLINTEND(readability-redundant-member-init)
};

/// A mark that lasts for its scope. Use it through the three names below.
template <kerntap_mark_kind Kind>
class Mark {
 public:
  [[nodiscard, gnu::always_inline]] explicit Mark(Name name, const Facts& facts = {}) noexcept {
    const kerntap_facts plain = to_c(facts);
    if (Kind == KERNTAP_MARK_CPU_LAUNCH && name.size > 0 && name.size <= 16 &&
        plain.given < KERNTAP_GIVEN_LEVEL && plain.group == nullptr &&
        __builtin_constant_p(name.size) != 0 && __builtin_constant_p(name.data[0]) != 0) {
      const std::make_index_sequence<8> bytes;
      mark_ = kerntap_mark_begin_short(word(name, 0, bytes), word(name, 8, bytes), &plain);
    } else {
      mark_ = kerntap_mark_begin(Kind, name.data, name.size, &plain);
    }
  }
  Mark(const Mark&) = delete;
  Mark& operator=(const Mark&) = delete;
  ~Mark() { kerntap_mark_end(mark_); }

  /// States sizes, flops or bytes that were not known at the beginning, or corrects them.
  void set(const Facts& late) noexcept {
    const kerntap_facts plain = to_c(late);
    kerntap_mark_set(mark_, &plain);
  }

 private:
  /// Eight bytes of a name, in a form that the compiler works out for a literal.
  template <std::size_t... Index>
  [[gnu::always_inline]] static constexpr std::uint64_t word(
      Name name, std::size_t first, std::index_sequence<Index...> /*bytes*/) {
    return (
        (first + Index < name.size
             ? std::uint64_t{static_cast<unsigned char>(name.data[first + Index])} << (8 * Index)
             : 0) |
        ...);
  }

  [[gnu::always_inline]] static constexpr kerntap_facts to_c(const Facts& facts) {
    const auto bit = [](bool given, std::uint32_t value) { return given ? value : 0U; };
    const std::uint32_t given =
        bit(facts.m.given, KERNTAP_GIVEN_M) | bit(facts.n.given, KERNTAP_GIVEN_N) |
        bit(facts.k.given, KERNTAP_GIVEN_K) | bit(facts.flops.given, KERNTAP_GIVEN_FLOPS) |
        bit(facts.bytes.given, KERNTAP_GIVEN_BYTES) | bit(facts.level.given, KERNTAP_GIVEN_LEVEL) |
        bit(facts.group.number.given, KERNTAP_GIVEN_GROUP_NUMBER);
    return {facts.m.value,           facts.n.value,     facts.k.value, facts.flops.value,
            facts.bytes.value,       facts.level.value, given,         facts.group.text,
            facts.group.number.value};
  }

  kerntap_mark mark_;
};

/// A phase, which names all that this thread launches inside it.
using Range = Mark<KERNTAP_MARK_RANGE>;

/// A kernel that runs on this thread, and is timed on it.
using CpuLaunch = Mark<KERNTAP_MARK_CPU_LAUNCH>;

/// What the CUDA or OpenCL kernels that this thread launches inside it compute together.
using DeviceWork = Mark<KERNTAP_MARK_DEVICE_WORK>;

/// Stop and restart recording, on every thread and back end of this process. They do not nest.
inline void pause() noexcept {
  kerntap_pause();
}
inline void resume() noexcept {
  kerntap_resume();
}

/// Copies contiguous host values, such as a reference result, into the trace for `kerntap dump`:
/// a span, a vector or an array. A template argument views their bytes as another type.
template <typename As = void, typename Values>
void dump(Name label, const Values& values, Stated<std::int64_t> row_length = {},
          const char* file = __builtin_FILE(), unsigned line = __builtin_LINE()) {
  using Element = std::remove_reference_t<decltype(*std::data(values))>;
  using Form = DumpType<std::conditional_t<std::is_void_v<As>, Element, As>>;
  constexpr std::size_t kBits = KERNTAP_TYPE_BITS(Form::kType);
  static_assert(
      Form::kCount > 0 && (!std::is_void_v<As> || Form::kCount * kBits == 8 * sizeof(Element)),
      "kerntap cannot dump this type: name what it holds, as in dump<kerntap::Half>(...)");
  const std::string text = label.data != nullptr ? std::string(label.data, label.size) : "(null)";
  const auto count = static_cast<std::int64_t>(std::size(values) * sizeof(Element) * 8 / kBits);
  kerntap_dump(text.c_str(), Form::kType, std::data(values), count, row_length.value, file, line);
}

/// The flops of all marks that have ended, on any thread, whether or not they were recorded.
/// Where marks nest, only the outermost that states flops counts.
inline double total_flops() noexcept {
  return kerntap_total_flops();
}

/// The same for the marks of one name.
inline double kernel_flops(const std::string& name) noexcept {
  return kerntap_kernel_flops(name.c_str());
}

/// The same for the marks of one group.
inline double group_flops(const Group& group) {
  return kerntap_group_flops(group.number.given ? std::to_string(group.number.value).c_str()
                                                : group.text);
}

struct FlopTotals {
  double total = 0;
  std::map<std::string, double, std::less<>> by_kernel;
  std::map<std::string, double, std::less<>> by_group;  ///< Without the marks that have none.
};

/// All of those at once.
inline FlopTotals flop_totals() {
  FlopTotals totals;
  const auto add = [](const char* name, const char* group, double flops, void* context) {
    auto& sums = *static_cast<FlopTotals*>(context);
    sums.total += flops;
    sums.by_kernel[name] += flops;
    if (group != nullptr) {
      sums.by_group[group] += flops;
    }
  };
  kerntap_flop_totals(add, &totals);
  return totals;
}

}  // namespace marked
}  // namespace kerntap
