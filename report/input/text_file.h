#pragma once

#include <streambuf>

#include "report/base/files.h"
#include "report/input/decode.h"

namespace assay::report {

// A file, a pipe or a workbook's sheet, of any size, read a block at a time as UTF-8 with line feeds. Throws
// InputError.
class TextFile : public std::streambuf {
public:
    explicit TextFile(const fs::path& path, std::optional<SizeLimit> limit = std::nullopt);

    const std::string& name() const { return name_; }
    // What has been decoded and not yet read: at first, up to a megabyte.
    std::string_view ahead() const { return {gptr(), egptr()}; }
    bool next_line(std::string& line);
    std::size_t lines_read() const { return lines_; }

protected:
    int_type underflow() override;

private:
    bool next_block();

    std::string name_;
    Descriptor file_;
    std::optional<SizeLimit> limit_;
    std::size_t bytes_read_ = 0;
    TextDecoder decoder_;
    std::string block_;
    bool ended_ = false;
    std::size_t lines_ = 0;
};

}  // namespace assay::report
