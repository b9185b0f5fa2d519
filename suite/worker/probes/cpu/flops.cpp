// Peak arithmetic rate. All allowed threads run at once, so each core's result is its rate under full load, and
// a slow core stands out from the others.
#include "suite/worker/probes/loads/arithmetic.h"

namespace assay::suite {
namespace {

// The team members that belong to each subject.
using Parts = std::vector<std::pair<std::string, Members>>;
using Rows = std::vector<std::vector<double>>;

Parts parts_of(const Team& team, bool with_cores) {
    std::map<int, Members> packages;
    std::map<int, Members> cores;
    for (const std::size_t member : team.everyone()) {
        packages[team.cpu(member).package].push_back(member);
        if (with_cores) cores[team.cpu(member).core].push_back(member);
    }
    Parts parts{{whole_node, team.everyone()}};
    for (const auto& [package, members] : packages)
        parts.emplace_back(Subject::of(SubjectKind::package, package), members);
    for (const auto& [core, members] : cores) parts.emplace_back(core_name(team.cpu(members.front())), members);
    return parts;
}

Rows sample_members(const Budget& budget, const std::function<std::vector<double>()>& take) {
    Rows rows;
    sample(budget, [&] { return total(rows.emplace_back(take())); });
    return rows;
}

// Rates are summed over a part's threads. Clock frequencies are averaged.
void emit_parts(Bench& bench, const Team& team, const Parts& parts, const Rows& rows,
                const Measurement& model) {
    for (const auto& [subject, members] : parts) {
        Measurement m = model;
        m.subject = subject;
        m.headline = model.headline && subject == whole_node;
        m.details["threads"] = std::ssize(members);
        if (Subject(subject).is(SubjectKind::core)) m.details["core_kind"] = team.cpu(members.front()).kind;
        for (const std::vector<double>& row : rows) {
            double sum = 0;
            for (const std::size_t member : members) sum += row[member];
            m.samples.push_back(m.unit == Unit::hertz ? sum / static_cast<double>(members.size()) : sum);
        }
        bench.emit(m);
    }
}

}  // namespace

void probe_cpu_flops(Bench& bench) {
    Team team(bench.cpus());
    const Members all = team.everyone();
    using enum Arithmetic;
    const bool only_fp64 = bench.job().headline_only;
    // Each takes this fraction of the time that is left. FP64 is last and longest: it is the headline, and by
    // then the package is warm.
    for (const auto& [arithmetic, fraction] : {std::pair{int8, 0.1}, {bf16, 0.1}, {fp32, 0.25}, {fp64, 0.85}}) {
        if (only_fp64 && arithmetic != fp64) continue;
        const std::string metric(name_of(arithmetic));
        const auto load = ArithmeticLoad::best(bench, team, arithmetic);
        if (!load) {
            bench.skip(metric, Cause::not_applicable, "this CPU has no instructions for this data type");
            continue;
        }
        const Budget budget = bench.budget(only_fp64 ? 1 : 1 / fraction);
        emit_parts(bench, team, parts_of(team, !only_fp64 && (arithmetic == fp64 || arithmetic == fp32)),
                   sample_members(budget, [&] { return load->rates(all, budget.window); }),
                   {.metric = metric,
                    .unit = arithmetic == int8 ? Unit::ops_per_second : Unit::flops,
                    .headline = arithmetic == fp64,
                    .details = {{"kernel", load->name()}}});
        if (arithmetic != fp64 || only_fp64) continue;
        const Budget rest = bench.budget();
        emit_parts(bench, team, parts_of(team, true),
                   sample_members(rest, [&] { return load->clocks(all, rest.window); }),
                   {.metric = "clock", .unit = Unit::hertz, .details = {{"kernel", load->name()}}});
    }
}

}  // namespace assay::suite
