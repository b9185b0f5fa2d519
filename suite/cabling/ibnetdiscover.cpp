// ibnetdiscover's two forms of output. rdma-core has no reader for either.
#include <unordered_map>

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/input/sheet.h"
#include "report/verdict/cabling/graph.h"
#include "suite/cabling/readers.h"

namespace assay::suite {
namespace {

// In Gb/s on each lane, as InfiniBand names its rates. FDR10 carries more than QDR at the same nominal rate.
constexpr std::array<std::pair<std::string_view, double>, 9> lane_speeds{{{"SDR", 2.5},
                                                                          {"DDR", 5},
                                                                          {"QDR", 10},
                                                                          {"FDR10", 10.3125},
                                                                          {"FDR", 14},
                                                                          {"EDR", 25},
                                                                          {"HDR", 50},
                                                                          {"NDR", 100},
                                                                          {"XDR", 200}}};

[[noreturn]] void refuse_line() {
    throw InputError("this line is not as ibnetdiscover writes it. Save its output again, without changes.");
}

// What stands between the first `open` and the next `close`. `text` moves past it.
std::string_view take_between(std::string_view& text, char open, char close) {
    const auto first = text.find(open);
    const auto last = first == std::string_view::npos ? first : text.find(close, first + 1);
    if (last == std::string_view::npos) refuse_line();
    const std::string_view inner = text.substr(first + 1, last - first - 1);
    text.remove_prefix(last + 1);
    return inner;
}

std::string guid_from(std::string_view digits) {
    if (digits.starts_with("0x")) digits.remove_prefix(2);
    std::uint64_t guid = 0;
    const auto [stop, error] = std::from_chars(digits.data(), digits.data() + digits.size(), guid, 16);
    if (error != std::errc() || stop != digits.data() + digits.size()) refuse_line();
    return fmt::format("0x{:016x}", guid);
}

MaybeText guid_in_brackets(std::string_view text) {
    return contains(text, "(") ? MaybeText(guid_from(take_between(text, '(', ')'))) : std::nullopt;
}

std::string port_from(std::string_view digits) {
    const auto port = parse_number<std::uint8_t>(digits);
    if (!port) refuse_line();
    return std::to_string(*port);
}

// A description may itself hold quotation marks.
std::string description_in(std::string_view comment) {
    const auto first = comment.find('"'), last = comment.rfind('"');
    return first < last ? trim(comment.substr(first + 1, last - first - 1)) : "";
}

// "4xNDR"
void set_link_rate(FabricLink& link, std::string_view rate) {
    const auto times = rate.find('x');
    const auto width = parse_number<std::uint8_t>(rate.substr(0, times));
    if (!width || times == std::string_view::npos) return;
    link.width = *width;
    link.speed = rate.substr(times + 1);
    for (const auto& [name, gigabits] : lane_speeds) {
        if (name == link.speed) link.bits_per_second = gigabits * 1e9 * link.width;
    }
}

// rdma-ndd and its forerunners write "HOST DEVICE". Until then an adapter shows its firmware's own text.
FabricAdapter adapter_described(const std::string& guid, const std::string& description) {
    FabricAdapter adapter{.guid = guid, .description = description};
    if (contains(description, "Aggregation Node")) adapter.kind = AdapterKind::aggregation_node;
    const std::vector<std::string> words = split(description, " ");
    if (words.empty() || words.size() > 2 || contains(description, "Mellanox")) return adapter;
    if (words.size() == 2) adapter.device = words[1];
    const std::string host = words[0].substr(0, words[0].find('.'));
    if (host == file_safe(host) && host != "localhost") adapter.host = host;
    return adapter;
}

class IbnetdiscoverReader {
public:
    explicit IbnetdiscoverReader(Cabling& cabling) : cabling_(cabling) {}

    void read_line(std::string_view line) {
        const std::string_view first = line.substr(0, line.find_first_of(" \t"));
        if (line.starts_with('[')) {
            read_port(line);
        } else if (first == "Switch" || first == "Ca" || first == "Rt") {
            read_node(line);
        } else if (first == "SW" || first == "CA" || first == "RT") {
            read_port_row(line);
        } else if (line.starts_with("devid=")) {
            model_ = line.substr(6);
            node_ = {};  // If the next heading is damaged, its ports must not join the last node.
        } else if (line.starts_with("switchguid=")) {
            switch_port_guid_ = guid_in_brackets(line.substr(0, line.find('#')));
        } else if (!line.starts_with('#') && (contains(line, "bad status") || contains(line, "failed"))) {
            if (failures_++ == 0) first_failure_ = shorten(line, 160);
        }
    }

    // The tool lists each link from both ends.
    void finish(const std::string& source) {
        const auto lone = static_cast<std::size_t>(
            std::ranges::count_if(listed_, [](const auto& link) { return link.second.times == 1; }));
        if (lone > 0) {
            cabling_.partial = true;
            cabling_.unread.push_back(fmt::format(
                "{} is cut short, as it lists {} from one end only. Missing links were not looked for", source,
                counted(lone, "link")));
        }
        if (failures_ > 0)
            cabling_.unread.push_back(
                fmt::format("Parts of the fabric did not answer, and may be left out. The first of {} was: {}",
                            counted(failures_, "error"), first_failure_));
    }

private:
    struct ListedLink {
        std::size_t place = 0;
        int times = 0;
    };

