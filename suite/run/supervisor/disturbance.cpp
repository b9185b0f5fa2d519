#include "suite/run/supervisor/disturbance.h"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include "report/base/clock.h"
#include "report/base/text.h"
#include "report/sign/encoding.h"

namespace assay::suite {
namespace {

// Shares of the CPUs' time. The kernel counts it in ticks, so hidden processes, and short probes, need more.
constexpr double disturbing_share = 0.05;
constexpr double least_hidden_share = 0.15;
constexpr double least_seconds_taken = 0.1;
// On a large machine this spoils no total, but may explain one slow core.
constexpr double notable_cpus = 0.2;

double ticks_as_seconds(const std::string& ticks) {
    static const auto per_second = static_cast<double>(sysconf(_SC_CLK_TCK));
    return parse_number<double>(ticks).value_or(0) / per_second;
}

std::string busiest_of(const std::map<std::string, double>& taken) {
    std::vector<std::pair<std::string, double>> sorted(taken.begin(), taken.end());
    std::ranges::sort(sorted, std::greater(), [](const auto& process) { return process.second; });
    std::vector<std::string> names;
    for (const auto& [name, seconds] : sorted) {
        if (names.size() < 3 && seconds >= sorted.front().second / 10) names.push_back(printable(name));
    }
    return join(names, ", ");
}

}  // namespace

const std::string& run_token() {
    static const std::string token = [] {
        const char* inherited = std::getenv(run_variable);
        return inherited != nullptr ? inherited : hex(random_bytes(8));
    }();
    return token;
}

std::set<int> own_cpus() {
    constexpr int most = 8192;
    std::array<cpu_set_t, most / CPU_SETSIZE> mask{};
    sched_getaffinity(0, sizeof mask, mask.data());
    std::set<int> cpus;
    for (int cpu = 0; cpu < most; ++cpu) {
        if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.insert(cpu);
    }
    return cpus;
}

void Disturbance::mark(Measurement& m) const {
    if (!m.measured()) return;
    if (by) {
        m.mark(Mark::disturbed);
        m.details[disturbed_by] = *by;
    } else if (other_cpus >= notable_cpus) {
        m.details[other_cpus_used] = other_cpus;
    }
}

DisturbanceWatch::DisturbanceWatch(Root root, std::set<int> cpus, bool of_users_job)
    : root_(std::move(root)), cpus_(std::move(cpus)), of_users_job_(of_users_job), last_sample_(now()) {
    tasks_ = read_tasks();
    for (auto& [id, task] : tasks_) task.was_there_first = true;
    at_start_ = read_cpu_times();
}

// "cpu3 user nice system idle iowait irq softirq steal"
DisturbanceWatch::CpuTimes DisturbanceWatch::read_cpu_times() const {
    CpuTimes times;
    for (const std::string& line : split(root_.text("proc/stat").value_or(""), "\n")) {
        if (!line.starts_with("cpu")) break;
        const std::vector<std::string> words = split(line, " ");
        if (words.size() < 9 || !cpus_.contains(parse_number<int>(words[0].substr(3)).value_or(-1))) continue;
        const double user = ticks_as_seconds(words[1]) + ticks_as_seconds(words[2]);
        times = {times.user + user, times.busy + user + ticks_as_seconds(words[3]),
                 times.steal + ticks_as_seconds(words[8])};
    }
    return times;
}

DisturbanceWatch::Tasks DisturbanceWatch::read_tasks() {
    constexpr std::int64_t kernel_thread_flag = 0x00200000;
    const std::string token = fmt::format("{}={}", run_variable, run_token());
    Tasks tasks;
    for (const std::string& id : root_.numbered("proc", "")) {
        if (kernel_threads_.contains(id)) continue;
        // "PID (NAME) STATE PARENT ...", where the name can hold anything. See proc_pid_stat(5).
        const std::string line = root_.text("proc/" + id + "/stat").value_or("");
        const std::size_t open = line.find('('), close = line.rfind(')');
        const std::vector<std::string> fields = split(line.substr(close + 1), " ");
        if (open >= close || close == std::string::npos || fields.size() < 37) continue;
        if ((parse_number<std::int64_t>(fields[6]).value_or(0) & kernel_thread_flag) != 0) {
            kernel_threads_.insert(id);
            continue;
        }
        const int number = parse_number<int>(id).value_or(0);
        const std::int64_t started = parse_number<std::int64_t>(fields[19]).value_or(0);
        const auto known = tasks_.find(number);
        const bool is_known = known != tasks_.end() && known->second.started == started;
        Task& task = tasks[number] = is_known ? known->second : Task{.started = started};
        const std::string name = line.substr(open + 1, close - open - 1);
        // The variables are those of its last exec, which its name follows.
        if (std::exchange(task.name, name) != name)
            task.has_token = contains(root_.text("proc/" + id + "/environ").value_or(""), token);
        task.parent = parse_number<int>(fields[1]).value_or(0);
        task.cpu = parse_number<int>(fields[36]).value_or(0);
        task.time = ticks_as_seconds(fields[11]) + ticks_as_seconds(fields[12]);
        task.childrens_time = ticks_as_seconds(fields[13]) + ticks_as_seconds(fields[14]);
        task.user_time = ticks_as_seconds(fields[11]) + ticks_as_seconds(fields[13]);
        task.is_own = task.is_own || task.has_token || number == getpid();
    }
    // A process cannot put the variable into its own first environment, so the leader is recognised by its
    // children.
    for (const auto& [id, task] : tasks) {
        const auto parent = tasks.find(task.parent);
        if (task.has_token && parent != tasks.end() && parent->second.name == "assay")
            parent->second.is_own = true;
    }
    constexpr int deepest = 64;
    for (auto& [id, task] : tasks) {
        auto above = tasks.find(task.parent);
        for (int depth = 0; above != tasks.end() && depth < deepest;
             ++depth, above = tasks.find(above->second.parent)) {
            if (above->second.is_own) task.is_own = true;
            if (task.is_own) above->second.reaps_own = true;
        }
    }
    return tasks;
}

void DisturbanceWatch::add_interval() {
    Tasks current = read_tasks();
    const auto is_same = [](const Tasks& tasks, int id, const Task& task) {
        return tasks.contains(id) && tasks.at(id).started == task.started;
    };
    // When a process ends, all the time of its life moves to the nearest ancestor that is left.
    std::map<int, double> inherited;
    for (const auto& [id, task] : tasks_) {
        if (is_same(current, id, task)) continue;
        int heir = task.parent;
        for (std::size_t steps = 0; tasks_.contains(heir) && !current.contains(heir) && steps < tasks_.size();
             ++steps)
            heir = tasks_.at(heir).parent;
        inherited[heir] += task.time + task.childrens_time;
    }
    for (const auto& [id, task] : current) {
        const Task before = is_same(tasks_, id, task) ? tasks_.at(id) : Task{};
        visible_user_time_ += task.user_time - before.user_time;
        if (task.is_own || !cpus_.contains(task.cpu) || (of_users_job_ && !task.was_there_first)) continue;
        double seconds = task.time - before.time;
        if (!task.reaps_own && !of_users_job_)
            seconds += std::max(0.0, task.childrens_time - before.childrens_time - inherited[id]);
        if (seconds > 0) taken_[task.name] += seconds;
    }
    tasks_ = std::move(current);
    last_sample_ = now();
}

void DisturbanceWatch::sample() {
    if (now() >= last_sample_ + 1) add_interval();
}

Disturbance DisturbanceWatch::finish(double seconds) {
    const CpuTimes at_end = read_cpu_times();
    add_interval();
    const double all = seconds * static_cast<double>(cpus_.size());
    const double hidden = at_end.user - at_start_.user - visible_user_time_;
    if (!of_users_job_ && hidden >= least_hidden_share * all) taken_["some outside this container"] = hidden;
    double others = 0;
    for (const auto& [name, time] : taken_) others += time;
    others = std::min(others, at_end.busy - at_start_.busy);
    const double steal = at_end.steal - at_start_.steal;
    if (all <= 0 || others + steal < least_seconds_taken) return {};
    if (others + steal < disturbing_share * all) return {.other_cpus = others / seconds};
    std::vector<std::string> parts;
    if (others >= steal / 10)
        parts.push_back(fmt::format("other processes ({}) took {:.0f}% of the CPUs' time", busiest_of(taken_),
                                    100 * others / all));
    if (steal >= others / 10)
        parts.push_back(fmt::format("the hypervisor took {:.0f}% as steal time", 100 * steal / all));
    return {join(parts, ", and "), others / seconds};
}

}  // namespace assay::suite
