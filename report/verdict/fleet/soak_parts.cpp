#include "report/verdict/fleet/soak_parts.h"

#include <set>

#include "report/base/text.h"

namespace assay::report {
namespace {

void add_traffic(Soak& whole, const Soak& part) {
    const auto mean = [&](double so_far, double next) {
        const double seconds = whole.loaded_seconds + part.loaded_seconds;
        return seconds > 0 ? (so_far * whole.loaded_seconds + next * part.loaded_seconds) / seconds : 0;
    };
    for (const SoakRail& rail : part.rails) {
        auto sum = std::ranges::find(whole.rails, rail.name, &SoakRail::name);
        if (sum == whole.rails.end()) sum = whole.rails.insert(sum, {rail.name});
        sum->usual_rate = mean(sum->usual_rate, rail.usual_rate);
        sum->bytes += rail.bytes;
        sum->checked_bytes += rail.checked_bytes;
    }
    whole.all_reduce_rate = mean(whole.all_reduce_rate, part.all_reduce_rate);
    whole.starved_share = mean(whole.starved_share, part.starved_share);
    whole.loaded_seconds += part.loaded_seconds;
    whole.all_reduces += part.all_reduces;
}

// Nothing is known of the time from a lost leader's last report to its successor's start, so that counts as an
// interruption.
void note_lost_leaders(Soak& whole, const std::vector<std::string>& leaders, double resumed) {
    for (const std::string& leader : leaders) {
        const auto is_its_loss = [&](const SoakEvent& event) {
            return event.kind == SoakEventKind::dropped_out && event.host == leader;
        };
        if (std::ranges::any_of(whole.events, is_its_loss)) continue;
        whole.events.push_back({SoakEventKind::dropped_out, leader, leader, whole.seconds,
                                resumed - whole.seconds, 0, "it was the leader, and another node took over"});
    }
}

}  // namespace

void SoakParts::add(const Report& report) {
    const auto label = [&](const char* name) {
        return report.run.labels.contains(name) ? report.run.labels.at(name) : "";
    };
    Part& part = parts_[report.run.id];
    if (report.soak->seconds < part.soak.seconds) return;  // An earlier interim report of the same run.
    part = {*report.soak, parse_number<double>(label(soak_offset_label)).value_or(0),
            split(label(lost_leaders_label), " ")};
}

std::optional<Soak> SoakParts::whole() const {
    if (parts_.empty()) return std::nullopt;
    std::vector<const Part*> parts;
    parts.reserve(parts_.size());
    for (const auto& [id, part] : parts_) parts.push_back(&part);
    std::ranges::sort(parts, {}, &Part::offset);

    const Soak& first = parts.front()->soak;
    Soak whole{.started = first.started,
               .planned_seconds = parts.front()->offset + first.planned_seconds,
               .transport = first.transport,
               .rate_limit = first.rate_limit};
    std::set<std::string> hosts;
    double good_seconds = 0;
    for (const Part* part : parts) {
        const Soak& soak = part->soak;
        const double start = std::max(part->offset, whole.seconds);
        note_lost_leaders(whole, part->lost_leaders, start);
        for (const SoakEvent& event : soak.events) whole.events.emplace_back(event).start += start;
        add_traffic(whole, soak);
        hosts.insert(soak.hosts.begin(), soak.hosts.end());
        // A part's own totals also cover the events that its report left out.
        good_seconds += soak.goodput * soak.seconds;
        whole.interruptions += soak.interruptions + (part->offset > 0 ? 1 : 0);
        whole.events_left_out += soak.events_left_out;
        whole.seconds = start + soak.seconds;
        whole.finished = soak.finished;
    }
    whole.hosts = {hosts.begin(), hosts.end()};
    if (whole.seconds > 0) whole.goodput = good_seconds / whole.seconds;
    if (whole.interruptions > 0) whole.seconds_between_interruptions = whole.seconds / whole.interruptions;
    return whole;
}

std::vector<std::pair<std::string, Finding>> findings_by_node(Finding finding,
                                                              const std::set<std::string>& hosts) {
    const std::string owner = Subject(finding.subject).without_port();
    std::vector<std::pair<std::string, Finding>> found{{hosts.contains(owner) ? owner : "", finding}};
    const bool is_soaks =
        finding.rule == "corrupt-link" || finding.rule == "traffic-stopped" || finding.rule == "slow-spell";
    if (!is_soaks || finding.severity == Severity::warning) return found;
    // Either end may be at fault, so neither is accepted.
    finding.severity = Severity::incomplete;
    for (const std::string& end : split(owner, "~")) {
        if (end != owner && hosts.contains(end)) found.emplace_back(end, finding);
    }
    return found;
}

std::vector<std::pair<std::string, Finding>> soak_findings_by_node(const Soak& soak) {
    std::vector<std::pair<std::string, Finding>> found;
    std::set<std::string> hosts(soak.hosts.begin(), soak.hosts.end());
    for (const SoakEvent& event : soak.events) {
        if (event.host) hosts.insert(*event.host);
    }
    for (const Finding& finding : soak_findings(soak))
        std::ranges::move(findings_by_node(finding, hosts), back_inserter(found));
    return found;
}

}  // namespace assay::report
