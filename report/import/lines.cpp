#include "report/import/lines.h"

#include <algorithm>
#include <cstring>

#include "report/base/files.h"
#include "report/base/text.h"

namespace assay::report {
namespace {

// Only JSON has longer lines, and that is not read by lines.
constexpr std::size_t longest_text_line = 1 << 20;

std::string without_colours(std::string line) {
    for (auto at = line.find("\x1b["); at != std::string::npos; at = line.find("\x1b[", at)) {
        const auto end = line.find_first_not_of("0123456789;", at + 2);
        line.erase(at, end == std::string::npos ? end : end + 1 - at);
    }
    return line;
}

// "12: " from srun, "[1,12]<stdout>:" from Open MPI, and "[12] " from Intel MPI and MPICH.
std::string without_rank(const std::string& line) {
    const auto after_digits = [&](std::size_t from) {
        return std::min(line.find_first_not_of("0123456789", from), line.size());
    };
    if (const auto end = after_digits(0);
        end > 0 && line[end] == ':' && (end + 1 == line.size() || line[end + 1] == ' '))
        return trim(line.substr(end + 1));
    if (!line.starts_with('[')) return line;
    const auto close = line.find(']');
    if (close == std::string::npos) return line;
    if (line.compare(close, 5, "]<std") == 0 && line.size() >= close + 10) return trim(line.substr(close + 10));
    return close > 1 && after_digits(1) == close ? trim(line.substr(close + 1)) : line;
}

}  // namespace

// No line grows, so the text is rewritten in place.
Lines::Lines(std::string text) : text_(std::move(text)) {
    std::size_t written = 0;
    for (std::size_t start = 0; start < text_.size(); ++size_) {
        const std::size_t end = std::min(text_.find('\n', start), text_.size());
        if (size_ % lines_in_a_block == 0) block_starts_.push_back(written);
        if (end - start > longest_text_line) {
            std::memmove(&text_[written], &text_[start], end - start);
            written += end - start;
        } else {
            const std::string line =
                without_rank(trim(with_plain_spaces(without_colours(text_.substr(start, end - start)))));
            written += line.copy(&text_[written], line.size());
        }
        if (written == text_.size()) text_.push_back('\n');
        text_[written++] = '\n';
        start = end + 1;
    }
    text_.resize(written);
}

std::string Lines::operator[](std::size_t line) const {
    if (line >= size_) return {};
    if (line < last_line_ || line > last_line_ + lines_in_a_block) {
        last_line_ = line / lines_in_a_block * lines_in_a_block;
        last_start_ = block_starts_[line / lines_in_a_block];
    }
    for (; last_line_ < line; ++last_line_) last_start_ = text_.find('\n', last_start_) + 1;
    return text_.substr(last_start_, std::min(text_.find('\n', last_start_) - last_start_, longest_text_line));
}

std::size_t Lines::line_at(std::size_t offset) const {
    return std::ranges::count(text().substr(0, offset), '\n');
}

}  // namespace assay::report
