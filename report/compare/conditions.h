#pragma once

#include <memory>

#include "report/base/json.h"

namespace assay::report {

// What must be the same for two results to be ranked. Copies share their text, as a comparison holds millions.
class Conditions {
public:
    using Values = std::map<std::string, std::string>;

    Conditions(Values values = {}) : values_(std::make_shared<const Values>(std::move(values))) {}
    const Values& operator*() const { return *values_; }
    bool operator==(const Conditions& other) const { return values_ == other.values_ || **this == *other; }

    Conditions with(const std::string& name, const std::string& value) const {
        Values values = *values_;
        values[name] = value;
        return values;
    }

private:
    std::shared_ptr<const Values> values_;
};

inline Json encode(const Conditions& conditions) { return encode(*conditions); }

}  // namespace assay::report
