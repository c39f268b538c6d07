#include "compute/programs/programs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "compute/device_state.hpp"
#include "compute/float_mode.hpp"
#include "compute/programs/disk_cache.hpp"

namespace kerntap::compute {
namespace {

constexpr size_t kMostInMemory = 1024;

/// Changes when the parts of an image do.
constexpr int kImageVersion = 2;

std::shared_ptr<Module> load_from(const DiskCache& disk, Compiler& compiler, const std::string& key,
                                  const std::string& options) {
  try {
    const std::optional<Image> image = disk.find(key);
    return image ? compiler.load(*image, options) : nullptr;
  } catch (const ComputeError&) {
    return nullptr;  // The driver refuses it, so it is built anew.
  }
}

}  // namespace

Program Programs::get(const std::string& source, const std::string& options, Compiler* chosen) {
  const ScopedFloatMode default_mode({});
  const auto subject = [this] { return "compiling for " + device_.info.id; };
  Compiler& compiler = chosen != nullptr
                           ? *chosen
                           : *on_behalf_of(subject, [this] { return &device_.driver->compiler(); });
  if (source.find('\0') != std::string::npos || options.find('\0') != std::string::npos) {
    throw ComputeError(subject() + ": the source or options hold a zero byte, as UTF-16 does");
  }
  const Includes includes = find_includes(source, options);
  // The tap needs the source to build kernels that record dumps, and an OpenCL binary has none.
  const bool tap_needs_source =
      includes.has_dumps && device_.is_traced && device_.info.backend == Backend::kOpenCl;
  Request request{.source = source,
                  .options = options,
                  .may_use_disk = includes.is_complete && !tap_needs_source};
  if (includes.has_dumps || !includes.is_complete) {
    const std::string& folder = dump_header_folder();
    request.options +=
        fmt::format(" -I {0}{1}{0}", folder.find(' ') != std::string::npos ? "\"" : "", folder);
  }
  request.key = fmt::format("{1}{0}{2}{0}{3}{0}{4}{0}{5}", '\0', kImageVersion, compiler.identity(),
                            request.options, includes.digest, source);

  const std::shared_ptr<Entry> entry =
      includes.is_complete ? entry_for(request.key) : std::make_shared<Entry>();
  const std::scoped_lock lock(entry->mutex);
  if (!entry->module) {
    return build(compiler, request, entry->module);
  }
  if (device_.is_traced) {
    const std::string kernels = entry->module->listing();
    const kerntap_event hit{
        .place = device_.place(), .kind = KERNTAP_EVENT_CACHE_HIT, .kernels = kernels.c_str()};
    kerntap_note_event(&hit);
  }
  return {entry->module, Program::Origin::kMemory};
}

std::shared_ptr<Programs::Entry> Programs::entry_for(const std::string& key) {
  std::shared_ptr<Entry> evicted;  // Unloading may wait for the device, so it follows the unlock.
  const std::scoped_lock lock(mutex_);
  if (const auto known = by_key_.find(key); known != by_key_.end()) {
    by_use_.splice(by_use_.begin(), by_use_, known->second);
    return by_use_.front();
  }
  if (by_use_.size() == kMostInMemory) {
    evicted = std::move(by_use_.back());
    by_use_.pop_back();
    by_key_.erase(evicted->key);
  }
  by_use_.emplace_front(std::make_shared<Entry>())->key = key;
  by_key_.emplace(by_use_.front()->key, by_use_.begin());
  return by_use_.front();
}

Program Programs::build(Compiler& compiler, const Request& request,
                        std::shared_ptr<Module>& module) {
  kerntap_compile record{.place = device_.place(),
                         .cache = KERNTAP_CACHE_DISK,
                         .begin_ns = kerntap_now_ns(),
                         .compiler = compiler.name(),
                         .options = request.options.c_str(),
                         .source = request.source.c_str()};
  const std::optional<DiskCache> disk = request.may_use_disk ? DiskCache::open() : std::nullopt;
  const std::string subject = "compiling for " + device_.info.id;
  kerntap_compile_begin();
  try {
    module = disk ? load_from(*disk, compiler, request.key, request.options) : nullptr;
    if (!module) {
      record.cache = KERNTAP_CACHE_MISS;
      Image image;
      module = compiler.compile(request.source, request.options, disk ? &image : nullptr);
      if (disk && !image.empty()) {
        disk->store(request.key, image);
      }
    }
  } catch (const std::exception& error) {
    const auto* refusal = dynamic_cast<const CompileError*>(&error);
    const std::string cause(error.what(), refusal != nullptr
                                              ? refusal->log() - 1
                                              : error.what() + std::strlen(error.what()));
    record.error = cause.c_str();
    record.log = refusal != nullptr ? refusal->log() : nullptr;
    kerntap_compile_end(&record);
    if (refusal != nullptr) {
      throw CompileError(subject + ": " + cause, refusal->log());
    }
    if (dynamic_cast<const Unavailable*>(&error) != nullptr) {
      throw Unavailable(subject + ": " + cause);
    }
    throw ComputeError(subject + ": " + cause);
  }
  std::ranges::sort(module->functions, {},
                    [](const auto& function) { return function->name + function->signature; });
  for (const auto& function : module->functions) {
    function->device = &device_;
  }
  const std::string kernels = module->listing();
  record.kernels = kernels.c_str();
  record.log = module->log.c_str();
  kerntap_compile_end(&record);
  return {module,
          record.cache == KERNTAP_CACHE_DISK ? Program::Origin::kDisk : Program::Origin::kCompiler};
}

}  // namespace kerntap::compute
