#include "taps/blas/signature.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace kerntap::blas {
namespace {

using Form = Signature::Form;
using enum Signature::Form;
using A = Arguments;

struct Meaning {
  std::string_view name;
  Form form;
  int64_t Arguments::* member = nullptr;
  std::string_view letters;
};

constexpr auto kMeanings = std::to_array<Meaning>({
    {"layout", kLetter, &A::layout, "RC"},
    {"trans", kLetter, &A::transa, "NTCR"},
    {"transa", kLetter, &A::transa, "NTCR"},
    {"transb", kLetter, &A::transb, "NTCR"},
    {"uplo", kLetter, &A::uplo, "UL"},
    {"side", kLetter, &A::side, "LR"},
    {"diag", kLetter, &A::diag, "NU"},
    {"vect", kLetter, &A::vect, "QP"},
    {"offsetc", kLetter},
    {"fact", kLetter},
    {"equed", kLetter},
    {"jobz", kLetter},
    {"jobu", kLetter},
    {"jobvt", kLetter},
    {"jobvl", kLetter},
    {"jobvr", kLetter},
    {"jobvs", kLetter},
    {"range", kLetter},
    {"sort", kLetter},
    {"m", kSize, &A::m},
    {"n", kSize, &A::n},
    {"k", kSize, &A::k},
    {"kd", kSize, &A::k},
    {"p", kSize, &A::k},
    {"kl", kSize, &A::kl},
    {"ku", kSize, &A::ku},
    {"nrhs", kSize, &A::nrhs},
    {"ncc", kSize, &A::nrhs},
    {"ilo", kInteger, &A::ilo},
    {"ihi", kInteger, &A::ihi},
    {"incx", kStep, &A::incx},
    {"incy", kStep, &A::incy},
    {"lda", kInteger, &A::lda},
    {"ldab", kInteger, &A::lda},
    {"ldb", kInteger, &A::ldb},
    {"ldc", kInteger, &A::ldc},
    {"ldv", kInteger, &A::lda},
    {"ldaf", kInteger},
    {"ldt", kInteger},
    {"nb", kInteger},
    {"ldx", kInteger},
    {"ldz", kInteger},
    {"ldu", kInteger},
    {"ldvt", kInteger},
    {"ldvl", kInteger},
    {"ldvr", kInteger},
    {"ldvs", kInteger},
    {"itype", kInteger},
    {"lwork", kInteger, &A::lwork},
    {"lrwork", kInteger, &A::lrwork},
    {"nzc", kInteger, &A::lrwork},  // At -1, it too makes the call a query.
    {"liwork", kInteger, &A::liwork},
    {"alpha", kScalar},
    {"beta", kScalar},
    {"info", kAddress, &A::info},
    {"batch", kSize, &A::batch},
    {"stridea", kInteger, &A::stridea},
    {"strideb", kInteger, &A::strideb},
    {"groups", kSize, &A::groups},
    {"atype", kEnum, &A::atype},
    {"btype", kEnum, &A::btype},
    {"ctype", kEnum, &A::ctype},
    {"compute", kEnum, &A::compute},
    {"algo", kEnum},
    {"handle", kAddress, &A::handle},
    {"ms", kAddress, &A::ms},
    {"ns", kAddress, &A::ns},
    {"ks", kAddress, &A::ks},
    {"batches", kAddress, &A::batches},
    {"operation", kAddress, &A::operation},
    {"alayout", kAddress, &A::alayout},
    {"blayout", kAddress, &A::blayout},
    {"dlayout", kAddress, &A::dlayout},
});

Meaning meaning_of(std::string_view word) {
  const std::string_view name = word.substr(0, word.find(':'));
  if (name != word) {
    constexpr std::array kForms = {kReal, kInteger, kLetter, kAddress, kShort, kByte};
    return {.name = name, .form = kForms.at(std::string_view("ricpsb").find(word.back()))};
  }
  const auto* known = std::ranges::find(kMeanings, name, &Meaning::name);
  return known != kMeanings.end() ? *known : Meaning{.name = name, .form = kAddress};
}

/// CBLAS numbers each enum from its own tens: 101 is row-major, and 111 is no transpose.
char cblas_letter(int64_t Arguments::* member, int32_t value) {
  // The last three are those of a packed matrix, of which matrix to pack, and of C's offsets.
  static constexpr std::array<int64_t Arguments::*, 8> kMembers = {
      &A::layout, &A::transa, &A::uplo, &A::diag, &A::side, &A::transa, nullptr, nullptr};
  static constexpr std::array<std::string_view, 8> kLetters = {"RC", "NTCR", "UL", "NU",
                                                               "LR", "P",    "AB", "RCF"};
  const auto tens = static_cast<uint32_t>(value - 101) / 10;
  const auto ones = static_cast<uint32_t>(value - 101) % 10;
  member = member == &A::transb ? &A::transa : member;
  return tens < kMembers.size() && kMembers[tens] == member && ones < kLetters[tens].size()
             ? kLetters[tens][ones]
             : '?';
}

uint32_t bit_of(int64_t letter) {
  return letter >= 'A' && letter <= 'Z' ? 1U << (letter - 'A') : 0;
}

}  // namespace

