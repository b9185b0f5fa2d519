#include "suite/cluster/campaign/pairings.h"

namespace assay::suite {

std::vector<Pairs> neighbour_rounds(int count) {
    std::vector<Pairs> rounds(2);
    for (int i = 0; i + 1 < count; ++i) rounds[i % 2].emplace_back(i, i + 1);
    if (count > 2 && count % 2 == 0) rounds[1].emplace_back(count - 1, 0);
    return rounds;
}

std::vector<Pairs> doubling_rounds(int count) {
    std::vector<Pairs> rounds = neighbour_rounds(count);
    for (int stride = 2; stride < count; stride *= 2) {
        Pairs& round = rounds.emplace_back();
        for (int i = 0; i + stride < count; ++i) {
            if (i / stride % 2 == 0) round.emplace_back(i, i + stride);
        }
    }
    return rounds;
}

// The circle method: one stays in its place while the others go round.
std::vector<Pairs> all_pair_rounds(int count) {
    const int circle = count - 1 + count % 2;
    std::vector<Pairs> rounds(circle);
    for (int turn = 0; turn < circle; ++turn) {
        if (circle < count) rounds[turn].emplace_back(turn, circle);
        for (int step = 1; step <= circle / 2; ++step)
            rounds[turn].emplace_back((turn + step) % circle, (turn + circle - step) % circle);
    }
    return rounds;
}

}  // namespace assay::suite
