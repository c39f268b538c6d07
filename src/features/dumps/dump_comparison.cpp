#include "features/dumps/dump_comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace kerntap::tool {
namespace {

using read::DumpValue;

/// Whether one shape is the other with neighbouring axes merged, as (4, 6) is (4, 2, 3). Axes of
/// length 1 do not count.
bool shapes_fit(const std::vector<uint64_t>& a, const std::vector<uint64_t>& b) {
  const auto products = [](const std::vector<uint64_t>& shape) {
    std::set<uint64_t> all = {1};
    uint64_t product = 1;
    for (const uint64_t extent : shape) {
      all.insert(product *= extent);
    }
    return std::pair(product, all);
  };
  const auto [size_a, of_a] = products(a);
  const auto [size_b, of_b] = products(b);
  return size_a == size_b &&
         (std::ranges::includes(of_a, of_b) || std::ranges::includes(of_b, of_a));
}

/// Whether two kernels' rows, where they pair up, come from the same threads and elements.
bool places_agree(auto own, auto theirs) {
  const auto place = [](const HeldRow& row) {
    return std::tuple(row.block, row.site->kind == KERNTAP_DUMP_FRAGMENT ? row.thread : 0,
                      row.site->stride, row.size);
  };
  const kerntap_dump_kind kind = own.front().site->kind;
  return kind != theirs.front().site->kind || kind == KERNTAP_DUMP_HOST ||
         std::ranges::equal(own, theirs, {}, place, place);
}

/// Hands out a reference's values one after another, however they are divided into rows.
class ExpectedValues {
 public:
  explicit ExpectedValues(const read::NpyFile& file)
      : type_(file.type), is_raw_(file.is_raw), file_bytes_(file.bytes) {}
  ExpectedValues(const DumpSet& set, DumpQuery query, kerntap_type type)
      : type_(type), set_(&set), query_(std::move(query)) {}

  [[nodiscard]] kerntap_type type() const { return type_; }
  [[nodiscard]] bool is_raw() const { return is_raw_; }

  void skip(uint64_t count) { position_ += count; }

  /// There must be one more. `as` may be another type of the same size.
  DumpValue next(kerntap_type as) {
    if (set_ == nullptr) {
      return DumpValue::at(as, file_bytes_, position_++);
    }
    while (position_ >= row_size_) {
      position_ -= row_size_;
      row_ = row_ == nullptr ? set_->rows().data() : row_ + 1;
      row_size_ = query_.admits(*row_) ? row_->size : 0;
    }
    return DumpValue::at(as, set_->bytes(*row_, position_++), 0);
  }

