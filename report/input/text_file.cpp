#include "report/input/text_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "report/base/error.h"
#include "report/base/text.h"
#include "report/input/workbook.h"

namespace assay::report {
namespace {

constexpr std::size_t block_bytes = std::size_t{1} << 20U;
constexpr std::size_t longest_line = 64 * block_bytes;

}  // namespace

TextFile::TextFile(const fs::path& path, std::optional<SizeLimit> limit)
    : name_(path), file_(is_workbook(path) ? workbook_as_csv(path) : open_file(path, O_RDONLY)), limit_(limit) {
    if (std::error_code ignored; limit && fs::is_regular_file(path, ignored))
        limit->check(path, fs::file_size(path));
    next_block();
    if (contains(ahead().substr(0, 256), std::string_view("\0", 1)))
        throw InputError("{}: is not text. Unpack it, or save a spreadsheet as CSV or .xlsx.", name_);
}

bool TextFile::next_block() {
    std::string bytes(block_bytes, '\0');
    std::size_t size = 0;
    while (!ended_ && size < bytes.size()) {
        const ssize_t count = file_ ? read(file_.get(), &bytes[size], bytes.size() - size) : -1;
        if (count < 0 && (!file_ || errno != EINTR)) {
            throw InputError("{}: cannot read it: {}. Check the path and its permissions.", name_,
                             last_error().message());
        }
        ended_ = count == 0;
        size += std::max<ssize_t>(count, 0);
    }
    bytes_read_ += size;
    if (limit_) limit_->check(name_, bytes_read_);
    block_.clear();
    decoder_.add({bytes.data(), size}, ended_, block_);
    setg(block_.data(), block_.data(), block_.data() + block_.size());
    return !block_.empty();
}

TextFile::int_type TextFile::underflow() {
    return !ended_ && next_block() ? traits_type::to_int_type(block_[0]) : traits_type::eof();
}

bool TextFile::next_line(std::string& line) {
    line.clear();
    if (sgetc() == traits_type::eof()) return false;
    ++lines_;
    do {
        const std::size_t end = ahead().find('\n');
        line += ahead().substr(0, end);
        if (end != std::string_view::npos) {
            setg(eback(), gptr() + end + 1, egptr());
            break;
        }
        if (line.size() > longest_line)
            throw InputError("{}:{}: the line has no end. Name a file with a row on each line.", name_, lines_);
        setg(eback(), egptr(), egptr());
    } while (sgetc() != traits_type::eof());
    return true;
}

}  // namespace assay::report