Signature::Signature(const Variant& variant, bool result_first)
    : variant_(variant),
      has_groups_(variant.interface != Interface::kCublas &&
                  variant.routine->parameters.find(" groups ") != std::string_view::npos),
      words_(result_first ? 1 : 0) {
  if (variant.interface == Interface::kCblas && variant.routine->family != Family::kLevel1) {
    add("layout");
  }
  for (std::string_view rest = variant.routine->parameters; !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find(' '));
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
    if (word.front() != '+' && word.front() != '-') {
      add(word);
    } else if ((word.front() == '+') == variant.is_complex()) {
      add(word.substr(1));
    }
  }
  if (packed_bytes_ + sizeof(int64_t) > sizeof Call::packed) {
    throw std::length_error("too many parameters");
  }
  // Fortran passes each string's length behind the rest. If the caller leaves them out, the routine
  // sees the same stray words as it would untapped.
  const int64_t lengths = variant.interface == Interface::kFortran
                              ? std::ranges::count(parameters_, kLetter, &Parameter::form)
                              : 0;
  stack_words_ = std::max<int64_t>(words_ + lengths - int64_t{Frame::kIntegerRegisters}, 0);
}

Form Signature::form_in_variant(Form form) const {
  const Routine& routine = *variant_.routine;
  if (form == kScalar && variant_.interface == Interface::kCublas) {
    return kAddress;  // It may be on the device.
  }
  if (form == kScalar && !variant_.is_complex()) {
    const bool is_short = routine.elements != nullptr && routine.elements->short_scalar != nullptr;
    return is_short ? kShortScalar : kReal;
  }
  return (form == kSize || form == kStep) && routine.family == Family::kLevel1 ? kInteger : form;
}

void Signature::add(std::string_view word) {
  const auto [name, named_form, member, letters] = meaning_of(word);
  // In cuBLAS a stride has 64 bits, whatever the width of the other integers.
  const bool is_long = variant_.interface == Interface::kCublas && name.starts_with("stride");
  const Form form = is_long ? kAddress : form_in_variant(named_form);
  const bool is_fortran = variant_.interface == Interface::kFortran;
  const bool per_group =
      has_groups_ && form != kAddress && member != &A::layout && member != &A::groups;
  const int real_bytes = variant_.is_single() ? 4 : 8;
  const int integer_bytes = variant_.wide ? 8 : 4;
  const std::array bytes = {
      8, 1, integer_bytes, integer_bytes, integer_bytes, 4, 2 * real_bytes, real_bytes, 2, 2, 1};
  const Form stored_form = per_group ? kAddress : form;
  Parameter parameter{.form = form,
                      .by_value = stored_form == kAddress || (!is_fortran && form != kScalar),
                      .in_vector = stored_form == kReal && !is_fortran,
                      .per_group = per_group,
                      .bytes = static_cast<uint8_t>(bytes.at(static_cast<size_t>(stored_form))),
                      .member = member};
  parameter.place = parameter.in_vector ? vectors_++ : words_++;
  for (const char valid : letters) {
    parameter.letters |= bit_of(valid);
  }
  if (name.starts_with("trans") && variant_.routine->name.ends_with("_compute")) {
    parameter.letters |= bit_of('P');
  }
  packed_bytes_ += parameter.bytes;
  parameters_.push_back(parameter);
  names_.emplace_back(name);
}

int64_t Signature::letter(const Parameter& parameter, const void* bytes) const {
  if (variant_.interface == Interface::kFortran) {
    const char given = *static_cast<const char*>(bytes);
    return given >= 'a' && given <= 'z' ? given - 'a' + 'A' : given;
  }
  const auto value = static_cast<int32_t>(load_integer(bytes, sizeof(int32_t)));
  return cblas_letter(parameter.member,
                      variant_.interface == Interface::kCublas ? (value & 0xffff) + 111 : value);
}

