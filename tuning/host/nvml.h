#pragma once

#include "report/base/json.h"
#include "report/base/process.h"
#include "report/record/gpu.h"
#include "tuning/layer.h"

// Access to NVML through a worker process, which is its only caller. Every query has a deadline.
namespace assay::tuning {

inline constexpr double nvml_timeout = 60;

struct GpuSurvey {
    std::vector<Gpu> gpus;
    std::optional<GpuProblem> problem;  // Why there are none.
    ASSAY_FIELDS(gpus, problem)
};

// The GPUs that the driver lists; and those of `addresses` that it does not, each with the reason.
GpuSurvey survey_gpus(const std::vector<std::string>& addresses, double seconds);

// A long-running worker that answers with a line of JSON when it is ready and whenever it is asked.
class NvmlSession {
public:
    NvmlSession(const std::string& verb, const std::vector<std::string>& uuids);

    // The first call waits for it to be ready. After one timeout, that call and all later ones return nothing.
    template <class Item>
    std::optional<std::vector<Item>> ask(double seconds) try {
        const auto line = next_line(seconds);
        return line ? std::optional(from_json<std::vector<Item>>(*line, "NVML")) : std::nullopt;
    } catch (const InputError&) {
        return std::nullopt;
    }

private:
    std::optional<std::string> next_line(double seconds);

    std::optional<Process> worker_;
    bool is_ready_ = false;
};

Command nvml_command(std::vector<std::string> words);
// The last whole line that starts with `mark`. The driver writes lines of its own among the worker's.
std::optional<std::string> nvml_answer(const std::string& output, char mark);

}  // namespace assay::tuning
