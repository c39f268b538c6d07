#include "read/shape.hpp"

#include "read/support/hashing.hpp"

namespace kerntap::read {

Shape Shape::of(const Launch& launch) {
  const Amounts& stated = launch.stated();
  const std::string* types =
      launch.fact(KERNTAP_FACT_TYPES) ? launch.text(KERNTAP_FACT_TYPES) : nullptr;
  Shape shape{.m = stated.m(),
              .n = stated.n(),
              .k = stated.k(),
              .batch = launch.fact(KERNTAP_FACT_BATCH),
              .transposes = launch.fact(KERNTAP_FACT_TRANSPOSES),
              .types = types != nullptr ? *types : std::string_view()};
  if (!stated.has_sizes() && !launch.is_member) {
    shape.grid = launch.extents(KERNTAP_FACT_GRID_X);
    shape.block = launch.extents(KERNTAP_FACT_BLOCK_X);
  }
  return shape;
}

size_t Shape::hash() const {
  return mix_all(0, m, n, k, batch, transposes, types, grid, block);
}

}  // namespace kerntap::read
