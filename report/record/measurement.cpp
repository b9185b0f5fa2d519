#include "report/record/measurement.h"

#include <fmt/core.h>

namespace assay::report {

std::string to_text(const Scalar& scalar) {
    return std::visit([](const auto& value) { return fmt::format("{}", value); }, scalar);
}

std::string to_text(const Scalars& scalars) {
    std::string text;
    for (const auto& [name, value] : scalars) {
        text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, to_text(value));
    }
    return text;
}

std::optional<double> number_in(const Scalars& scalars, const std::string& name) {
    const auto found = scalars.find(name);
    if (found == scalars.end()) return std::nullopt;
    if (const auto* whole = std::get_if<std::int64_t>(&found->second)) return static_cast<double>(*whole);
    if (const auto* real = std::get_if<double>(&found->second)) return *real;
    return std::nullopt;
}

}  // namespace assay::report
