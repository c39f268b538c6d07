// The commands. Each has a file of its own, which holds its options too.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <string>
#include <vector>

namespace kerntap::tool {

/// Carries out a command once its options have been parsed, and returns its exit status.
using Action = std::function<int()>;

// Each of these adds a command's options to the parser.
Action define_blame(CLI::App& command);
Action define_diff(CLI::App& command);
Action define_doctor(CLI::App& command);
Action define_dump(CLI::App& command);
Action define_env(CLI::App& command);
Action define_export(CLI::App& command);
Action define_log(CLI::App& command);
Action define_model_fit(CLI::App& command);
Action define_model_predict(CLI::App& command);
Action define_replay(CLI::App& command);
Action define_report(CLI::App& command);
Action define_show(CLI::App& command);
Action define_time(CLI::App& command);

/// The caller fills `program` with the traced program's words before it calls the action.
Action define_run(CLI::App& command, const std::vector<std::string>& program);

}  // namespace kerntap::tool
