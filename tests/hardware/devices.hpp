// Devices and lists of facts for tests that need no trace.
#pragma once

#include <initializer_list>
#include <string>

#include "read/catalog.hpp"

namespace kerntap::test {

using FactList = std::initializer_list<format::FactItem>;

inline read::Facts facts_of(FactList list) {
  format::ListBuilder builder;
  for (const format::FactItem& fact : list) {
    builder.add(fact);
  }
  read::Facts facts;
  facts.assign(builder.bytes());
  return facts;
}

inline read::Device device(std::string name, FactList facts,
                           kerntap_backend backend = KERNTAP_BACKEND_CUDA) {
  return {.backend = backend, .name = std::move(name), .facts = facts_of(facts)};
}

/// A device of any name, for which the driver states what it does for an H100.
inline read::Device like_h100(std::string name = "NVIDIA H100 80GB HBM3") {
  return device(std::move(name), {{KERNTAP_FACT_UNITS, 132},
                                  {KERNTAP_FACT_CAPABILITY_MAJOR, 9},
                                  {KERNTAP_FACT_WARP_SIZE, 32},
                                  {KERNTAP_FACT_UNIT_THREADS, 2048},
                                  {KERNTAP_FACT_UNIT_BLOCKS, 32},
                                  {KERNTAP_FACT_UNIT_REGISTERS, 65536},
                                  {KERNTAP_FACT_UNIT_SHARED_BYTES, 233472},
                                  {KERNTAP_FACT_RESERVED_SHARED_BYTES, 1024},
                                  {KERNTAP_FACT_CLOCK_KHZ, 1980000},
                                  {KERNTAP_FACT_MEMORY_CLOCK_KHZ, 2619000},
                                  {KERNTAP_FACT_MEMORY_BUS_BITS, 5120},
                                  {KERNTAP_FACT_DOUBLE_SLOWDOWN, 2}});
}

}  // namespace kerntap::test
