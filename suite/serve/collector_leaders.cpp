// Which node leads a fleet's soak and its pair tests, and who takes over when it is lost.
#include "report/base/clock.h"
#include "report/base/text.h"
#include "suite/serve/collector.h"

namespace assay::suite {
namespace {

// A run that three leaders could not finish fails for a reason that the others share.
constexpr int most_resignations = 3;

// The soak must keep its length when the collector is started again, so this is not the monotonic clock.
double collector_time() {
    return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace

bool Collector::is_soaking() const { return rules_.fabric && settings_.soaks() && !campaign_.soak.over; }

const std::vector<std::string>* Collector::working_group() const {
    const auto& group = is_soaking() ? campaign_.soak.group : campaign_.group;
    return group && group->size() >= 2 && !fabric_ ? &*group : nullptr;
}

bool Collector::leads(const NodeState& state) const {
    return working_group() != nullptr && working_group()->front() == state.listed.name;
}

// A node that leads, serves or waits for a duty is heard every four seconds.
bool Collector::answers(const NodeState& state) const {
    return now() - state.last_heard < std::clamp(rules_.wait, 20.0, 60.0) && !(is_soaking() && state.left_soak);
}

void Collector::begin_term(CampaignState campaign, std::vector<std::string> group) {
    ++campaign.term;
    if (is_soaking()) {
        SoakState& soak = campaign.soak;
        if (!soak.group) soak.began = collector_time();
        soak.offset = soak.group ? std::max(1.0, collector_time() - soak.began) : 0;
        soak.over = group.size() < 2;
        soak.group = std::move(group);
    } else {
        campaign.group = std::move(group);
    }
    store_.save(campaign);
    campaign_ = campaign;
}

// The soak would disturb a node that is still being measured, so it waits for the last one's burn-in.
void Collector::begin_soak_when_ready() {
    std::vector<std::string> group;
    for (const NodeState& state : states_) {
        if ((state.held || is_awaited(state)) && !state.burning) return;
        if (state.burning && answers(state)) group.push_back(state.listed.name);
    }
    begin_term(campaign_, group);
}

void Collector::begin_pair_tests() {
    std::vector<std::string> group;
    for (const NodeState& state : states_) {
        if (state.report && state.report->result != Result::reject && now() - state.last_heard < silent_after)
            group.push_back(state.listed.name);
    }
    CampaignState campaign = campaign_;
    campaign.resignations = 0;
    begin_term(campaign, group);
}

void Collector::replace_lost_leader() {
    if (working_group() == nullptr || answers(*by_name_.at(working_group()->front()))) return;
    CampaignState campaign = campaign_;
    std::vector<std::string> group = *working_group();
    // If nobody answers, it may be the collector that is cut off.
    const auto is_lost = [&](const std::string& name) { return !answers(*by_name_.at(name)); };
    const double silence = now() - by_name_.at(group.front())->last_heard;
    if (std::ranges::all_of(group, is_lost) && silence < std::max(rules_.wait, 3 * silent_after)) return;
    if (is_soaking()) campaign.soak.lost_leaders.push_back(group.front());
    std::erase_if(group, is_lost);
    begin_term(campaign, group);
}

// Its run has ended without a final report. It is still a good member.
void Collector::accept_resignation() {
    CampaignState campaign = campaign_;
    std::vector<std::string> group = *working_group();
    std::ranges::rotate(group, group.begin() + 1);
    if (++campaign.resignations >= most_resignations) group.clear();
    begin_term(campaign, group);
}

NextStep Collector::duty_of(const NodeState& state) const {
    NextStep next{.action = leads(state) ? Action::lead : Action::serve,
                  .duty = is_soaking() ? UploadKind::soak : UploadKind::fabric,
                  .term = campaign_.term};
    std::vector<const ListedNode*> members;
    for (const std::string& name : *working_group()) {
        const NodeState& member = *by_name_.at(name);
        const bool needs_key = next.action == Action::lead || members.empty();
        next.peers.push_back({name, member.ticket.address, needs_key ? member.ticket.keys.ssh_key : ""});
        members.push_back(&member.listed);
    }
    if (next.action != Action::lead) return next;
    next.settings = is_soaking() ? settings_.for_soak_leader(members, campaign_.id, campaign_.soak.offset,
                                                             campaign_.soak.lost_leaders)
                                 : settings_.for_leader(members, campaign_.id);
    return next;
}

NextStep Collector::next(const std::string& nonce, const NextRequest& request) {
    const std::scoped_lock lock(mutex_);
    NodeState& state = node_with_nonce(nonce);
    if (leads(state) && request.term_led == campaign_.term) accept_resignation();
    const bool is_in_group =
        working_group() != nullptr && std::ranges::count(*working_group(), state.listed.name) > 0;
    if (is_in_group && answers(state)) return duty_of(state);
    // Only a node that is burning in asks before it has a report.
    if (!state.report && rules_.fabric && settings_.soaks()) state.burning = true;
    if (state.burning && (!state.report || (is_soaking() && !campaign_.soak.group))) return {Action::wait};
    const bool may_be_paired = rules_.fabric && state.report && state.report->result != Result::reject;
    return {may_be_paired && !campaign_.group && !fabric_ ? Action::wait : Action::finish};
}

}  // namespace assay::suite
