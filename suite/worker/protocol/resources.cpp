#include "suite/worker/protocol/resources.h"

#include <set>

namespace assay::suite {

std::vector<Cpu> one_per_core(const std::vector<Cpu>& cpus) {
    std::set<int> seen;
    std::vector<Cpu> firsts;
    for (const Cpu& cpu : cpus) {
        if (seen.insert(cpu.core).second) firsts.push_back(cpu);
    }
    return firsts;
}

}  // namespace assay::suite
