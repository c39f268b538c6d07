#include "read/file/manifest.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "format/layout.hpp"
#include "format/secrets.hpp"
#include "format/side_files.hpp"
#include "read/file/file.hpp"

namespace kerntap::read {
namespace {

constexpr uint64_t kMaxManifestBytes = uint64_t{64} << 20;

/// Reads an integer, and throws for any other value. The library's own `get` would also accept a
/// number such as 1e21, and converting that to an integer is undefined behaviour.
template <typename Integer>
Integer whole_number(const nlohmann::json& number) {
  return number.is_number_unsigned() ? number.get<Integer>()
                                     : static_cast<Integer>(number.get_ref<const int64_t&>());
}

}  // namespace

std::optional<Manifest> Manifest::load(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / kFileName;
  if (!is_plain_file(path)) {
    return std::nullopt;
  }
  const File file(path);
  std::string text(std::min(file.size(), kMaxManifestBytes), '\0');
  text.resize(file.read_at(text.data(), text.size(), 0));
  try {
    const auto json = nlohmann::json::parse(text);
    check_version(folder, whole_number<uint64_t>(json.at("format")));
    Manifest manifest;
    manifest.start_unix_ns = whole_number<int64_t>(json.at("start_unix_ns"));
    json.at("directory").get_to(manifest.directory);
    manifest.command = format::mask_secrets(json.at("command").get<std::vector<std::string>>());
    json.at("taps").get_to(manifest.taps);
    json.at("only").get_to(manifest.only);
    if (json.contains("level")) {
      manifest.level = whole_number<int32_t>(json.at("level"));
    }
    manifest.host = json.value("host", "");
    manifest.job = json.value("job", "");
    if (json.contains("tasks")) {
      manifest.tasks =
          std::min(whole_number<uint32_t>(json.at("tasks")), format::TaskStatus::kMaxTasks);
    }
    manifest.cpu = json.value("cpu", "");
    manifest.light = json.value("light", false);
    manifest.paused = json.value("paused", false);
    manifest.pinpoint = json.value("pinpoint", false);
    manifest.stacks = json.value("stacks", false);
    if (json.contains("excerpt")) {
      const nlohmann::json& excerpt = json.at("excerpt");
      manifest.excerpt = {.source = excerpt.at("source"),
                          .issue_times = {whole_number<int64_t>(excerpt.at("from_ns")),
                                          whole_number<int64_t>(excerpt.at("to_ns"))}};
    }
    return manifest;
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

std::string Manifest::to_json() const {
  nlohmann::json json = {{"format", format::kVersion},
                         {"start_unix_ns", start_unix_ns},
                         {"directory", directory},
                         {"host", host},
                         {"cpu", cpu},
                         {"command", masked_command()},
                         {"taps", taps},
                         {"only", only},
                         {"light", light},
                         {"paused", paused},
                         {"pinpoint", pinpoint},
                         {"stacks", stacks}};
  if (level) {
    json["level"] = *level;
  }
  if (excerpt) {
    json["excerpt"] = {{"source", excerpt->source},
                       {"from_ns", excerpt->issue_times.start_ns},
                       {"to_ns", excerpt->issue_times.end_ns}};
  }
  if (!job.empty()) {
    json["job"] = job;
    json["tasks"] = tasks;
  }
  return json.dump(2, ' ', true, nlohmann::json::error_handler_t::replace) + '\n';
}

std::vector<std::string> Manifest::masked_command() const {
  return format::mask_secrets(command);
}

}  // namespace kerntap::read
