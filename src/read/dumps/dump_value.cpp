#include "read/dumps/dump_value.hpp"

#include <bit>
#include <cmath>
#include <cstring>

namespace kerntap::read {
namespace {

__uint128_t low_bits(__uint128_t bits, unsigned count) {
  return bits << (128 - count) >> (128 - count);
}

/// For a floating-point value.
double as_double(const DumpValue& value) {
  if (value.type == KERNTAP_TYPE_FLOAT64) {
    return std::bit_cast<double>(static_cast<uint64_t>(value.bits));
  }
  return std::bit_cast<float>(kerntap_dump_widen(value.type, static_cast<uint32_t>(value.bits)));
}

}  // namespace

DumpValue DumpValue::at(kerntap_type type, std::string_view bytes, size_t index) {
  __uint128_t bits = 0;
  std::memcpy(&bits, &bytes[index * KERNTAP_TYPE_BYTES(type)], KERNTAP_TYPE_BYTES(type));
  return {type, low_bits(bits, KERNTAP_TYPE_BITS(type))};
}

bool DumpValue::is_negative() const {
  return KERNTAP_TYPE_IS_SIGNED_INTEGER(type) && bits >> (KERNTAP_TYPE_BITS(type) - 1) != 0;
}

__uint128_t DumpValue::magnitude() const {
  return is_negative() ? low_bits(0 - bits, KERNTAP_TYPE_BITS(type)) : bits;
}

DumpValue DumpValue::part(unsigned which) const {
  const unsigned width = KERNTAP_TYPE_BITS(type) / 2;
  return {width == 32 ? KERNTAP_TYPE_FLOAT32 : KERNTAP_TYPE_FLOAT64,
          low_bits(bits >> (which * width), width)};
}

std::complex<long double> DumpValue::number() const {
  if (is_integer()) {
    return static_cast<long double>(magnitude()) * (is_negative() ? -1 : 1);
  }
  if (is_complex()) {
    return {as_double(part(0)), as_double(part(1))};
  }
  return as_double(*this);
}

bool DumpValue::is_nan() const {
  if (is_complex()) {
    return std::isnan(as_double(part(0))) || std::isnan(as_double(part(1)));
  }
  return !is_integer() && std::isnan(as_double(*this));
}

bool DumpValue::is_finite() const {
  if (is_complex()) {
    return std::isfinite(as_double(part(0))) && std::isfinite(as_double(part(1)));
  }
  return is_integer() || std::isfinite(as_double(*this));
}

}  // namespace kerntap::read
