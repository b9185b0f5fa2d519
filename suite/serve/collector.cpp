#include "suite/serve/collector.h"

#include "report/base/clock.h"
#include "report/base/error.h"
#include "report/base/json.h"
#include "report/base/text.h"
#include "report/sign/encoding.h"

namespace assay::suite {
namespace {

constexpr std::size_t most_crashes = 3;
constexpr int most_boots_without_joining = 5;
constexpr std::size_t most_nodes = 16384;

bool is_from_leader(UploadKind kind) { return kind == UploadKind::fabric || kind == UploadKind::soak; }

}  // namespace

Collector::Collector(std::vector<ListedNode> nodes, FleetSettings settings, const Store& store,
                     CollectorRules rules)
    : settings_(std::move(settings)),
      store_(store),
      rules_(std::move(rules)),
      campaign_(store.campaign()),
      fabric_(store.stored(UploadKind::fabric, "")) {
    for (ListedNode& node : nodes) add(std::move(node));
    for (auto& [name, ticket] : store.tickets()) {
        // A node that has booted stays in the campaign, even if it was removed from the node list.
        NodeState& state = by_name_.contains(name) ? *by_name_.at(name) : add({name, ticket.macs});
        state.ticket = std::move(ticket);
        by_nonce_[state.ticket.nonce] = &state;
        state.report = store.stored(UploadKind::report, name);
        if (state.report) store.drop_interims(name, state.ticket);
    }
    // The settings must not change, or reports from a less demanding run would count for this campaign.
    const std::string digest =
        hex(sha256(to_json(settings_.for_node({}, "")) + join(settings_.for_leader({}, ""), "\n")));
    if (!by_nonce_.empty() && campaign_.settings != digest)
        throw InputError(
            "This campaign was started with other settings. Give the original --config, or a new --out.");
    campaign_.settings = digest;
    store_.save(campaign_);
    save_roster();
    last_boot_ = now();
    for (NodeState& state : states_) state.last_heard = last_boot_;
}

Collector::NodeState& Collector::add(ListedNode node) {
    NodeState& state = states_.emplace_back(NodeState{std::move(node)});
    by_name_[state.listed.name] = &state;
    for (const std::string& mac : state.listed.macs) by_mac_.emplace(mac, &state);
    return state;
}

void Collector::save_roster() const {
    Roster roster{campaign_.id, rules_.fabric && states_.size() > 1};
    for (const NodeState& state : states_)
        roster.nodes.push_back(
            {state.listed.name, state.ticket.crashes, state.listed.columns, state.ticket.booted});
    roster.follows = rules_.follows;
    roster.soak = roster.fabric && settings_.soaks();
    store_.save(roster);
}

void Collector::record_boots() {
    const std::scoped_lock lock(mutex_);
    save_roster();
}

MaybeText Collector::boot(const std::vector<std::string>& macs) {
    const std::scoped_lock lock(mutex_);
    const auto known =
        std::ranges::find_if(macs, [&](const std::string& mac) { return by_mac_.contains(mac); });
    const bool is_new = known == macs.end();
    if (is_new && (!rules_.any_mac || macs.empty() || states_.size() >= most_nodes)) return std::nullopt;
    NodeState& state = is_new ? add({name_from_mac(macs[0]), macs}) : *by_mac_.at(*known);
    if (state.report || state.uploading || state.ticket.crashes.size() >= most_crashes) return std::nullopt;

    // Firmware asks again when a download fails, so only a boot that got as far as joining counts.
    const bool crashed = !state.ticket.keys.signer.empty();
    // A node that keeps asking to boot but never joins must not delay the others.
    if (crashed || state.ticket.nonce.empty()) state.last_heard = last_boot_ = now();
    state.boots_without_joining = crashed ? 1 : state.boots_without_joining + 1;
    BootTicket ticket{
        .macs = state.listed.macs, .nonce = hex(random_bytes(16)), .crashes = state.ticket.crashes};
    ticket.booted = std::time(nullptr);
    if (crashed) ticket.crashes.push_back(state.doing.empty() ? "its run" : state.doing);
    store_.save(state.listed.name, ticket);
    by_nonce_.erase(state.ticket.nonce);
    state.ticket = ticket;
    state.doing.clear();
    state.problem.clear();
    state.burning = false;
    state.left_soak = campaign_.soak.group.has_value();
    if (crashed || is_new) save_roster();
    if (ticket.crashes.size() >= most_crashes) return std::nullopt;
    by_nonce_[ticket.nonce] = &state;
    return ticket.nonce;
}

void Collector::note_download(const std::string& nonce) {
    const std::scoped_lock lock(mutex_);
    const auto found = by_nonce_.find(nonce);
    // A node that keeps downloading the image must not delay the others.
    if (found == by_nonce_.end() || found->second->boots_without_joining > most_boots_without_joining) return;
    found->second->last_heard = last_boot_ = last_download_ = now();
}

Collector::NodeState& Collector::node_with_nonce(const std::string& nonce) {
    const auto found = by_nonce_.find(nonce);
    if (found == by_nonce_.end()) throw Refusal(403, "this nonce does not belong to a boot in progress");
    found->second->last_heard = now();
    return *found->second;
}

NodeSettings Collector::admit_node(const std::string& nonce, const NodeKeys& keys, const std::string& address) {
    const std::scoped_lock lock(mutex_);
    NodeState& state = node_with_nonce(nonce);
    if (keys.signer.empty() || printable(keys.ssh_key) != keys.ssh_key)
        throw Refusal(400, "the keys are missing or malformed");
    if (!state.ticket.keys.signer.empty() && encode(state.ticket.keys) != encode(keys))
        throw Refusal(403, "this nonce has been used by another machine");
    BootTicket ticket = state.ticket;
    ticket.keys = keys;
    ticket.address = address;
    store_.save(state.listed.name, ticket);
    state.ticket = ticket;

    NodeSettings node_settings = settings_.for_node(state.listed, campaign_.id);
    // Not in `for_node`, whose result must stay the same for the campaigns that were started without a soak.
    node_settings.soaks = is_soaking() && !campaign_.soak.group;
    if (node_settings.soaks) node_settings.settings.insert(node_settings.settings.begin(), "soak=yes");
    node_settings.start_in = std::max(0.0, next_start_ - now());
    next_start_ = now() + node_settings.start_in + rules_.stagger;
    return node_settings;
}

void Collector::note(const std::string& nonce, const StatusUpdate& status) {
    const std::scoped_lock lock(mutex_);
    NodeState& state = node_with_nonce(nonce);
    state.doing = shorten(printable(status.stage), 60);
    state.problem = shorten(printable(trim(status.problems)), 400);
}

void Collector::allow(const NodeState& state, UploadKind kind) const {
    if (state.ticket.keys.signer.empty()) throw Refusal(403, "this boot has not joined");
    const auto& group = kind == UploadKind::soak ? campaign_.soak.group : campaign_.group;
    if (is_from_leader(kind) && (!group || group->empty() || group->front() != state.listed.name))
        throw Refusal(403, kind == UploadKind::soak ? "this node does not lead the soak"
                                                    : "this node does not lead the pair tests");
    if (kind == UploadKind::interim && state.report) throw Refusal(403, "this node has finished");
}

std::size_t Collector::upload_limit(const std::string& nonce, UploadKind kind) {
    const std::scoped_lock lock(mutex_);
    allow(node_with_nonce(nonce), kind);
    // A leader's report holds a folder for each node, in base64.
    return 64 * mib + (is_from_leader(kind) ? 8 * mib * states_.size() : 0);
}

bool Collector::upload(const std::string& nonce, UploadKind kind, const std::string& body) {
    std::unique_lock lock(mutex_);
    NodeState& state = node_with_nonce(nonce);
    allow(state, kind);
    if (state.uploading) throw Refusal(503, "this node's previous upload is still being stored");
    std::optional<StoredReport>& stored = kind == UploadKind::fabric ? fabric_ : state.report;
    const std::string stored_id = stored ? stored->run_id : "";
    const bool has_one = stored.has_value() && kind != UploadKind::soak;
    const int term = campaign_.term;
    const BootTicket ticket = state.ticket;
    state.uploading = true;
    // Verifying and storing are slow, so they run without the lock.
    lock.unlock();
    const auto finish = [&](NodeState* busy) {
        if (!lock.owns_lock()) lock.lock();
        busy->uploading = false;
    };
    const std::unique_ptr<NodeState, decltype(finish)> scope(&state, finish);

    auto [files, report] = verify_upload(body, ticket);
    if (has_one && stored_id == report.run.id) return false;
    if (has_one) throw Refusal(403, "another report of this boot is stored already");
    const bool is_own = report.members.empty() && report.node.name == state.listed.name;
    if (is_from_leader(kind) ? report.members.empty() : !is_own)
        throw Refusal(403, "the report does not belong to this node");
    if (kind == UploadKind::soak) {
        store_.put_soak(term, std::move(files));
        lock.lock();
        campaign_.soak.over = campaign_.soak.over || (!report.run.interim && term == campaign_.term);
        store_.save(campaign_);
        return true;
    }
    store_.put(kind, state.listed.name, ticket, std::move(files));
    lock.lock();
    if (kind != UploadKind::interim) {
        stored = {report.run.id, report.verdict.result};
        state.doing.clear();
    }
    return true;
}

// Until it joins, a node may be waiting behind the downloads of others, which share the collector's one link.
double Collector::silence_of(const NodeState& state) const {
    const bool joined = !state.ticket.keys.signer.empty();
    return now() - (joined ? state.last_heard : std::max(state.last_heard, last_download_));
}

bool Collector::is_silent(const NodeState& state) const {
    const bool joined = !state.ticket.keys.signer.empty();
    return silence_of(state) > std::min(rules_.wait, joined ? silent_after : 3 * silent_after);
}

void Collector::note_power_on(const std::string& started) {
    const std::scoped_lock lock(mutex_);
    if (started.empty() && last_power_on_) return;
    last_power_on_ = last_boot_ = now();
    if (!started.empty()) by_name_.at(started)->last_heard = last_boot_;
}

void Collector::note_media_read() {
    const std::scoped_lock lock(mutex_);
    // A BMC that keeps reading must not delay the end for ever.
    if (last_power_on_ && now() < *last_power_on_ + 3600) last_boot_ = now();
}

void Collector::hold(const std::string& name, bool held) {
    const std::scoped_lock lock(mutex_);
    by_name_.at(name)->held = held;
}

NodeProgress Collector::progress(const std::string& name) {
    const std::scoped_lock lock(mutex_);
    const NodeState& state = *by_name_.at(name);
    const bool seen = !state.ticket.nonce.empty();
    const bool finished = state.report || state.ticket.crashes.size() >= most_crashes;
    return {.boot = state.ticket.nonce,
            .stage = state.doing,
            .crashes = state.ticket.crashes.size(),
            .last_heard = state.last_heard,
            .joined = !state.ticket.keys.signer.empty(),
            .finished = finished,
            .silent = seen && !finished && is_silent(state),
            .overdue = !finished && !is_awaited(state)};
}

std::vector<NodeStatus> Collector::statuses() {
    const std::scoped_lock lock(mutex_);
    std::vector<NodeStatus> statuses;
    for (const NodeState& state : states_) {
        const bool joined = !state.ticket.keys.signer.empty();
        std::string shown = joined ? "running" : "booting";
        if (is_silent(state)) shown = "gone silent";
        if (state.ticket.nonce.empty()) shown = "not seen";
        if (state.ticket.crashes.size() >= most_crashes) shown = "given up";
        if (state.report) shown = name_of(state.report->result);
        std::string detail =
            state.report && !state.doing.empty() ? "(pair tests: " + state.doing + ")" : state.doing;
        if (is_soaking() && leads(state)) detail = trim(state.doing + " (leads the soak)");
        statuses.push_back(
            {state.listed.name, shown, detail, static_cast<int>(state.ticket.crashes.size()), state.problem});
    }
    return statuses;
}

bool Collector::is_awaited(const NodeState& state) const {
    if (state.report || state.ticket.crashes.size() >= most_crashes) return false;
    if (state.ticket.nonce.empty()) return now() - last_boot_ < rules_.wait;
    // A short wait for nodes that never came must not cut off one that is booting or running.
    return silence_of(state) < std::max(rules_.wait, 3 * silent_after);
}

bool Collector::is_over() {
    const std::scoped_lock lock(mutex_);
    // Wait without a limit for the first node to be switched on.
    if (!last_power_on_ &&
        std::ranges::all_of(states_, [](const NodeState& state) { return state.ticket.nonce.empty(); }))
        return false;
    const bool more_may_come = rules_.any_mac && now() - last_boot_ < rules_.wait;
    if (more_may_come) return false;
    if (is_soaking() && !campaign_.soak.group) begin_soak_when_ready();
    replace_lost_leader();
    if (is_soaking() ||
        std::ranges::any_of(states_, [&](const NodeState& state) { return state.held || is_awaited(state); }))
        return false;
    if (!rules_.fabric) return true;
    if (!campaign_.group) begin_pair_tests();
    return working_group() == nullptr;
}

}  // namespace assay::suite
