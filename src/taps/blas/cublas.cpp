// The numbers here are part of cuBLAS's binary interface, so the tap builds without its headers.
#include "taps/blas/cublas.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "kerntap/flops.hpp"
#include "taps/blas/cublas_precision.hpp"

namespace kerntap::blas {
namespace {

/// A value of cudaDataType.
struct Type {
  int64_t number;
  std::string_view name;
  double bytes;
  char precision = 0;  ///< Its letter in a routine's name.

  [[nodiscard]] bool is_complex() const { return name[0] == 'c'; }
};

constexpr auto kTypes = std::to_array<Type>({
    {0, "f32", 4, 'S'},
    {1, "f64", 8, 'D'},
    {2, "f16", 2, 'H'},
    {3, "i8", 1},
    {4, "cf32", 8, 'C'},
    {5, "cf64", 16, 'Z'},
    {6, "cf16", 4},
    {7, "ci8", 2},
    {8, "u8", 1},
    {10, "i32", 4},
    {14, "bf16", 2},
    {15, "cbf16", 4},
    {28, "e4m3", 1},
    {29, "e5m2", 1},
    {31, "e2m3", 0.75},
    {32, "e3m2", 0.75},
    {33, "e2m1", 0.5},
    // No operand is stored as TF32, so these two have no number.
    {-1, "tf32", 4},
    {-1, "ctf32", 8},
    {-1, "unknown", 0},
});

/// The types of the two factors and of the result, as positions in kTypes.
using Types = std::array<size_t, 3>;

template <typename Key>
size_t find_type(Key key, Key Type::* member) {
  return static_cast<size_t>(std::ranges::find(kTypes.begin(), kTypes.end() - 1, key, member) -
                             kTypes.begin());
}

Types find_types(int64_t a, int64_t b, int64_t result) {
  return {find_type(a, &Type::number), find_type(b, &Type::number),
          find_type(result, &Type::number)};
}

/// The id of a text like `bf16`, or `e4m3*e4m3->f32` where they differ.
uint32_t text_of(const Types& types) {
  static constinit std::array<std::atomic<uint32_t>, kTypes.size() * kTypes.size() * kTypes.size()>
      known{};
  const auto [a, b, result] = types;
  std::atomic<uint32_t>& id = known[(((a * kTypes.size()) + b) * kTypes.size()) + result];
  if (id == 0) {
    std::string text;
    if (a != b || b != result) {
      text.append(kTypes[a].name).append("*").append(kTypes[b].name).append("->");
    }
    id = kerntap_recorder_text(text.append(kTypes[result].name).c_str());
  }
  return id;
}

/// The types that are multiplied. They differ from the stored ones where the call lets cuBLAS round
/// single-precision factors. `permissions()` is called only for such factors.
template <typename GetPermissions>
Types multiplied_types(const Types& stored, GetPermissions permissions) {
  const auto [a, b, result] = stored;
  const Type& factor = kTypes[a];
  if (a != b || (factor.precision != 'S' && factor.precision != 'C')) {
    return stored;
  }
  const std::string rounded =
      std::string(factor.is_complex() ? "c" : "").append(factor_type(permissions()));
  const size_t type = find_type(std::string_view(rounded), &Type::name);
  return {type, type, result};
}

struct Product {
  int64_t m;
  int64_t n;
  int64_t k;
  int64_t batch = 1;
  std::array<int64_t, 2> transposes{};
  std::array<bool, 2> is_shared{};  ///< Whether the whole batch uses one matrix as that factor.
};

/// Adds the flops and bytes of `product`. A negative size is the library's to refuse.
void add_amounts(const Product& product, const Types& types, kerntap_facts& sums) {
  if (std::min({product.m, product.n, product.k, product.batch}) < 0) {
    return;
  }
  const flops::Size m = product.m;
  const flops::Size n = product.n;
  const flops::Size k = product.k;
  const flops::Size batch = product.batch;
  const auto [a, b, result] = std::array{kTypes[types[0]], kTypes[types[1]], kTypes[types[2]]};
  const flops::Count count = flops::gemm(m, n, k);
  sums.flops += batch * (result.is_complex() ? count.complex() : count.real());
  const auto matrices = [&product](size_t factor) -> flops::Size {
    return product.is_shared.at(factor) ? std::min<int64_t>(product.batch, 1) : product.batch;
  };
  sums.bytes += (matrices(0) * m * k * a.bytes) + (matrices(1) * k * n * b.bytes) +
                (batch * m * n * result.bytes);
  sums.given |= KERNTAP_GIVEN_FLOPS;
  sums.given |= a.bytes * b.bytes * result.bytes > 0 ? KERNTAP_GIVEN_BYTES : 0;
}

kerntap_facts describe_product(const Product& product, const Types& types, taps::FactList& facts) {
  kerntap_facts amounts{};
  add_amounts(product, types, amounts);
  if (amounts.given != 0) {
    amounts.m = product.m;
    amounts.n = product.n;
    amounts.k = product.k;
    amounts.given |= KERNTAP_GIVEN_M | KERNTAP_GIVEN_N | KERNTAP_GIVEN_K;
    facts.add(KERNTAP_FACT_BATCH, static_cast<uint64_t>(product.batch));
  }
  facts.add(KERNTAP_FACT_TRANSPOSES,
            static_cast<uint64_t>(product.transposes[0] | (product.transposes[1] << 8)));
  return amounts;
}

/// The groups have sizes of their own, so the call has none.
kerntap_facts describe_groups(const Arguments& given, bool wide, const Types& types,
                              taps::FactList& facts) {
  kerntap_facts amounts{};
  uint64_t batch = 0;
  const bool readable = given.ms != 0 && given.ns != 0 && given.ks != 0 && given.batches != 0;
  for (int64_t group = 0; readable && group < given.groups; ++group) {
    const auto of = [=](int64_t array) -> int64_t {
      return wide ? reinterpret_cast<const int64_t*>(array)[group]
                  : reinterpret_cast<const int32_t*>(array)[group];
    };
    add_amounts({of(given.ms), of(given.ns), of(given.ks), of(given.batches)}, types, amounts);
    batch += static_cast<uint64_t>(of(given.batches));
  }
  facts.add(KERNTAP_FACT_BATCH, batch);
  return amounts;
}

std::optional<int64_t> try_get(Library::Getter getter, int64_t descriptor, int attribute,
                               size_t bytes) {
  int64_t value = 0;
  size_t written = 0;
  const bool is_told =
      descriptor != 0 && getter(descriptor, attribute, &value, bytes, &written) == 0;
  return is_told ? std::optional(value) : std::nullopt;
}

/// cuBLASLt keeps a product's sizes and types in descriptors.
kerntap_facts describe_matmul(const Library& library, const Arguments& given,
                              taps::FactList& facts) {
  constexpr int kType = 0;
  constexpr int kRows = 2;
  constexpr int kColumns = 3;
  constexpr int kBatch = 5;
  constexpr int kStride = 6;
  constexpr int kBatchMode = 8;
  constexpr int kComputeType = 0;
  constexpr int kTransposeA = 3;
  constexpr int kTransposeB = 4;
  bool complete = library.operation_attribute != nullptr && library.layout_attribute != nullptr;
  const auto get = [&complete](Library::Getter getter, int64_t descriptor, int attribute,
                               size_t bytes = sizeof(int32_t)) {
    const auto value = complete ? try_get(getter, descriptor, attribute, bytes) : std::nullopt;
    complete = value.has_value();
    return value.value_or(0);
  };
  const auto letter = [&](int attribute) -> int64_t {
    return "NTCR"[get(library.operation_attribute, given.operation, attribute) & 3];
  };
  const Library::Getter of = library.layout_attribute;
  const std::array transposes = {letter(kTransposeA), letter(kTransposeB)};
  const bool turned = transposes[0] == 'T' || transposes[0] == 'C';
  Product product{.m = get(of, given.dlayout, kRows, sizeof(int64_t)),
                  .n = get(of, given.dlayout, kColumns, sizeof(int64_t)),
                  .k = get(of, given.alayout, turned ? kRows : kColumns, sizeof(int64_t)),
                  .batch = get(of, given.dlayout, kBatch),
                  .transposes = transposes};
  const Types types = find_types(get(of, given.alayout, kType), get(of, given.blayout, kType),
                                 get(of, given.dlayout, kType));
  if (!complete) {
    return {};
  }
  const auto is_shared = [&](int64_t layout) {
    // A batch that is given as an array of pointers has no stride. An older library has no such
    // mode, and refuses to tell it.
    return product.batch > 1 && try_get(of, layout, kStride, sizeof(int64_t)) == 0 &&
           try_get(of, layout, kBatchMode, sizeof(int32_t)).value_or(0) == 0;
  };
  product.is_shared = {is_shared(given.alayout), is_shared(given.blayout)};
  const auto permissions = [&] {
    return Permissions{.compute_type =
                           get(library.operation_attribute, given.operation, kComputeType)};
  };
  facts.add(KERNTAP_FACT_TYPES, text_of(multiplied_types(types, permissions)));
  return describe_product(product, types, facts);
}

}  // namespace

kerntap_facts describe_cublas(const Slot& slot, const Arguments& given, taps::FactList& facts) {
  const Routine& routine = *slot.variant.routine;
  if (routine.name == "cublasLtMatmul") {
    return describe_matmul(*slot.library, given, facts);
  }
  const size_t named = find_type(slot.variant.precision, &Type::precision);
  const Types types = routine.name.ends_with("Ex")
                          ? find_types(given.atype, given.btype, given.ctype)
                          : Types{named, named, named};
  const auto permissions = [&] {
    Permissions found{.compute_type = given.compute};
    if (slot.library->math_mode != nullptr && given.handle != 0) {
      slot.library->math_mode(given.handle, &found.math_mode);
    }
    return found;
  };
  facts.add(KERNTAP_FACT_TYPES, text_of(multiplied_types(types, permissions)));
  if (routine.name.find("Grouped") != std::string_view::npos) {
    return describe_groups(given, slot.variant.wide, types, facts);
  }
  const bool batched = routine.name.find("Batched") != std::string_view::npos;
  const bool strided = routine.name.find("Strided") != std::string_view::npos;
  const Product product{
      .m = given.m,
      .n = given.n,
      .k = given.k,
      .batch = batched ? given.batch : 1,
      .transposes = {given.transa, given.transb},
      .is_shared = {strided && given.stridea == 0, strided && given.strideb == 0}};
  return describe_product(product, types, facts);
}

const char* cublas_error(int status) {
  constexpr auto kNames = std::to_array<std::pair<int, const char*>>({
      {0, nullptr},
      {1, "CUBLAS_STATUS_NOT_INITIALIZED"},
      {3, "CUBLAS_STATUS_ALLOC_FAILED"},
      {7, "CUBLAS_STATUS_INVALID_VALUE"},
      {8, "CUBLAS_STATUS_ARCH_MISMATCH"},
      {13, "CUBLAS_STATUS_EXECUTION_FAILED"},
      {14, "CUBLAS_STATUS_INTERNAL_ERROR"},
      {15, "CUBLAS_STATUS_NOT_SUPPORTED"},
  });
  const auto* found = std::ranges::find(kNames, status, &std::pair<int, const char*>::first);
  return found != kNames.end() ? found->second : "a cuBLAS error";
}

}  // namespace kerntap::blas
