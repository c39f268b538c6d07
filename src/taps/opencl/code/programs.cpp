#include "taps/opencl/code/programs.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "taps/common/handle_map.hpp"
#include "taps/common/survive.hpp"
#include "taps/opencl/code/binary_cache.hpp"
#include "taps/opencl/code/pyopencl_cache.hpp"
#include "taps/opencl/entry/extensions.hpp"
#include "taps/opencl/source/signatures.hpp"
#include "taps/opencl/twins/twins.hpp"

namespace kerntap::opencl {
namespace {

/// FNV-1a. Traces are compared across releases, so it cannot be the standard library's hash.
class Hash {
 public:
  /// Adds a part of a text. It makes no difference where the text is split.
  Hash& append(std::string_view bytes) {
    for (const char byte : bytes) {
      value_ = (value_ ^ static_cast<unsigned char>(byte)) * 0x100000001b3U;
    }
    return *this;
  }

  Hash& add(uint64_t number) {
    return append({reinterpret_cast<const char*>(&number), sizeof number});
  }

  Hash& add_text(const char* text) {
    return add(Hash().append(text != nullptr ? text : "").value_);
  }

  [[nodiscard]] uint64_t value() const { return value_; }

 private:
  uint64_t value_ = 0xcbf29ce484222325U;
};

/// An entry stays until the driver reuses the handle, since a kernel can outlive the last release.
struct Program {
  uint64_t contents = 0;                  ///< The hash of what it was created from.
  std::map<cl_uint, uint64_t> constants;  ///< The hashes of its specialization constants.
  std::optional<CodeByDevice> origin;     ///< The code that its binaries came from, if known.
  std::shared_ptr<const std::string> cached_source;  ///< That of its binaries, if PyOpenCL has it.
  CodeByDevice built;
};

taps::HandleMap<Program>& known_programs() {
  return taps::immortal<taps::HandleMap<Program>>();
}

Program program_at(cl_program handle) {
  return known_programs().find(taps::key_of(handle));
}

/// The binaries that this process has taken from its programs, by their hash.
taps::HandleMap<Code>& taken_binaries() {
  return taps::immortal<taps::HandleMap<Code>>();
}

void remember_binary(std::string_view binary, const Code& code) {
  taken_binaries().assign(Hash().append(binary).value(), code);
  save_for_binary(binary, CacheEntry::kCodeHash, std::to_string(code.hash));
  if (code.signatures) {
    save_for_binary(binary, CacheEntry::kSignatures, packed(*code.signatures));
  }
}

/// The hash is 0 if no traced process took this binary from a program.
Code origin_of(std::string_view binary, uint64_t binary_hash) {
  Code code = taken_binaries().find(binary_hash);
  if (code.hash == 0) {
    const std::string saved = load_for_binary(binary, CacheEntry::kCodeHash);
    std::from_chars(saved.data(), saved.data() + saved.size(), code.hash);
    if (const std::string text = load_for_binary(binary, CacheEntry::kSignatures); !text.empty()) {
      code.signatures = std::make_shared<const Signatures>(unpacked(text));
    }
  }
  return code;
}

/// Remembers a program that the driver has just created, unless it is null, and returns it.
template <typename Describe>
cl_program remember(cl_program handle, Describe describe) {
  if (handle != nullptr) {
    taps::or_count(KERNTAP_COUNTER_LOST_CATALOG,
                   [&] { known_programs().assign(taps::key_of(handle), describe()); });
  }
  return handle;
}

cl_program create_from_source(const Dispatch& next, cl_context context, cl_uint count,
                              const char** texts, const size_t* lengths, cl_int* error) {
  return remember(next.clCreateProgramWithSource(context, count, texts, lengths, error), [&] {
    Hash hash;
    for (cl_uint index = 0; index < count; ++index) {
      const bool has_length = lengths != nullptr && lengths[index] != 0;
      hash.append({texts[index], has_length ? lengths[index] : std::strlen(texts[index])});
    }
    return Program{.contents = hash.value()};
  });
}

cl_program create_from_il(const Target& target, cl_context context, const void* il, size_t bytes,
                          cl_int* error) {
  return remember(target.call<cl_program>(context, il, bytes, error), [&] {
    return Program{.contents = Hash().append({static_cast<const char*>(il), bytes}).value()};
  });
}

cl_program create_built_in(const Dispatch& next, cl_context context, cl_uint count,
                           const cl_device_id* devices, const char* names, cl_int* error) {
  return remember(next.clCreateProgramWithBuiltInKernels(context, count, devices, names, error),
                  [&] { return Program{.contents = Hash().add_text(names).value()}; });
}

/// The function's name is all that the tap knows about such a program's code.
uintptr_t create_unknown(const ExtensionCall& call) {
  const uintptr_t result = call.forward();
  remember(reinterpret_cast<cl_program>(result),
           [&] { return Program{.contents = Hash().add_text(call.target.name).value()}; });
  return result;
}

cl_program create_from_binaries(const Dispatch& next, cl_context context, cl_uint count,
                                const cl_device_id* devices, const size_t* sizes,
                                const unsigned char** starts, cl_int* statuses, cl_int* error) {
  cl_program handle =
      next.clCreateProgramWithBinary(context, count, devices, sizes, starts, statuses, error);
  return remember(handle, [&] {
    std::vector<std::string_view> binaries;
    Hash contents;
    CodeByDevice origin;
    bool all_known = true;
    for (cl_uint index = 0; index < count; ++index) {
      const std::string_view binary =
          binaries.emplace_back(reinterpret_cast<const char*>(starts[index]), sizes[index]);
      const uint64_t hash = Hash().append(binary).value();
      const Code code = origin_of(binary, hash);
      contents.add(hash);
      origin.assign(devices[index], code);
      all_known = all_known && code.hash != 0;
    }
    load_twin_binaries(next, handle, context, devices, binaries);
    const std::string source = count > 0 ? pyopencl_source_of(binaries.back()) : "";
    return Program{
        .contents = contents.value(),
        .origin = all_known ? std::optional(origin) : std::nullopt,
        .cached_source = source.empty() ? nullptr : std::make_shared<const std::string>(source)};
  });
}

cl_int set_constant(const Dispatch& next, cl_program handle, cl_uint id, size_t size,
                    const void* value) {
  const cl_int status = next.clSetProgramSpecializationConstant(handle, id, size, value);
  if (status == CL_SUCCESS) {
    taps::or_count(KERNTAP_COUNTER_LOST_CATALOG, [&] {
      known_programs().update(taps::key_of(handle), [&](Program& program) {
        program.constants[id] = Hash().append({static_cast<const char*>(value), size}).value();
        return true;
      });
    });
  }
  return status;
}

/// The program has been given its binaries, one for each device, in the places that `starts` names.
void note_taken_binaries(const Dispatch& next, cl_program handle,
                         std::span<const char* const> starts) {
  const auto sizes = query_array<size_t>(next.clGetProgramInfo, handle, CL_PROGRAM_BINARY_SIZES);
  const auto devices = query_array<cl_device_id>(next.clGetProgramInfo, handle, CL_PROGRAM_DEVICES);
  const CodeByDevice built = code_of(handle);
  std::vector<std::string_view> binaries(std::min({sizes.size(), devices.size(), starts.size()}));
  for (size_t index = 0; index < binaries.size(); ++index) {
    if (starts[index] != nullptr && sizes[index] > 0) {
      binaries[index] = {starts[index], sizes[index]};
      if (const Code* code = built.find(devices[index])) {
        remember_binary(binaries[index], *code);
      }
    }
  }
  save_twin_binaries(handle, binaries);
}

cl_int get_program_info(const Dispatch& next, cl_program handle, cl_program_info name, size_t size,
                        void* value, size_t* size_out) {
  const cl_int status = next.clGetProgramInfo(handle, name, size, value, size_out);
  if (status == CL_SUCCESS && name == CL_PROGRAM_BINARIES && value != nullptr) {
    taps::or_count(KERNTAP_COUNTER_LOST_CATALOG, [&] {
      note_taken_binaries(next, handle, {static_cast<char**>(value), size / sizeof(char*)});
    });
  }
  return status;
}

uint64_t hash_of_build(const Program& program, const Compilation& given) {
  Hash hash;
  hash.add(program.contents).add_text(given.options);
  for (const auto& [id, value] : program.constants) {
    hash.add(id).add(value);
  }
  const bool has_headers = given.headers != nullptr && given.header_names != nullptr;
  for (cl_uint index = 0; has_headers && index < given.header_count; ++index) {
    hash.add_text(given.header_names[index]).add(program_at(given.headers[index]).contents);
  }
  return hash.value();
}

/// The names of the extensions that all of a build's devices have.
std::string common_extensions(const Dispatch& next, const Compilation& given) {
  const std::vector<cl_device_id> devices =
      query_array<cl_device_id>(next.clGetProgramInfo, given.program, CL_PROGRAM_DEVICES);
  std::map<std::string, size_t> users;
  for (cl_device_id device : devices) {
    std::string list = query_text(next.clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS);
    for (const Token& extension : tokens_of(list)) {
      ++users[std::string(extension.text)];
    }
  }
  std::string common;
  for (const auto& [extension, count] : users) {
    common += count >= devices.size() ? extension + ' ' : "";
  }
  return common;
}

}  // namespace

void CodeByDevice::assign(cl_device_id device, Code code) {
  std::erase_if(entries_,
                [device](const auto& entry) { return device == nullptr || entry.first == device; });
  entries_.emplace_back(device, std::move(code));
}

const Code* CodeByDevice::find(cl_device_id device) const {
  const Code* found = entries_.empty() ? nullptr : &entries_.back().second;
  // An entry for all devices comes first, so a later build for this device wins.
  for (const auto& [built_for, code] : entries_) {
    found = built_for == nullptr || built_for == device ? &code : found;
  }
  return found;
}

std::string source_of(const Dispatch& next, cl_program program) {
  const auto cached = program_at(program).cached_source;
  return cached ? *cached : query_text(next.clGetProgramInfo, program, CL_PROGRAM_SOURCE);
}

std::shared_ptr<const Signatures> signatures_after_build(const Dispatch& next,
                                                         const Compilation& given,
                                                         const char* options) {
  Compilable compilable{.source = source_of(next, given.program),
                        .options = options != nullptr ? options : ""};
  if (compilable.source.empty()) {
    return nullptr;
  }
  const bool has_headers = given.headers != nullptr && given.header_names != nullptr;
  for (cl_uint index = 0; has_headers && index < given.header_count; ++index) {
    if (const char* name = given.header_names[index]) {
      compilable.headers.emplace(
          name, query_text(next.clGetProgramInfo, given.headers[index], CL_PROGRAM_SOURCE));
    }
  }
  compilable.extensions = common_extensions(next, given);
  return std::make_shared<const Signatures>(read_signatures(std::move(compilable)));
}

CodeByDevice code_after_build(const Compilation& given, int64_t begin_ns,
                              const std::shared_ptr<const Signatures>& signatures) {
  Program program = program_at(given.program);
  const uint64_t hash = hash_of_build(program, given);
  static constexpr cl_device_id kAll = nullptr;
  for (cl_device_id device : given.devices != nullptr ? std::span(given.devices, given.device_count)
                                                      : std::span(&kAll, 1)) {
    const Code* origin = program.origin ? program.origin->find(device) : nullptr;
    Code code = origin != nullptr ? *origin : Code{.hash = hash};
    code.build_ns = code.build_ns != 0 ? code.build_ns : begin_ns;
    code.signatures = signatures ? signatures : code.signatures;
    program.built.assign(device, code);
  }
  return std::move(program.built);
}

CodeByDevice code_after_link(const char* options, std::span<const cl_program> inputs,
                             int64_t begin_ns) {
  Hash hash;
  hash.add_text(options);
  const auto signatures = std::make_shared<Signatures>();
  for (cl_program handle : inputs) {
    // An object or a library that was loaded from a binary is linked without a build of its own.
    const Program input = program_at(handle);
    const Code* code = input.built.find(nullptr);
    code = code == nullptr && input.origin ? input.origin->find(nullptr) : code;
    hash.add(code != nullptr ? code->hash : input.contents);
    if (code != nullptr && code->signatures) {
      signatures->insert(code->signatures->begin(), code->signatures->end());
    }
  }
  CodeByDevice linked;
  linked.assign(nullptr, {.hash = hash.value(), .build_ns = begin_ns, .signatures = signatures});
  return linked;
}

void set_code(cl_program program, CodeByDevice code) {
  Program known = program_at(program);
  known.built = std::move(code);
  known_programs().assign(taps::key_of(program), std::move(known));
}

CodeByDevice code_of(cl_program program) {
  return program_at(program).built;
}

void add_program_handlers(Handlers& handlers) {
  watch_pyopencl_cache();
  Dispatch& table = handlers.table;
  table.clCreateProgramWithSource = kEntry<create_from_source>;
  add_core<&Dispatch::clCreateProgramWithIL, create_from_il>(table);
  table.clCreateProgramWithBuiltInKernels = kEntry<create_built_in>;
  table.clCreateProgramWithBinary = kEntry<create_from_binaries>;
  table.clSetProgramSpecializationConstant = kEntry<set_constant>;
  table.clGetProgramInfo = kEntry<get_program_info>;
  handlers.add({{"clCreateProgramWithILKHR", kTyped<create_from_il>},
                names_from("clCreateProgram", create_unknown)});
}

}  // namespace kerntap::opencl
