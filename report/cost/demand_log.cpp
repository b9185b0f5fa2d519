// Jobs, from whatever layout, added up into demand.
#include <algorithm>
#include <cmath>

#include "report/base/text.h"
#include "report/cost/demand_parts.h"

namespace assay::report {

// Slurm lists typed GPUs beside their total, so the types count only where there is no total.
double JobLog::gpus_in(std::string_view resources) {
    if (!contains(resources, "gpu") && !contains(resources, "GPU")) return 0;
    std::optional<double> total;
    double typed = 0;
    for (std::string item : split(lower(resources), ",; ")) {
        if (item.starts_with("gres/") || item.starts_with("gres:")) item.erase(0, 5);
        if (!item.starts_with("gpu=") && !item.starts_with("gpu:")) continue;
        item = item.substr(0, item.find('('));
        const auto cut = item.find_last_of("=:");
        const double count = read_number(item.substr(cut + 1));
        if (cut == 3) {
            total = count;
            continue;
        }
        const std::string type = item.substr(4, cut - 4);
        types_.insert(type);
        if (options_.gpu_type.empty() || type == lower(options_.gpu_type)) typed += count;
    }
    return options_.gpu_type.empty() ? total.value_or(typed) : typed;
}

// The scheduler's own count of seconds is right across a change of the clocks, where local times are not.
std::optional<std::int64_t> JobLog::end_of(const JobRecord& job, std::int64_t start) {
    if (!job.end) {
        ++running_;
        return job.seconds ? std::optional(start + *job.seconds) : std::nullopt;
    }
    const std::int64_t end = job.end->seconds < start ? job.end->later : job.end->seconds;
    if (job.seconds && std::abs(end - start - *job.seconds) > 2) {
        const bool an_hour = std::abs(std::abs(end - start - *job.seconds) - 3600) <= 2;
        ++(an_hour ? shifted_ : disputed_);
        return start + *job.seconds;
    }
    if (end >= start) return end;
    if (!job.end->floating || start - end >= 3600 || !clocks_may_change(end))
        throw InputError("the job ends before it starts. Fix the row, or add --timezone or --dates.");
    ++shifted_;
    return end + 3600;
}

void JobLog::add(const JobRecord& job) {
    const std::size_t id = job.id.empty() ? jobs_ : std::hash<std::string>()(job.id);
    if (job.start) {
        first_ = std::min(first_.value_or(job.start->seconds), job.start->seconds);
        last_ = std::max(last_.value_or(job.start->seconds), job.start->seconds);
    }
    if (job.step) {
        ++steps_;
        if (job.gpus == 0 || !job.start || ids_.contains(id)) return;
        const std::int64_t seconds =
            job.seconds.value_or(job.end.value_or(*job.start).seconds - job.start->seconds);
        step_hours_[id] = std::max(step_hours_[id], job.gpus * static_cast<double>(seconds) / 3600);
        last_ = std::max(*last_, job.start->seconds + seconds);
        return;
    }
    ++jobs_;
    ids_.insert(id);
    step_hours_.erase(id);
    if (!job.start) {
        ++waiting_;
        return;
    }
    const GpuAllocation allocation{job.start->seconds, end_of(job, job.start->seconds), job.gpus};
    last_ = std::max(*last_, allocation.end.value_or(allocation.start));
    if (job.uncounted) ++uncounted_;
    if (job.gpus == 0) return;
    if (job.gpus > most_gpus)
        throw InputError("the job has {} GPUs. Check which column counts them.", grouped(job.gpus, 0));
    // A requeued job keeps its id and starts again. The same start twice comes from exports that overlap.
    const auto [place, is_new] = allocations_.try_emplace(
        id * 0x9E3779B97F4A7C15U + static_cast<std::size_t>(allocation.start), allocation);
    if (is_new) return;
    ++repeats_;
    if (allocation.end > place->second.end) place->second = allocation;
}

std::vector<std::string> JobLog::notes() const {
    std::vector<std::string> notes{fmt::format("Read {}, {} with GPUs, from {} to {}.",
                                               counted(jobs_ - repeats_, "job"), allocations_.size(),
                                               timeline_.shown(*first_), timeline_.shown(*last_))};
    const auto note = [&](std::size_t count, const char* noun, const char* what) {
        if (count > 0) notes.push_back(fmt::format("{}: {}.", what, counted(count, noun)));
    };
    note(steps_, "step", "Not counted, as a step uses its job's GPUs");
    note(repeats_, "repeated row", "Counted once");
    note(waiting_, "job", "Never started, and not counted");
    note(uncounted_, "job", "No number of GPUs is given, and none is counted");
    note(running_, "job", "Still running, and counted up to the last time in the file");
    note(shifted_, "job", "Ran across a daylight-saving change, and counted by the time that really passed");
    note(disputed_, "job", "Start and end disagree with the elapsed time, which was used");
    if (!step_hours_.empty()) {
        double hours = 0;
        for (const auto& [id, most] : step_hours_) hours += most;
        notes.push_back(
            fmt::format("Not counted: at least {} GPU-hours in the steps of {} with no row of their own. "
                        "Export again, with sacct --allocations.",
                        grouped(hours), counted(step_hours_.size(), "job")));
    }
    if (types_.size() > 1 && options_.gpu_type.empty()) {
        notes.push_back(fmt::format("GPUs of all types are added up ({}); --gpu-type picks one.",
                                    join({types_.begin(), types_.end()}, ", ")));
    }
    timeline_.add_notes(notes);
    return notes;
}

Demand JobLog::finish() {
    if (!first_) return {};
    if (!options_.gpu_type.empty() && !types_.contains(lower(options_.gpu_type))) {
        throw InputError("no job has a GPU of type '{}'. {}", options_.gpu_type,
                         types_.empty() ? "Leave --gpu-type out."
                                        : suggest(options_.gpu_type, {types_.begin(), types_.end()}));
    }
    // In millionths of a GPU, so that fractions cancel exactly.
    std::vector<std::pair<std::int64_t, std::int64_t>> changes{{*last_, 0}};
    changes.reserve(2 * allocations_.size() + 1);
    for (const auto& [key, allocation] : allocations_) {
        changes.emplace_back(allocation.start, std::llround(allocation.gpus * 1e6));
        changes.emplace_back(allocation.end.value_or(*last_), -changes.back().second);
    }
    std::sort(changes.begin(), changes.end());
    Demand demand{.notes = notes()};
    std::int64_t now = *first_;
    std::int64_t level = 0;
    for (const auto& [time, change] : changes) {
        if (time > now) {
            demand.stretches.push_back({static_cast<double>(now - *first_) / 3600,
                                        static_cast<double>(time - now) / 3600,
                                        static_cast<double>(level) / 1e6});
        }
        now = time;
        level += change;
    }
    timeline_.keep_window(demand.stretches, *first_);
    return demand;
}

}  // namespace assay::report
