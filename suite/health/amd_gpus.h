#pragma once

#include <future>

#include "suite/health/sources.h"

namespace assay::suite {

HealthReading read_amd_gpus(const Root& root, const Machine& machine);

// A GPU cools within seconds, so its temperature must be read while the probes run.
class AmdTemperatures {
public:
    AmdTemperatures(Root root, const std::vector<Gpu>& gpus);
    // Never waits, and reads at most once a second.
    void sample();
    // For each GPU: its first and its highest temperature, and how many readings were at a critical limit.
    std::vector<Counter> gauges();

private:
    bool collect(std::chrono::seconds timeout);

    Root root_;
    std::vector<Gpu> gpus_;
    std::future<HealthReading> answer_;
    double next_sample_ = 0;
    std::map<std::pair<std::string, std::string>, Counter> gauges_;
};

}  // namespace assay::suite
