#include "suite/config/hosts.h"

#include <algorithm>
#include <set>

#include "report/base/error.h"
#include "report/base/files.h"
#include "report/base/text.h"
#include "report/input/decode.h"

namespace assay::suite {
namespace {

constexpr std::size_t most_hosts = 65536;

[[noreturn]] void refuse_too_many() {
    throw InputError("That is more than {} hosts. Check the ranges.", most_hosts);
}

// Like `split`, but text in brackets is not split.
std::vector<std::string> split_outside_brackets(std::string_view text, std::string_view separators) {
    std::vector<std::string> words(1);
    bool inside = false;
    for (const char letter : text) {
        if (letter == '[' || letter == ']') inside = letter == '[';
        if (!inside && separators.find(letter) != std::string_view::npos) {
            if (!words.back().empty()) words.emplace_back();
        } else {
            words.back() += letter;
        }
    }
    std::erase(words, "");
    return words;
}

// "008-010,15". As in Slurm, the first number of a range gives the width.
std::vector<std::string> numbers_in_range(const std::string& ranges, const std::string& word) {
    std::vector<std::string> numbers;
    const std::vector<std::string> pieces = split(ranges, ",");
    for (const std::string& range : pieces.empty() ? std::vector<std::string>(1) : pieces) {
        const std::size_t dash = range.find('-');
        const std::string first = trim(range.substr(0, dash));
        const auto low = parse_number<unsigned>(first);
        const auto high = parse_number<unsigned>(trim(range.substr(dash + 1)));
        if (!low || !high || low > high)
            throw InputError("'{}' has no range of numbers in its brackets. Write gpu[001-064,070].", word);
        if (numbers.size() + (*high - *low) >= most_hosts) refuse_too_many();
        for (std::uint64_t number = *low; number <= *high; ++number)
            numbers.push_back(fmt::format("{:0{}}", number, first.size()));
    }
    return numbers;
}

std::vector<std::string> expand_ranges(const std::string& word) {
    constexpr std::size_t longest_name = 253;
    std::vector<std::string> names(1);
    for (std::size_t at = 0; at < word.size();) {
        const std::size_t open = std::min(word.find('[', at), word.size());
        const std::size_t close = open == word.size() ? open : word.find(']', open);
        if (close == std::string::npos)
            throw InputError("'{}' has no closing ]. Write gpu[001-064].", shorten(word, 80));
        const std::vector<std::string> numbers =
            open == word.size() ? std::vector<std::string>(1)
                                : numbers_in_range(word.substr(open + 1, close - open - 1), shorten(word, 80));
        if (names.size() * numbers.size() > most_hosts) refuse_too_many();
        if (names.front().size() + open - at + numbers.back().size() > longest_name)
            throw InputError("'{}' is too long for a host name. Put commas between hosts.", shorten(word, 80));
        std::vector<std::string> longer;
        for (const std::string& name : names) {
            for (const std::string& number : numbers)
                longer.push_back(fmt::format("{}{}{}", name, word.substr(at, open - at), number));
        }
        names = std::move(longer);
        at = close + 1;
    }
    return names;
}

class HostList {
public:
    explicit HostList(std::vector<std::string>& hosts) : hosts_(hosts) {
        for (const std::string& host : hosts) known_.insert(lower(host));
    }

    void add(const std::string& list) {
        for (const std::string& word : split_outside_brackets(list, ",; \t\n")) {
            for (const std::string& host : expand_ranges(word)) add_one(host);
        }
    }

private:
    void add_one(const std::string& host) {
        // The name ends up among ssh's arguments, and in a remote shell.
        const bool plain =
            lower(host).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_") == std::string::npos;
        if (!plain || host.starts_with('-') || host.starts_with('.'))
            throw InputError("'{}' is not a host name or an IPv4 address. Write node1,node2 or node[1-2].",
                             host);
        // Repeats count too, or a short file of them could take hours.
        if (++named_ > 16 * most_hosts || hosts_.size() > most_hosts) refuse_too_many();
        if (known_.insert(lower(host)).second) hosts_.push_back(host);
    }

    std::vector<std::string>& hosts_;
    std::set<std::string> known_;
    std::size_t named_ = 0;
};

}  // namespace

void add_hosts(std::vector<std::string>& hosts, const std::string& list) { HostList(hosts).add(list); }

void add_hosts_from_file(std::vector<std::string>& hosts, const std::string& file) {
    const std::string text = plain_text(read_file(file, written_limit));
    HostList list(hosts);
    std::size_t number = 0;
    bool any = false;
    for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
        end = std::min(text.find('\n', start), text.size());
        const std::string line = text.substr(start, end - start);
        ++number;
        std::vector<std::string> words = split_outside_brackets(line.substr(0, line.find('#')), " \t,;\"");
        std::erase_if(words, [](const std::string& word) { return contains(word, "="); });
        const auto is_title = [&](const char* title) {
            return !any && words.size() == 1 && lower(words[0]) == title;
        };
        if (words.empty() ||
            std::ranges::any_of(std::array{"host", "hosts", "hostname", "node", "nodes"}, is_title))
            continue;
        if (words.size() > 1)
            throw InputError(
                "{}:{}: the line has more than a host name. Write one host on each line, and # before a "
                "comment.",
                file, number);
        try {
            list.add(words[0].substr(0, words[0].find(':')));
        } catch (const InputError& error) {
            throw InputError("{}:{}: {}", file, number, error.what());
        }
        any = true;
    }
    if (!any) throw InputError("{}: the file lists no hosts. Write one on each line.", file);
}

void add_slurm_hosts(std::vector<std::string>& hosts) {
    const char* nodes = std::getenv("SLURM_JOB_NODELIST");
    // Under srun, each task is to measure the node that it is on. Interactive steps have the highest ids.
    const char* step = std::getenv("SLURM_STEP_ID");
    const bool in_step = step != nullptr && parse_number<int>(step) >= 0;
    if (!hosts.empty() || nodes == nullptr || in_step) return;
    if (std::string_view(nodes).find_first_of(",[") == std::string_view::npos) return;
    try {
        add_hosts(hosts, nodes);
    } catch (const InputError& error) {
        throw InputError("SLURM_JOB_NODELIST: {}", error.what());
    }
}

}  // namespace assay::suite
