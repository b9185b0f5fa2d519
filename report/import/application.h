#pragma once

#include "report/import/output.h"
#include "report/record/application.h"

// What the readers of applications share.
namespace assay::report {

// One run of an application, as its log describes it. `report/record/application.h` says where each part goes.
struct ApplicationRun {
    Scalars work;
    Scalars details;
    std::optional<std::int64_t> hosts;
    Words unstated;  // What the log must say, and does not, for two runs to be known as the same work.

    // A result of this run that is not yet added.
    Measurement result(const ToolOutput& output, const char* metric, const char* unit) const;
    void add_rate(ToolOutput& output, const char* unit, double per_second, bool headline) const;
    // `why` is the application's own message.
    void add_failed(ToolOutput& output, const char* unit, const std::string& why) const;
    // `where` continues "the output stops ...".
    void add_cut_off(ToolOutput& output, const char* unit, const std::string& where) const;
    // Notes `name` as unstated unless `work` has it.
    void require(const std::string& name);
};

// Adds `result` as that of a run whose output stops `where`.
void add_cut_off_run(ToolOutput& output, const Measurement& result, const std::string& where);

// The number that follows `label`, which may have commas between its thousands. Nothing if there is none.
std::optional<double> number_after(std::string_view line, std::string_view label);
// The same, for a whole number above zero.
std::optional<std::int64_t> count_after(std::string_view line, std::string_view label);
// The rest of the line, trimmed and cut to the length of a name. Empty if the line lacks `label`.
std::string text_after(std::string_view line, std::string_view label);
// These leave `scalars` as it is if there is no value.
void set_count(Scalars& scalars, const std::string& name, std::optional<std::int64_t> count);
void set_text(Scalars& scalars, const std::string& name, const std::string& text);

// Reads a file that may hold several runs. A `Log` gathers one run: `read` takes each line, `ends_before` says
// whether a line starts the next run, and `report` adds the results, if there was a run.
template <class Log>
void read_each_run(ToolOutput& output) {
    Log log;
    for (const std::string& line : output.lines().all()) {
        if (log.ends_before(line)) {
            log.report(output);
            log = Log();
        }
        log.read(line);
    }
    log.report(output);
}

void import_gromacs(ToolOutput& output);
void import_lammps(ToolOutput& output);
void import_openfoam(ToolOutput& output);
void import_megatron(ToolOutput& output);
void import_torchtitan(ToolOutput& output);
void import_vllm(ToolOutput& output);
void import_llama_bench(ToolOutput& output);
void import_hpcg(ToolOutput& output);
void import_stream(ToolOutput& output);
void import_ior(ToolOutput& output);
void import_gpu_burn(ToolOutput& output);
void import_dcgmi(ToolOutput& output);

// In the order of the manual. A job can name any of them.
inline constexpr std::array application_readers{
    ToolReader{"gromacs", import_gromacs},         ToolReader{"lammps", import_lammps},
    ToolReader{"openfoam", import_openfoam},       ToolReader{"megatron-lm", import_megatron},
    ToolReader{"torchtitan", import_torchtitan},   ToolReader{"vllm", import_vllm},
    ToolReader{"llama-bench", import_llama_bench}, ToolReader{"hpcg", import_hpcg},
    ToolReader{"stream", import_stream},           ToolReader{"ior", import_ior},
    ToolReader{"gpu-burn", import_gpu_burn},       ToolReader{"dcgmi", import_dcgmi}};

}  // namespace assay::report
