// Slurm's topology.conf. Slurm's own reader is private to its daemons.
#include <set>

#include "report/base/text.h"
#include "report/input/sheet.h"
#include "suite/cabling/readers.h"
#include "suite/config/hosts.h"

namespace assay::suite {
namespace {

// Slurm ignores the case of keys, and allows spaces around '=' and quotation marks around a value.
std::map<std::string, std::string> slurm_keys_in(std::string line) {
    line = join(split(line, " \t"), " ");
    for (const char* loose : {" =", "= "}) line = replace_all(line, loose, "=");
    std::erase(line, '"');
    std::map<std::string, std::string> keys;
    for (const std::string& word : split(replace_all(line, ", ", ","), " ")) {
        const auto equals = word.find('=');
        if (equals == std::string::npos)
            throw InputError(
                "'{}' is not a setting that Assay reads. Write SwitchName=leaf1 Nodes=gpu[01-32], in one file.",
                shorten(word, 60));
        keys[lower(word.substr(0, equals))] = word.substr(equals + 1);
    }
    return keys;
}

class TopologyConfReader {
public:
    explicit TopologyConfReader(Cabling& cabling) : cabling_(cabling) {}

    void read_line(const std::string& line, const std::string& place) {
        std::map<std::string, std::string> keys = slurm_keys_in(line);
        const std::string name = keys["switchname"] + keys["blockname"];
        if (name.empty() && keys["nodes"].empty() && keys["switches"].empty()) return;
        if (name.empty()) throw InputError("this line names no switch. Start it with SwitchName=.");
        if (!defined_.insert(name).second)
            throw InputError("{} is defined twice. Give each switch one line.", name);
        cabling_.switches.push_back({.guid = name, .description = name});
        for (const std::string& host : names_in(keys["nodes"])) {
            cabling_.adapters.push_back({.guid = "host " + host, .host = host});
            cabling_.links.push_back({.a = {.guid = "host " + host},
                                      .b = {.guid = name},
                                      .layer = LinkLayer::unknown,
                                      .rail = "network"});
        }
        for (const std::string& child : names_in(keys["switches"])) {
            used_.emplace(child, place);
            cabling_.links.push_back({.a = {.guid = child}, .b = {.guid = name}, .layer = LinkLayer::unknown});
        }
    }

    void finish() const {
        for (const auto& [name, place] : used_) {
            if (!defined_.contains(name))
                throw InputError("{}: no line defines the switch {}. Add one, or correct the name.", place,
                                 name);
        }
    }

private:
    // A short file can name millions.
    std::vector<std::string> names_in(const std::string& list) {
        constexpr std::size_t most_names = 1U << 19U;
        std::vector<std::string> names;
        add_hosts(names, list);
        named_ += names.size();
        if (named_ > most_names)
            throw InputError("the file names more than {} hosts and switches. Check the ranges.", most_names);
        return names;
    }

    Cabling& cabling_;
    std::set<std::string> defined_;
    std::map<std::string, std::string> used_;  // And where.
    std::size_t named_ = 0;
};

}  // namespace

void read_topology_conf(TextFile& text, Cabling& cabling) {
    TopologyConfReader reader(cabling);
    std::string whole;
    for (std::string line; text.next_line(line);) {
        whole += trim(with_plain_spaces(line.substr(0, line.find('#'))));
        if (whole.ends_with('\\')) {
            whole.pop_back();
            continue;
        }
        const std::string place = fmt::format("{}:{}", text.name(), text.lines_read());
        at_place(place, [&] { reader.read_line(std::exchange(whole, ""), place); });
    }
    if (!whole.empty())
        throw InputError("{}: its last line ends in a backslash. Give the whole file.", text.name());
    reader.finish();
}

}  // namespace assay::suite
