// One fused launch. Its formula says what it computes, and decides its code. Its inputs and layout
// say what it computes on, and do not.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "array/graph/node.hpp"
#include "array/graph/operations.hpp"

namespace kerntap::fusion {

/// It has no padding, so its bytes can serve as a key.
struct Step {
  enum class Role : uint8_t { kArray, kIndex, kScalar, kOperation };

  Role role;
  DType dtype;
  DType work;
  uint8_t operation;  ///< Its place in the table.
  /// Earlier steps. For the other roles, the first is its place among the inputs or scalars.
  std::array<uint16_t, 3> operands;

  [[nodiscard]] const Operation& row() const { return all_operations()[operation]; }
};
static_assert(sizeof(Step) == 10);

/// Compilers take more than linear time, so no kernel has more operations, whatever the limit.
inline constexpr size_t kMostOperations = 2000;

struct Formula {
  std::vector<Step> steps;
  std::vector<uint16_t> outputs;
  bool uses_fma = false;

  /// If it is not null, it takes the only output, adds up in `total`, and gives `result`.
  const Reduction* reduction = nullptr;
  DType total{};
  DType result{};

  void append_key(std::string& key) const;
};

/// Where an input's elements are. For an index, its element is its place.
struct Access {
  /// Without this constructor, a vector would clear all of a new Access, with a slow instruction.
  Access(const Node* input, const Node* home) : node(input), holder(home) {}

  const Node* node;
  const Node* holder;    ///< The node whose buffer it reads; null for an index.
  bool is_dense = true;  ///< Element i is at i, and the rest here means nothing.
  int64_t offset = 0;
  Strides strides{};  ///< On the layout's axes.
};

/// The elements that a launch visits, on as few axes as its inputs allow.
struct Layout {
  int64_t count = 0;
  bool is_dense = true;  ///< Whether all inputs are dense.
  size_t rank = 1;
  Strides sizes{};

  /// An axis along which a transposed input is contiguous, if tiles would pay.
  std::optional<size_t> across;

  [[nodiscard]] size_t last() const { return rank - 1; }
  [[nodiscard]] int64_t row_length() const { return sizes[last()]; }
};

struct Job {
  Formula formula;
  std::vector<Access> inputs;
  std::vector<const Node*> scalars;
  const Shape* shape = nullptr;
  Layout layout;
  int height = 0;
  kerntap_cut cut = KERNTAP_CUT_EVAL;

  // For a reduction. With several parts, it stores `parts` by `results` totals for another to end.
  Slabs slabs{};
  int64_t parts = 1;
};

/// Whether a kernel that visits `count` elements finds this input's in their order.
inline bool is_dense(const Node& input, int64_t count) {
  return input.size == count && (input.role != Node::Role::kView || is_whole(input));
}

/// Fills in the job's layout and accesses from its shape and its inputs' nodes.
void lay_out(Job& job, int64_t count);

/// For people: `a0 * a1 + s0`.
std::string expression_of(const Formula& formula);

uint64_t hash_of(const Formula& formula);

/// An identifier, which is the same in every run and on every device.
std::string name_of(const Formula& formula);

double flops_of_element(const Formula& formula);

/// Each element of each input counts once.
double bytes_read(const Job& job);

}  // namespace kerntap::fusion