 private:
  kerntap_type type_;
  bool is_raw_ = false;
  std::string_view file_bytes_;
  const DumpSet* set_ = nullptr;
  DumpQuery query_;
  const HeldRow* row_ = nullptr;
  uint64_t row_size_ = 0;  ///< 0 for a row that the query does not admit.
  uint64_t position_ = 0;  ///< From the start of the file, or of the row.
};

/// A reference may hold a whole label, or only the launches, passes, blocks or threads that the
/// user chose. These are the queries for each such part, from the whole label down to `query`
/// itself.
std::vector<DumpQuery> scopes_of(const DumpQuery& query) {
  std::vector<DumpQuery> scopes = {query};
  for (const auto& wider : std::initializer_list<std::vector<Numbers DumpQuery::*>>{
           {&DumpQuery::warps, &DumpQuery::threads},
           {&DumpQuery::blocks},
           {&DumpQuery::passes},
           {&DumpQuery::lines, &DumpQuery::pids, &DumpQuery::ranks, &DumpQuery::launches}}) {
    DumpQuery scope = scopes.front();
    if (std::ranges::count_if(wider, [&scope](auto member) {
          return !std::exchange(scope.*member, {}).runs.empty();
        }) > 0) {
      scopes.insert(scopes.begin(), scope);
    }
  }
  return scopes;
}

bool has_one_type(auto rows) {
  return !rows.empty() &&
         std::ranges::all_of(rows, [type = rows.front().site->type](const HeldRow& row) {
           return row.site->type == type;
         });
}

/// The values that the rows in `scope` should have, or nothing if the reference does not fit them.
std::optional<ExpectedValues> expected_for(std::span<const HeldRow> rows, const DumpQuery& scope,
                                           const Reference& reference) {
  if (!has_one_type(admitted(rows, scope))) {
    return std::nullopt;
  }
  const std::vector<uint64_t> shape = DumpShape::of(rows, scope).extents;
  if (const auto* const* file = std::get_if<const read::NpyFile*>(&reference.values)) {
    return shapes_fit(shape, (*file)->shape) ? std::optional(ExpectedValues(**file)) : std::nullopt;
  }
  // Another run has other pids and lines, and perhaps other launch ids. So this tries all its rows
  // first, then the same passes, blocks and threads, and at last the same launches too.
  const DumpSet& other = *std::get<const DumpSet*>(reference.values);
  const DumpQuery within{.passes = scope.passes,
                         .blocks = scope.blocks,
                         .warps = scope.warps,
                         .threads = scope.threads};
  DumpQuery with_ids = within;
  with_ids.launches = scope.launches;
  for (const DumpQuery& theirs : {DumpQuery(), within, with_ids}) {
    if (auto part = admitted(other.rows(), theirs);
        has_one_type(part) && shapes_fit(shape, DumpShape::of(other.rows(), theirs).extents) &&
        places_agree(admitted(rows, scope), part)) {
      return ExpectedValues(other, theirs, part.front().site->type);
    }
  }
  return std::nullopt;
}

[[noreturn]] void refuse_shapes(std::span<const HeldRow> rows, const DumpQuery& query,
                                const Reference& reference) {
  const DumpShape own = DumpShape::of(rows, query);
  const auto* const* file = std::get_if<const read::NpyFile*>(&reference.values);
  std::vector<uint64_t> theirs =
      file != nullptr ? (*file)->shape
                      : DumpShape::of(std::get<const DumpSet*>(reference.values)->rows()).extents;
  const std::string their_text = tuple_text(theirs);
  std::string_view remedy =
      "choose a part with dump's --launch, --pass, --block, --warp or --thread";
  if (shapes_fit(own.extents, theirs)) {
    remedy = "they come from other blocks, threads or elements";
  } else if (shapes_fit(own.extents, {std::accumulate(theirs.begin(), theirs.end(), uint64_t{1},
                                                      std::multiplies())})) {
    remedy =
        "they have as many values, so transpose or reshape the reference, or flatten it if its "
        "order is right";
  }
  throw DumpError(fmt::format("the shapes do not fit: {} is {}, and {} is {}; {}",
                              rows.front().site->label, own.text(), reference.name, their_text,
                              remedy));
}

/// The type to read the reference's values as.
kerntap_type fit_type(const DumpSite& site, kerntap_type theirs, bool is_raw,
                      const Reference& reference, bool by_bits) {
  const bool same_size = KERNTAP_TYPE_BYTES(theirs) == KERNTAP_TYPE_BYTES(site.type);
  const bool is_unsigned = theirs >= KERNTAP_TYPE_UINT8 && theirs <= KERNTAP_TYPE_UINT128;
  if (theirs == site.type || (same_size && (is_raw || (by_bits && is_unsigned)))) {
    return site.type;
  }
  const bool same_kind = KERNTAP_TYPE_IS_INTEGER(theirs) == KERNTAP_TYPE_IS_INTEGER(site.type) &&
                         KERNTAP_TYPE_IS_COMPLEX(theirs) == KERNTAP_TYPE_IS_COMPLEX(site.type);
  if (same_kind && !is_raw && !by_bits) {
    return theirs;
  }
  std::string_view remedy = "integers, real and complex numbers compare only with their own kind";
  if (by_bits) {
    remedy = "--hex needs the same type, or unsigned integers of its size";
  } else if (same_size && is_unsigned) {
    remedy = "add --hex if those are its bits";
  }
  throw DumpError(
      fmt::format("the types do not fit: {} is {}, and {} is {}; {}", site.label,
                  format::dump_type_name(site.type), reference.name,
                  is_raw ? fmt::format("raw values of {} bytes", KERNTAP_TYPE_BYTES(theirs))
                         : std::string(format::dump_type_name(theirs)),
                  remedy));
}

/// The largest error that one rounding to a type makes.
struct Rounding {
  double relative = 0;
  double min_normal = 0;  ///< Smaller numbers have the same absolute error as this one.
};

Rounding rounding_to(kerntap_type type) {
  const std::map<kerntap_type, Rounding> roundings = {
      {KERNTAP_TYPE_FLOAT4_E2M1, {0x1p-2, 1}},
      {KERNTAP_TYPE_FLOAT8_E5M2, {0x1p-3, 0x1p-14}},
      {KERNTAP_TYPE_FLOAT8_E4M3, {0x1p-4, 0x1p-6}},
      {KERNTAP_TYPE_BFLOAT16, {0x1p-8, 0x1p-126}},
      {KERNTAP_TYPE_FLOAT16, {0x1p-11, 0x1p-14}},
      {KERNTAP_TYPE_TFLOAT32, {0x1p-10, 0x1p-126}},  // Tensor cores cut it off unrounded.
      {KERNTAP_TYPE_FLOAT32, {0x1p-24, 0x1p-126}},
      {KERNTAP_TYPE_COMPLEX64, {0x1p-24, 0x1p-125}}};
  return roundings.contains(type) ? roundings.at(type) : Rounding();
}

long double distance(const DumpValue& a, const DumpValue& b) {
  if (a.is_integer() && a.is_negative() == b.is_negative()) {
    return static_cast<long double>(std::max(a.magnitude(), b.magnitude()) -
                                    std::min(a.magnitude(), b.magnitude()));
  }
  return a.is_complex() ? std::abs(a.number() - b.number())
                        : std::abs(a.number().real() - b.number().real());
}

bool agrees(const DumpValue& value, const DumpValue& expected, Comparison& result) {
  if (value.type == expected.type && value.bits == expected.bits) {
    return true;
  }
  if (!value.is_finite() || !expected.is_finite()) {
    return !result.by_bits &&
           ((value.is_nan() && expected.is_nan()) || value.number() == expected.number());
  }
  const long double error = distance(value, expected);
  const long double size = distance({expected.type, 0}, expected);
  result.worst_absolute = std::max(result.worst_absolute, static_cast<double>(error));
  result.worst_relative =
      std::max(result.worst_relative, size > 0 ? static_cast<double>(error / size) : 0);
  return !result.by_bits &&
         error <= result.absolute +
                      std::max<long double>(result.relative * size, result.subnormal_error);
}

void add_place(Comparison& result, const DumpRow& row) {
  const auto add = [](std::vector<uint64_t>& numbers, std::optional<uint64_t> number) {
    if (number && (numbers.empty() || numbers.back() != *number)) {
      numbers.push_back(*number);
    }
  };
  add(result.launches, row.origin->id());
  add(result.passes, row.pass);
  add(result.blocks, row.block);
  result.lanes_by_warp[row.warp()].insert(row.lane());
}

void compare_row(const DumpSet& set, const HeldRow& row, ExpectedValues& expected_values,
                 kerntap_type type, const OnMismatch& on_mismatch, Comparison& result) {
  const uint64_t before = result.mismatches;
  for (uint64_t index = 0; index < row.size; ++index) {
    const DumpValue value = set.value(row, index);
    const DumpValue expected = expected_values.next(type);
    if (agrees(value, expected, result)) {
      continue;
    }
    if (on_mismatch) {
      on_mismatch(row, index, expected);
    }
    const uint64_t element = index * row.site->stride;
    if (result.mismatches++ == 0) {
      result.first = {row, element, value};
      result.expected = expected;
    }
    result.elements.resize(std::max(result.elements.size(), element + 1));
    result.elements[element] = true;
  }
  result.compared += row.size;
  if (result.mismatches > before) {
    add_place(result, row);
  }
}

}  // namespace

