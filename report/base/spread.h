#pragma once

#include <algorithm>
#include <vector>

namespace assay::report {

// At most `count` items, evenly spaced, with the first and the last among them.
template <class T>
std::vector<T> spread(const std::vector<T>& items, std::size_t count) {
    if (items.size() <= count) return items;
    std::vector<T> chosen;
    chosen.reserve(count);
    for (std::size_t i = 0; i < count; ++i) {
        chosen.push_back(items[i * (items.size() - 1) / std::max<std::size_t>(count - 1, 1)]);
    }
    return chosen;
}

}  // namespace assay::report
