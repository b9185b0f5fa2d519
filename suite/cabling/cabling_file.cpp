#include "report/base/error.h"
#include "report/base/text.h"
#include "suite/cabling/readers.h"

namespace assay::suite {

void read_cabling_file(const fs::path& file, Cabling& cabling) {
    TextFile text(file, table_limit);
    text.sgetc();
    const std::vector<std::string> lines = split(lower(text.ahead()), "\n");
    const auto has_line = [&](std::string_view start) {
        return std::ranges::any_of(lines,
                                   [&](const std::string& line) { return trim(line).starts_with(start); });
    };
    const std::size_t known = cabling.links.size();
    if (has_line("switchname") || has_line("blockname")) {
        read_topology_conf(text, cabling);
    } else if (has_line("lldp.")) {
        const std::string name = file.filename();
        read_lldpctl(text, name.substr(0, name.find('.')), cabling);
    } else {
        read_ibnetdiscover(text, cabling);
    }
    if (cabling.links.size() == known) {
        throw InputError(
            "{}: lists no link. Give the output of 'ibnetdiscover' or of 'lldpctl -f keyvalue', or Slurm's "
            "topology.conf.",
            file.string());
    }
    cabling.sources.push_back(file.filename());
}

}  // namespace assay::suite
