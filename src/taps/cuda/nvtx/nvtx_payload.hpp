// NVTX's payload extension passes an event's attributes as structs, whose layouts (schemas) the
// program registers beforehand. The tap needs only one thing from them: the name of a range.
//
// The extension's types are spelled out here, because the headers of early CUDA 12 lack them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace kerntap::cuda {

/// The layout of nvtxPayloadData_t.
struct Payload {
  uint64_t schema;
  size_t bytes;
  const char* data;
};

/// The layout of nvtxPayloadSchemaEntry_t.
struct SchemaEntry {
  uint64_t flags;
  uint64_t type;
  const char* name;
  const char* description;
  uint64_t length;  ///< Of a fixed-size array or string.
  uint64_t offset;  ///< 0 if the entry follows the one before it.
  const void* semantics;
  const void* reserved;
};

/// The layout of nvtxPayloadSchemaAttr_t. Only the members that `given` names are valid.
struct SchemaAttributes {
  uint64_t given;
  const char* name;
  uint64_t type;
  uint64_t flags;
  const SchemaEntry* entries;
  size_t entry_count;
  size_t static_bytes;
  size_t packing;
  uint64_t id;
};

/// Remembers where a schema keeps its message, and returns the schema's id.
uint64_t register_schema(const void* domain, const SchemaAttributes& attributes);

/// Returns the message among an event's payloads, or else the name of one of their schemas. It is
/// empty if there is neither.
std::string name_in(const void* domain, std::span<const Payload> payloads);

}  // namespace kerntap::cuda
