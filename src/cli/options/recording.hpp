// The options that say what to record, which `run` and `env` share.
#pragma once

#include "cli/options/option_kinds.hpp"
#include "run/recording.hpp"

namespace kerntap::tool {

inline void add_record_options(CLI::App& command, RecordOptions& options) {
  command
      .add_option("-o,--output", options.output, "The trace's folder; kerntap-PROGRAM-N by default")
      ->type_name("TRACE");
  command.add_flag("-f,--force", options.force, "Replace the trace that is there");
  command.add_flag("--light", options.light,
                   "Take no device times and keep only the newest launches, cheaply enough to "
                   "leave on; `kerntap time` turns the times on for a while");
  add_list(command, "--taps", options.taps, "The APIs to record; all by default")
      ->check(one_of(tap_names()));
  add_list(command, "--only", options.only,
           "Record only the kernels of these names; * and ? are wildcards")
      ->type_name("NAME");
  add_not_negative(
      command, "--level", options.level, "level",
      "Record up to this level: 0 phases, 1 kernels, 2 their inner steps; all by default");
  command.add_flag("--paused", options.paused,
                   "Record nothing until kerntap_resume() or cudaProfilerStart()");
  command.add_flag(
      "--stacks", options.stacks,
      "Also record each launch's native call stack, for the lines of C, C++ and Fortran");
  auto* shapes = command.add_flag("--shapes", options.shapes,
                                  "Record the tensors of PyTorch's operators, for their flops and "
                                  "bytes, and tie backward launches to their forward lines");
  command
      .add_flag("--no-lines", options.no_lines,
                "Record no lines and no operators, and take no samples of the host")
      ->excludes(shapes);
  auto* max_size =
      add_quantity(
          command, "--max-size", options.max_bytes, parse_file_bytes,
          "Stop recording when a process's file has this size, and so keep its first launches")
          ->type_name("SIZE");
  add_quantity(command, "--keep-last", options.keep_last_bytes, parse_file_bytes,
               "Keep only each process's newest launches, in a file of this size; 4GiB by default, "
               "and 16MiB with --light")
      ->type_name("SIZE")
      ->excludes(max_size);
  add_quantity(command, "--dump-buffer", options.dump_buffer_bytes, parse_dump_buffer_bytes,
               "Room for the dumps of the kernels that are in flight; 128MiB by default")
      ->type_name("SIZE");
  command.add_flag("--blas-level1", options.blas_level1,
                   "Record each call of BLAS level 1 as a launch, instead of only counting it");
  command.add_flag("--opencl-arg-info", options.opencl_arg_info,
                   "Add -cl-kernel-arg-info to OpenCL builds, for the arguments' names and types");
  command.add_flag("--pinpoint", options.pinpoint,
                   "Follow each launch with a progress marker, so that `blame` is exact");
}

}  // namespace kerntap::tool
