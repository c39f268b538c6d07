// The tables of operations and reductions, and how their nodes are made.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "array/graph/node.hpp"
#include "kerntap/array/operations.hpp"

namespace kerntap::fusion {

struct Terms;
struct Term;

struct Operation {
  /// How the type that it works in follows from its operands'.
  enum class Work : uint8_t {
    kCommon,
    kNumeric,   ///< The same, with int8 for bool.
    kAsFloat,   ///< Each integer type counts as the smallest float that holds it.
    kQuotient,  ///< float64 if all are integers.
    kExact,     ///< A type in which a comparison is right.
    kTruth,
    kChoice,  ///< The common type of all operands but the first.
    kGiven    ///< The caller says. Users cannot name such a row.
  };
  enum class Result : uint8_t { kSame, kBool, kPart, kComplex };

  const char* name;
  uint8_t arity;
  Work work;
  unsigned kinds;  ///< The kinds of type that it can work in.
  Result result;
  Term (*recipe)(const Terms& operands);
  const char* symbol = nullptr;  ///< Its C++ operator, if it has one.
  uint8_t precedence = 0;        ///< That operator's precedence. A higher one binds more tightly.
  uint8_t flops = 1;             ///< On real floats.
  uint8_t complex_flops = 2;
};

std::span<const Operation> all_operations();
const Operation& row_named(std::string_view name);

struct Reduction {
  /// What the merge of no elements gives.
  enum class Identity : uint8_t { kZero, kOne, kLowest, kHighest };
  /// The type of the result.
  enum class Result : uint8_t { kSame, kWide, kMean, kBool };

  const char* name;
  const char* merge;  ///< An operation.
  Identity identity;
  Result result;

  [[nodiscard]] Bytes identity_in(DType type) const;
};

std::span<const Reduction> all_reductions();

struct Typing {
  DType work;
  DType result;
};

/// Broadcasts the operands, at least one of which is an array. First it evaluates those that have
/// to be cut off.
Array make_operation(const Operation& operation, std::span<const Operand> operands, Typing typing);

/// It makes a new node even if the type stays the same.
Array converted(const Array& array, DType type);

}  // namespace kerntap::fusion
