#include "suite/serve/board.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "report/base/text.h"
#include "report/render/page.h"

namespace assay::suite {
namespace {

std::string tally_of(const std::vector<NodeStatus>& nodes) {
    std::map<std::string, int> counts;
    for (const NodeStatus& node : nodes) ++counts[node.state];
    std::vector<std::string> parts;
    parts.reserve(counts.size());
    for (const auto& [state, count] : counts) parts.push_back(fmt::format("{} {}", count, state));
    return join(parts, ", ");
}

Table table_of(const std::vector<NodeStatus>& nodes) {
    Table table{"", {"Node", "State", "Stage", "Crashes", "Not applied"}, {}};
    for (const NodeStatus& node : nodes)
        table.rows.push_back({node.name, node.state, node.detail,
                              node.crashes > 0 ? std::to_string(node.crashes) : "", node.problem});
    return table;
}

}  // namespace

std::string board_html(const std::vector<NodeStatus>& nodes) {
    return page_html({.title = "Assay campaign",
                      .headline = tally_of(nodes),
                      .sections = {{.title = "Nodes", .tables = {table_of(nodes)}}}});
}

void Board::erase() {
    if (lines_ > 0) write_to_stderr(fmt::format("\033[{}F\033[J", std::exchange(lines_, 0)));
}

void Board::show(const std::vector<NodeStatus>& nodes) {
    std::string text;
    if (winsize screen{}; ioctl(STDERR_FILENO, TIOCGWINSZ, &screen) == 0 && screen.ws_row > 5) {
        // If the nodes do not all fit on the screen, those that need attention come first.
        std::vector<NodeStatus> some = nodes;
        if (const std::size_t room = screen.ws_row - 5U; some.size() > room) {
            std::ranges::stable_sort(some, {}, [](const NodeStatus& node) {
                return std::tuple{node.problem.empty(), node.state == "accept", node.state == "running"};
            });
            some.resize(room);
        }
        if (lines_ > 0) text = fmt::format("\033[{}F\033[J", lines_);
        const std::vector<std::string> lines = split(as_text(table_of(some)) + tally_of(nodes), "\n");
        for (const std::string& line : lines) text += shorten(line, std::max(screen.ws_col - 1, 20)) + "\n";
        lines_ = lines.size();
    } else {
        for (const NodeStatus& node : nodes) {
            const std::string line = trim(fmt::format("{}: {} {}", node.name, node.state, node.detail));
            if (std::exchange(shown_[node.name], line) != line) text += line + "\n";
            if (!node.problem.empty() && problems_.emplace(node.name, node.problem).second)
                text += fmt::format("{}: not applied: {}\n", node.name, node.problem);
        }
    }
    write_to_stderr(text);
}

}  // namespace assay::suite
