// How the launchers of parallel jobs tell a process its rank.
#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string_view>

namespace kerntap::format {

enum class Launcher : uint8_t { kTorchrun, kOpenMpi, kPmi, kSlurm };

struct Rank {
  Launcher launcher;
  uint32_t number;
  uint32_t count;
};

/// Nothing unless the variable is a whole number that fits.
inline std::optional<uint32_t> number_in_variable(const char* name) {
  const char* value = std::getenv(name);
  const std::string_view text = value != nullptr ? value : "";
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

/// This process's, by the innermost launcher.
inline std::optional<Rank> own_rank() {
  struct Variables {
    Launcher launcher;
    const char* sign;  ///< Without it the others may be a user's own, or a batch script's.
    const char* number;
    const char* count;
  };
  // Each may run under those after it, and inherits their variables.
  constexpr auto kLaunchers = std::to_array<Variables>({
      {Launcher::kTorchrun, "TORCHELASTIC_RUN_ID", "RANK", "WORLD_SIZE"},
      {Launcher::kOpenMpi, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
      {Launcher::kPmi, "PMI_RANK", "PMI_RANK", "PMI_SIZE"},
      {Launcher::kSlurm, "SLURM_STEP_ID", "SLURM_PROCID", "SLURM_NTASKS"},
  });
  // Slurm gives such steps to the shells of `salloc` and `sbatch`, which are no tasks.
  constexpr uint32_t kFirstSpecialStep = 0xfffffff0;
  const bool is_in_shell = number_in_variable("SLURM_STEP_ID") >= kFirstSpecialStep;
  for (const Variables& variables : kLaunchers) {
    if (variables.launcher == Launcher::kSlurm && is_in_shell) {
      continue;
    }
    const auto number = number_in_variable(variables.number);
    const auto count = number_in_variable(variables.count);
    if (std::getenv(variables.sign) != nullptr && number && count && *number < *count) {
      return Rank{variables.launcher, *number, *count};
    }
  }
  return std::nullopt;
}

}  // namespace kerntap::format
