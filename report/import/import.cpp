#include "report/import/import.h"

#include "report/console/console_report.h"
#include "report/import/application.h"
#include "report/import/evidence.h"
#include "report/input/decode.h"
#include "report/sign/encoding.h"

namespace assay::report {
namespace {

constexpr std::array benchmark_readers{ToolReader{"osu", import_osu},
                                       ToolReader{"imb", import_imb},
                                       ToolReader{"nccl-tests", import_nccl},
                                       ToolReader{"nvbandwidth", import_nvbandwidth},
                                       ToolReader{"perftest", import_perftest},
                                       ToolReader{"iperf3", import_iperf3},
                                       ToolReader{"fio", import_fio},
                                       ToolReader{"mdtest", import_mdtest},
                                       ToolReader{"hpl", import_hpl}};

std::string read_tools(ToolOutput& output, Imported& imported) {
    std::vector<std::string> found;
    for (const auto& [name, read] : {std::pair{"nvidia-smi", &import_nvidia_smi},
                                     {"dmidecode", &import_dmidecode},
                                     {"lspci", &import_lspci},
                                     {"kernel log", &import_kernel_log}}) {
        if (read(output, imported)) found.emplace_back(name);
    }
    std::vector<ToolReader> readers(benchmark_readers.begin(), benchmark_readers.end());
    readers.insert(readers.end(), application_readers.begin(), application_readers.end());
    for (const ToolReader& tool : readers) {
        const std::size_t before = output.added();
        output.tool = tool.name;
        try {
            tool.read(output);
        } catch (const Json::exception& error) {
            throw InputError(
                "{}: is {}'s JSON, but is cut short or has an unknown layout: {}. Give it as the tool wrote "
                "it.",
                output.name(), tool.name, shorten(error.what(), 200));
        }
        if (output.added() > before) found.emplace_back(tool.name);
    }
    if (found.empty()) {
        throw InputError(
            "{}: holds no result that can be imported. Give the output of OSU, Intel MPI Benchmarks, "
            "nccl-tests, nvbandwidth, perftest, iperf3, fio, mdtest, IOR, HPL, HPCG, STREAM, gpu-burn or "
            "'dcgmi diag', with its headers; the log of GROMACS, LAMMPS, OpenFOAM, Megatron-LM, torchtitan, "
            "vLLM's serving benchmark or llama-bench; a kernel log; or the output of 'nvidia-smi -q -x', "
            "dmidecode or 'lspci -vvv'. If it is a console log, the run had not ended, or delivered its report "
            "elsewhere.",
            output.name());
    }
    // A launcher that lost a rank says so after whatever the tool had printed.
    const auto crash = output.line_with({"mpirun noticed that", "mpirun detected that", "prterun noticed that",
                                         "prterun detected that", "BAD TERMINATION", "MPI_ABORT was invoked",
                                         "Segmentation fault", "srun: error:", "DUE TO TIME LIMIT"});
    if (crash && output.added() > 0) {
        output.tool = found.back();
        output.add_missing(output.last(), Outcome::crashed, Cause::internal, *crash);
    }
    return join(found, ", ");
}

// The file's text, and the digest of its bytes.
std::pair<std::string, std::string> read_tool_output(const fs::path& file) {
    const std::string bytes = read_file(file, output_limit);
    return {plain_text(bytes, file, output_limit), hex(sha256(bytes))};
}

}  // namespace

Imported import_files(const std::vector<fs::path>& files, const ImportHints& hints) {
    Imported imported;
    ImportedRuns runs;
    for (const fs::path& file : files) {
        auto [text, digest] = read_tool_output(file);
        if (holds_console_report(text)) return {.console_log = ConsoleLog{file, std::move(text)}};
        if (std::ranges::count(imported.files, digest, &ImportedFile::sha256) > 0) {
            imported.notes.push_back(file.string() + ": is a copy of an earlier file, and counts once.");
            continue;
        }
        ToolOutput output(file, std::move(text), hints, runs);
        imported.files.push_back({file.filename(), read_tools(output, imported), digest});
        imported.notes.insert(imported.notes.end(), output.notes.begin(), output.notes.end());
    }
    imported.measurements = runs.finish();
    return imported;
}

}  // namespace assay::report