    void add_device(char kind, const std::string& guid, const std::string& description,
                    const std::string& model) {
        if (kind == 'S') {
            cabling_.switches.push_back({.guid = guid, .description = description, .model = model});
            return;
        }
        FabricAdapter& adapter = cabling_.adapters.emplace_back(adapter_described(guid, description));
        adapter.model = model;
        if (kind == 'R') adapter.kind = AdapterKind::router;
    }

    // An end's port GUID, and its adapter's description, may come from either listing.
    void add_link(FabricLink link, const std::string& own_description, bool is_switch) {
        const std::string own = link.a.guid + link.a.port, other = link.b.guid + link.b.port;
        ListedLink& listed =
            listed_.try_emplace(std::min(own, other) + std::max(own, other), ListedLink{cabling_.links.size()})
                .first->second;
        if (listed.times++ == 0) cabling_.links.push_back(link);
        FabricLink& kept = cabling_.links[listed.place];
        (kept.a.guid + kept.a.port == own ? kept.a : kept.b) = link.a;
        if (!is_switch) kept.rail = host_port(adapter_described("", own_description), link.a);
    }

    // Switch 65 "S-2c5eab0300b87b40"  # "leaf1" enhanced port 0 lid 73 lmc 0
    void read_node(std::string_view line) {
        const std::string_view id = take_between(line, '"', '"');
        if (id.size() < 3) refuse_line();
        node_ = {.guid = guid_from(id.substr(2)), .port_guid = std::exchange(switch_port_guid_, std::nullopt)};
        description_ = description_in(line);
        is_switch_ = id[0] == 'S';
        add_device(id[0], node_.guid, description_, std::exchange(model_, ""));
    }

    // [1](e09d73030023304c) "S-2c5eab0300c26480"[4]  # lid 84 lmc 0 "leaf1" lid 119 4xNDR
    void read_port(std::string_view line) {
        if (node_.guid.empty()) refuse_line();
        FabricLink link{.a = node_};
        link.a.port = port_from(take_between(line, '[', ']'));
        if (!is_switch_) link.a.port_guid = guid_in_brackets(line.substr(0, line.find('"')));
        const std::string_view id = take_between(line, '"', '"');
        if (id.size() < 3) refuse_line();
        link.b.guid = guid_from(id.substr(2));
        link.b.port = port_from(take_between(line, '[', ']'));
        link.b.port_guid = guid_in_brackets(line.substr(0, line.find('#')));
        for (const std::string& word : split(line.substr(line.rfind('"') + 1), " \t"))
            set_link_rate(link, word);
        add_device(id[0], link.b.guid, description_in(line), "");
        add_link(std::move(link), description_, is_switch_);
    }

    // CA 134 1 0x7cfe9003003b4bde 4x EDR - SW 1719 10 0x7cfe9003009ce5b0 ( 'o0001 HCA-1' - 'leaf1' )
    void read_port_row(std::string_view line) {
        const auto first = line.find('\''), last = line.rfind('\'');
        const std::vector<std::string> words = split(line.substr(0, first), " \t");
        if (first >= last || words.size() < 6) refuse_line();
        const std::string_view names = line.substr(first + 1, last - first - 1);
        const auto end_at = [&](std::size_t word, std::string_view description) {
            const std::string guid = guid_from(words[word + 3]);
            add_device(words[word][0], guid, trim(description), "");
            return CableEnd{.port = port_from(words[word + 2]), .guid = guid, .port_guid = guid};
        };
        if (words.size() == 6) return cabling_.unconnected.push_back(end_at(0, names));
        const auto middle = names.find("' - '");
        if (words.size() < 11 || middle == std::string_view::npos) refuse_line();
        FabricLink link{end_at(0, names.substr(0, middle)), end_at(7, names.substr(middle + 5))};
        set_link_rate(link, words[4] + words[5]);
        add_link(std::move(link), trim(names.substr(0, middle)), words[0] == "SW");
    }

    Cabling& cabling_;
    CableEnd node_;
    std::string description_, model_, first_failure_;
    MaybeText switch_port_guid_;
    bool is_switch_ = false;
    std::size_t failures_ = 0;
    std::unordered_map<std::string, ListedLink> listed_;
};

}  // namespace

void read_ibnetdiscover(TextFile& text, Cabling& cabling) {
    IbnetdiscoverReader reader(cabling);
    for (std::string line; text.next_line(line);) {
        at_place(fmt::format("{}:{}", text.name(), text.lines_read()),
                 [&] { reader.read_line(trim(with_plain_spaces(line))); });
    }
    reader.finish(fs::path(text.name()).filename());
}

}  // namespace assay::suite