int64_t Signature::take(const Parameter& parameter, const void* bytes, size_t size,
                        Call& call) const {
  int64_t value = 0;
  bool valid = true;
  if (parameter.form == kLetter) {
    value = letter(parameter, bytes);
    valid = (parameter.letters & bit_of(value)) != 0;
  } else {
    value = load_integer(bytes, size);
    valid = (parameter.form != kSize || value >= 0) && (parameter.form != kStep || value != 0);
  }
  if (parameter.member != nullptr) {
    call.given.*parameter.member = value;
    if (!valid && call.invalid == nullptr) [[unlikely]] {
      call.invalid = &(call.given.*parameter.member);
    }
  }
  return value;
}

void Signature::read(const Frame& frame, Call& call) const {
  static constexpr std::array<char, 16> kZeros{};
  char* packed = call.packed.data();
  for (const Parameter parameter : parameters_) {  // A copy, which the stores below cannot change.
    const uint64_t& word =
        parameter.in_vector ? frame.vectors[parameter.place][0] : frame.word(parameter.place);
    const char* bytes = reinterpret_cast<const char*>(
        parameter.by_value ? reinterpret_cast<uintptr_t>(&word) : word);
    bytes = bytes != nullptr ? bytes : kZeros.data();
    const int64_t value = parameter.per_group ? static_cast<int64_t>(word)
                                              : take(parameter, bytes, parameter.bytes, call);
    // This may copy too many bytes, which the next argument overwrites.
    std::memcpy(packed, &value, sizeof value);
    if (parameter.bytes > sizeof value) {
      std::memcpy(packed + sizeof value, bytes + sizeof value, sizeof value);
    }
    packed += parameter.bytes;
  }
}

/// MKL's libmkl_rt can switch to 64-bit integers at run time, under the same names. The first
/// array of leading dimensions or steps shows that: read with 32 bits, its second entry is zero.
size_t Signature::array_integer_bytes(const Frame& frame) const {
  const auto never_zero = std::ranges::find_if(parameters_, [](const Parameter& parameter) {
    return parameter.member == &A::lda || parameter.member == &A::incy;
  });
  const auto* entries = reinterpret_cast<const int32_t*>(frame.word(never_zero->place));
  return variant_.wide || (entries != nullptr && entries[1] == 0) ? 8 : 4;
}

void Signature::read_group(const Frame& frame, size_t group, Call& call) const {
  const size_t letter_bytes = variant_.interface == Interface::kFortran ? 1 : sizeof(int32_t);
  const size_t first_group_bytes = variant_.wide ? 8 : 4;
  const size_t integer_bytes = group == 0 ? first_group_bytes : array_integer_bytes(frame);
  for (const Parameter& parameter : parameters_) {
    if (!parameter.per_group || parameter.member == nullptr) {
      continue;
    }
    const size_t size = parameter.form == kLetter ? letter_bytes : integer_bytes;
    if (const auto* array = reinterpret_cast<const char*>(frame.word(parameter.place))) {
      take(parameter, array + (group * size), size, call);
    }
  }
}

std::vector<kerntap_parameter> Signature::describe() const {
  const char* integer = variant_.wide ? "long" : "int";
  const bool single = variant_.is_single();
  const Elements* elements = variant_.routine->elements;
  const std::array types = {"void*",
                            "character",
                            integer,
                            integer,
                            integer,
                            "int",
                            single ? "float2" : "double2",
                            single ? "float" : "double",
                            elements != nullptr ? elements->short_scalar : nullptr,
                            "short",
                            "signed char"};
  std::vector<kerntap_parameter> described;
  described.reserve(parameters_.size());
  for (const Parameter& parameter : parameters_) {
    const Form form = parameter.per_group ? kAddress : parameter.form;
    described.push_back({.name = names_[described.size()].c_str(),
                         .type = types.at(static_cast<size_t>(form)),
                         .size = parameter.bytes});
  }
  return described;
}

std::string_view Signature::name_of(const Arguments& given, const int64_t* member) const {
  const auto found = std::ranges::find_if(parameters_, [&](const Parameter& parameter) {
    return parameter.member != nullptr && &(given.*parameter.member) == member;
  });
  return name_at(static_cast<size_t>(found - parameters_.begin()));
}

}  // namespace kerntap::blas
