#pragma once

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/input/document.h"
#include "suite/layer.h"

namespace assay::suite {

// Throws InputError, naming the place.
inline double number_between(const Entry& entry, double least, double most) {
    const auto number = parse_number<double>(trim(entry.value));
    if (number >= least && number <= most) return number.value_or(least);
    throw InputError("{}: {} cannot be '{}'. Give a number from {} to {}.", entry.place, join(entry.path, "."),
                     entry.value, least, most);
}

}  // namespace assay::suite
