#include "tuning/host/nvml.h"

#include <unistd.h>

#include <csignal>

#include "report/base/clock.h"

namespace assay::tuning {

Command nvml_command(std::vector<std::string> words) {
    words.insert(words.begin(), libexec_folder() / "assay-worker-nvml");
    return {.arguments = words, .isolate = true};
}

std::optional<std::string> nvml_answer(const std::string& output, char mark) {
    std::optional<std::string> answer;
    for (const std::string& line : split(output.substr(0, output.rfind('\n') + 1), "\n")) {
        if (line.starts_with(mark)) answer = line;
    }
    return answer;
}

NvmlSession::NvmlSession(const std::string& verb, const std::vector<std::string>& uuids) {
    Command command = nvml_command({verb});
    command.arguments.insert(command.arguments.end(), uuids.begin(), uuids.end());
    worker_.emplace(command);
}

std::optional<std::string> NvmlSession::next_line(double seconds) {
    if (!worker_) return std::nullopt;
    if (std::exchange(is_ready_, true)) worker_->signal(SIGUSR1);
    std::string output;
    for (const double end = now() + seconds; now() < end && !worker_->exit() && output.size() < mib;) {
        std::vector<pollfd> descriptors;
        worker_->watch(descriptors);
        wait_for(descriptors, end - now());
        output += worker_->read_output();
        if (auto line = nvml_answer(output, '[')) return line;
    }
    worker_.reset();
    return std::nullopt;
}

GpuSurvey survey_gpus(const std::vector<std::string>& addresses, double seconds) {
    const auto failure = [](Cause cause, const std::string& reason) {
        return GpuSurvey{.problem = GpuProblem{cause, reason}};
    };
    Command command = nvml_command({"survey", fmt::format("{}", seconds)});
    const std::string worker = command.arguments.front();
    if (access(worker.c_str(), X_OK) != 0) return failure(Cause::not_built, worker + " is not installed");
    command.arguments.insert(command.arguments.end(), addresses.begin(), addresses.end());
    try {
        const Finished run = run_command(command, seconds + 3);
        if (const auto answer = nvml_answer(run.output, '{')) return from_json<GpuSurvey>(*answer, worker);
        if (!run.exit) return failure(Cause::internal, fmt::format("NVML did not answer in {:.0f} s", seconds));
        return failure(Cause::internal, fmt::format("the NVML worker {} {}", run.exit->describe(),
                                                    shorten(printable(trim(run.output)), 200)));
    } catch (const std::runtime_error& error) {
        return failure(Cause::protocol, error.what());
    }
}

}  // namespace assay::tuning
