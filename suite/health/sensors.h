#pragma once

#include <future>

#include "report/record/machine.h"
#include "suite/layer.h"
#include "tuning/host/root.h"

namespace assay::suite {

struct SensorReading {
    std::string metric;  // temperature, power or clock
    std::string subject;
    double value = 0;
    std::optional<double> critical;  // The limit that the part itself states.
};

// Temperatures from hwmon, and the packages' power from RAPL.
class Sensors {
public:
    Sensors(Root root, const Inventory& inventory);
    // Never blocks: it returns the readings that the last call started, and starts new ones. A sensor that
    // hangs is left out.
    std::vector<SensorReading> poll(double seconds);

private:
    struct Chip {
        fs::path folder;
        std::string subject;
        std::future<std::vector<SensorReading>> answer;
    };
    struct Meter {
        fs::path file;
        std::string subject;
        std::optional<double> microjoules;
        double seconds = 0;
    };

    Root root_;
    std::vector<Chip> chips_;
    std::vector<Meter> meters_;
};

}  // namespace assay::suite
