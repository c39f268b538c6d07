#include "cli/options/samples.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <map>

#include "cli/options/option_kinds.hpp"
#include "cli/support/latest_trace.hpp"
#include "cli/support/output.hpp"
#include "cli/support/suggestions.hpp"
#include "output/text.hpp"
#include "output/units.hpp"
#include "query/scan.hpp"
#include "read/support/folded.hpp"
#include "read/symbols/name_match.hpp"
#include "run/failure.hpp"

namespace kerntap::tool {
namespace {

namespace fs = std::filesystem;

read::SampleTable read_table(const std::string& path, read::TableOptions options) {
  const bool has_kernel_name = !options.kernel.empty();
  if (!has_kernel_name) {
    options.kernel = path == "-" ? "kernel" : fs::path(path).stem().string();
  }
  std::ifstream file(path == "-" ? "/dev/stdin" : path, std::ios::binary);
  if (!file) {
    throw Failure(fmt::format("{}: cannot open it: {}", path, std::strerror(errno)));
  }
  try {
    read::SampleTable table = read::SampleTable::read(file, options);
    if (table.has_unnamed_rows && !has_kernel_name) {
      tell(fmt::format(
          "{}: no column names a kernel, so all its rows count as one, named {}; if a column does, "
          "give --column kernel=NAME, or else choose the name with --kernel-name",
          path, options.kernel));
    }
    for (const std::string& name : table.influential_columns) {
      tell(
          fmt::format("{0}: the time depends on the column '{1}', but one model covers all its "
                      "values; for a model of each, give --column device={2}",
                      path, name, shell_quote(name)));
    }
    if (table.pastix_version == read::pastix::Version::kSixOne &&
        options.pastix_version == read::pastix::Version::kGuess) {
      tell(path + ": its kernels are numbered as in PaStiX 6.1; if not, give --pastix-version");
    }
    return table;
  } catch (const read::TableError& error) {
    throw Failure(fmt::format("{}: {}", path, error.what()));
  }
}

/// A table's rows have a kernel's name, but nothing else that the filters ask about.
void filter_table(read::SampleTable& table, const std::string& path, const SampleOptions& options) {
  const std::vector<std::string>& names = options.criteria.names;
  if (options.last || options.criteria != Criteria{.names = names}) {
    tell(path +
         ": of the filters, only --name applies to a table; the others leave all its rows in");
  }
  if (names.empty()) {
    return;
  }
  std::vector<const char*> patterns;
  std::ranges::transform(names, std::back_inserter(patterns), &std::string::c_str);
  std::erase_if(table.rows, [&patterns](const auto& rows) {
    return !read::matches_any(patterns, rows.first.kernel);
  });
  if (table.rows.empty()) {
    tell(fmt::format("{}: no kernel matches {}", path, fmt::join(names, " or ")));
  }
}

void for_each_kernel(const read::Trace& trace,
                     const std::function<void(const read::Kernel&)>& visit) {
  for (const auto& process : trace.processes()) {
    for (const auto& [id, kernel] : process->catalog().kernels()) {
      visit(kernel);
    }
  }
}

/// A trace names a kernel's variants only if it has several. When traces are fitted together, one
/// that holds a single variant takes the name that another trace has for it. This finds those
/// names, by symbol and code.
auto variants_in(const std::vector<std::string>& inputs) {
  std::map<std::pair<std::string, std::string>, std::string> variants;
  for (const std::string& input : inputs) {
    if (std::error_code ignored; inputs.size() > 1 && fs::is_directory(input, ignored)) {
      for_each_kernel(read::Trace(input), [&variants](const read::Kernel& kernel) {
        if (!kernel.variant.empty()) {
          variants.try_emplace({kernel.symbol, kernel.code}, kernel.variant);
        }
      });
    }
  }
  return variants;
}

/// Takes one value of --column, such as "time=latency_us".
void add_column_hint(read::SampleHeader::Hints& hints, const std::string& text) {
  using Header = read::SampleHeader;
  const size_t equals = text.find('=');
  const auto* known = std::ranges::find(Header::kNames, read::folded(text.substr(0, equals)));
  if (equals == std::string::npos || known == Header::kNames.end()) {
    throw Failure(
        fmt::format("{} is not of the form ROLE=NAME, such as time=latency_us; the roles are {}",
                    text, fmt::join(Header::kNames, ", ")));
  }
  const auto column = static_cast<Header::Column>(known - Header::kNames.begin());
  if (!hints.names.emplace(column, text.substr(equals + 1)).second) {
    throw Failure(fmt::format("the column for {} is named twice", *known));
  }
}

}  // namespace

void add_sample_options(CLI::App& command, SampleOptions& options) {
  using read::pastix::Version;
  add_quantity(command, "--warm-up", options.limits.warm_up, parse_count,
               "Leave out each process's first N launches of a kernel; 1 by default")
      ->type_name("N");
  add_parsed(
      command, "--column",
      [&options](const std::string& text) { add_column_hint(options.table.hints, text); },
      "The table's column NAME holds ROLE: kernel, time, m, n, k, bytes, threads, flops, "
      "precision, device, batch or unit; it can be repeated")
      ->type_name("ROLE=NAME")
      ->trigger_on_parse();
  command
      .add_option("--kernel-name", options.table.kernel,
                  "The kernel of a table that has no column for it; the file's name by default")
      ->type_name("NAME");
  add_choice(command, "--time-unit", options.table.hints.unit_seconds,
             {{"s", 1.0}, {"ms", 1e-3}, {"us", 1e-6}, {"ns", 1e-9}},
             "The unit of a table's times, where it states none; s by default");
  add_choice(command, "--decimal", options.table.decimal_mark, {{"point", '.'}, {"comma", ','}},
             "A table's decimal mark, where its numbers do not show it");
  add_choice(command, "--pastix-version", options.table.pastix_version,
             {{"6.1", Version::kSixOne}, {"6.4", Version::kSixFour}},
             "The numbering of the kernels in PaStiX's sample files");
}

void add_variant_options(CLI::App& command, VariantOptions& options) {
  command.add_option("--precision", options.precision, "Only this one, such as f64 or d")
      ->type_name("TYPE");
  command.add_option("--device", options.device, "Only the one with this in its name")
      ->type_name("NAME");
}

SampleGroups read_samples(std::vector<std::string> inputs, const SampleOptions& options,
                          const std::string& output) {
  if (inputs.empty()) {
    inputs.push_back(choose_trace(""));
  }
  const auto variants = variants_in(inputs);
  std::optional<SampleCollector> collected;
  std::vector<read::SampleTable> tables;
  for (const std::string& input : inputs) {
    std::error_code ignored;
    if (fs::is_regular_file(input, ignored) && fs::equivalent(input, output, ignored)) {
      throw Failure(input + ": is both an input and the output; choose another name with -o");
    }
    if (!fs::is_directory(input, ignored)) {
      tables.push_back(read_table(input, options.table));
      filter_table(tables.back(), input, options);
      continue;
    }
    read::Trace trace(input);
    for_each_kernel(trace, [&variants](const read::Kernel& kernel) {
      if (const auto known = variants.find({kernel.symbol, kernel.code});
          known != variants.end() && kernel.variant.empty()) {
        kernel.variant = known->second;
      }
    });
    SampleCollector samples(trace, options.limits);
    const Selection selection(trace, with_patterns(trace, options.criteria), options.last);
    scan(selection, "taking samples", samples);
    tell_unmatched(selection);
    tell_loss(trace);
    if (collected) {
      collected->merge(std::move(samples));
    } else {
      collected = std::move(samples);
    }
  }
  if (collected && collected->dropped_launches() > 0) {
    tell(
        fmt::format("only the {} kernels with the most time are fitted, which leaves out {}; "
                    "choose others with --name",
                    count_text(options.limits.most_groups),
                    counted(collected->dropped_launches(), "launch", "launches")));
  }
  SampleGroups groups = collected ? std::move(*collected).finish() : SampleGroups();
  for (read::SampleTable& table : tables) {
    add_samples(groups, std::move(table));
  }
  return groups;
}

}  // namespace kerntap::tool
