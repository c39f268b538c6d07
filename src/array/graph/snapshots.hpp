// What `eval` does for an array that still reads the user's buffer.
//
// `Array::from(buffer)` and its views copy nothing, so they change when the buffer does. An array
// that has been evaluated must keep its values, so `eval` copies its elements and points the array
// at the copy. Other arrays on the same buffer go on following it.
//
// This is the only time that a view's window or operand changes. Code that does not hold the
// context's lock therefore reads those only from an `alias`, which no other thread can evaluate.
#pragma once

#include <span>
#include <vector>

#include "array/graph/node.hpp"

namespace kerntap::fusion {

/// An array with the same elements, and no copy of them. If it reads the user's buffer, it is a new
/// view, so that to evaluate one of the two leaves the other as it is.
Array alias(Node& node);

/// The copies that one call of `eval` has to make.
class Snapshots {
 public:
  /// The context must not be locked.
  explicit Snapshots(std::span<Node* const> roots);

  /// The given roots, and a lazy copy of each that reads the user's buffer.
  [[nodiscard]] std::span<Node* const> roots() const { return roots_; }

  /// Points those at their copies, once the copies are stored. The context must be locked.
  void adopt();

 private:
  struct Snapshot {
    Node* original;
    Array copy;
  };

  std::vector<Node*> roots_;
  std::vector<Snapshot> snapshots_;
};

}  // namespace kerntap::fusion
