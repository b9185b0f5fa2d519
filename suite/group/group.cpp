#include "suite/group/group.h"

#include "suite/group/between.h"
#include "suite/settings/travelling_files.h"
#include "tuning/host/clock.h"

namespace assay {
namespace {

// The hosts share no file system with us, so the files that settings name travel with the job.
Job member_job(const Settings& settings, const Agenda& alone) {
    Job job{.probe = member_probe,
            .metrics = {"seconds"},
            .seconds = alone.predicted_seconds() + 2,
            .group = settings.group};
    for (const auto& [name, value] : settings.given) {
        if (name == "hosts" || name == "hostfile" || name == "key" || name == "out" || name == "name" ||
            name == "switch")
            continue;
        if (name == "prices" || name == "price-mode" || name == "exchange") continue;  // The leader prices.
        const bool is_file = name == "expect" || (name == "plan" && !alone.plan.total) ||
                             (name == "tune" && alone.profile.name == value && fs::exists(value));
        const std::string copy = travelling_name(name, value);
        if (is_file) job.files[copy] = plain_text(read_file(value));
        job.flags.push_back(name + "=" + (is_file ? copy : value));
    }
    // A host may have more to measure than this machine has. Its own supervisor bounds each probe.
    job.deadline = 3 * job.seconds + alone.plan.grace * (alone.resources.emulated ? 8 : 1);
    for (const Step& step : alone.steps) {
        job.deadline += step.jobs.empty() ? 0 : step.jobs.front().deadline;
        // A leader may have no GPU itself.
        if (is_gpu_probe(step.probe)) job.deadline += 4 * alone.plan.seconds.at(step.probe) + alone.plan.grace;
    }
    return job;
}

HostReports reports_of(Supervisor& supervisor, Report& group) {
    HostReports reports;
    for (const auto& [host, text] : supervisor.take_reports()) {
        try {
            reports[host] = parse_report(text, host);
        } catch (const InputError& error) {
            group.measurements.push_back(missing_figure({.probe = member_probe, .subject = host}, "report",
                                                        Outcome::failed, Cause::protocol, error.what()));
        }
    }
    return reports;
}

void add_to_group(Report& group, const Report& node) {
    Processor& cpu = group.inventory.cpu;
    cpu.model =
        cpu.threads == 0 || cpu.model == node.inventory.cpu.model ? node.inventory.cpu.model : "mixed CPUs";
    cpu.packages += node.inventory.cpu.packages;
    cpu.cores += node.inventory.cpu.cores;
    cpu.threads += node.inventory.cpu.threads;
    group.inventory.memory_bytes += node.inventory.memory_bytes;
    group.run.threads_used += node.run.threads_used;
    group.run.cores_used += node.run.cores_used;
    group.run.threads_online += node.run.threads_online;
    group.node.platform.kind = std::max(group.node.platform.kind, node.node.platform.kind);
}

// A host's report also holds the figures of its links, and of what ran between all the hosts. Wrong data there
// rejects the group. It does not say which end, or which switch, is at fault, so it rejects no host.
void add_links(Report& node, const std::string& host, const Report& group) {
    for (const Measurement& m : group.measurements) {
        const bool its_link = m.probe == "nccl.rails" || std::ranges::count(split(m.subject, ">/"), host) > 0;
        if (m.probe == member_probe || (!its_link && m.subject != whole_node)) continue;
        Measurement& copy = node.measurements.emplace_back(m);
        if (copy.cause == Cause::wrong_result || copy.cause == Cause::device_error)
            copy.cause = Cause::peer_lost;
        if (its_link) continue;
        copy.subject = "group";
        copy.headline = false;
    }
}

}  // namespace

Agenda make_group_agenda(const Settings& settings) {
    if (settings.group.hosts.size() < 2)
        throw InputError("A group needs two hosts or more. To measure one machine, run assay on it.");
    for (const auto& [host, leaf] : settings.leaves) {
        if (std::ranges::count(settings.group.hosts, host) == 0)
            throw InputError("--switch {}: '{}' is not one of the hosts. {}", leaf, host,
                             suggest(host, settings.group.hosts));
    }
    // The disks and folders that are named are the hosts', not ours.
    Settings here = settings;
    here.storage = {.shared = settings.storage.shared.empty() ? "" : "/"};
    Agenda agenda = make_agenda(here, {}, Stage::member);

    const Job own_run = member_job(settings, agenda);
    Step hosts{member_probe};
    for (const std::string& host : settings.group.hosts) {
        Job& job = hosts.jobs.emplace_back(own_run);
        job.subject = host;
        job.group.hosts = {host};
        job.flags.push_back("name=" + host);
    }
    Selection selection = group_selection(settings, agenda.profile);
    note_fabric(agenda.machine.inventory, selection);
    const std::vector<Step> between = schedule(agenda.plan, selection, agenda.resources, {});
    agenda.steps = between;
    if (std::exchange(selection.tuning, false))
        agenda.steps.insert(agenda.steps.end(), between.begin(), between.end());
    agenda.selection = selection;
    agenda.steps.insert(agenda.steps.begin(), hosts);
    agenda.machine = {.node = {.name = settings.name.empty() ? "group" : settings.name}};
    agenda.resources.cpu_quota.reset();
    return agenda;
}

Report run_group(const Settings& settings, const Agenda& agenda, Interrupts& interrupts, const Key& key,
                 Files& files) {
    const double start = now();
    Report group{.schema = report_schema, .run = describe_run(settings, agenda), .node = agenda.machine.node};
    group.node.id = group.run.id;
    group.run.threads_used = group.run.cores_used = 0;
    group.run.required = {member_probe};

    Progress progress(agenda.predicted_seconds());
    Supervisor supervisor(interrupts, [&] { progress.redraw(); });
    progress.begin(member_probe, agenda.steps.front().predicted_seconds());
    group.measurements = supervisor.run(agenda.steps.front().jobs);
    // A host's own run holds both phases, and so counts for the last.
    for (Measurement& m : group.measurements)
        m.phase = agenda.profile.empty() ? Phase::delivered : Phase::tuned;
    HostReports reports = reports_of(supervisor, group);
    measure_between(settings, agenda, supervisor, progress, reports, group);

    group.run.interrupted = interrupts.requested();
    for (const std::string& host : settings.group.hosts) {
        Member& member = group.members.emplace_back(Member{host});
        if (!reports.contains(host)) continue;
        Report& node = reports.at(host);
        add_links(node, host, group);
        node.run.labels["group-run"] = group.run.id;
        node.run.interrupted = node.run.interrupted || group.run.interrupted;
        conclude(node, settings);
        add_to_group(group, node);
        member = {host, node.node.id, "nodes/" + host, node.verdict.result};
        Files own = report_files(node);
        seal(own, key);
        for (auto& [name, bytes] : own) files[fmt::format("nodes/{}/{}", host, name)] = std::move(bytes);
    }
    group.run.seconds = now() - start;
    group.run.overhead_seconds = group.run.seconds - supervisor.seconds_with_workers();
    conclude(group, settings);
    return group;
}

}  // namespace assay