Comparison compare_dumps(const DumpSet& set, const DumpQuery& query, const Reference& reference,
                         const Tolerance& tolerance, const OnMismatch& on_mismatch) {
  auto chosen = admitted(set.rows(), query);
  if (chosen.empty()) {
    return {};
  }
  std::optional<ExpectedValues> expected;
  const std::vector<DumpQuery> scopes = scopes_of(query);
  const auto scope = std::ranges::find_if(scopes, [&](const DumpQuery& one) {
    return (expected = expected_for(set.rows(), one, reference)).has_value();
  });
  if (!expected) {
    refuse_shapes(set.rows(), query, reference);
  }
  const DumpSite& site = *chosen.front().site;
  const kerntap_type type =
      fit_type(site, expected->type(), expected->is_raw(), reference, tolerance.by_bits);
  const bool rounds = !tolerance.relative && type != site.type;
  const Rounding ours = rounds ? rounding_to(site.type) : Rounding();
  const Rounding theirs = rounds ? rounding_to(type) : Rounding();
  Comparison result{
      .label = site.label,
      .reference = reference.name,
      .relative = tolerance.relative.value_or(std::max(ours.relative, theirs.relative)),
      .absolute = tolerance.absolute,
      .subnormal_error =
          std::max(ours.relative * ours.min_normal, theirs.relative * theirs.min_normal),
      .by_bits = tolerance.by_bits};
  for (const HeldRow& row : admitted(set.rows(), *scope)) {
    if (query.admits(row)) {
      compare_row(set, row, *expected, type, on_mismatch, result);
    } else {
      expected->skip(row.size);
    }
  }
  for (std::vector<uint64_t>* numbers : {&result.launches, &result.passes, &result.blocks}) {
    std::ranges::sort(*numbers);
    numbers->erase(std::ranges::unique(*numbers).begin(), numbers->end());
  }
  return result;
}

}  // namespace kerntap::tool
